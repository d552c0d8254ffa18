"""Landmark schemes, automatic delineation, corrections and 2D morphing."""
