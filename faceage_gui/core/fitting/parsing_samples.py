"""The parsing's class probabilities at image points."""

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.filters import sample_bilinear
from faceage_gui.core.parsing.classes import CLASS_COUNT, FaceClass
from faceage_gui.core.parsing.parser import FaceParsing

FACE_CLASSES = (FaceClass.SKIN, FaceClass.BEARD, FaceClass.EYEWEAR)
OCCLUDER_CLASSES = (FaceClass.HAIR, FaceClass.HEADWEAR, FaceClass.EYEWEAR, FaceClass.CLOTHES)


def sum_probabilities(probabilities: FloatArray, classes: tuple[FaceClass, ...]) -> FloatArray:
    """Return the (...) probability of any of `classes`, from `probabilities` (..., CLASS_COUNT)."""
    return probabilities[..., classes].sum(axis=-1)


def sample_probabilities(parsing: FaceParsing, points: FloatArray) -> FloatArray:
    """Return the (N, CLASS_COUNT) probabilities at the photo `points` (N, 2), with a replicated border."""
    if not len(points):
        return np.zeros((0, CLASS_COUNT))
    to_photo = parsing.to_photo
    return sample_bilinear(parsing.probabilities, (points - to_photo[:, 2]) / np.diag(to_photo))


def sample_probability(parsing: FaceParsing, points: FloatArray, classes: tuple[FaceClass, ...]) -> FloatArray:
    """Return the (N,) probability of any of `classes` at the photo `points` (N, 2)."""
    return sum_probabilities(sample_probabilities(parsing, points), classes)
