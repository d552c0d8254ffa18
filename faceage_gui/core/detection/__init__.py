"""Face detection and the face mesh."""
