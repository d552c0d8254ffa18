"""Thumbnails of faces."""

import numpy as np
from PySide6.QtGui import QIcon, QPixmap

from faceage_gui.core.arrays import FloatArray, Image

THUMBNAIL_SIDE_PX = 60


def create_thumbnail(image: Image, face_box: FloatArray | None) -> QIcon:
    """Return an icon of the head around `face_box` (left, top, right, bottom), or of the whole `image`."""
    # These import OpenCV, which the window's start does not wait for.
    from faceage_gui.core.imaging.crop import Crop
    from faceage_gui.ui.views.image_pyramid import convert_to_qimage

    full_crop = Crop.from_image(image)
    box = np.reshape(full_crop.box if face_box is None else face_box, (2, 2))
    radius_px = np.ptp(box, axis=0).max() * (0.5 if face_box is None else 0.8)
    left, top, right, bottom = full_crop.compute_bounding_box(box.mean(axis=0) + np.array([[-radius_px], [radius_px]]))
    stride = max(1, int(radius_px) // (3 * THUMBNAIL_SIDE_PX))  # averaging all of a large photo would stall the window
    region = np.ascontiguousarray(image[top:bottom:stride, left:right:stride])
    pixmap = QPixmap.fromImage(
        convert_to_qimage(Crop.from_box(Crop.from_image(region).box, 2 * THUMBNAIL_SIDE_PX).extract_image(region))
    )
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # untinted
    return icon
