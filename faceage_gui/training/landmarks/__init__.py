"""Training of the delineator and of each landmark scheme's placement on the head."""
