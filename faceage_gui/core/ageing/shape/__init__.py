"""Ageing of the head's shape."""
