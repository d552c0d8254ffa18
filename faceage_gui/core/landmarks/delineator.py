"""Automatic delineation in the FRL-189 scheme."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import FloatArray, Image, IndexArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.geometry.transforms import apply_affine, compute_affine_scale
from faceage_gui.core.imaging.filters import smoothstep
from faceage_gui.core.landmarks.cascade import CascadeStage, Symmetry, build_local_features, run_cascade
from faceage_gui.core.landmarks.features import FeaturePyramid
from faceage_gui.core.landmarks.initialiser import AlignedDetection, ShapeInitialiser
from faceage_gui.core.landmarks.uncertainty import UNCERTAINTY_LEVELS, UncertaintyModel

EYE_INDICES = list(range(34))
LIP_INDICES = list(range(87, 109))
INNER_LIP_INDICES = list(range(94, 104))
PERIPHERAL_INDICES = [*range(109, 158), *range(183, 189)]
"""Ears, jaw, hairline, head and neck."""
HEAD_OVAL_INDICES = list(range(145, 158))
FACE_CONTOUR_INDICES = [*range(109, 145), 146, 147, 148, 154, 155, 156, *range(185, 189)]
NON_FACE_INDICES = [*range(115, 125), *HEAD_OVAL_INDICES, 183, 184]
MAX_UNCERTAIN_POINT_COUNT = 20
"""Flagging more points in one photo would not tell the user where to start."""
_NOSE_DEPTH_THRESHOLD = -0.38
"""In the face frame; only the nose is nearer the camera."""

_BORDER_MARGIN_RANGE = (-0.1, 0.05)  # lengths are in interpupillary distances
_SKULL_ELONGATION = 0.45
_SNAP_YAW_RANGE_DEGREES = (10, 22)
_SNAP_MIN_LATERAL = 0.5
_SNAP_BAND_HALF_HEIGHT = 0.1
_PITCH_WEIGHT = 0.6
_POSE_RANGE_DEGREES = (45, 18)
_PERIPHERAL_POSE_RANGE_DEGREES = (28, 12)
_LIP_GAP_RANGE = (0.1, 0.04)
_INNER_LIP_GAP_RANGE = (0.07, 0.035)
_EYE_OPENING_RANGE = (0.05, 0.09)


@dataclass(frozen=True, eq=False)
class Delineator:
    """The trained FRL-189 landmark model.

    lateral_bias: (N, 2) left-right bias of the training annotations. error_covariance_factor: as in `LandmarkScheme`.
    """

    initialiser: ShapeInitialiser
    mirror_indices: IndexArray
    stages: tuple[CascadeStage, ...]
    lateral_bias: FloatArray
    uncertainty_model: UncertaintyModel
    error_covariance_factor: FloatArray

    def __call__(self, image: Image, detection: Detection) -> tuple[FloatArray, FloatArray]:
        """Return the landmarks (N, 2) in `image` and their uncertainty (N,)."""
        assert detection.points is not None
        aligned = self.initialiser.align_detection(detection.points)
        initial_points, confidence = self.initialiser.predict_landmarks(aligned), self._compute_confidence(aligned)
        image_points = apply_affine(initial_points, aligned.to_photo)
        margin_px = np.minimum(image_points, image.shape[1::-1] - image_points).min(axis=1)
        margin = margin_px / compute_affine_scale(aligned.to_photo)
        confidence *= smoothstep(margin, *_BORDER_MARGIN_RANGE)  # no features outside the image
        pyramid = FeaturePyramid.from_image(image, detection, aligned.to_photo)
        scores, symmetry = self.initialiser.compute_shape_scores(aligned), Symmetry(self.mirror_indices)
        points = run_cascade(self.stages, pyramid, symmetry, initial_points, scores, confidence[:, None])
        features = build_local_features(pyramid, UNCERTAINTY_LEVELS, symmetry, points, initial_points, scores)
        uncertainty = self.uncertainty_model.predict_uncertainty(symmetry, features, points - initial_points)
        uncertainty /= max(1.0, np.sort(uncertainty)[-MAX_UNCERTAIN_POINT_COUNT - 1] + 1e-9)
        # A skull is longer than it is wide, so the head oval does not narrow with yaw.
        yaw_sine, mean_landmarks = aligned.rotation[0, 2], self.initialiser.mean_landmarks
        widening = 1 + _SKULL_ELONGATION * yaw_sine**2 - np.sqrt(1 - yaw_sine**2)
        points[HEAD_OVAL_INDICES, 0] += mean_landmarks[HEAD_OVAL_INDICES, 0] * widening
        points = self._snap_to_silhouette(points + self.lateral_bias, FACE_CONTOUR_INDICES, mean_landmarks, aligned)
        return apply_affine(points, aligned.to_photo), uncertainty

    def snap_oval_to_silhouette(self, face_mesh_points: FloatArray) -> FloatArray:
        """Return `face_mesh_points` as (478, 2), with the far side of the face oval moved to the silhouette."""
        aligned = self.initialiser.align_detection(face_mesh_points)
        frame_points = aligned.map_from_photo(face_mesh_points[:, :2])
        points = self._snap_to_silhouette(
            frame_points, face_mesh_indices.FACE_OVAL, self.initialiser.mean_points, aligned
        )
        return apply_affine(points, aligned.to_photo)

    def _snap_to_silhouette(
        self, points: FloatArray, contour_indices: list[int], mean_points: FloatArray, aligned: AlignedDetection
    ) -> FloatArray:
        """Move the far-side points of `contour_indices` out to the silhouette, where the face would occlude them."""
        points, side = points.copy(), np.sign(-aligned.rotation[0, 2])
        face_points = (self.initialiser.mean_points + aligned.offsets) @ aligned.rotation[:2].T * (side, 1)
        face_points = face_points[self.initialiser.mean_points[:, 2] > _NOSE_DEPTH_THRESHOLD]
        weight = smoothstep(aligned.yaw_and_pitch[0], *_SNAP_YAW_RANGE_DEGREES)
        for index in (index for index in contour_indices if mean_points[index, 0] * side > _SNAP_MIN_LATERAL):
            row_x = face_points[np.abs(face_points[:, 1] - points[index, 1]) < _SNAP_BAND_HALF_HEIGHT, 0]
            points[index, 0] += side * weight * max(0.0, row_x.max(initial=-np.inf) - side * points[index, 0])
        return points

    def _compute_confidence(self, aligned: AlignedDetection) -> FloatArray:
        """Return (N,) weights of the regressors, which were trained on level faces with closed mouths and open eyes."""
        yaw, pitch = aligned.yaw_and_pitch
        angle_degrees = float(np.hypot(yaw, _PITCH_WEIGHT * pitch))
        confidence = np.full(len(self.mirror_indices), float(smoothstep(angle_degrees, *_POSE_RANGE_DEGREES)))
        confidence[PERIPHERAL_INDICES] = smoothstep(angle_degrees, *_PERIPHERAL_POSE_RANGE_DEGREES)
        face_points = self.initialiser.mean_points + aligned.offsets
        upper, lower = face_points[face_mesh_indices.LIP_CENTRES, 1]
        confidence[LIP_INDICES] *= 0.4 + 0.6 * smoothstep(lower - upper, *_LIP_GAP_RANGE)
        confidence[INNER_LIP_INDICES] *= smoothstep(lower - upper, *_INNER_LIP_GAP_RANGE)
        eye_opening = min(np.ptp(face_points[lid, 1]) for lid in face_mesh_indices.EYELIDS)
        confidence[EYE_INDICES] *= smoothstep(eye_opening, *_EYE_OPENING_RANGE)
        return confidence
