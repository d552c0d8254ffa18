"""The runtime for neural networks."""
