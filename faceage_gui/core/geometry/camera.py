"""Head pose and the pinhole camera."""

from dataclasses import dataclass, replace
from math import asin, atan2, cos, degrees, radians, sin

import numpy as np

from faceage_gui.core.arrays import FloatArray


@dataclass(frozen=True)
class Pose:
    """Intrinsic Euler angles in degrees, applied in the order yaw, pitch, roll.

    Positive yaw rotates the nose to the image's right, pitch lifts it, and roll is clockwise in the image.
    """

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0

    @property
    def rotation(self) -> FloatArray:
        """(3, 3) rotation matrix from head coordinates to camera coordinates."""
        # SciPy's `Rotation` differs in the last bit, takes 26 µs for this (8 µs here) and 111 µs for
        # `from_rotation` (1 µs here), and 0.8 s to import.
        y, p, r = radians(self.yaw), radians(self.pitch), radians(self.roll)
        yaw = np.array([[cos(y), 0, sin(y)], [0, 1, 0], [-sin(y), 0, cos(y)]])
        pitch = np.array([[1, 0, 0], [0, cos(p), sin(p)], [0, -sin(p), cos(p)]])
        roll = np.array([[cos(r), sin(r), 0], [-sin(r), cos(r), 0], [0, 0, 1]])
        return yaw @ pitch @ roll

    @staticmethod
    def from_rotation(rotation: FloatArray) -> Pose:
        """Decompose the (3, 3) matrix `rotation` into Euler angles."""
        return Pose(
            degrees(atan2(rotation[0, 2], rotation[2, 2])),
            degrees(asin(min(1.0, max(-1.0, rotation[1, 2])))),
            degrees(atan2(-rotation[1, 0], rotation[1, 1])),
        )


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera that looks along -z with y up. A head point X is at `rotation @ X + translation` mm.

    `focal_length` and `principal_point` (2,) are in pixels. A fitted camera's optical axis passes through the face,
    so `pose` is relative to the view ray, wherever the face is in the image.
    """

    rotation: FloatArray
    translation: FloatArray
    focal_length: float
    principal_point: FloatArray

    @staticmethod
    def from_framing(size: tuple[int, int], pose: Pose, height_mm: float = 320.0, distance_mm: float = 900.0) -> Camera:
        """Return a camera whose image of `size` (width, height) spans `height_mm`, centred on the head's origin."""
        centre = (np.array(size, float) - 1) / 2
        return Camera(pose.rotation, np.array([0.0, 0.0, -distance_mm]), size[1] * distance_mm / height_mm, centre)

    @property
    def pose(self) -> Pose:
        return Pose.from_rotation(self.rotation)

    @property
    def position(self) -> FloatArray:
        """(3,) camera centre, in head coordinates."""
        return -self.translation @ self.rotation

    def replace_pose(self, pose: Pose) -> Camera:
        """Return this camera with the head rotated about its origin to `pose`."""
        return replace(self, rotation=pose.rotation)

    def scale_intrinsics(self, scale: float) -> Camera:
        """Return the camera of the same image resized by the factor `scale`."""
        return replace(
            self, focal_length=self.focal_length * scale, principal_point=(self.principal_point + 0.5) * scale - 0.5
        )

    def shift_origin(self, left: float, top: float) -> Camera:
        """Return the camera of the subimage that starts at pixel (`left`, `top`)."""
        return replace(self, principal_point=self.principal_point - (left, top))

    def project_with_depth(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Project head `points` (..., 3) to image points (..., 2) and depths (...,) in mm along the optical axis."""
        camera_points = points @ self.rotation.T + self.translation
        depth = -camera_points[..., 2]
        offsets = camera_points[..., :2] * (self.focal_length, -self.focal_length) / depth[..., None]
        return self.principal_point + offsets, depth

    def project_points(self, points: FloatArray) -> FloatArray:
        return self.project_with_depth(points)[0]

    def unproject_points(self, image_points: FloatArray, depth: FloatArray) -> FloatArray:
        """Invert `project_with_depth`."""
        camera_xy = (image_points - self.principal_point) * depth[..., None] / (self.focal_length, -self.focal_length)
        return (np.concatenate([camera_xy, -depth[..., None]], axis=-1) - self.translation) @ self.rotation
