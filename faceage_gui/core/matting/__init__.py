"""Per-subject mattes."""
