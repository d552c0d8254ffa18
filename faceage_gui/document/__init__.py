"""The project: its immutable state, undo history, validation and file conversion."""
