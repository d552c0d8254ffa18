"""Diagnostics of a fit, and the warnings shown to the user."""

from collections.abc import Iterator, Sequence

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.fitting.face_samples import FaceSamples
from faceage_gui.core.fitting.fit_warning import FitWarning, WarningCause
from faceage_gui.core.fitting.parameters import ViewGeometry
from faceage_gui.core.fitting.photo_faults import (
    find_covered_samples,
    find_cut_off_samples,
    find_missing_features,
    is_blurred,
)
from faceage_gui.core.fitting.problem import FitProblem, ViewTerms
from faceage_gui.core.fitting.result import MAX_LANDMARK_ERROR, MAX_SILHOUETTE_ERROR
from faceage_gui.core.imaging.crop import Crop

PUPIL_DISTANCE_MM = 63.0
_MIN_PUPIL_DISTANCE_PX = 24
_MAX_SHAPE_OFFSET_MM = 14.0
_CUT_OFF_MARGIN_MM = 10.0

type _Fault = tuple[WarningCause, str, FloatArray]
"""A cause, a message, and the (N, 2) photo points that locate it."""


def compute_landmark_error(view_terms: ViewTerms, view_geometry: ViewGeometry) -> float:
    """Return the mean error of the view's profile silhouette or largest landmark term, in pupil distances."""
    if view_terms.is_profile and view_terms.silhouette_term:
        return view_terms.silhouette_term.compute_profile_error_mm(view_geometry) / PUPIL_DISTANCE_MM
    terms = filter(None, (view_terms.get_landmark_term("automatic"), view_terms.get_landmark_term("manual")))
    _, _, residuals = max(terms, key=lambda term: len(term.targets)).compute_residuals(view_geometry)
    return float(np.linalg.norm(residuals, axis=1).mean() / view_geometry.pixels_per_mm / PUPIL_DISTANCE_MM)


def collect_fit_warnings(problem: FitProblem, mismatched_view_indices: Sequence[int]) -> tuple[FitWarning, ...]:
    """Return the first warning of each view, then one for each of `mismatched_view_indices`."""
    warnings = []
    for view_index in range(len(problem.view_terms)):
        if fault := next(_generate_view_faults(problem, view_index), None):
            cause, message, points = fault
            prefix = f"Photo {view_index + 1}: " if len(problem.view_terms) > 1 else ""
            warnings.append(_create_warning(problem, view_index, (cause, prefix + message, points)))
    for view_index in mismatched_view_indices:
        message = f"Photos 1 and {view_index + 1} seem to show different people. Remove the one that does not belong."
        points = _project_face(problem.parameters.compute_view_geometry(view_index))
        warnings.append(_create_warning(problem, view_index, (WarningCause.DIFFERENT_PEOPLE, message, points)))
    return tuple(warnings)


def _create_warning(problem: FitProblem, view_index: int, fault: _Fault) -> FitWarning:
    cause, message, points = fault
    region = Crop.from_image(problem.view_terms[view_index].fit_input.image).compute_bounding_box(points)
    return FitWarning(cause, message, view_index, region)


def _project_face(geometry: ViewGeometry) -> FloatArray:
    return geometry.camera.project_points(geometry.vertices[geometry.basis.face_indices])


def _generate_view_faults(problem: FitProblem, view_index: int) -> Iterator[_Fault]:
    """Yield the faults of one view, causes before their effects.

    A covered face displaces automatic landmarks, whereas misplaced manual ones make a face seem covered.
    """
    geometry = problem.parameters.compute_view_geometry(view_index)
    if geometry.pixels_per_mm * PUPIL_DISTANCE_MM < _MIN_PUPIL_DISTANCE_PX:
        message = "The face is too small for a good fit. Use a closer or larger photo."
        yield WarningCause.TOO_SMALL, message, _project_face(geometry)
    generators = [_generate_photo_faults, _generate_landmark_faults]
    for generate_faults in (
        generators[::-1] if problem.view_terms[view_index].get_landmark_term("manual") else generators
    ):
        yield from generate_faults(problem, view_index)


def _generate_photo_faults(problem: FitProblem, view_index: int) -> Iterator[_Fault]:
    if (samples := FaceSamples.from_problem(problem, view_index)) is None:
        return
    view_terms, geometry, face_points = problem.view_terms[view_index], samples.geometry, samples.points
    mismatch = WarningCause.COVERED, "Part of the face is covered. Use a photo that shows all of it."
    if view_terms.fit_input.detection is None:
        mismatch = (
            WarningCause.LANDMARKS_OFF,
            "The landmarks are off their features, or the face is covered. Check them.",
        )
    if (mask := find_cut_off_samples(samples)) is not None:
        # The margin gives the region some width inside the photo.
        margin = _CUT_OFF_MARGIN_MM * geometry.pixels_per_mm
        points = np.vstack([face_points[mask] - margin, face_points[mask] + margin])
        yield WarningCause.CUT_OFF, "The face is cut off by the photo's edge. Use one that shows all of it.", points
    if (mask := find_covered_samples(samples)) is not None:
        yield *mismatch, face_points[mask]
    if is_blurred(view_terms.fit_input.image, geometry):
        yield WarningCause.BLURRED, "The face is blurred. Use a sharper photo.", face_points
    if not view_terms.is_profile and (mask := find_missing_features(samples)) is not None:
        yield *mismatch, face_points[mask]


def _generate_landmark_faults(problem: FitProblem, view_index: int) -> Iterator[_Fault]:
    view_terms, geometry = problem.view_terms[view_index], problem.parameters.compute_view_geometry(view_index)
    face_points = _project_face(geometry)
    error = compute_landmark_error(view_terms, geometry)
    if view_terms.is_profile and view_terms.silhouette_term and error > MAX_SILHOUETTE_ERROR:
        message = "The head does not follow the profile. Drag its landmarks on to their features."
        yield WarningCause.LANDMARKS_OFF, message, face_points
    if error > MAX_LANDMARK_ERROR:
        message = "The head does not meet the landmarks. Correct those that are off their features."
        yield WarningCause.LANDMARKS_OFF, message, face_points
    offsets_mm = np.linalg.norm(problem.parameters.shape_offset[geometry.basis.face_indices], axis=1)
    has_manual_landmarks = [view.get_landmark_term("manual") is not None for view in problem.view_terms]
    if offsets_mm.max() > _MAX_SHAPE_OFFSET_MM and (has_manual_landmarks[view_index] or not any(has_manual_landmarks)):
        message = "The landmarks bend the head a long way. Check that each is on its own feature."
        yield WarningCause.LANDMARKS_OFF, message, face_points[offsets_mm > _MAX_SHAPE_OFFSET_MM / 2]
