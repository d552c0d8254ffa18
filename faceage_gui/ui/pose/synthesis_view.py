"""The image that PPLS synthesises, with its landmarks."""

from typing import TYPE_CHECKING, override

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

if TYPE_CHECKING:
    from faceage_gui.core.arrays import BoolArray, FloatArray, Image

VISIBLE_COLOUR, OCCLUDED_COLOUR = "#4cc2ff", "#ff9f43"
_IMAGE_SIDE_PX = 128
_VISIBLE_SIDE_PX = 96
"""The central region of the image, which contains the face."""


class SynthesisView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(168)
        self.setAccessibleName("Model view")
        self.setToolTip("The face rebuilt from the Gabor jets that PPLS synthesises at its 20 landmarks")
        self._image: QImage | None = None
        self._markers: list[tuple[QPointF, bool]] = []
        self._caption = ""

    def set_image(self, image: Image | None, caption: str = "") -> None:
        """Set the (128, 128) greyscale `image` and its `caption`."""
        image_format = QImage.Format.Format_Grayscale8
        self._image = (
            None
            if image is None
            else QImage(image.data, _IMAGE_SIDE_PX, _IMAGE_SIDE_PX, _IMAGE_SIDE_PX, image_format).copy()
        )
        self._caption = caption
        self.update()

    def set_landmarks(self, landmarks: tuple[FloatArray, BoolArray] | None) -> None:
        """Set `landmarks`: image points (N, 2) and their occlusion mask (N,)."""
        markers = zip(*landmarks, strict=True) if landmarks else ()
        self._markers = [(QPointF(x + 0.5, y + 0.5), bool(is_occluded)) for (x, y), is_occluded in markers]
        self.update()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(128, 128, 128))
            painter.drawRoundedRect(self.rect(), 5, 5)
            side = self.height() * _IMAGE_SIDE_PX / _VISIBLE_SIDE_PX
            image_rect = QRectF((self.width() - side) / 2, (self.height() - side) / 2, side, side)
            painter.setClipRect(self.rect().adjusted(2, 2, -2, -2))
            if self._image:
                painter.drawImage(image_rect, self._image)
            for point, is_occluded in self._markers:
                painter.setPen(QPen(QColor(OCCLUDED_COLOUR), 1.4) if is_occluded else QPen(Qt.PenStyle.NoPen))
                painter.setBrush(QColor(Qt.GlobalColor.transparent) if is_occluded else QColor(VISIBLE_COLOUR))
                radius = 2.6 if is_occluded else 1.6
                painter.drawEllipse(image_rect.topLeft() + point * image_rect.width() / _IMAGE_SIDE_PX, radius, radius)
            painter.setPen(QColor("white"))
            painter.drawText(self.rect().adjusted(8, 0, 0, -5), Qt.AlignmentFlag.AlignBottom, self._caption)
