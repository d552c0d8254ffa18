"""The non-linear age scale on which the age curves and networks are sampled."""

import numpy as np

from faceage_gui.core.arrays import FloatArray

AGE_KNOTS = np.array([1, 3, 6, 10, 15, 21, 30, 42, 55, 68, 80, 90], np.float32)
"""Years. Consecutive knots differ about equally in appearance. A life stage is a fractional index into them."""


def age_to_stage(ages: FloatArray | float) -> FloatArray:
    """Convert `ages` in years to life stages in 0..11."""
    return np.asarray(np.interp(ages, AGE_KNOTS, np.arange(len(AGE_KNOTS))))


def stage_to_age(stages: FloatArray | float) -> FloatArray:
    """Convert life `stages` in 0..11 to years."""
    return np.asarray(np.interp(stages, np.arange(len(AGE_KNOTS)), AGE_KNOTS))
