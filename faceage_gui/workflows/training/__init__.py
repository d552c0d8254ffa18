"""Training of users' own models."""
