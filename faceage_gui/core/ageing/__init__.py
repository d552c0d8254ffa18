"""Age estimation and age transformation of a fitted face."""
