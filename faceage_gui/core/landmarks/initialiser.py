"""Initial landmark shape, interpolated from the face mesh."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.geometry.transforms import apply_affine, estimate_similarity_transform, invert_affine

FLIP_X = np.array([-1.0, 1.0])
_MAX_SHAPE_SCORE = 2.5


@dataclass(frozen=True, eq=False)
class AlignedDetection:
    """A detection in the face frame: upright, in interpupillary distances, with its origin between the pupils.

    to_photo: (2, 3) affine map from that frame.
    rotation: (3, 3) rotation of the head within the frame.
    offsets: (478, 3) of the points from the mean face, with `rotation` removed.
    """

    to_photo: FloatArray
    rotation: FloatArray
    offsets: FloatArray

    @staticmethod
    def from_points(points: FloatArray, mean_points: FloatArray) -> AlignedDetection:
        scale, rotation, translation = estimate_similarity_transform(mean_points, points)
        angle = np.arctan2(rotation[1, 0] - rotation[0, 1], rotation[0, 0] + rotation[1, 1])
        cos, sin = np.cos(angle), np.sin(angle)
        roll = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        offsets = (points - translation) @ rotation / scale - mean_points
        return AlignedDetection(np.column_stack([scale * roll[:2, :2], translation[:2]]), roll.T @ rotation, offsets)

    @property
    def yaw_and_pitch(self) -> FloatArray:
        """(2,) absolute yaw and pitch in degrees."""
        return np.degrees(np.arcsin(np.abs(self.rotation[:2, 2]).clip(0, 1)))

    def map_from_photo(self, points: FloatArray) -> FloatArray:
        return apply_affine(points, invert_affine(self.to_photo))


@dataclass(frozen=True, eq=False)
class ShapeInitialiser:
    """A symmetric linear map from the face mesh to a scheme's landmarks, in the face frame.

    mean_points, mirror_indices: (478, 3) the mean face mesh, and (478,) its mirror partners.
    lateral_bias: (478, 3) the network's left-right bias.
    basis: (K, 478, 3) maps offsets to shape scores, in standard deviations.
    mean_landmarks: (N, 3) the scheme's mean shape, with depth.
    weights: (N, 478) interpolation weights from face-mesh offsets to landmarks.
    """

    mean_points: FloatArray
    mirror_indices: IndexArray
    lateral_bias: FloatArray
    basis: FloatArray
    mean_landmarks: FloatArray
    weights: FloatArray

    def align_detection(self, points: FloatArray) -> AlignedDetection:
        aligned = AlignedDetection.from_points(points, self.mean_points)
        return AlignedDetection(aligned.to_photo, aligned.rotation, aligned.offsets - self.lateral_bias)

    def predict_landmarks(self, aligned_detection: AlignedDetection) -> FloatArray:
        """Return (N, 2) landmarks in the face frame."""
        return (self.mean_landmarks + self.weights @ aligned_detection.offsets) @ aligned_detection.rotation[:2].T

    def compute_shape_scores(self, aligned_detection: AlignedDetection) -> FloatArray:
        """Return (2, K) scores of the face and its mirror image, clipped to the training range."""
        stacked_offsets = np.stack(
            [aligned_detection.offsets, aligned_detection.offsets[self.mirror_indices] * (-1, 1, 1)]
        )
        return np.tensordot(stacked_offsets, self.basis, ((1, 2), (1, 2))).clip(-_MAX_SHAPE_SCORE, _MAX_SHAPE_SCORE)
