"""The head model: one mesh, and the statistics of its shape, expression and colour."""
