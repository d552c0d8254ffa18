"""Conversion from any mode and colour profile to 8-bit sRGB."""

import struct
from functools import lru_cache
from io import BytesIO

import cv2
import numpy as np
from PIL import Image, ImageCms

from faceage_gui.io.tone_mapping import build_tone_table

# XYZ under D50 of red, green and blue, by ITU-T H.273 code point: BT.2020 and Display P3.
_PRIMARIES = {
    9: ((0.6735, 0.2790, -0.0019), (0.1657, 0.6753, 0.0300), (0.1250, 0.0456, 0.7968)),
    12: ((0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)),
}
_MAX_SRGB_ERROR_LEVELS = 1


def convert_to_srgb(image: Image.Image) -> Image.Image:
    """Return `image` as 8-bit sRGB, composited over white. May modify `image` in place."""
    profile = image.info.get("icc_profile") or _build_nclx_profile(image)
    transfer_code_point = image.info.get("nclx_profile", {}).get("transfer_characteristics")
    tone_table = None if image.info.get("icc_profile") else build_tone_table(transfer_code_point)
    if image.mode == "F" or image.mode.startswith("I"):
        image = _convert_to_8_bit(image)
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("1", "L", "LA") else "RGBA")
        alpha = image.getchannel("A")
    opaque_mode = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    if image.mode != opaque_mode:
        image = image.convert(opaque_mode)
    if tone_table:
        image = image.point(list(tone_table) * len(image.getbands()))
    transform = _build_srgb_transform(profile, opaque_mode) if isinstance(profile, bytes) else None
    if transform is not None:
        image = transform.apply(image, image if opaque_mode == "RGB" else None)
    elif opaque_mode != "RGB":
        image = image.convert("RGB")
    return image if alpha is None else Image.composite(image, Image.new("RGB", image.size, "white"), alpha)


def _build_nclx_profile(image: Image.Image) -> bytes | None:
    """Build an ICC profile from the sRGB one and the primaries in an nclx box; None if they are not listed."""
    primaries = _PRIMARIES.get(image.info.get("nclx_profile", {}).get("color_primaries"))
    if primaries is None:
        return None
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), primaries, strict=True):
        (tag_offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, tag_offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


def _convert_to_8_bit(image: Image.Image) -> Image.Image:
    """Scale a 16-bit or floating-point greyscale `image`, which Pillow's own conversion would clip."""
    white_level = 1.0 if image.mode == "F" else 65535.0
    return Image.fromarray(cv2.convertScaleAbs(np.asarray(image, np.float32), alpha=255 / white_level))


@lru_cache(maxsize=8)
def _build_srgb_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Return None if `profile` is equivalent to sRGB, or is damaged or not for `mode`: viewers ignore those too."""
    try:
        transform = ImageCms.buildTransform(
            BytesIO(profile),  # type: ignore[arg-type]
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            ImageCms.Flags.BLACKPOINTCOMPENSATION | ImageCms.Flags.NOCACHE,
        )
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        colour_cube = (np.indices((6, 6, 6)).reshape(3, 36, 6).transpose(1, 2, 0) * 51).astype(np.uint8)
        transformed_cube = np.asarray(transform.apply(Image.fromarray(colour_cube)), int)
        if np.abs(transformed_cube - colour_cube).max() <= _MAX_SRGB_ERROR_LEVELS:
            return None
    return transform
