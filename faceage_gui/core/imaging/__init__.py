"""Colour spaces, filters and image crops."""
