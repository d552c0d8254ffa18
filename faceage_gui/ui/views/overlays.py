"""Drawing of point, line and label overlays over the 3D head."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.render.draw import compute_visibility
from faceage_gui.ui.viewport_model import LabelOverlay, LineOverlay, Overlay, PointOverlay

LABEL_BACKGROUND_COLOUR = QColor(14, 16, 20, 185)
_LINE_OUTLINE_COLOUR = QColor(14, 16, 20, 110)
_LABEL_OFFSET_PX = 14


def draw_label(painter: QPainter, centre: QPointF, text: str, colour: str = "#ffffff") -> QRectF:
    """Draw `text` on a dark rounded rectangle at `centre`, and return the rectangle."""
    box = compute_label_rect(painter, centre, text)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(LABEL_BACKGROUND_COLOUR)
    painter.drawRoundedRect(box, 4, 4)
    painter.setPen(QColor(colour))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
    return box


def compute_label_rect(painter: QPainter, centre: QPointF, text: str) -> QRectF:
    metrics = painter.fontMetrics()
    box = QRectF(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)
    box.moveCenter(centre)
    return box


def draw_overlays(
    painter: QPainter, overlays: Iterable[Overlay], camera: Camera, vertices: FloatArray, triangles: IndexArray
) -> None:
    def project_visible_points(points: FloatArray, is_on_top: bool) -> FloatArray:
        """Project `points` to widget pixels; NaN where the head occludes one, unless `is_on_top`."""
        points = np.reshape(points, (-1, 3))
        image_points = camera.project_points(points) + 0.5
        if not is_on_top and len(points):
            image_points[~compute_visibility(points, vertices, triangles, camera)] = np.nan
        return image_points

    label_rects: list[QRectF] = []
    for overlay in sorted(overlays, key=lambda overlay: (LineOverlay, PointOverlay, LabelOverlay).index(type(overlay))):
        if isinstance(overlay, PointOverlay):
            _draw_points(painter, project_visible_points(overlay.points, overlay.is_on_top), overlay)
        elif isinstance(overlay, LabelOverlay):
            _draw_labels(painter, project_visible_points(overlay.points, True), overlay, label_rects)
        elif len(overlay.polylines):
            separator = np.full((1, 3), np.nan)
            joined = np.concatenate([part for line in overlay.polylines for part in (line, separator)])
            _draw_lines(painter, project_visible_points(joined, overlay.is_on_top), overlay)


def _draw_points(painter: QPainter, image_points: FloatArray, overlay: PointOverlay) -> None:
    painter.setPen(QPen(LABEL_BACKGROUND_COLOUR, 1))
    painter.setBrush(QColor(overlay.colour))
    for x, y in image_points[np.isfinite(image_points[:, 0])].tolist():
        painter.drawEllipse(QPointF(x, y), overlay.diameter_px / 2, overlay.diameter_px / 2)


def _draw_lines(painter: QPainter, image_points: FloatArray, lines: LineOverlay) -> None:
    """Draw the polylines in `image_points` (N, 2), which NaN rows separate."""
    runs = (run[np.isfinite(run[:, 0])] for run in np.split(image_points, np.flatnonzero(np.isnan(image_points[:, 0]))))
    polylines = [QPolygonF([QPointF(x, y) for x, y in run.tolist()]) for run in runs if len(run) > 1]
    for pen in (QPen(_LINE_OUTLINE_COLOUR, lines.width_px + 2), QPen(QColor(lines.colour), lines.width_px)):
        painter.setPen(pen)
        for polyline in polylines:
            painter.drawPolyline(polyline)


def _draw_labels(painter: QPainter, image_points: FloatArray, labels: LabelOverlay, label_rects: list[QRectF]) -> None:
    """Draw each label above its point and inside the view, moved down until it overlaps no other."""
    clip_rect = painter.clipBoundingRect()
    for (x, y), text in zip(image_points.tolist(), labels.texts, strict=True):
        if np.isfinite(x):
            box = compute_label_rect(painter, QPointF(x, y - _LABEL_OFFSET_PX), text)
            box.moveLeft(max(clip_rect.left() + 2, min(box.left(), clip_rect.right() - box.width() - 2)))
            while any(box.intersects(other) for other in label_rects):
                box.translate(0, 4)
            label_rects.append(draw_label(painter, box.center(), text, labels.colour))
