"""The parts of the Pose panel."""
