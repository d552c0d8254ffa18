"""One face from 15 to 60 cm: the fitted camera should change, and the fitted shape should not."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_head
from faceage_gui.core.head.model import HeadModel


@dataclass(frozen=True)
class SelfieMetrics:
    """`distance_mm` is from the camera centre to the nose tip; `landmark_error` is in pupil distances."""

    distance_mm: float
    nose_to_face_width: float
    landmark_error: float


def measure_selfie(model: HeadModel, fit_input: FitInput) -> SelfieMetrics:
    fit = fit_head(model, [fit_input])
    view, points = fit.views[0], model.landmark_embedding.interpolate_values(fit.neutral_vertices)
    distance = np.linalg.norm(view.camera.position - points[face_mesh_indices.NOSE_TIP])
    return SelfieMetrics(float(distance), compute_nose_width_ratio(model, fit.neutral_vertices), view.landmark_error)


def compute_nose_width_ratio(model: HeadModel, vertices: FloatArray) -> float:
    points = model.landmark_embedding.interpolate_values(vertices)
    return float(np.ptp(points[face_mesh_indices.ALAE, 0]) / np.ptp(points[face_mesh_indices.EAR_FRONTS, 0]))
