"""Fitting the head model to photographs."""
