"""The faceage command."""
