"""Downscaling of whole images."""

from faceage_gui.core.arrays import Image
from faceage_gui.core.imaging.crop import Crop


def downscale_image(image: Image, max_side: int) -> Image:
    """Downscale `image` to `max_side` pixels on its longer side, or return it uncopied if it is no larger."""
    if max(image.shape[:2]) <= max_side:
        return image
    return Crop.from_box(Crop.from_image(image).box, max_side).extract_image(image)
