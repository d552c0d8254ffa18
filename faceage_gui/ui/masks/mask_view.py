"""A photo with the selected subject's masks drawn over it."""

from itertools import pairwise
from typing import override

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap

from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.strokes import MaskStroke
from faceage_gui.document.state import Visit
from faceage_gui.ui.masks.overlay import CLASS_STYLES, paint_legend, render_mask_image
from faceage_gui.ui.views.image_pyramid import ImagePyramid
from faceage_gui.ui.views.image_view import ImageView

DEFAULT_OPACITY = 0.45


def get_selected_mattes(visit: Visit) -> Mattes | None:
    """Return the mattes of the selected photo, or None if the fit has no view of it."""
    mattes = visit.reconstruction.mattes if visit.reconstruction else ()
    return mattes[visit.selected_index] if visit.selected_index < len(mattes) else None


class MaskView(ImageView):
    """Draws the mattes, and over them the strokes that the background fit has not yet included."""

    def __init__(self) -> None:
        super().__init__()
        self.mattes: Mattes | None = None
        self._opacity = DEFAULT_OPACITY
        self._mask_pyramid: ImagePyramid | None = None
        self._pending_strokes: list[MaskStroke] = []
        self._mask_layer: QPixmap | None = None
        self._face_key: object = None
        self._needs_zoom = False
        self.setAccessibleName("The masks")
        self.view_changed.connect(self._invalidate_mask_layer)

    def show_visit(self, visit: Visit) -> None:
        observation = visit.selected_observation if visit.observations else None
        face_key = (visit.id, observation.photo.id, observation.detection) if observation else None
        if face_key != self._face_key:
            self._face_key, self._needs_zoom = face_key, True
            self.on_face_changed()
        self.set_image(observation.photo.image if observation else None)
        if (mattes := get_selected_mattes(visit)) is not self.mattes:
            self.mattes, self._mask_pyramid = mattes, None
        applied_strokes = set(mattes.strokes if mattes else ())
        strokes = observation.mask_strokes if observation else ()
        self._pending_strokes = [stroke for stroke in strokes if stroke not in applied_strokes]
        if self._needs_zoom and mattes:
            self._needs_zoom = False
            self.zoom_to_masks()
        self._invalidate_mask_layer()

    def on_face_changed(self) -> None:
        """Handle the selection of another photo or subject."""

    def set_opacity(self, opacity: float) -> None:
        self._opacity = opacity
        self.update()

    def zoom_to_masks(self) -> None:
        if self.mattes:
            self.zoom_to_box(np.array(self.mattes.crop.box) - 0.5)

    @override
    def paint_foreground(self, painter: QPainter) -> None:
        if self.mattes is None:
            return
        painter.save()
        painter.setClipRect(self.compute_widget_rect())
        painter.setOpacity(self._opacity)
        painter.drawPixmap(0, 0, self._get_mask_layer())
        painter.setPen(QPen(QColor("white"), 1, Qt.PenStyle.DashLine))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(self.compute_widget_rect(np.array(self.mattes.crop.box) - 0.5).adjusted(-1, -1, 1, 1))
        painter.restore()
        paint_legend(painter, has_other_people=bool(self.mattes.others.max() > 0.5))

    def paint_masks(self, painter: QPainter) -> None:
        """Draw the opaque content of the mask layer, which is cached until `_invalidate_mask_layer`."""
        if self.mattes:
            self._mask_pyramid = self._mask_pyramid or ImagePyramid(render_mask_image(self.mattes))
            self.draw_pyramid(painter, self._mask_pyramid, np.array(self.mattes.crop.box) - 0.5)
        for stroke in self._pending_strokes:
            self.paint_stroke(painter, stroke)

    def paint_stroke(self, painter: QPainter, stroke: MaskStroke) -> None:
        colour = QColor(*CLASS_STYLES[stroke.face_class].colour)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colour, 2 * stroke.radius * self.zoom, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
        points = [QPointF(x, y) for x, y in self.map_to_widget(stroke.points).tolist()]
        painter.drawPoint(points[0])
        for start, end in pairwise(points):  # a wide polyline that crosses itself is much slower
            painter.drawLine(start, end)

    def _get_mask_layer(self) -> QPixmap:
        ratio = self.devicePixelRatioF()
        if self._mask_layer is None or self._mask_layer.size() != self.size() * ratio:
            self._mask_layer = QPixmap(self.size() * ratio)
            self._mask_layer.setDevicePixelRatio(ratio)
            self._mask_layer.fill(QColor(*CLASS_STYLES[FaceClass.BACKGROUND].colour))
            with QPainter(self._mask_layer) as painter:
                self.paint_masks(painter)
        return self._mask_layer

    def _invalidate_mask_layer(self) -> None:
        self._mask_layer = None
        self.update()
