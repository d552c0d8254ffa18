"""The Delineate tools: the landmark editor, and review of a directory of photos."""
