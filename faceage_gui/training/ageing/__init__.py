"""Training of the bundled ageing trajectories, mean shapes and skin networks."""
