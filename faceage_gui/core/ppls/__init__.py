"""Pose analysis and synthesis by parametric piecewise linear subspaces."""
