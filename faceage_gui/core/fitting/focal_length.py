"""The test that an EXIF focal length must pass before the fit uses it.

A crop can leave the tag unchanged, and the implied camera distance is then too short by the crop factor. The image
constrains distance too weakly to outweigh a precise prior, so the prior is gated on a fit that did not use it.
"""

from dataclasses import replace
from math import log

from faceage_gui.core.fitting.priors import DEFAULT_DISTANCE_MM
from faceage_gui.core.fitting.problem import FitProblem

_MIN_LOG_DISTANCE_TOLERANCE = 0.25
_MAX_INVERSE_DISTANCE_DECREASE_PER_M = 1.0
"""Perspective distortion is proportional to inverse distance."""


def is_distance_consistent(exif_distance_mm: float, fitted_distance_mm: float) -> bool:
    """Return whether `exif_distance_mm` is plausible, given the `fitted_distance_mm` of a fit without EXIF."""
    # The priors shrink a close camera's log distance by up to half, towards the default.
    shrinkage = log(DEFAULT_DISTANCE_MM / fitted_distance_mm)
    is_too_close = log(fitted_distance_mm / exif_distance_mm) > max(shrinkage, _MIN_LOG_DISTANCE_TOLERANCE)
    is_too_far = 1000 / fitted_distance_mm - 1000 / exif_distance_mm > _MAX_INVERSE_DISTANCE_DECREASE_PER_M
    return not (is_too_close or is_too_far)


def enable_focal_length_priors(problem: FitProblem) -> bool:
    """Add the EXIF prior to each view whose current camera is consistent with it. Returns whether any was added."""
    for view_index, view in enumerate(problem.view_terms):
        if focal_length := view.fit_input.focal_length:
            camera = problem.parameters.compute_view_geometry(view_index).camera
            distance_mm = -camera.translation[2]
            # The image fixes the magnification at the face, which is closer than the head's origin.
            face_depth_mm = float(camera.project_with_depth(problem.parameters.basis.landmarks)[1].mean())
            exif_distance_mm = distance_mm + face_depth_mm * (focal_length / camera.focal_length - 1)
            if is_distance_consistent(exif_distance_mm, distance_mm):
                view.prior = replace(view.prior, focal_length=focal_length)
    return any(view.prior.focal_length for view in problem.view_terms)
