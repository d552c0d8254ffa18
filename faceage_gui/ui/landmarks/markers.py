"""Drawing points, curves and captions over a photo."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.landmarks.curves import compute_bezier_control_points
from faceage_gui.core.landmarks.scheme import Curves, Landmarks

# Markers differ by shape as well as by colour.
AUTOMATIC_COLOUR, MANUAL_COLOUR, UNCERTAIN_COLOUR, OCCLUDED_COLOUR, SELECTED_COLOUR = (
    "#4fd1ff",
    "#59e68c",
    "#ffb020",
    "#c9ced6",
    "#ffffff",
)
CURVE_COLOUR = QColor(0, 140, 255)
OUTLINE_COLOUR = QColor(0, 0, 0, 170)


def paint_curves(painter: QPainter, points: FloatArray, curves: Curves, colour: QColor = CURVE_COLOUR) -> None:
    path = QPainterPath()
    for x, y, *rest in compute_bezier_control_points(points, curves).reshape(-1, 8).tolist():
        path.moveTo(x, y)
        path.cubicTo(*rest)
    # Hairlines draw much faster than wider lines; on a dense screen, two side by side make one.
    ratio = painter.device().devicePixelRatioF()
    for shift in (-0.3, 0.3) if ratio > 1 else (0,):
        painter.strokePath(path.translated(shift, shift), QPen(colour, 0))


def paint_landmarks(
    painter: QPainter,
    landmarks: Landmarks,
    widget_points: FloatArray,
    bounds: QRectF,
    selection: Sequence[int],
    radius: float,
) -> None:
    """Paint the markers at `widget_points` (N, 2), in the painter's coordinates."""
    padded_bounds = bounds.adjusted(-10, -10, 10, 10)
    is_visible = (
        (widget_points >= padded_bounds.topLeft().toTuple()) & (widget_points <= padded_bounds.bottomRight().toTuple())
    ).all(axis=1)
    is_uncertain, is_selected = np.zeros((2, len(widget_points)), bool)
    is_uncertain[landmarks.uncertain_indices], is_selected[list(selection)] = True, True

    def begin_markers(mask: BoolArray, pen: QPen, fill: str | None) -> list[QPointF]:
        painter.setPen(pen)
        painter.setBrush(QColor(fill) if fill else Qt.BrushStyle.NoBrush)
        return [QPointF(x, y) for x, y in widget_points[mask & is_visible].tolist()]

    for point in begin_markers(landmarks.is_automatic & ~is_uncertain, QPen(OUTLINE_COLOUR, 0), AUTOMATIC_COLOUR):
        painter.drawEllipse(point, radius, radius)
    for point in begin_markers(landmarks.is_manual, QPen(OUTLINE_COLOUR, 0), MANUAL_COLOUR):
        painter.drawRect(QRectF(point.x() - radius, point.y() - radius, 2 * radius, 2 * radius))
    corners = [QPointF(x, y) * (1.7 * radius) for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1))]
    for point in begin_markers(is_uncertain, QPen(OUTLINE_COLOUR, 0), UNCERTAIN_COLOUR):
        painter.drawConvexPolygon([point + corner for corner in corners])
    for point in begin_markers(landmarks.is_occluded, QPen(QColor(OCCLUDED_COLOUR), 1.2), None):
        painter.drawEllipse(point, radius, radius)
    for point in begin_markers(is_selected, QPen(QColor(SELECTED_COLOUR), 1.0 if is_selected.sum() > 8 else 1.6), None):
        painter.drawEllipse(point, radius + 3, radius + 3)


def paint_caption(painter: QPainter, text: str, bounds: QRectF, at_top: bool = False) -> None:
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    box = painter.boundingRect(bounds.adjusted(24, 0, -24, 0), flags, text)
    box.moveTop(bounds.top() + 14 if at_top else bounds.bottom() - 14 - box.height())
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(16, 18, 22, 215))
    painter.drawRoundedRect(box.adjusted(-10, -5, 10, 5), 6, 6)
    painter.setPen(QColor("white"))
    painter.drawText(box, flags, text)


def format_point_label(landmarks: Landmarks, index: int) -> str:
    suffix = ", missing" if landmarks.is_missing[index] else ", hidden" if landmarks.is_occluded[index] else ""
    return f"{index}  {landmarks.scheme.describe_point(index)}{suffix}"
