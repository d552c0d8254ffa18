"""The two values that FaceAge reads from EXIF: orientation and focal length."""

from contextlib import suppress
from math import hypot, isclose
from numbers import Real

import PIL.Image
from PIL.ExifTags import IFD, Base

_FULL_FRAME_DIAGONAL_MM = hypot(36, 24)
_MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
_MIN_EQUIVALENT_FOCAL_LENGTH_MM, _MAX_EQUIVALENT_FOCAL_LENGTH_MM = 10.0, 1200.0
_CAMERA_ASPECT_RATIOS = (1, 4 / 3, 3 / 2, 16 / 9)
_ASPECT_RATIO_TOLERANCE = 0.02
_MAX_DIGITAL_ZOOM_RATIO = 1.02
_FULL_SIZE_SENSOR_WIDTHS_MM = (36.0, 43.8)  # full frame and medium format
_APS_C_SENSOR_WIDTH_MM = 23.0
_SENSOR_WIDTH_TOLERANCE = 0.05
_EXPORT_SIDES_PX = (3600, 3840, 4000, 4096)  # common output sizes at which a full frame measures as APS-C
_FOCAL_LENGTH_TAGS = (
    *(Base.FocalLengthIn35mmFilm, Base.FocalLength, Base.FocalPlaneXResolution, Base.FocalPlaneResolutionUnit),
    *(Base.ExifImageWidth, Base.ExifImageHeight),
)


def read_orientation(image: PIL.Image.Image) -> int:
    """Return the EXIF orientation, 1 to 8; 1 if it is missing or damaged."""
    with suppress(Exception):  # damaged metadata does not invalidate the pixels
        if (orientation := image.getexif().get(Base.Orientation, 1)) in range(1, 9):
            return int(orientation)
    return 1


def read_upright_size(image: PIL.Image.Image) -> tuple[int, int]:
    """Return (width, height) after orientation, which Pillow has already applied to the size of a TIFF."""
    is_transposed = image.format != "TIFF" and read_orientation(image) >= 5
    return (image.height, image.width) if is_transposed else image.size


def read_focal_length_tags(image: PIL.Image.Image) -> dict[int, float]:
    """Return the numeric tags that `compute_focal_length` needs, or none if they do not describe `image`."""
    try:
        exif = image.getexif()
        exif_tags = exif.get_ifd(IFD.Exif)
        tags = {tag: exif_tags[tag] for tag in _FOCAL_LENGTH_TAGS if _is_positive_number(exif_tags.get(tag))}
        # Photoshop updates the Exif IFD's size, and leaves the capture size in the first IFD.
        capture_size = exif.get(Base.ImageWidth), exif.get(Base.ImageLength)
        if image.format != "TIFF" and all(map(_is_positive_number, capture_size)):
            tags[Base.ExifImageWidth], tags[Base.ExifImageHeight] = capture_size
        # Apple includes digital zoom in the 35 mm equivalent; among other makers, some do and some do not.
        zoom_ratio = exif_tags.get(Base.DigitalZoomRatio)
        is_zoomed = _is_positive_number(zoom_ratio) and exif_tags[Base.DigitalZoomRatio] > _MAX_DIGITAL_ZOOM_RATIO
        if is_zoomed and not (exif.get(Base.Make) == "Apple" and Base.FocalLengthIn35mmFilm in tags):
            return {}
        is_edited = Base.Software in exif
    except Exception:  # damaged metadata does not invalidate the pixels
        return {}
    numeric_tags = {int(tag): float(value) for tag, value in tags.items()}
    return numeric_tags if compute_focal_length(numeric_tags, image.size, is_edited) else {}


def compute_focal_length(tags: dict[int, float], size: tuple[int, int], is_edited: bool = False) -> float | None:
    """Return the focal length in pixels of an image of `size`; None if `tags` lack it, or predate a crop or resize.

    `is_edited` says that software may have resized the image and overwritten its capture size.
    """
    short_side, long_side = sorted(size)
    capture_short_side, capture_long_side = sorted(
        (tags.get(Base.ExifImageWidth, short_side), tags.get(Base.ExifImageHeight, long_side))
    )
    aspect_ratio = long_side / short_side
    if not _matches_any(aspect_ratio, (capture_long_side / capture_short_side,), _ASPECT_RATIO_TOLERANCE):
        return None
    if not _matches_any(aspect_ratio, _CAMERA_ASPECT_RATIOS, _ASPECT_RATIO_TOLERANCE):
        return None
    diagonal = hypot(short_side, long_side)
    if Base.FocalLengthIn35mmFilm in tags:
        focal_length = tags[Base.FocalLengthIn35mmFilm] * diagonal / _FULL_FRAME_DIAGONAL_MM
    elif Base.FocalLength in tags and Base.FocalPlaneXResolution in tags:
        unit_mm = _MM_PER_RESOLUTION_UNIT.get(int(tags.get(Base.FocalPlaneResolutionUnit, 2)), 25.4)
        pixels_per_mm = tags[Base.FocalPlaneXResolution] / unit_mm
        may_be_resized = capture_long_side == long_side and (is_edited or long_side in _EXPORT_SIDES_PX)
        if not _is_known_sensor_width(capture_long_side / pixels_per_mm, may_be_resized):
            return None
        focal_length = tags[Base.FocalLength] * pixels_per_mm * long_side / capture_long_side
    else:
        return None
    equivalent_mm = focal_length / diagonal * _FULL_FRAME_DIAGONAL_MM
    return focal_length if _MIN_EQUIVALENT_FOCAL_LENGTH_MM <= equivalent_mm <= _MAX_EQUIVALENT_FOCAL_LENGTH_MM else None


def encode_exif(orientation: int, focal_length_tags: dict[int, float]) -> bytes:
    """Return a TIFF-structured EXIF block that holds only these values; empty if both are the defaults."""
    exif = PIL.Image.Exif()
    if orientation != 1:
        exif[Base.Orientation] = orientation
    if focal_length_tags:
        # Pillow stores the floats as doubles, so they are read back exactly.
        exif[IFD.Exif] = {tag: int(value) if value.is_integer() else value for tag, value in focal_length_tags.items()}
    return exif.tobytes().removeprefix(b"Exif\0\0") if exif else b""


def _is_known_sensor_width(width_mm: float, may_be_resized: bool) -> bool:
    """Check the focal-plane resolution, which editors leave stale when resizing, by the sensor width that it implies.

    A downscaled full frame can imply APS-C, and either can imply any smaller sensor.
    """
    widths_mm = _FULL_SIZE_SENSOR_WIDTHS_MM + (() if may_be_resized else (_APS_C_SENSOR_WIDTH_MM,))
    return _matches_any(width_mm, widths_mm, _SENSOR_WIDTH_TOLERANCE)


def _matches_any(value: float, candidates: tuple[float, ...], tolerance: float) -> bool:
    return any(isclose(value, candidate, rel_tol=tolerance) for candidate in candidates)


def _is_positive_number(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < 2**31
