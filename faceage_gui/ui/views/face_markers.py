"""The clickable faces of a group photo in an image view."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from faceage_gui.core.arrays import FloatArray
from faceage_gui.document.state import Project
from faceage_gui.pipeline.subjects import list_faces
from faceage_gui.ui import theme
from faceage_gui.ui.views.image_view import ImageView
from faceage_gui.ui.views.overlays import draw_label

# In sides of the face's box.
_HIT_MARGIN = 0.15
_FRAMING_MARGIN = 0.7


def _expand_box(box: FloatArray, margin: float) -> FloatArray:
    return box + margin * (box[2:] - box[:2]).max() * np.array([-1, -1, 1, 1])


class FaceMarkers:
    """Markers are drawn only while the pointer is over a face, so that they do not cover the result."""

    def __init__(self, view: ImageView) -> None:
        self._view = view
        self._boxes: dict[int, FloatArray] = {}
        self._selected_number = 0
        self._hovered_number: int | None = None

    @property
    def is_group(self) -> bool:
        return bool(self._boxes)

    def set_project(self, project: Project) -> None:
        """Mark the faces in the selected photo, and pan to a newly selected one that is out of view."""
        faces, visit, previous_number = list_faces(project), project.selected_visit, self._selected_number
        boxes = {
            face.number: box for face in faces if (box := face.find_box(visit.selected_observation.photo)) is not None
        }
        self._boxes = boxes if len(boxes) > 1 else {}
        self._selected_number = next((face.number for face in faces if face.is_selected), 0)
        if self._selected_number != previous_number and self._selected_number in self._boxes:
            box = self._boxes[self._selected_number]
            if not self._view.rect().contains(self._view.compute_widget_rect(box).center().toPoint()):
                self._view.centre_on((box[:2] + box[2:]) / 2)
            self._view.update()

    def set_hovered_number(self, number: int | None) -> None:
        if number != self._hovered_number:
            self._hovered_number = number
            self._view.update()

    def find_face_number(self, position: QPointF) -> int | None:
        """Return the face under the widget `position`; of overlapping ones, that with the nearest centre."""
        point = self._view.map_to_image(position)
        distances = {
            number: float(np.linalg.norm(point - (box[:2] + box[2:]) / 2))
            for number, box in self._boxes.items()
            if self._view.compute_widget_rect(_expand_box(box, _HIT_MARGIN)).contains(position)
        }
        return min(distances, key=distances.__getitem__, default=None)

    def compute_framing_box(self, number: int | None = None) -> FloatArray:
        """Return the (4,) box of the head of face `number`, or of all heads, within the photo."""
        face_boxes = self._boxes.values() if number is None else [self._boxes[number]]
        corners = np.reshape([_expand_box(box, _FRAMING_MARGIN) for box in face_boxes], (-1, 2))
        return np.clip([corners.min(axis=0), corners.max(axis=0)], 0, self._view.image_size).ravel() - 0.5

    def paint_markers(self, painter: QPainter) -> None:
        if self._hovered_number is None:
            return
        for number, box in self._boxes.items():
            rect = self._view.compute_widget_rect(_expand_box(box, _HIT_MARGIN))
            if number in (self._selected_number, self._hovered_number):
                colour = theme.DARK_COLOURS.accent if number == self._selected_number else "white"
                painter.setPen(QPen(QColor(colour), 2))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(rect, 8, 8)
            draw_label(painter, QPointF(rect.center().x(), rect.bottom()), str(number))
