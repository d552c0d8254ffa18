"""Removal of private metadata from image files, without recompression.

Each container is rebuilt from an allow-list of the parts that its first or primary image needs, so unknown metadata,
further images and trailing data are dropped too.
"""

import PIL.Image
from PIL.TiffImagePlugin import TiffImageFile

from faceage_gui.io.metadata.heif import strip_heif
from faceage_gui.io.metadata.jpeg import strip_jpeg
from faceage_gui.io.metadata.png import strip_png
from faceage_gui.io.metadata.tiff import strip_tiff
from faceage_gui.io.metadata.webp import strip_webp


def strip_metadata(data: bytes, image: PIL.Image.Image, exif_block: bytes) -> bytes:
    """Return the file `data` with `exif_block` (TIFF-structured, or empty) and its colour profile as its only metadata.

    `image` is `data` as opened by Pillow; a TIFF must not be loaded yet. Raises `ValueError`, or whatever parsing
    damaged bytes raises, if the container cannot be rebuilt.
    """
    if isinstance(image, TiffImageFile):
        return strip_tiff(data, image.tag_v2, exif_block)
    match image.format:
        case "JPEG" | "MPO":
            return strip_jpeg(data, exif_block)
        case "PNG":
            return strip_png(data, exif_block)
        case "WEBP":
            return strip_webp(data, exif_block)
        case "HEIF" | "AVIF":
            return strip_heif(data, exif_block)
    raise ValueError(f"format {image.format} cannot be rebuilt")
