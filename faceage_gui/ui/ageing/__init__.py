"""The parts of the Age panel, and its dialogs."""
