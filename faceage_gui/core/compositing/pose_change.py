"""Rotation of a head that is observed from a single viewpoint."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.geometry.camera import Camera, Pose

_PIVOT_MM = np.array([0.0, -40.0, -5.0])
"""The centre of rotation, in the neck below the model's origin."""
_COMPRESSION_RATIO = 0.42
_COMPRESSION_START_MM = 55.0  # in front of the head's origin
_TRANSITION_MM = 12.0


def compress_depth(points: FloatArray, camera: Camera) -> FloatArray:
    """Move distant `points` (..., 3) along their view rays towards `camera`, to reduce disocclusion.

    Their projection in `camera` is unchanged, and the face keeps its true relief.
    """
    rays = points - camera.position
    depth_mm = -rays @ camera.rotation[2]
    excess_mm = depth_mm + camera.translation[2] + _COMPRESSION_START_MM
    compression_mm = _COMPRESSION_RATIO * (excess_mm + np.hypot(excess_mm, _TRANSITION_MM)) / 2
    return points - rays * (compression_mm / depth_mm)[..., None]


@dataclass(frozen=True, eq=False)
class PoseChange:
    """A rotation of the head from its pose in `source_camera` to `pose`."""

    source_camera: Camera
    pose: Pose

    @cached_property
    def camera(self) -> Camera:
        rotation = self.pose.rotation
        shift = (self.source_camera.rotation - rotation) @ compress_depth(_PIVOT_MM, self.source_camera)
        return replace(self.source_camera, rotation=rotation, translation=self.source_camera.translation + shift)

    @cached_property
    def angle_degrees(self) -> float:
        cosine = (np.sum(self.source_camera.rotation * self.camera.rotation) - 1) / 2
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))

    def project_with_depth(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return image points and depths of `points` (..., 3) in the new pose."""
        return self.camera.project_with_depth(compress_depth(points, self.source_camera))

    def transform_silhouette(self, image_points: FloatArray, centre: FloatArray) -> FloatArray:
        """Move `image_points` (N, 2) as the silhouette of a sphere about `centre` (3,): roll and shift, no scale."""
        rotation = self.camera.rotation @ self.source_camera.rotation.T
        angle = np.arctan2(rotation[1, 0] - rotation[0, 1], rotation[0, 0] + rotation[1, 1])
        roll = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        return (image_points - self.source_camera.project_points(centre)) @ roll + self.project_with_depth(centre)[0]
