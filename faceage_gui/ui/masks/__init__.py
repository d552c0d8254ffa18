"""The display and correction of a subject's masks."""
