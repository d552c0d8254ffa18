"""Okada and von der Malsburg's experiments, and PPLS on real photos."""
