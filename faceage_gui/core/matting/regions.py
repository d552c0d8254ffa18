"""The expected regions of a person's face, skull and torso in a photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.parsing.crop import compute_face_size, compute_roll_degrees

_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_UNIT_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
# Shapes are (across, up) in face sizes.
_FACE_RADII = (0.36, 0.46)
_SKULL = _UNIT_CIRCLE * (0.46, 0.52) + (0, 0.22)
_TORSO = np.array([(-0.2, -0.75), (0.2, -0.75), (0.45, -1.3), (0.45, -2.2), (-0.45, -2.2), (-0.45, -1.3)])
_FACE_CORE_SCALE = 0.85
_MAX_DUPLICATE_OFFSET = 0.3
_MAX_DUPLICATE_SIZE_RATIO = 1.6
_SUBPIXEL_BITS = 3
_MAX_COORDINATE_PX = 30_000


@dataclass(frozen=True, eq=False)
class PersonRegions:
    """In photo pixels. face_points: (N, 2) whose hull is the face. ear_midpoint: (2,). up: (2,) unit vector."""

    face_points: FloatArray
    ear_midpoint: FloatArray
    up: FloatArray

    @staticmethod
    def from_projected_head(head: ProjectedHead) -> PersonRegions:
        landmarks = head.model.landmark_embedding.interpolate_values(head.vertices)
        points = head.crop.to_photo(head.camera.project_points(landmarks))
        return PersonRegions(points, points[face_mesh_indices.EAR_FRONTS].mean(axis=0), head.up_direction)

    @staticmethod
    def from_detection(detection: Detection) -> PersonRegions:
        roll = np.radians(compute_roll_degrees(detection.keypoints))
        up, across = np.array([np.sin(roll), -np.cos(roll)]), np.array([np.cos(roll), np.sin(roll)])
        if detection.points is not None:
            points = detection.points[:, :2]
            return PersonRegions(points, points[face_mesh_indices.EAR_FRONTS].mean(axis=0), up)
        ellipse = compute_face_size(detection.box) * _UNIT_CIRCLE * _FACE_RADII @ (across, up)
        return PersonRegions(
            ellipse + detection.box.reshape(2, 2).mean(axis=0), detection.keypoints[4:].mean(axis=0), up
        )

    @property
    def face_size(self) -> float:
        """The distance from the chin to the top of the forehead."""
        return max(float(np.ptp(self.face_points @ self.up)), 1.0)

    @property
    def face_centre(self) -> FloatArray:
        return (self.face_points.min(axis=0) + self.face_points.max(axis=0)) / 2

    def is_same_face(self, other: PersonRegions) -> bool:
        smaller, larger = sorted((self.face_size, other.face_size))
        offset = float(np.linalg.norm(self.face_centre - other.face_centre))
        return offset < _MAX_DUPLICATE_OFFSET * smaller and larger < _MAX_DUPLICATE_SIZE_RATIO * smaller

    def rasterise_face(self, crop: Crop, scale: float = _FACE_CORE_SCALE) -> BoolArray:
        """Return the face's hull in `crop`, scaled about its centre."""
        return _rasterise_hull(self.face_centre + scale * (self.face_points - self.face_centre), crop)

    def rasterise_skull(self, crop: Crop) -> BoolArray:
        return self._rasterise_shape(_SKULL, self.up, crop)

    def rasterise_torso(self, crop: Crop) -> BoolArray:
        # A torso tilts less than its head, unless the whole photo is rotated.
        axis = np.eye(2)[np.abs(self.up).argmax()] * np.sign(self.up)
        return self._rasterise_shape(_TORSO, (self.up + 2 * axis) / np.linalg.norm(self.up + 2 * axis), crop)

    def _rasterise_shape(self, shape: FloatArray, up: FloatArray, crop: Crop) -> BoolArray:
        return _rasterise_hull(self.ear_midpoint + self.face_size * shape @ np.array([(-up[1], up[0]), up]), crop)


def _rasterise_hull(photo_points: FloatArray, crop: Crop) -> BoolArray:
    points = crop.from_photo(photo_points).clip(-_MAX_COORDINATE_PX, _MAX_COORDINATE_PX)
    hull = cv2.convexHull(np.rint(points * 2**_SUBPIXEL_BITS).astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(crop.shape, np.uint8), hull, 1, shift=_SUBPIXEL_BITS) > 0
