"""Face parsing: the class probabilities of the pixels around a detected face."""
