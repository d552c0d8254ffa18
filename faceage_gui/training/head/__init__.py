"""Training of the head model, one module for each stage."""
