"""Image pyramids, which Qt can draw quickly at any zoom."""

from math import ceil, floor, log2
from weakref import WeakValueDictionary

import cv2
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from faceage_gui.core.arrays import Image
from faceage_gui.report.images import convert_to_qimage

NEAREST_NEIGHBOUR_ZOOM = 6.0
_MIN_SIDE_PX = 256


class ImagePyramid:
    """An RGB or RGBA image whose drawing cost depends on the visible area, not on its size."""

    def __init__(self, image: Image) -> None:
        self.image = image
        self._levels = {1: image}

    def draw_region(
        self, painter: QPainter, target_rect: QRectF, clip_rect: QRectF, tone_lut: Image | None = None
    ) -> None:
        """Draw the image scaled to `target_rect` and clipped to `clip_rect`, through `tone_lut` (256,)."""
        visible_rect = target_rect.intersected(clip_rect)
        if visible_rect.isEmpty():
            return
        zoom = target_rect.width() / self.image.shape[1] * painter.device().devicePixelRatioF()
        level = self._get_level(2 ** max(0, floor(-log2(zoom))))
        scale_x, scale_y = target_rect.width() / level.shape[1], target_rect.height() / level.shape[0]
        left = max(0, floor((visible_rect.left() - target_rect.left()) / scale_x) - 1)
        top = max(0, floor((visible_rect.top() - target_rect.top()) / scale_y) - 1)
        right, bottom = (
            ceil((visible_rect.right() - target_rect.left()) / scale_x),
            ceil((visible_rect.bottom() - target_rect.top()) / scale_y),
        )
        region = level[top : bottom + 1, left : right + 1]
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, zoom < NEAREST_NEIGHBOUR_ZOOM)
        painter.drawImage(
            QRectF(
                target_rect.left() + left * scale_x,
                target_rect.top() + top * scale_y,
                region.shape[1] * scale_x,
                region.shape[0] * scale_y,
            ),
            convert_to_qimage(region if tone_lut is None else cv2.LUT(region, tone_lut)),
        )
        painter.restore()

    def build_levels(self) -> ImagePyramid:
        """Compute every level now, as on a worker thread, so that drawing never waits for one."""
        self._get_level(2 ** max(0, floor(log2(max(self.image.shape[:2]) / _MIN_SIDE_PX))))
        return self

    def _get_level(self, downscale_factor: int) -> Image:
        if downscale_factor not in self._levels:
            finer = self._get_level(downscale_factor // 2)
            size = (max(1, finer.shape[1] // 2), max(1, finer.shape[0] // 2))
            self._levels[downscale_factor] = cv2.resize(finer, size, interpolation=cv2.INTER_LINEAR)
        return self._levels[downscale_factor]


_PYRAMID_CACHE: WeakValueDictionary[int, ImagePyramid] = WeakValueDictionary()


def get_image_pyramid(image: Image) -> ImagePyramid:
    """Return the pyramid of `image` from a weak cache, so that views share its levels."""
    return _PYRAMID_CACHE.setdefault(id(image), ImagePyramid(image))
