"""Arrays in, arrays out: no Qt, no VTK, no files."""
