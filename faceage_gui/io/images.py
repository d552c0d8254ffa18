"""Decoding of photos to upright sRGB, and encoding of images without metadata."""

import ctypes
import logging
import re
import struct
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from math import prod
from pathlib import Path
from typing import IO

import cv2
import numpy as np
import PIL.Image
from PIL import ImageOps, UnidentifiedImageError

from faceage_gui.core.arrays import Image
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.imaging.colour import convert_to_grey, is_grey
from faceage_gui.io import exif
from faceage_gui.io.atomic import write_bytes
from faceage_gui.io.colour import convert_to_srgb
from faceage_gui.io.metadata import strip_metadata
from faceage_gui.io.metadata.png import strip_png
from faceage_gui.io.paths import normalise_name
from faceage_gui.io.reading import BYTES_PER_MB, open_input_file, wrap_parse_errors

OUTPUT_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
PHOTO_SUFFIXES = (
    *OUTPUT_IMAGE_SUFFIXES,
    *(".jfif", ".heic", ".heif", ".avif", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm"),
)
MAX_PIXEL_COUNT = 200_000_000
MAX_SIDE_PX = 32_000  # OpenCV's warps index pixels with 16 bits
MAX_FILE_BYTES = 1500 * BYTES_PER_MB
JPEG_QUALITY = 95

_PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")
_UNCOMPRESSED_FORMATS = ("BMP", "PPM")
_LOSSLESS_SIGNATURES = (b"\x89PNG", b"P5", b"P6")  # of `_encode_lossless`
_HEADER_BYTES = 4096  # enough for an ftyp box, and for the item properties of an AVIF
_NCLX_BOX = re.compile(rb"colrnclx(.{4})", re.DOTALL)
_ORIENTATION_INFO_KEYS = ("exif", "Raw profile type exif", "xmp", "XML:com.adobe.xmp")
_DAMAGED_MESSAGE = "the photo is damaged or truncated"
_SIZE_LIMIT_MESSAGE = f"over the limit of {MAX_PIXEL_COUNT // 10**6} megapixels and {MAX_SIDE_PX:,} pixels a side"

PIL.Image.MAX_IMAGE_PIXELS = MAX_PIXEL_COUNT
# Pillow warns about malformed metadata, which does not affect the result.
warnings.filterwarnings("ignore", module=r"PIL\.")
logging.getLogger("PIL").addHandler(logging.NullHandler())
# libtiff prints each error on stderr as well as failing. Its handler is inaccessible if it is linked statically.
with suppress(AttributeError, OSError):
    ctypes.CDLL(PIL.Image.core.__file__).TIFFSetErrorHandler(None)


@dataclass(frozen=True, eq=False)
class Photo:
    """A decoded photo.

    `data` is an image file without private metadata, from which `decode_photo` restores the other fields exactly.
    `image` is (H, W, 3) uint8 sRGB, upright and read-only. `focal_length` is in pixels, if EXIF gives a usable one.
    """

    name: str
    data: bytes = field(repr=False)
    image: Image = field(repr=False)
    focal_length: float | None
    is_greyscale: bool


def read_photo(path: Path) -> Photo:
    with open_input_file(path, MAX_FILE_BYTES) as stream:
        _open_image(stream, path)  # validates the header before the rest is read
        stream.seek(0)
        return _decode_photo(stream.read(), path.name, path)


def decode_photo(data: bytes, name: str) -> Photo:
    return _decode_photo(data, name, name)


def read_photo_size(path: Path) -> tuple[int, int]:
    """Return (width, height) after EXIF orientation."""
    with open_input_file(path, MAX_FILE_BYTES) as stream, wrap_parse_errors(path, _DAMAGED_MESSAGE):
        return exif.read_upright_size(_open_image(stream, path))


def read_pixel_count(source: Path | bytes | IO[bytes], name: str = "photo") -> int:
    """Return width x height from the header of `source`, without decoding. `name` replaces a path in errors."""
    if isinstance(source, Path):
        with open_input_file(source, MAX_FILE_BYTES) as stream:
            return prod(_open_image(stream, source).size)
    return prod(_open_image(BytesIO(source) if isinstance(source, bytes) else source, name).size)


def is_file_of_any_photo(path: Path, photos: Iterable[Photo]) -> bool:
    """Whether one of `photos` was read from `path` or from a copy of it, whatever its metadata.

    Equal pixels suffice only under an equal name, since an export without edits has the photo's pixels too.
    """
    with suppress(FaceAgeError):  # `path` is not a photo
        pixel_count = read_pixel_count(path)
        with open_input_file(path, MAX_FILE_BYTES) as stream:
            signatures = stream.read(2), *_LOSSLESS_SIGNATURES
        candidates = [
            photo
            for photo in photos
            if prod(photo.image.shape[:2]) == pixel_count and photo.data.startswith(signatures)
        ]
        if candidates:
            stored = read_photo(path)
            return any(
                photo.data == stored.data
                or (
                    normalise_name(photo.name) == normalise_name(path.name)
                    and np.array_equal(photo.image, stored.image)
                )
                for photo in candidates
            )
    return False


def _decode_photo(data: bytes, name: str, source: Path | str) -> Photo:
    pil_image = _open_image(BytesIO(data), source)
    is_uncompressed = pil_image.format in _UNCOMPRESSED_FORMATS
    with wrap_parse_errors(source, _DAMAGED_MESSAGE):
        if pil_image.format == "PNG":
            pil_image.load()  # its EXIF may follow the pixel data
        focal_length_tags = exif.read_focal_length_tags(pil_image)
        focal_length = exif.compute_focal_length(focal_length_tags, pil_image.size)
        stripped_data, pil_image = _load_stripped(data, pil_image, focal_length_tags)
        pil_image.load()
        for key in _ORIENTATION_INFO_KEYS:  # exif_transpose would rewrite these, which fails on damaged tags
            pil_image.info.pop(key, None)
        ImageOps.exif_transpose(pil_image, in_place=True)
        pil_image = convert_to_srgb(pil_image)
        image = np.asarray(pil_image)
    is_greyscale = is_grey(image)
    if is_greyscale:
        image = convert_to_grey(image)
    image.flags.writeable = False
    if stripped_data is None:
        stripped_data = _encode_lossless(image[..., 0] if is_greyscale else image, focal_length_tags, is_uncompressed)
    return Photo(name, stripped_data, image, focal_length, is_greyscale)


def _load_stripped(
    data: bytes, original: PIL.Image.Image, focal_length_tags: dict[int, float]
) -> tuple[bytes | None, PIL.Image.Image]:
    """Return `data` without private metadata and its loaded image, or (None, `original`) if it cannot be stripped.

    The pixels are decoded from the stripped file, which proves at no extra cost that a project will reopen.
    """
    orientation = exif.read_orientation(original)
    with suppress(Exception):  # an unusual or damaged container; decoding `original` tells which
        stripped_data = strip_metadata(data, original, exif.encode_exif(orientation, focal_length_tags))
        stripped = _open_image(BytesIO(stripped_data), "stripped photo")
        if original.format == "PNG":  # already decoded, and its pixel chunks are copied verbatim
            return stripped_data, original
        if _read_decoding_parameters(stripped) == _read_decoding_parameters(original):
            stripped.load()
            return stripped_data, stripped
    return None, original


def _read_decoding_parameters(image: PIL.Image.Image) -> tuple[object, ...]:
    profiles = image.info.get("icc_profile"), image.info.get("nclx_profile")
    return image.size, image.mode, profiles, exif.read_orientation(image), exif.read_focal_length_tags(image)


def _encode_lossless(image: Image, focal_length_tags: dict[int, float], is_uncompressed: bool) -> bytes:
    """Encode the decoded `image` (H, W) or (H, W, 3) as PNG or, much faster, as PGM or PPM if `is_uncompressed`."""
    if is_uncompressed:
        header = b"P%d %d %d 255\n" % (5 if image.ndim == 2 else 6, image.shape[1], image.shape[0])
        return header + np.ascontiguousarray(image).data
    return strip_png(encode_image(image, ".png"), exif.encode_exif(1, focal_length_tags))


def _open_image(stream: IO[bytes], source: Path | str) -> PIL.Image.Image:
    """Parse the header of `stream` and check the size limits. Only photo formats are tried, of Pillow's many."""
    with wrap_parse_errors(source, _DAMAGED_MESSAGE):
        try:
            header = stream.read(_HEADER_BYTES)
            image = PIL.Image.open(stream, formats=_select_formats(header))
        except UnidentifiedImageError as error:
            raise FaceAgeError(f"{source}: not a photo (JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP), or damaged") from error
        except PIL.Image.DecompressionBombError as error:
            raise FaceAgeError(f"{source}: {_SIZE_LIMIT_MESSAGE}") from error
    if image.width * image.height > MAX_PIXEL_COUNT or max(image.size) > MAX_SIDE_PX:
        raise FaceAgeError(f"{source}: {image.width} x {image.height} is {_SIZE_LIMIT_MESSAGE}")
    if image.format == "AVIF" and (box := _NCLX_BOX.search(header)):  # Pillow does not expose it, as pillow-heif does
        primaries, transfer = struct.unpack(">HH", box[1])
        image.info["nclx_profile"] = {"color_primaries": primaries, "transfer_characteristics": transfer}
    return image


def _select_formats(header: bytes) -> tuple[str, ...]:
    if header[4:8] != b"ftyp":
        return _PILLOW_FORMATS
    brands = header[8 : int.from_bytes(header[:4])]  # the major brand may be the generic mif1
    if b"avif" in brands or b"avis" in brands:
        return ("AVIF",)
    import pillow_heif  # slow to import, and few photos need it

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return ("HEIF",)


def encode_image(image: Image, suffix: str) -> bytes:
    """Encode `image` (H, W), (H, W, 3) or (H, W, 4) uint8 as PNG or JPEG. JPEG composites alpha over white."""
    if suffix.lower() == ".png":
        channel_count = 1 if image.ndim == 2 else image.shape[2]
        conversion = {3: cv2.COLOR_RGB2BGR, 4: cv2.COLOR_RGBA2BGRA}.get(channel_count)
        bgr_image = image if conversion is None else cv2.cvtColor(image, conversion)
        return cv2.imencode(".png", bgr_image, [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP])[1].tobytes()
    stream = BytesIO()
    convert_to_srgb(PIL.Image.fromarray(image)).save(stream, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4")
    return stream.getvalue()


def write_image(path: Path, image: Image) -> None:
    if path.suffix.lower() not in OUTPUT_IMAGE_SUFFIXES:
        raise FaceAgeError(f"{path}: an image's name must end in one of {', '.join(OUTPUT_IMAGE_SUFFIXES)}")
    write_bytes(path, encode_image(image, path.suffix))
