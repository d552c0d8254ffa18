"""The classes of the parsing network."""

from enum import IntEnum


class FaceClass(IntEnum):
    """Values are the network's channel indices and the labels of the training masks."""

    BACKGROUND = 0
    SKIN = 1
    """Includes the eyes, brows, mouth, ears, neck, stubble and shaved scalp."""
    HAIR = 2
    BEARD = 3
    """A dense beard or moustache."""
    HEADWEAR = 4
    EYEWEAR = 5
    """Includes the lenses."""
    CLOTHES = 6
    """Includes held objects and other occluders of the face."""


CLASS_COUNT = len(FaceClass)
UNKNOWN_LABEL = 255
"""Marks the pixels of a mask that have no class."""
