"""Compositing of a changed head into its photo."""
