"""Loading of bundled and users' models."""
