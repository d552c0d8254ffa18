"""Operations on many photos: listing directories, and delineating each file."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from pathlib import Path

from natsort import natsorted

from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.io.images import PHOTO_SUFFIXES, read_photo
from faceage_gui.io.landmark_files.photos import ImageSize
from faceage_gui.io.sidecar_paths import SIDECAR_FORMATS
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.delineation import REGRESSED_SCHEME_NAMES, delineate_face, is_profile
from faceage_gui.pipeline.sidecars import NOTES_DIRECTORY_NAME, REVIEWED_SUFFIX
from faceage_gui.workflows.parallel import map_photos

_MAX_THREAD_COUNT = 4


class AnnotationStatus(Enum):
    NEW = "No template"
    UNREVIEWED = "Has a template, not yet accepted"
    REVIEWED = "Accepted"
    FAILED = "Needs attention"


def scan_directory(directory: Path) -> dict[Path, AnnotationStatus]:
    """Return the status of each photo, in natural order. Only file names are read, which is fast for thousands."""
    notes_directory = directory / NOTES_DIRECTORY_NAME
    try:
        names = [os.path.splitext(entry.name) for entry in os.scandir(directory) if entry.is_file()]
        notes_names = set(os.listdir(notes_directory)) if notes_directory.is_dir() else set()
    except OSError as error:
        raise FaceAgeError(f"{directory}: cannot be read ({error.strerror})") from error
    sidecar_stems = {stem for stem, suffix in names if suffix[1:].lower() in SIDECAR_FORMATS}
    photo_names = sorted(name for name in names if name[1].lower() in PHOTO_SUFFIXES and name[0][0] != ".")

    def get_status(stem: str) -> AnnotationStatus:
        if stem not in sidecar_stems:
            return AnnotationStatus.NEW
        return AnnotationStatus.REVIEWED if stem + REVIEWED_SUFFIX in notes_names else AnnotationStatus.UNREVIEWED

    photo_names = natsorted(photo_names, key=lambda name: name[0].casefold())
    return {directory / (stem + suffix): get_status(stem) for stem, suffix in photo_names}


def collect_photo_paths(paths: Iterable[Path]) -> list[Path]:
    """Expand each directory among `paths` to its photos, and remove duplicates."""
    photo_by_absolute_path: dict[str, Path] = {}
    for path in paths:
        photo_paths = list(scan_directory(path)) if path.is_dir() else [path]
        if not photo_paths:
            raise FaceAgeError(f"{path}: holds no photos")
        for photo_path in photo_paths:
            photo_by_absolute_path.setdefault(os.path.abspath(photo_path), photo_path)
    return list(photo_by_absolute_path.values())


def find_stem_collisions(photo_paths: Iterable[Path]) -> set[Path]:
    """Return the photos that would share a sidecar in one directory, as a.jpg and a.png would."""
    photo_paths = list(photo_paths)
    stem_counts = Counter(path.stem.casefold() for path in photo_paths)
    return {path for path in photo_paths if stem_counts[path.stem.casefold()] > 1}


def check_unique_stems(photo_paths: Iterable[Path]) -> None:
    """Raise `FaceAgeError` if two of `photo_paths` would have the same output name."""
    if collisions := sorted(find_stem_collisions(photo_paths), key=lambda path: (path.stem.casefold(), path)):
        raise FaceAgeError(f"{collisions[0]}: would share its output file with {collisions[1]}; rename one")


def delineate_file(
    models: ModelSet, photo_path: Path, scheme: LandmarkScheme | str | None
) -> tuple[Landmarks, ImageSize, int]:
    """Return the largest face's automatic landmarks, the image size and the face count. Sidecars are not read."""
    image = read_photo(photo_path).image
    detections = models.detector.detect_faces(image)
    if not detections:
        raise FaceAgeError(f"{photo_path}: no face found; open it in the window to place the landmarks by hand")
    name = scheme.name if isinstance(scheme, LandmarkScheme) else scheme
    if name in REGRESSED_SCHEME_NAMES and is_profile(models, detections[0]):
        raise FaceAgeError(f"{photo_path}: is not a clear front view, which {name} needs; use the profile template")
    try:
        return delineate_face(models, image, detections[0], scheme), (image.shape[1], image.shape[0]), len(detections)
    except FaceAgeError as error:
        raise FaceAgeError(f"{photo_path}: {error}") from error


def map_delineation[T](
    models: ModelSet, photo_paths: Sequence[Path], function: Callable[[Path], T], progress: Progress = ignore_progress
) -> Iterator[tuple[Path, T | FaceAgeError]]:
    """Run `map_photos` in threads, for a `function` that delineates with `models`."""
    if photo_paths:  # load them once here, not in every thread
        _ = models.detector, models.delineator
    worker_count = min(_MAX_THREAD_COUNT, os.cpu_count() or 1)
    return map_photos(function, photo_paths, worker_count=worker_count, progress=progress)
