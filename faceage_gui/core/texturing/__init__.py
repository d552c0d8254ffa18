"""The texture atlas, from the fitted photos."""
