"""Conversion of a landmark file to another format."""

from dataclasses import replace
from pathlib import Path

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.images import read_photo_size
from faceage_gui.io.landmark_files import (
    SINGLE_FACE_FORMATS,
    Specimen,
    get_landmark_format,
    is_face,
    parse_landmarks,
    write_landmarks,
)
from faceage_gui.io.landmark_files.photos import (
    PhotoLocator,
    convert_to_pixels,
    count_outside_points,
    has_photo_suffix,
    list_photo_names,
    needs_image_size,
    select_photo_specimens,
)
from faceage_gui.io.landmark_files.specimen import CoordinateSpace

_MAX_LISTED_COLUMN_COUNT = 10


def convert_landmark_file(
    source_path: Path, target_path: Path, photo_path: Path | None = None, face_number: int | None = None
) -> list[str]:
    """Convert the faces that `photo_path` and the 1-based `face_number` select, and return warnings for the user."""
    source_format, target_format = get_landmark_format(source_path), get_landmark_format(target_path)
    image_size = read_photo_size(photo_path) if photo_path else None
    records = parse_landmarks(source_path)
    photo_names = dict(zip(records, list_photo_names(records), strict=True))
    selected, warnings = _select_specimens(source_path, records, target_format, photo_path, face_number)
    if photo_path and len({photo_names[specimen] for specimen in selected}) > 1:
        warnings.append(f"names no specimen after {photo_path.name}; used its size for all {len(selected)}")
        photo_path = None
    locator = PhotoLocator(source_path)
    specimens = []
    for specimen in selected:
        name = photo_names[specimen]
        # A conversion within one format leaves the coordinates as they are, unless a photo is given.
        if needs_image_size(specimen) and (image_size or source_format != target_format):
            size = image_size or locator.read_size(name)
            # Slicer's distances do not depend on the origin.
            if size or target_format != "mrk.json" or specimen.space is CoordinateSpace.FRACTIONS:
                specimen = convert_to_pixels(source_path, specimen, name, *(size or (None, None)))
        if photo_path:
            specimen = replace(specimen, image_name=photo_path.name, image_path=photo_path)
        elif target_format == "xml":
            image_name = name if specimen.image_name or has_photo_suffix(name) else ""
            specimen = replace(specimen, image_name=image_name, image_path=locator.find_photo(name))
        specimens.append(_add_scheme_curves(specimen) if target_format in ("tem", "ljson") else specimen)
    if image_size and (outside_count := sum(count_outside_points(each.points, image_size) for each in specimens)):
        warnings.append(f"{outside_count} points fall outside the photo; was it made for another size?")
    if unread_columns := records[0].unread_columns:
        listing = ", ".join(repr(name[:40]) for name in unread_columns[:_MAX_LISTED_COLUMN_COUNT])
        omitted_count = len(unread_columns) - _MAX_LISTED_COLUMN_COUNT
        warnings.append(f"dropped the columns {listing}" + f" and {omitted_count} more" * (omitted_count > 0))
    if target_format == "mrk.json" and any(specimen.scale for specimen in specimens):
        warnings.append("SCALE was applied as mm per pixel")

    def get_image_height(name: str) -> int | None:
        if image_size:
            return image_size[1]
        return None if source_format == "tps" else locator.read_height(name)

    source_warnings = [f"{source_path}: {warning}" for warning in warnings]
    return source_warnings + write_landmarks(target_path, specimens, get_image_height)


def _select_specimens(
    path: Path, records: list[Specimen], target_format: str, photo_path: Path | None, face_number: int | None
) -> tuple[list[Specimen], list[str]]:
    """Return the records to write, and warnings about those that the target cannot hold."""
    source_format, faces = get_landmark_format(path), list(filter(is_face, records))
    specimens, warnings = records, []
    if face_number is not None:
        if face_number > len(faces):
            raise FaceAgeError(f"{path}: has no face {face_number}, only {len(faces)}")
        specimens = [faces[face_number - 1]]
        if photo_path:
            _check_face_matches_photo(path, faces, face_number, photo_path)
    elif photo_path:
        photo_specimens = select_photo_specimens(path, records, photo_path.absolute())
        is_ambiguous = photo_specimens is None and len(faces) > 1 and source_format != "ljson"
        if is_ambiguous and target_format in SINGLE_FACE_FORMATS:
            raise FaceAgeError(
                f"{path}: holds {len(faces)} faces and does not say which is {photo_path.name}; pick one with --face"
            )
        specimens = photo_specimens or records
    if all(specimen.is_empty for specimen in specimens) and len(records) > 1:
        subject = f"face {face_number}" if face_number else photo_path.name if photo_path else "every face"
        raise FaceAgeError(f"{path}: the specimen of {subject} has no points")
    if source_format != target_format:
        is_single_face = target_format in SINGLE_FACE_FORMATS and len(specimens) > 1
        non_empty = [s for s in specimens if (not s.is_empty if is_single_face else len(s.points))]
        if len(non_empty) < len(specimens):
            warnings.append(f"dropped {len(specimens) - len(non_empty)} specimens or boxes that have no points")
        specimens = non_empty
    if target_format in SINGLE_FACE_FORMATS and len(specimens) > 1:
        warnings.append(
            f"has {len(specimens)} faces and a .{target_format} holds one; wrote the first (--face picks another)"
        )
        specimens = specimens[:1]
    return specimens, warnings


def _check_face_matches_photo(path: Path, faces: list[Specimen], face_number: int, photo_path: Path) -> None:
    """Raise `FaceAgeError` if the file assigns `photo_path` to other faces than the selected one."""
    try:
        photo_faces = select_photo_specimens(path, faces, photo_path.absolute())
    except FaceAgeError:  # the photo was renamed, or its name is ambiguous: `face_number` decides
        return
    if photo_faces and faces[face_number - 1] not in photo_faces:
        other_name = list_photo_names(faces)[face_number - 1]
        raise FaceAgeError(f"{path}: face {face_number} belongs to {other_name!r}, not to {photo_path.name}")


def _add_scheme_curves(specimen: Specimen) -> Specimen:
    from faceage_gui.models.landmark_schemes import match_scheme

    scheme = None if specimen.curves else match_scheme(specimen)
    return replace(specimen, curves=scheme.curves) if scheme else specimen
