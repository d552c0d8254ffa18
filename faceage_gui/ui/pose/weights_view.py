"""The local models in angle space, sized by their weights."""

from typing import TYPE_CHECKING, override

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from faceage_gui.ui import theme

if TYPE_CHECKING:
    from faceage_gui.core.arrays import FloatArray
    from faceage_gui.core.ppls.shape import ShapeModel

MAX_ANGLE_DEGREES = 90
_ROLL_HEIGHT_PX = 28
_MIN_ACTIVE_WEIGHT = 0.005


class WeightsView(QWidget):
    """Plots yaw (x) and pitch (y) with weights summed over roll, and below it roll with weights summed over both.

    A drag emits `angles_dragged(yaw, pitch)`, and its release `angles_committed(yaw, pitch)`.
    """

    angles_dragged = Signal(float, float)
    angles_committed = Signal(float, float)

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(168)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("Weights of the local models")
        self.setToolTip("Each dot is a local model, as large as its weight; the box is the trained range. Drag to turn")
        self._model_and_angles: tuple[ShapeModel, FloatArray] | None = None
        self._is_dragging = False

    def set_model(self, model_and_angles: tuple[ShapeModel, FloatArray] | None) -> None:
        """Set the model and the angles (3,) at which to evaluate its weights."""
        self._model_and_angles = model_and_angles
        self.update()

    @property
    def _yaw_pitch_rect(self) -> QRectF:
        return QRectF(0.5, 0.5, self.width() - 1, self.height() - _ROLL_HEIGHT_PX - 7)

    @property
    def _roll_rect(self) -> QRectF:
        return QRectF(0.5, self.height() - _ROLL_HEIGHT_PX - 0.5, self.width() - 1, _ROLL_HEIGHT_PX)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        colours, align = theme.get_colours(), Qt.AlignmentFlag
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.line))
            painter.setBrush(QColor(colours.field))
            for area in (self._yaw_pitch_rect, self._roll_rect):
                painter.drawRoundedRect(area, 5, 5)
            font = painter.font()
            font.setPixelSize(10)
            painter.setFont(font)
            painter.setPen(QColor(colours.muted))
            painter.drawText(self._yaw_pitch_rect.adjusted(6, 3, -6, -3), align.AlignLeft | align.AlignTop, "pitch")
            painter.drawText(self._yaw_pitch_rect.adjusted(6, 3, -6, -3), align.AlignRight | align.AlignBottom, "yaw")
            painter.drawText(self._roll_rect.adjusted(0, 0, -4, 0), align.AlignRight | align.AlignVCenter, "roll")
            if self._model_and_angles:
                self._paint_weights(painter, self._yaw_pitch_rect, [0, 1])
                self._paint_weights(painter, self._roll_rect, [2])

    def _paint_weights(self, painter: QPainter, area: QRectF, axes: list[int]) -> None:
        """Plot the weights in `area`; `axes` are the indices of the angles on x and, optionally, y."""
        assert self._model_and_angles
        (model, angles), colours = self._model_and_angles, theme.get_colours()

        def map_to_widget(poses: FloatArray) -> FloatArray:
            """Map `poses` (..., 3) to integer widget coordinates, as x + iy."""
            scales = np.array([area.width(), -1j * area.height()])[: len(axes)] / (2 * MAX_ANGLE_DEGREES)
            centre = complex(area.center().x(), area.center().y())
            return np.round(centre + poses[..., axes].clip(-MAX_ANGLE_DEGREES, MAX_ANGLE_DEGREES) @ scales)

        low, high, current = (
            QPointF(position.real, position.imag) for position in map_to_widget(np.vstack([model.angle_limits, angles]))
        )
        margin = 9 if len(axes) == 1 else 0
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QPen(QColor(colours.muted), 1, Qt.PenStyle.DotLine))
        painter.drawRect(QRectF(low, high).normalized().adjusted(0, -margin, 0, margin))
        positions, position_indices = np.unique(map_to_widget(model.centres.round(3)), return_inverse=True)
        painter.setPen(Qt.PenStyle.NoPen)
        active_colour, inactive_colour = QColor(colours.accent), QColor(colours.muted)
        for position, weight in zip(
            positions.tolist(), np.bincount(position_indices, model.compute_weights(angles)).tolist(), strict=True
        ):
            painter.setBrush(active_colour if weight > _MIN_ACTIVE_WEIGHT else inactive_colour)
            radius = max(1.2, 8 * weight**0.5)
            painter.drawEllipse(QPointF(position.real, position.imag), radius, radius)
        painter.setPen(QPen(QColor(colours.text if model.is_in_trained_range(angles) else colours.warning), 1.5))
        for arm in (QPointF(6, 0), QPointF(0, 6)):
            painter.drawLine(current - arm, current + arm)

    def _map_to_angles(self, event: QMouseEvent) -> tuple[float, float]:
        offset = (event.position() - self._yaw_pitch_rect.center()) * 2 * MAX_ANGLE_DEGREES
        yaw, pitch = offset.x() / self._yaw_pitch_rect.width(), -offset.y() / self._yaw_pitch_rect.height()
        return max(-MAX_ANGLE_DEGREES, min(MAX_ANGLE_DEGREES, round(yaw))), max(
            -MAX_ANGLE_DEGREES, min(MAX_ANGLE_DEGREES, round(pitch))
        )

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._is_dragging = event.button() == Qt.MouseButton.LeftButton and self._yaw_pitch_rect.contains(
            event.position()
        )
        self.mouseMoveEvent(event)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._is_dragging:
            self.angles_dragged.emit(*self._map_to_angles(event))

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._is_dragging:
            self._is_dragging = False
            self.angles_committed.emit(*self._map_to_angles(event))
