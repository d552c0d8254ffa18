"""Arrays as Qt images."""

import numpy as np
from PySide6.QtGui import QImage

from faceage_gui.core.arrays import Image


def convert_to_qimage(image: Image) -> QImage:
    """Copy `image`, (H, W, 3) RGB or (H, W, 4) RGBA, to the format that Qt draws fastest."""
    height, width, channels = image.shape
    source, target = {
        3: (QImage.Format.Format_RGB888, QImage.Format.Format_RGB32),
        4: (QImage.Format.Format_RGBA8888, QImage.Format.Format_ARGB32_Premultiplied),
    }[channels]
    packed = np.ascontiguousarray(image)
    return QImage(packed.data, width, height, width * channels, source).convertToFormat(target)
