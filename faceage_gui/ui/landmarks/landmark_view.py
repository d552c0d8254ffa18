"""A photo with its landmarks and the selection drawn over it."""

from typing import override

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QWidget

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.landmarks.scheme import Landmarks
from faceage_gui.ui.landmarks.gestures import HIT_RADIUS_PX, SelectionBox
from faceage_gui.ui.landmarks.markers import paint_curves, paint_landmarks
from faceage_gui.ui.views.image_view import ImageView

_CURRENT_POINT_BIAS_PX = 1.5


class LandmarkView(ImageView):
    """`selection` is in order of selection; its last index is the current point."""

    selection_changed = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.landmarks: Landmarks | None = None
        self.selection: list[int] = []
        self.shows_curves = True

    @property
    def current_index(self) -> int | None:
        return self.selection[-1] if self.selection else None

    @property
    def movable_indices(self) -> list[int]:
        """The selected points that are not missing."""
        return [index for index in self.selection if self.landmarks and not np.isnan(self.landmarks.points[index, 0])]

    def set_landmarks(self, landmarks: Landmarks | None) -> None:
        previous, self.landmarks = self.landmarks, landmarks
        if (
            landmarks is None
            or previous is None
            or len(landmarks.points) != len(previous.points)
            or landmarks.scheme.name not in (previous.scheme.name, "custom")
        ):
            self.set_selection([])
        self.update()

    def set_curves_visible(self, is_visible: bool) -> None:
        self.shows_curves = is_visible
        self.update()

    def set_selection(self, indices: list[int]) -> None:
        self.selection = list(dict.fromkeys(map(int, indices)))
        self.selection_changed.emit()
        self.update()

    def go_to_point(self, index: int) -> None:
        """Select point `index`, and scroll it into view."""
        self.set_selection([index])
        if self.landmarks and self.movable_indices:
            point = self.landmarks.points[index]
            if not QRectF(self.rect()).adjusted(30, 30, -30, -50).contains(QPointF(*self.map_to_widget(point))):
                self.centre_on(point)

    def step_selection(self, offset: int) -> None:
        if self.landmarks and len(self.landmarks.points):
            start = min(offset, 0) if self.current_index is None else self.current_index + offset
            self.go_to_point(start % len(self.landmarks.points))

    def select_next_uncertain(self) -> None:
        if self.landmarks and (uncertain_indices := self.landmarks.uncertain_indices.tolist()):
            self.go_to_point(
                uncertain_indices[
                    (uncertain_indices.index(self.current_index) + 1) % len(uncertain_indices)
                    if self.current_index in uncertain_indices
                    else 0
                ]
            )

    def zoom_to_face(self) -> None:
        """Zoom to the landmarks, or to the whole photo if there are fewer than three."""
        points = np.empty((0, 2)) if self.landmarks is None else self.landmarks.points[~self.landmarks.is_missing]
        if len(points) < 3:
            self.zoom_to_fit()
            return
        margin = 0.08 * np.ptp(points, axis=0).max() + 4
        self.zoom_to_box(np.concatenate([points.min(axis=0) - margin, points.max(axis=0) + margin]))

    def find_nearest_point(self, position: QPointF) -> int | None:
        """Return the nearest point within `HIT_RADIUS_PX`. Among coincident points, prefer the current one."""
        if self.landmarks is None or not len(self.landmarks.points):
            return None
        distances = np.linalg.norm(self.map_to_widget(self.landmarks.points) - position.toTuple(), axis=1)
        distances[self.selection[-1:]] -= _CURRENT_POINT_BIAS_PX
        nearest = int(np.nan_to_num(distances, nan=np.inf).argmin())
        return nearest if distances[nearest] <= HIT_RADIUS_PX else None

    def compute_selection_box(self) -> SelectionBox | None:
        if self.landmarks is None or len(self.movable_indices) < 2:
            return None
        return SelectionBox.from_points(self.map_to_widget(self.landmarks.points[self.movable_indices]))

    @override
    def paint_foreground(self, painter: QPainter) -> None:
        if self.landmarks is None or self.landmarks.is_missing.all():
            return
        points = self.map_to_widget(self.landmarks.points)
        if self.shows_curves:
            paint_curves(painter, points, self.landmarks.scheme.curves)
        paint_landmarks(
            painter, self.landmarks, points, QRectF(self.rect()), self.selection, _compute_marker_radius(points)
        )
        if box := self.compute_selection_box():
            painter.setPen(QPen(QColor("white"), 0, Qt.PenStyle.DashLine))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(QRectF(QPointF(*box.min_corner), QPointF(*box.max_corner)))
            painter.drawLine(QPointF(*box.rotation_handle), QPointF(box.rotation_handle[0], box.min_corner[1]))
            painter.setPen(QPen(QColor("black"), 0))
            painter.setBrush(QColor("white"))
            painter.drawEllipse(QPointF(*box.rotation_handle), 5, 5)
            for x, y in box.corners:
                painter.drawRect(QRectF(x - 4, y - 4, 8, 8))


def _compute_marker_radius(points: FloatArray) -> float:
    """Return the marker radius in widget pixels, smaller for dense points so that they do not hide the face."""
    extent = float((np.nanmax(points, axis=0) - np.nanmin(points, axis=0)).max())
    return float(np.clip(extent / np.sqrt(len(points)) / 20, 1.6, 3.6)) if len(points) > 10 else 3.6
