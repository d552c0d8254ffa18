"""The guide image, which shows a point's position on the mean head."""

from functools import lru_cache
from typing import override

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.landmarks.scheme import LandmarkScheme
from faceage_gui.report.images import convert_to_qimage
from faceage_gui.ui.landmarks.markers import UNCERTAIN_COLOUR, paint_curves
from faceage_gui.ui.views.image_view import BACKGROUND_COLOUR

_IMAGE_SIDE_PX = 480
_NEIGHBOUR_COUNT = 30
"""The guide zooms to a point until about this many others are in view."""


@lru_cache(maxsize=8)
def _render_guide(scheme: LandmarkScheme) -> tuple[QImage | None, FloatArray]:
    from faceage_gui.models.model_set import ModelSet
    from faceage_gui.pipeline.delineation import render_scheme_guide

    image, points = render_scheme_guide(ModelSet(), scheme, _IMAGE_SIDE_PX)
    return None if image is None else convert_to_qimage(image), points


def paint_guide(
    painter: QPainter, box: QRectF, scheme: LandmarkScheme, index: int, zoom_to_point: bool = False
) -> None:
    if scheme.mean_shape is None or np.isnan(scheme.mean_shape[index, 0]):
        return
    image, points = _render_guide(scheme)
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    centre, span = (low + high) / 2, 1.3 * max(1.0, (high - low).max())
    if zoom_to_point and len(points) > _NEIGHBOUR_COUNT:
        distances = np.sort(np.linalg.norm(points - points[index], axis=1))
        centre, span = points[index], float(np.fmin(span, max(0.4 * span, 2 * distances[_NEIGHBOUR_COUNT])))
    zoom = box.height() / span
    origin = np.array(box.center().toTuple()) - centre * zoom
    points = points * zoom + origin
    painter.save()
    painter.setClipRect(box)
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
    painter.fillRect(box, BACKGROUND_COLOUR)
    if image is not None:
        painter.drawImage(
            QRectF(QPointF(*(origin - zoom / 2)), QPointF(*(origin + (_IMAGE_SIDE_PX - 0.5) * zoom))), image
        )
    line_colour = QColor(20, 110, 190) if image is not None else QColor(120, 220, 255)
    paint_curves(painter, points, scheme.curves, line_colour)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(line_colour)
    for x, y in points[~np.isnan(points[:, 0])].tolist() if zoom_to_point else []:
        painter.drawEllipse(QPointF(x, y), 1.6, 1.6)
    painter.setPen(QPen(QColor("black"), 1.2))
    painter.setBrush(QColor(UNCERTAIN_COLOUR))
    painter.drawEllipse(QPointF(*points[index]), 4.5, 4.5)
    painter.restore()


class LandmarkGuide(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._displayed_point: tuple[LandmarkScheme, int] | None = None
        self.setFixedHeight(140)
        self.setAccessibleName("Where the point belongs")
        self.hide()

    def show_point(self, scheme: LandmarkScheme | None, index: int | None) -> None:
        displayed_point = None if scheme is None or index is None else (scheme, index)
        if displayed_point != self._displayed_point:
            self._displayed_point = displayed_point
            self.setVisible(displayed_point is not None)
            self.update()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        if self._displayed_point:
            with QPainter(self) as painter:
                paint_guide(painter, QRectF(self.rect()), *self._displayed_point, zoom_to_point=True)
