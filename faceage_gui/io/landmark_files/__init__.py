"""Readers and writers for other tools' landmark files, selected by extension."""

from pathlib import Path

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.atomic import write_bytes
from faceage_gui.io.landmark_files import dlib, ljson, pts, slicer, table, tem, tps
from faceage_gui.io.landmark_files.losses import list_dropped_contents
from faceage_gui.io.landmark_files.photos import PhotoLocator, convert_to_pixels, list_photo_names, needs_image_size
from faceage_gui.io.landmark_files.specimen import Specimen

__all__ = [
    "LANDMARK_FORMATS",
    "READABLE_FORMATS",
    "SINGLE_FACE_FORMATS",
    "Specimen",
    "get_landmark_format",
    "is_face",
    "parse_landmarks",
    "read_landmarks",
    "write_landmarks",
]

LANDMARK_FORMATS = {
    "tem": "Psychomorph, WebMorph",
    "pts": "iBUG, FG-NET",
    "tps": "tpsDig, geomorph",
    "ljson": "menpo, landmarker.io",
    "xml": "dlib",
    "csv": "Spreadsheet",
    "mrk.json": "3D Slicer",
}
_READERS = {
    "tem": tem.read_specimens,
    "pts": pts.read_specimens,
    "tps": tps.read_specimens,
    "ljson": ljson.read_specimens,
    "xml": dlib.read_specimens,
    "csv": table.read_specimens,
}
READABLE_FORMATS = tuple(_READERS)
SINGLE_FACE_FORMATS = ("tem", "pts")


def get_landmark_format(path: Path) -> str:
    for format_name in LANDMARK_FORMATS:
        if path.name.lower().endswith(f".{format_name}"):
            return format_name
    raise FaceAgeError(f"{path}: not a landmark file; the extensions are .{', .'.join(LANDMARK_FORMATS)}")


def parse_landmarks(path: Path) -> list[Specimen]:
    """Return every record in the file, in its own `CoordinateSpace`, without opening any photo."""
    format_name = get_landmark_format(path)
    if format_name not in _READERS:
        raise FaceAgeError(f"{path}: {LANDMARK_FORMATS[format_name]} files can be written, but not read")
    specimens = _READERS[format_name](path)
    if not any(len(specimen.points) for specimen in specimens):
        raise FaceAgeError(f"{path}: holds no points")
    return specimens


def is_face(specimen: Specimen) -> bool:
    """Return False for a dlib box without parts, or image without boxes."""
    return bool(len(specimen.points)) or "xml" not in specimen.extras


def read_landmarks(path: Path, image_height: int | None = None) -> list[Specimen]:
    """Return every face in the file, in pixels unless it is a `CoordinateSpace.SHAPE`.

    A TPS file needs `image_height`, or its photos beside it; a table of fractions needs its photos beside it.
    """
    specimens = list(filter(is_face, parse_landmarks(path)))
    locator = PhotoLocator(path)
    for index, (specimen, photo_name) in enumerate(zip(specimens, list_photo_names(specimens), strict=True)):
        if needs_image_size(specimen):
            size = None if image_height and "tps" in specimen.extras else locator.read_size(photo_name)
            width, height = size or (None, image_height)
            specimens[index] = convert_to_pixels(path, specimen, photo_name, width, height)
    return specimens


def write_landmarks(
    path: Path, specimens: list[Specimen], image_height: int | tps.HeightLookup | None = None
) -> list[str]:
    """Write `specimens`, and return warnings for the user: what was dropped, and what the receiving tool may misread.

    TPS uses `image_height`, by default that of each photo beside `path`.
    """
    format_name = get_landmark_format(path)
    if format_name in SINGLE_FACE_FORMATS and len(specimens) != 1:
        raise FaceAgeError(f"{path}: a .{format_name} file holds one face, not {len(specimens)}")
    if format_name != "tps":
        specimens = [specimen.merge_semilandmarks() for specimen in specimens]
    warnings = []
    if dropped := list_dropped_contents(specimens, format_name):
        warnings.append(f"dropped what a .{format_name} file cannot hold: {', '.join(dropped)}")
    if format_name == "tem" and (missing_count := int((~specimens[0].is_present).sum())):
        warnings.append(f"{missing_count} missing points are written as -1 -1, which WebMorph takes for a position")
    if format_name == "xml" and not all(specimen.image_name or specimen.image_path for specimen in specimens):
        warnings.append("names no photo, which dlib needs; give it with --image")
    if format_name == "csv":
        table.write_specimens(path, specimens)
    elif format_name == "tps":
        warnings += _write_tps(
            path, specimens, PhotoLocator(path).read_height if image_height is None else image_height
        )
    elif format_name == "xml":
        _write_text(path, dlib.format_specimens(specimens, path.parent))
    else:
        module = {"tem": tem, "pts": pts, "ljson": ljson, "mrk.json": slicer}[format_name]
        _write_text(path, module.format_specimens(specimens))
    return [f"{path}: {warning}" for warning in warnings]


def _write_tps(path: Path, specimens: list[Specimen], image_height: int | tps.HeightLookup) -> list[str]:
    heights = [image_height(name) if callable(image_height) else image_height for name in list_photo_names(specimens)]
    _write_text(path, tps.format_specimens(specimens, heights))
    warnings = []
    if any(map(tps.is_written_negated, specimens, heights, strict=True)):
        warnings.append(
            "y is negated, as webmorphR writes it, because the photo's height is unknown; "
            "for tpsDig or geomorph's negNA = TRUE, give the photo with --image"
        )
    if len({len(specimen.points) for specimen in specimens}) > 1:
        warnings.append("the specimens have different numbers of points, which geomorph refuses")
    return warnings


def _write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="replace"))
