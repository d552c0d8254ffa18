"""Benchmarks that drive the window."""
