"""The `AgeEstimator` adapter of the ordinal regression network in `networks`."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.ageing.age_scale import stage_to_age
from faceage_gui.core.ageing.appearance.reference_frame import ReferenceFrame
from faceage_gui.core.ageing.estimator import AgeEstimate
from faceage_gui.core.ageing.networks import NumpyBackend, predict_age_logits
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.head.model import HeadModel

_MAX_UNMIRRORED_YAW_DEGREES = 30.0
_MAX_DETECTION_ERROR_FACE_HEIGHTS = 0.04


@dataclass(frozen=True, eq=False)
class OrdinalAgeEstimator:
    reference_frame: ReferenceFrame
    backend: NumpyBackend

    def estimate_age(self, head: HeadModel, fit: Fit, fit_input: FitInput) -> AgeEstimate:
        """Warp the photo by its detected points, as in training, or else by those of `fit`, and run the network."""
        camera, detection = fit.views[0].camera, fit_input.detection
        points = camera.project_points(head.landmark_embedding.interpolate_values(fit.compute_vertices(0)))
        if detection is not None and detection.points is not None:
            # A large error means that manual landmarks have overridden the detection.
            error = np.linalg.norm(detection.points[:, :2] - points, axis=1).mean() / np.ptp(points[:, 1])
            points = detection.points if error < _MAX_DETECTION_ERROR_FACE_HEIGHTS else points
        face = self.reference_frame.warp_to_frame(fit_input.image, points, fit_input.parsing)
        if abs(camera.pose.yaw) > _MAX_UNMIRRORED_YAW_DEGREES:  # the far half is self-occluded
            oriented_face = face if camera.pose.yaw > 0 else face[:, ::-1]
            near_half = oriented_face[:, : oriented_face.shape[1] // 2]
            face = np.hstack([near_half, near_half[:, ::-1]])
        return self.estimate_from_normalised_face(self.reference_frame.normalise_skin_tone(face))

    def estimate_from_normalised_face(self, normalised_face: FloatArray) -> AgeEstimate:
        """Average the logits of `normalised_face` (1, H, W, 4) and of its horizontal flip, and decode them."""
        faces = normalised_face, normalised_face[:, :, ::-1]
        logits = np.mean([predict_age_logits(self.backend, face)[0] for face in faces], axis=0)
        stage = (0.5 + 0.5 * np.tanh(logits[:-1] / 2)).sum()
        return AgeEstimate(float(np.rint(stage_to_age(stage))), "m" if logits[-1] > 0 else "f")
