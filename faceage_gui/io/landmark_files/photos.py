"""The photos that specimens refer to: locating them, matching them by name, and converting to their pixels."""

import os
import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from os.path import isfile
from pathlib import Path

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.images import PHOTO_SUFFIXES, read_photo_size
from faceage_gui.io.landmark_files.specimen import CoordinateSpace, Specimen

type ImageSize = tuple[int, int]
"""Width and height in pixels."""


def has_photo_suffix(name: str) -> bool:
    return name.lower().endswith(PHOTO_SUFFIXES)


def _split_path(name: str) -> list[str]:
    """Split a path from any platform into components that compare regardless of case and Unicode form."""
    components = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")
    return [component for component in components if component not in ("", ".", "..")] or [""]


def _strip_photo_suffix(file_name: str) -> str:
    return file_name.rpartition(".")[0] if has_photo_suffix(file_name) else file_name


def list_photo_names(specimens: list[Specimen]) -> list[str]:
    """Return each specimen's image name or, as geomorph and webmorphR use it, its ID, unless IDs only count rows."""
    ids = [specimen.specimen_id for specimen in specimens]
    are_ids_sequential = any(ids == [str(index + start) for index in range(len(ids))] for start in (0, 1))
    return [specimen.image_name or ("" if are_ids_sequential else specimen.specimen_id) for specimen in specimens]


def select_photo_specimens(path: Path, specimens: list[Specimen], photo: Path | str) -> list[Specimen] | None:
    """Return the specimens of `photo` in the landmark file at `path`, or None if the file does not name photos.

    A file of one photo applies whatever it names, since photos get renamed. Directories in `photo` distinguish
    equal file names.
    """
    names = list_photo_names(specimens)
    photo_components = _split_path(str(photo))
    scores = {name: _score_match(_split_path(name), photo_components) for name in names if name}
    if len(set(names)) == 1:
        return specimens if scores else None
    best_score = max(scores.values())
    matches = [name for name, score in scores.items() if score == best_score]
    if not best_score:
        if any(specimen.image_name or has_photo_suffix(specimen.specimen_id) for specimen in specimens):
            raise FaceAgeError(f"{path}: holds the points of {len(scores)} photos, but not of {Path(photo).name}")
        return None
    if len(matches) > 1:
        raise FaceAgeError(f"{path}: {Path(photo).name} is ambiguous: it matches {matches[0]!r} and {matches[1]!r}")
    return [specimen for specimen, name in zip(specimens, names, strict=True) if name == matches[0]]


def _score_match(components: list[str], photo_components: list[str]) -> int:
    """Return 0 for different stems, 1 for equal stems, and more for an equal suffix and each equal directory."""
    if _strip_photo_suffix(components[-1]) != _strip_photo_suffix(photo_components[-1]):
        return 0
    score = 1 + (components[-1] == photo_components[-1])
    for component, photo_component in zip(components[-2::-1], photo_components[-2::-1], strict=False):
        if component != photo_component:
            break
        score += 2
    return score


class PhotoLocator:
    """Finds the photos that the landmark file at `path` names. Its directory is listed once, and sizes are cached."""

    def __init__(self, path: Path) -> None:
        self._directory = path.parent
        self._file_names_by_key: dict[str, list[str]] | None = None
        self._sizes: dict[Path, ImageSize] = {}

    def find_photo(self, name: str) -> Path | None:
        """Resolve `name` as a path or, as the directory may have moved, as a file name or stem beside the file."""
        if not name:
            return None
        if has_photo_suffix(name) and isfile(photo_path := self._directory / name.replace("\\", "/")):
            return photo_path
        file_names = self._index_directory().get(_split_path(name)[-1], [])
        return self._directory / file_names[0] if len(file_names) == 1 else None

    def read_size(self, name: str) -> ImageSize | None:
        photo_path = self.find_photo(name)
        if photo_path is None:
            return None
        if photo_path not in self._sizes:
            self._sizes[photo_path] = read_photo_size(photo_path)
        return self._sizes[photo_path]

    def read_height(self, name: str) -> int | None:
        size = self.read_size(name)
        return size[1] if size else None

    def _index_directory(self) -> dict[str, list[str]]:
        if self._file_names_by_key is None:
            self._file_names_by_key = defaultdict(list)
            with suppress(OSError):
                for file_name in filter(has_photo_suffix, os.listdir(self._directory)):
                    key = _split_path(file_name)[-1]
                    self._file_names_by_key[key].append(file_name)
                    self._file_names_by_key[_strip_photo_suffix(key)].append(file_name)
        return self._file_names_by_key


def count_outside_points(points: FloatArray, image_size: ImageSize) -> int:
    """Count the `points` (N, 2) that lie more than a pixel outside the image."""
    return int(((points < -1) | (points > image_size)).any(axis=1).sum())


def needs_image_size(specimen: Specimen) -> bool:
    return specimen.space in (CoordinateSpace.BOTTOM_ORIGIN, CoordinateSpace.FRACTIONS)


def convert_to_pixels(
    path: Path, specimen: Specimen, photo_name: str, width: int | None, height: int | None
) -> Specimen:
    """Convert a specimen from the file at `path` if `needs_image_size`. Raise `FaceAgeError` if that is unknown."""
    photo = " ".join(photo_name.split()) or "the photo"
    if specimen.space is CoordinateSpace.BOTTOM_ORIGIN:
        if height is None:
            raise FaceAgeError(
                f"{path}: y runs up from the bottom of {photo}, which was not found; give it with --image"
            )
        offset = (0, height - 1)
        curves = tuple(replace(curve, points=curve.points + offset) for curve in specimen.semilandmarks)
        return replace(specimen, points=specimen.points + offset, semilandmarks=curves, space=CoordinateSpace.PIXELS)
    if specimen.space is CoordinateSpace.FRACTIONS:
        if width is None or height is None:
            raise FaceAgeError(
                f"{path}: the coordinates are fractions of {photo}, which was not found; give it with --image"
            )
        # Fractions are measured from the image's edge. MediaPipe's z has the scale of its x.
        depth = None if specimen.depth is None else specimen.depth * width
        points = specimen.points * (width, height) - 0.5
        return replace(specimen, points=points, depth=depth, space=CoordinateSpace.PIXELS)
    return specimen
