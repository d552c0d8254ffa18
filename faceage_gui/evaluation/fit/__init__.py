"""Accuracy experiments on the fit."""
