"""Face parsing of the fit's inputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_landmarks
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.parsing.crop import compute_face_size
from faceage_gui.core.parsing.parser import FaceParsing
from faceage_gui.document.state import FaceObservation, ObservationParsing
from faceage_gui.models.model_set import ModelSet

_WIDE_MARGIN_STEPS = 2
_MAX_BOX_SHIFT = 0.15
"""In face sizes. A face box that has moved less keeps its parsing."""
_KEYPOINT_INDICES = [
    *face_mesh_indices.OUTER_EYE_CORNERS,
    face_mesh_indices.NOSE_TIP,
    face_mesh_indices.LIP_CENTRES[0],
    *face_mesh_indices.EAR_FRONTS,
]
"""The face-mesh points nearest to the detector's keypoints."""


def attach_parsing(models: ModelSet, fit_input: FitInput) -> FitInput:
    """Return `fit_input` with the parsing that the whole fit and the mattes need."""
    return replace(fit_input, parsing=_parse_face(models, fit_input, *_locate_face(models, fit_input)))


def parse_observation(
    models: ModelSet,
    observation: FaceObservation,
    cached_parsings: Sequence[ObservationParsing] = (),
    fitted_view: tuple[Fit, int] | None = None,
) -> ObservationParsing:
    """Parse `observation` and apply its strokes. The network runs only if no cached parsing is of the same face.

    `fitted_view`, a fit and its view index, locates a face that has no detection.
    """
    photo, strokes = observation.photo, observation.mask_strokes
    box, keypoints = _locate_face(models, observation.fit_input, fitted_view)
    for cached in cached_parsings:
        if cached.photo is photo and np.abs(cached.face_box - box).max() < _MAX_BOX_SHIFT * compute_face_size(box):
            return replace(cached, corrected=cached.automatic.apply_strokes(strokes))
    automatic = _parse_face(models, observation.fit_input, box, keypoints)
    return ObservationParsing(photo, box, automatic, automatic.apply_strokes(strokes))


def create_fit_inputs(
    observations: Sequence[FaceObservation], parsings: Sequence[ObservationParsing]
) -> list[FitInput]:
    """Return the input of each of `observations`, with the parsing of its photo if `parsings` has one."""
    by_photo_id = {parsing.photo.id: parsing.corrected for parsing in parsings}
    return [replace(each.fit_input, parsing=by_photo_id.get(each.photo.id)) for each in observations]


def _parse_face(models: ModelSet, fit_input: FitInput, box: FloatArray, keypoints: FloatArray) -> FaceParsing:
    image, other_boxes = fit_input.image, [detection.box for detection in fit_input.other_detections]
    parsing = models.parser.parse_face(image, box, keypoints, other_boxes=other_boxes)
    return models.parser.parse_face(image, box, keypoints, _WIDE_MARGIN_STEPS) if parsing.is_truncated else parsing


def _locate_face(
    models: ModelSet, fit_input: FitInput, fitted_view: tuple[Fit, int] | None = None
) -> tuple[FloatArray, FloatArray]:
    """Return the face's box (4,) and keypoints (6, 2): the detector's, or those of a fit to the manual landmarks."""
    if fit_input.detection:
        return fit_input.detection.box, fit_input.detection.keypoints
    fit, view_index = fitted_view or (fit_landmarks(models.head, [fit_input]), 0)
    landmarks = models.head.landmark_embedding.interpolate_values(fit.compute_vertices(view_index))
    points = fit.views[view_index].camera.project_points(landmarks)
    lower, upper = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    # A degenerate fit must still give a box that overlaps the photo.
    photo_size = np.array(fit_input.image.shape[1::-1])
    centre, radius = np.clip((lower + upper) / 2, 0, photo_size - 1), np.clip((upper - lower) / 2, 4, photo_size)
    return np.concatenate([centre - radius, centre + radius]), points[_KEYPOINT_INDICES]
