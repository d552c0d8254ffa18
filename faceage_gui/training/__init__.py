"""Builds everything in resources/."""
