"""Drag gestures: translation, scaling and rotation of the selected points."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.landmarks.correction import move_points
from faceage_gui.core.landmarks.scheme import Landmarks

HIT_RADIUS_PX = 9.0
_BOX_MARGIN_PX = 14.0
_ROTATION_HANDLE_OFFSET_PX = 22.0
_MIN_SCALE = 0.02


class DragMode(Enum):
    MOVE = auto()
    SCALE = auto()
    ROTATE = auto()


@dataclass(frozen=True, eq=False)
class SelectionBox:
    """The bounding box of several selected points, in widget coordinates."""

    min_corner: FloatArray
    max_corner: FloatArray

    @staticmethod
    def from_points(points: FloatArray) -> SelectionBox:
        return SelectionBox(points.min(axis=0) - _BOX_MARGIN_PX, points.max(axis=0) + _BOX_MARGIN_PX)

    @property
    def corners(self) -> FloatArray:
        return np.array(
            [(x, y) for x in (self.min_corner[0], self.max_corner[0]) for y in (self.min_corner[1], self.max_corner[1])]
        )

    @property
    def rotation_handle(self) -> FloatArray:
        return np.array(
            [(self.min_corner[0] + self.max_corner[0]) / 2, self.min_corner[1] - _ROTATION_HANDLE_OFFSET_PX]
        )

    def hit_test(self, position: FloatArray) -> DragMode | None:
        if np.linalg.norm(self.rotation_handle - position) < HIT_RADIUS_PX:
            return DragMode.ROTATE
        if np.linalg.norm(self.corners - position, axis=1).min() < HIT_RADIUS_PX:
            return DragMode.SCALE
        return DragMode.MOVE if (self.min_corner <= position).all() and (position <= self.max_corner).all() else None


@dataclass(frozen=True, eq=False)
class DragGesture:
    """`start_position` (2,) is the position of the button press, in image pixels."""

    mode: DragMode
    initial_landmarks: Landmarks
    indices: list[int]
    start_position: FloatArray

    @property
    def undo_label(self) -> str:
        return f"{self.mode.name.title()} point{'s' * (len(self.indices) > 1)}"

    def compute_landmarks(self, position: FloatArray, propagate: bool) -> Landmarks:
        points = self.initial_landmarks.points[self.indices]
        if self.mode is DragMode.MOVE:
            return move_points(self.initial_landmarks, self.indices, points + position - self.start_position, propagate)
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        ratio = complex(*(position - centre)) / complex(*(self.start_position - centre))
        factor = max(abs(ratio), _MIN_SCALE) if self.mode is DragMode.SCALE else np.exp(1j * np.angle(ratio))
        offsets = (points - centre) @ (1, 1j) * factor
        return move_points(
            self.initial_landmarks, self.indices, centre + np.column_stack([offsets.real, offsets.imag]), propagate
        )
