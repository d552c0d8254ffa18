"""Cameras, similarity transforms and triangle-mesh operations."""
