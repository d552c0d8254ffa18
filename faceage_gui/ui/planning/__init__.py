"""The parts of the Edit and Measure panels."""
