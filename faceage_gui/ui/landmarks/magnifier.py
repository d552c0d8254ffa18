"""A magnified view of the point being dragged."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.landmarks.scheme import Landmarks
from faceage_gui.ui.landmarks.markers import paint_curves
from faceage_gui.ui.views.image_view import BACKGROUND_COLOUR, ImageView

MAGNIFIER_SIDE_PX = 150
MAGNIFICATION = 4


def paint_magnifier(painter: QPainter, view: ImageView, point: FloatArray, landmarks: Landmarks | None) -> None:
    """Paint the magnifier in a top corner that does not cover `point`."""
    if view.pyramid is None:
        return
    box = QRectF(10, 10, MAGNIFIER_SIDE_PX, MAGNIFIER_SIDE_PX)
    if box.adjusted(-40, -40, 40, 40).contains(QPointF(*view.map_to_widget(point))):
        box.moveRight(view.width() - 10)
    zoom, centre = view.zoom * MAGNIFICATION, box.center()
    origin = np.array(centre.toTuple()) - (point + 0.5) * zoom
    painter.save()
    painter.setClipRect(box)
    painter.fillRect(box, BACKGROUND_COLOUR)
    view.pyramid.draw_region(painter, QRectF(*origin, *(np.array(view.image_size) * zoom)), box, view.tone_lut)
    if landmarks is not None:
        paint_curves(painter, (landmarks.points + 0.5) * zoom + origin, landmarks.scheme.curves)
    crosshair_lines = [
        QLineF(centre + QPointF(*direction) * 3, centre + QPointF(*direction) * 12)
        for direction in ((1, 0), (0, 1), (-1, 0), (0, -1))
    ]
    for colour, width in (("black", 3), ("white", 1)):
        painter.setPen(QPen(QColor(colour), width))
        painter.drawLines(crosshair_lines)
    painter.setClipping(False)
    painter.setBrush(QColor(0, 0, 0, 0))
    painter.drawRect(box)
    painter.restore()
