"""An image widget that zooms about the cursor and pans."""

from typing import override

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.imaging.crop import Box
from faceage_gui.ui.views.image_pyramid import ImagePyramid, get_image_pyramid
from faceage_gui.ui.views.overlays import LABEL_BACKGROUND_COLOUR, compute_label_rect, draw_label

BACKGROUND_COLOUR = "#202226"
OUTLINE_COLOUR = "#ffc933"
MAX_ZOOM = 64.0
ZOOM_STEP = 1.25


class ImageView(QWidget):
    """Image points are (x, y) with (0, 0) the centre of the top-left pixel. Subclasses draw in `paint_foreground`."""

    view_changed = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.pyramid: ImagePyramid | None = None
        self.zoom = 1.0
        self.tone_lut: Image | None = None
        self.outlines: dict[Box, str] = {}
        self._origin: FloatArray = np.zeros(2)
        self._fitted_box: FloatArray | None = None
        self._background_pixmap: QPixmap | None = None
        self._last_pan_position: QPointF | None = None
        self._is_space_pressed = False
        self.setMinimumSize(160, 120)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    @property
    def image_size(self) -> tuple[int, int]:
        """(width, height); (0, 0) without an image."""
        return (0, 0) if self.pyramid is None else (self.pyramid.image.shape[1], self.pyramid.image.shape[0])

    def set_image(self, image: Image | None, keep_view: bool = False) -> None:
        if self.pyramid is not None and image is self.pyramid.image:
            return
        previous_size = self.image_size
        self.pyramid = None if image is None else get_image_pyramid(image)
        if not keep_view or self.image_size != previous_size:
            self.zoom_to_fit()
        self._invalidate_background()

    def set_brightness_contrast(self, brightness: float, contrast: float) -> None:
        """Set the display's `brightness` and `contrast`, both -1..1. The image is unchanged."""
        levels = ((np.arange(256) / 255) ** (3.0**-brightness) - 0.5) * 3.0**contrast + 0.5
        self.tone_lut = np.rint(levels.clip(0, 1) * 255).astype(np.uint8) if brightness or contrast else None
        self._invalidate_background()

    def set_outlines(self, outlines: dict[Box, str]) -> None:
        """Outline each box of the image, with its label."""
        if outlines != self.outlines:
            self.outlines = outlines
            self.update()

    def map_to_image(self, position: QPointF) -> FloatArray:
        return (np.array([position.x(), position.y()]) - self._origin) / self.zoom - 0.5

    def map_to_widget(self, points: FloatArray) -> FloatArray:
        return (points + 0.5) * self.zoom + self._origin

    def compute_widget_rect(self, box: FloatArray | None = None) -> QRectF:
        """Map `box` (left, top, right, bottom), or the whole image, to widget coordinates."""
        corners = self.map_to_widget(np.reshape(self._get_image_box() if box is None else box, (2, 2)))
        return QRectF(QPointF(*corners[0]), QPointF(*corners[1]))

    def zoom_to_fit(self) -> None:
        self.zoom_to_box(self._get_image_box())

    def zoom_to_box(self, box: FloatArray) -> None:
        """Fit `box` (left, top, right, bottom) to the widget, now and after each resize."""
        low, high = np.reshape(box, (2, 2))
        zoom = min(MAX_ZOOM, *(self._get_widget_size() / np.maximum(high - low, 1)))
        self._set_view(zoom, self._get_widget_size() / 2 - ((low + high) / 2 + 0.5) * zoom, np.asarray(box, float))

    def centre_on(self, point: FloatArray) -> None:
        self._set_view(self.zoom, self._get_widget_size() / 2 - (point + 0.5) * self.zoom)

    def pan_by(self, offset: FloatArray) -> None:
        """Move the image by `offset` (2,) widget pixels."""
        self._set_view(self.zoom, self._origin + offset)

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        fixed_point = self._get_widget_size() / 2 if anchor is None else np.array([anchor.x(), anchor.y()])
        min_zoom = min(self.zoom, *(self._get_widget_size() / np.maximum(self.image_size, 1) / 2))
        zoom = min(MAX_ZOOM, max(min_zoom, self.zoom * factor))
        self._set_view(zoom, fixed_point + (self._origin - fixed_point) * zoom / self.zoom)

    def copy_view(self, other: ImageView) -> None:
        """Copy the zoom and pan of `other`. No signal is emitted, so two views can be linked both ways."""
        was_blocked = self.blockSignals(True)
        if other._fitted_box is not None:
            self.zoom_to_box(other._fitted_box)
        else:
            self._set_view(other.zoom, other._origin + (self._get_widget_size() - other._get_widget_size()) / 2)
        self.blockSignals(was_blocked)

    def draw_pyramid(self, painter: QPainter, pyramid: ImagePyramid, box: FloatArray | None = None) -> None:
        """Draw `pyramid`, of any resolution, over the image or over `box` of it."""
        pyramid.draw_region(painter, self.compute_widget_rect(box), QRectF(self.rect()))

    def paint_background(self, painter: QPainter) -> None:
        """Draw the content that is cached until `_invalidate_background`."""
        if self.pyramid is not None:
            self.pyramid.draw_region(painter, self.compute_widget_rect(), QRectF(self.rect()), self.tone_lut)

    def paint_foreground(self, painter: QPainter) -> None:
        """Draw over the image, in widget coordinates, on every update."""

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        ratio = self.devicePixelRatioF()
        if self._background_pixmap is None or self._background_pixmap.devicePixelRatio() != ratio:
            self._background_pixmap = QPixmap(self.size() * ratio)
            self._background_pixmap.setDevicePixelRatio(ratio)
            self._background_pixmap.fill(BACKGROUND_COLOUR)
            with QPainter(self._background_pixmap) as painter:
                self.paint_background(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._background_pixmap)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.paint_foreground(painter)
            self._paint_outlines(painter)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._fitted_box is not None:
            self.zoom_to_box(self._fitted_box)
        elif event.oldSize().isValid():
            size_change = event.size() - event.oldSize()
            self.pan_by(np.array(size_change.toTuple()) / 2)
        self._invalidate_background()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self.zoom_by(1 + event.value(), event.position())
            return True
        return super().event(event)

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def is_pan_event(self, event: QMouseEvent) -> bool:
        """Whether this press pans even in a view that has its own use for the left button."""
        return self._is_space_pressed or event.button() != Qt.MouseButton.LeftButton

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last_pan_position = event.position()
        self.setCursor(Qt.CursorShape.ClosedHandCursor)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._last_pan_position is not None:
            delta, self._last_pan_position = event.position() - self._last_pan_position, event.position()
            self.pan_by(np.array(delta.toTuple()))

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._last_pan_position = None
        self.unsetCursor()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        match event.key():
            case Qt.Key.Key_Space:
                self._is_space_pressed = True
            case Qt.Key.Key_Plus | Qt.Key.Key_Equal:
                self.zoom_by(ZOOM_STEP)
            case Qt.Key.Key_Minus:
                self.zoom_by(1 / ZOOM_STEP)
            case Qt.Key.Key_0:
                self.zoom_to_fit()
            case _:
                super().keyPressEvent(event)

    @override
    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._is_space_pressed = False

    @override
    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._is_space_pressed = False

    def _paint_outlines(self, painter: QPainter) -> None:
        for box, label in self.outlines.items():
            rect = self.compute_widget_rect(np.array(box) - 0.5)
            if not rect.intersects(QRectF(self.rect())):
                continue
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for pen in (QPen(LABEL_BACKGROUND_COLOUR, 4), QPen(QColor(OUTLINE_COLOUR), 2)):
                painter.setPen(pen)
                painter.drawRoundedRect(rect, 4, 4)
            label_rect = compute_label_rect(painter, QPointF(), label)
            label_rect.moveLeft(max(0, min(rect.left(), self.width() - label_rect.width())))
            label_rect.moveTop(min(rect.bottom() + 4, self.height() - label_rect.height()))
            draw_label(painter, label_rect.center(), label, OUTLINE_COLOUR)

    def _get_widget_size(self) -> FloatArray:
        return np.maximum([self.width(), self.height()], 1.0)

    def _get_image_box(self) -> FloatArray:
        return np.array([0, 0, *self.image_size]) - 0.5

    def _set_view(self, zoom: float, origin: FloatArray, fitted_box: FloatArray | None = None) -> None:
        self.zoom, self._origin, self._fitted_box = float(zoom), origin, fitted_box
        self._invalidate_background()
        self.view_changed.emit()

    def _invalidate_background(self) -> None:
        self._background_pixmap = None
        self.update()
