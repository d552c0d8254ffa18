"""The mask brush: turns drags into strokes."""

from dataclasses import dataclass, replace
from typing import override

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHideEvent, QKeyEvent, QMouseEvent, QPainter, QPen, QResizeEvent, QWheelEvent

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.strokes import MAX_STROKE_POINT_COUNT, MAX_STROKE_RADIUS_PX, MaskStroke
from faceage_gui.ui.landmarks.markers import paint_caption
from faceage_gui.ui.masks.mask_view import MaskView
from faceage_gui.ui.masks.overlay import CLASS_STYLES

DEFAULT_BRUSH_DIAMETER_PX = 40
_DRAG_THRESHOLD_PX = 4
_MIN_POINT_SPACING_PX = 1.5


@dataclass
class _Drag:
    """`stroke` is None until the pointer has left `start` (2,), in photo pixels, by `_DRAG_THRESHOLD_PX`."""

    face_class: FaceClass
    radius: float
    start: FloatArray
    global_start: QPointF
    stroke: MaskStroke | None = None


class MaskEditor(MaskView):
    """Only a drag of the left button paints, and only while `brush_class` is set. Any other drag pans."""

    stroke_finished = Signal(object)
    escape_pressed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.brush_class: FaceClass | None = None
        self.brush_diameter_px: float = DEFAULT_BRUSH_DIAMETER_PX
        """In widget pixels, so that zooming in gives a finer brush."""
        self._drag: _Drag | None = None
        self._cursor_position: QPointF | None = None
        self.setMouseTracking(True)
        self._update_cursor()

    def set_brush_class(self, face_class: FaceClass | None) -> None:
        self.brush_class = face_class
        self.cancel_stroke()
        self._update_cursor()

    def set_brush_diameter(self, diameter_px: float) -> None:
        self.brush_diameter_px = diameter_px
        self.update()

    def cancel_stroke(self) -> None:
        self._drag = None
        self._invalidate_mask_layer()

    @override
    def on_face_changed(self) -> None:
        self.cancel_stroke()

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._drag:  # a second button must not pan under the brush
            return
        if self.brush_class is None or self.mattes is None or self.is_pan_event(event):
            super().mousePressEvent(event)
            return
        radius = min(self.brush_diameter_px / 2 / self.zoom, MAX_STROKE_RADIUS_PX)
        start = self.map_to_image(event.position())
        self._drag = _Drag(self.brush_class, radius, start, self.mapToGlobal(event.position()))

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self._cursor_position = event.position()
        if self._drag and event.buttons() & Qt.MouseButton.LeftButton:
            self._extend_stroke(self._drag, self.map_to_image(event.position()))
        elif self._drag:  # a dialog took the release event
            self.cancel_stroke()
        self.update()

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self._update_cursor()
        if self._drag and event.button() == Qt.MouseButton.LeftButton:
            stroke = self._drag.stroke
            self.cancel_stroke()
            if stroke and self._overlaps_photo(stroke):
                self.stroke_finished.emit(stroke)

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.brush_class is None:
            self.zoom_to_masks()
        else:
            self.mousePressEvent(event)

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        if not self._drag:
            super().wheelEvent(event)

    @override
    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride and self._drag:
            event.accept()  # no undo, and no change of class or panel, during a stroke
            return True
        return super().event(event)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._drag:
            if event.key() == Qt.Key.Key_Escape:
                self.cancel_stroke()
        elif event.key() == Qt.Key.Key_Escape:
            self.escape_pressed.emit()
        elif event.key() == Qt.Key.Key_F:
            self.zoom_to_masks()
        else:
            super().keyPressEvent(event)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._drag:  # a finished fit can show or hide the banner; the photo must stay still on the screen
            start_position = np.array(self.mapFromGlobal(self._drag.global_start).toTuple())
            self.pan_by(start_position - self.map_to_widget(self._drag.start))
        else:
            super().resizeEvent(event)

    @override
    def leaveEvent(self, event: QEvent) -> None:
        self._cursor_position = None
        self.update()

    @override
    def hideEvent(self, event: QHideEvent) -> None:
        self._cursor_position = None
        self.cancel_stroke()

    @override
    def paint_masks(self, painter: QPainter) -> None:
        super().paint_masks(painter)
        if self._drag and self._drag.stroke:
            self.paint_stroke(painter, self._drag.stroke)

    @override
    def paint_foreground(self, painter: QPainter) -> None:
        super().paint_foreground(painter)
        if self.mattes is None:
            paint_caption(painter, "This photo has no masks until its face is fitted", QRectF(self.rect()))
        elif self.brush_class is not None and self._cursor_position is not None:
            radius_px = self.brush_diameter_px / 2
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for colour, width_px in (((0, 0, 0), 5), ((255, 255, 255), 3), (CLASS_STYLES[self.brush_class].colour, 1)):
                painter.setPen(QPen(QColor(*colour), width_px))
                painter.drawEllipse(self._cursor_position, radius_px, radius_px)

    def _extend_stroke(self, drag: _Drag, point: FloatArray) -> None:
        points = drag.stroke.points if drag.stroke else drag.start[None]
        min_distance_px = _MIN_POINT_SPACING_PX if drag.stroke else _DRAG_THRESHOLD_PX
        if np.linalg.norm(point - points[-1]) * self.zoom < min_distance_px or len(points) >= MAX_STROKE_POINT_COUNT:
            return
        drag.stroke = MaskStroke(drag.face_class, drag.radius, np.vstack([points, point]))
        with QPainter(self._get_mask_layer()) as painter:
            self.paint_stroke(painter, replace(drag.stroke, points=drag.stroke.points[-2:]))

    def _overlaps_photo(self, stroke: MaskStroke) -> bool:
        """Return whether the bounding box of `stroke` intersects the photo."""
        lower, upper = stroke.points.min(axis=0) - stroke.radius, stroke.points.max(axis=0) + stroke.radius
        return bool((upper > 0).all() and (lower < self.image_size).all())

    def _update_cursor(self) -> None:
        self.setCursor(Qt.CursorShape.OpenHandCursor if self.brush_class is None else Qt.CursorShape.CrossCursor)
