"""Loading and saving of one photo's landmarks in other tools' formats, and in the sidecar file beside it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from os.path import isfile
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.landmarks.recognition import create_custom_scheme
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.io.landmark_files import Specimen, get_landmark_format, is_face, parse_landmarks, write_landmarks
from faceage_gui.io.landmark_files.photos import (
    ImageSize,
    convert_to_pixels,
    count_outside_points,
    select_photo_specimens,
)
from faceage_gui.io.landmark_files.specimen import CoordinateSpace
from faceage_gui.io.schemas import notes as notes_schema
from faceage_gui.io.sidecar_paths import SIDECAR_FORMATS, is_sidecar_path, list_sidecars
from faceage_gui.models.landmark_schemes import (
    SCHEME_NAMES,
    TEMPLATE,
    is_scheme_file,
    load_landmark_scheme,
    match_scheme,
)

NOTES_DIRECTORY_NAME = ".faceage-notes"
REVIEWED_SUFFIX = ".checked"

_UNREVIEWED_SUFFIX = ".automatic"
_SUPERSEDED_SUFFIX = ".superseded"
_MAX_OUTSIDE_FRACTION = 0.25  # a tight crop excludes the hair, ears and neck, which are this fraction of FRL-189
_MIN_EXTENT_PX = 2.0  # normalised coordinates span less
_SIDECAR_PRECISION_PX = 1e-4
_AGREEMENT_TOLERANCE_PX = 0.05  # allows for another tool's rounding


@dataclass(frozen=True, eq=False)
class LandmarkSource:
    """A photo's landmarks and the file that they came from. `is_reviewed`: the user accepted exactly these points."""

    path: Path
    landmarks: Landmarks
    is_reviewed: bool = False

    @property
    def has_manual_work(self) -> bool:
        return self.is_reviewed or not self.landmarks.is_automatic.all()


class LandmarksOutOfBoundsError(FaceAgeError):
    """The file is valid, but appears to belong to another photo. The user may still accept its `landmarks`."""

    def __init__(self, message: str, landmarks: Landmarks) -> None:
        super().__init__(message)
        self.landmarks = landmarks


def infer_scheme(specimen: Specimen, title: str, custom_schemes: tuple[LandmarkScheme, ...] = ()) -> LandmarkScheme:
    """Return the known scheme that `specimen` matches, with a .tem file's own curves, or else a custom scheme."""
    scheme = match_scheme(specimen, custom_schemes)
    if scheme is None:
        return create_custom_scheme(title, specimen.points, specimen.curves, specimen.point_names)
    has_own_curves = "tem" in specimen.extras and specimen.curves and specimen.curves != scheme.curves
    return replace(scheme, curves=specimen.curves) if has_own_curves else scheme


def read_scheme_file(path: Path) -> LandmarkScheme:
    """Read a scheme that FaceAge saved, or infer one from the first face of a landmark file."""
    if is_scheme_file(path):
        return TEMPLATE.read(path)
    specimen = next((specimen for specimen in parse_landmarks(path) if not specimen.is_empty), None)
    if specimen is None:
        raise FaceAgeError(f"{path}: holds no points")
    return infer_scheme(_include_semilandmarks(specimen, ()), path.stem)


def load_landmarks(
    path: Path,
    image_size: ImageSize,
    photo_name: Path | str | None = None,
    custom_schemes: tuple[LandmarkScheme, ...] = (),
) -> Landmarks:
    """Load the face of `photo_name` as manual landmarks. A path distinguishes photos with equal file names."""
    photo_label = Path(photo_name).name if photo_name else "the photo"
    specimen = _select_specimen(path, list(filter(is_face, parse_landmarks(path))), photo_name)
    if specimen.is_empty and get_landmark_format(path) not in SIDECAR_FORMATS:
        raise FaceAgeError(f"{path}: the specimen of {photo_label} has no points")
    specimen = _include_semilandmarks(convert_to_pixels(path, specimen, photo_label, *image_size), custom_schemes)
    present_points = specimen.points[specimen.is_present]
    is_normalised = len(present_points) > 2 and np.abs(present_points).max() < _MIN_EXTENT_PX
    if is_normalised or specimen.space is CoordinateSpace.SHAPE:
        raise FaceAgeError(f"{path}: the coordinates are fractions, aligned or in mm; expected pixels of {photo_label}")
    landmarks = Landmarks(infer_scheme(specimen, path.stem, custom_schemes), specimen.points, specimen.is_present)
    outside_count = count_outside_points(landmarks.points, image_size)
    if outside_count > _MAX_OUTSIDE_FRACTION * len(present_points):
        message = (
            f"{path}: {outside_count} of its {len(present_points)} points fall outside "
            f"{photo_label} ({image_size[0]} x {image_size[1]}); was it made for another size?"
        )
        raise LandmarksOutOfBoundsError(message, landmarks)
    return landmarks


def is_authored_scheme(scheme: LandmarkScheme) -> bool:
    """Whether `scheme` is custom, or a bundled one with a renamed point. A sidecar needs its notes to restore it."""
    return scheme.name not in SCHEME_NAMES or scheme.point_names != load_landmark_scheme(scheme.name).point_names


def _include_semilandmarks(specimen: Specimen, custom_schemes: tuple[LandmarkScheme, ...]) -> Specimen:
    """Append the semilandmarks, unless the landmarks alone form a known scheme."""
    if specimen.semilandmarks and match_scheme(specimen, custom_schemes) is None:
        return specimen.merge_semilandmarks()
    return specimen


def _select_specimen(path: Path, specimens: list[Specimen], photo_name: Path | str | None) -> Specimen:
    """Return the specimen of `photo_name`: of several, the most complete and then the largest that dlib would use."""
    photo_specimens = select_photo_specimens(path, specimens, photo_name) if photo_name else None
    image_names = {specimen.image_name for specimen in specimens}
    is_one_photo = len(image_names) == 1 and (image_names != {""} or get_landmark_format(path) == "ljson")
    if photo_specimens is None and len(specimens) > 1 and not is_one_photo:
        photo_label = Path(photo_name).name if photo_name else "the photo's"
        raise FaceAgeError(f"{path}: holds {len(specimens)} faces and does not say which is {photo_label}")

    def rank_specimen(specimen: Specimen) -> tuple[bool, int, float]:
        is_ignored = "xml" in specimen.extras and specimen.extras["xml"].is_ignored
        points = specimen.points[specimen.is_present]
        if not len(points):
            return False, 0, 0.0
        return not is_ignored, len(specimen.points), float(np.ptp(points, axis=0).sum())

    return max(photo_specimens or specimens, key=rank_specimen)


def resolve_landmarks(
    photo_path: Path,
    image_size: ImageSize,
    custom_schemes: tuple[LandmarkScheme, ...] = (),
    landmark_path: Path | None = None,
) -> LandmarkSource | None:
    """Return the landmarks in force for `photo_path`, or None if it has none and must be delineated.

    Every interface calls this. `landmark_path` overrides the sidecars, and a sidecar with manual work overrides an
    automatic one. Raise `FaceAgeError` if a file is unusable, or if two sidecars with manual work disagree.
    """
    paths = [landmark_path] if landmark_path else list_sidecars(photo_path)
    sources = [_load_source(path, photo_path, image_size, custom_schemes) for path in paths]
    manual_sources = [source for source in sources if source.has_manual_work]
    for other in manual_sources[1:]:
        if not have_equal_points(manual_sources[0].landmarks.points, other.landmarks.points, _AGREEMENT_TOLERANCE_PX):
            raise FaceAgeError(
                f"{manual_sources[0].path}: conflicts with {other.path.name}; both hold manual landmarks of "
                f"{photo_path.name}, so move or rename one"
            )
    return next(iter(manual_sources or sources), None)


def load_sidecar_landmarks(
    photo_path: Path, image_size: ImageSize, custom_schemes: tuple[LandmarkScheme, ...] = ()
) -> Landmarks | None:
    """Return the landmarks of `resolve_landmarks`, without their source."""
    source = resolve_landmarks(photo_path, image_size, custom_schemes)
    return source.landmarks if source else None


def save_sidecar(
    photo_path: Path, landmarks: Landmarks, image_size: ImageSize, is_reviewed: bool, sidecar_path: Path | None = None
) -> tuple[Path, list[str]]:
    """Save `landmarks` and their notes, and return the sidecar's path and the warnings for the user.

    `sidecar_path` defaults to every sidecar that is not superseded, so that copies cannot conflict, or to a new .tem.
    """
    paths = [sidecar_path] if sidecar_path else _retire_superseded_sidecars(photo_path, image_size)
    paths = paths or [photo_path.with_suffix(".tem")]
    warnings = [warning for path in paths for warning in save_landmarks(path, landmarks, image_size, photo_path)]
    _write_notes(get_notes_path(photo_path, is_reviewed), landmarks)
    get_notes_path(photo_path, not is_reviewed).unlink(missing_ok=True)
    return paths[0], warnings


def _write_notes(path: Path, landmarks: Landmarks) -> None:
    notes_schema.FORMAT.write(path, notes_schema.encode_notes(landmarks, is_authored_scheme(landmarks.scheme)))


def get_notes_path(photo_path: Path, is_reviewed: bool) -> Path:
    suffix = REVIEWED_SUFFIX if is_reviewed else _UNREVIEWED_SUFFIX
    return photo_path.parent / NOTES_DIRECTORY_NAME / f"{photo_path.stem}{suffix}"


def _get_superseded_notes_path(sidecar_path: Path) -> Path:
    return sidecar_path.parent / NOTES_DIRECTORY_NAME / f"{sidecar_path.name}{_SUPERSEDED_SUFFIX}"


def _retire_superseded_sidecars(photo_path: Path, image_size: ImageSize) -> list[Path]:
    """Give each automatic sidecar that a manual one overrides its own notes, and return the other sidecars.

    Without them it would count as manual once the photo's notes are rewritten.
    """
    paths = list_sidecars(photo_path)
    if len(paths) < 2:
        return paths
    sources = []
    for path in paths:
        with suppress(FaceAgeError):  # the caller has asked before replacing an unusable sidecar
            sources.append(_load_source(path, photo_path, image_size, ()))
    if any(source.has_manual_work for source in sources):
        for source in sources:
            if not source.has_manual_work:
                _write_notes(_get_superseded_notes_path(source.path), source.landmarks)
                paths.remove(source.path)
    return paths


def _load_source(
    path: Path, photo_path: Path, image_size: ImageSize, custom_schemes: tuple[LandmarkScheme, ...]
) -> LandmarkSource:
    """Load `path`. In a sidecar whose notes match, the points that FaceAge placed stay automatic."""
    try:
        landmarks = load_landmarks(path, image_size, photo_path, custom_schemes)
    except LandmarksOutOfBoundsError as error:
        # Matching notes show that FaceAge saved these points for this photo.
        if source := _apply_notes(path, photo_path, error.landmarks):
            return source
        raise
    return _apply_notes(path, photo_path, landmarks) or LandmarkSource(path, landmarks)


def _apply_notes(path: Path, photo_path: Path, landmarks: Landmarks) -> LandmarkSource | None:
    """Restore the per-point state from notes that have the same points, if `path` is a sidecar and there are any."""
    if not is_sidecar_path(path, photo_path):
        return None
    reviewed_path = get_notes_path(photo_path, is_reviewed=True)
    notes_paths = reviewed_path, get_notes_path(photo_path, is_reviewed=False), _get_superseded_notes_path(path)
    for notes_path in filter(isfile, notes_paths):
        with suppress(FaceAgeError):  # a sidecar is complete without its notes
            notes = notes_schema.FORMAT.read(notes_path)
            if have_equal_points(notes.points, landmarks.points):
                restored = replace(notes_schema.decode_notes(notes, landmarks.scheme), points=landmarks.points)
                return LandmarkSource(path, restored, is_reviewed=notes_path == reviewed_path)
    return None


def have_equal_points(first: FloatArray, second: FloatArray, tolerance_px: float = _SIDECAR_PRECISION_PX) -> bool:
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=tolerance_px, equal_nan=True)


def create_specimen(landmarks: Landmarks, photo_name: Path | str) -> Specimen:
    """Create a specimen. If `photo_name` is a `Path`, dlib's XML refers to the photo by a relative path."""
    image_name, image_path = (photo_name.name, photo_name) if isinstance(photo_name, Path) else (photo_name, None)
    scheme = landmarks.scheme
    return Specimen(landmarks.points, scheme.curves, image_name, scheme.point_names, image_path=image_path)


def save_landmarks(path: Path, landmarks: Landmarks, image_size: ImageSize, photo_name: Path | str) -> list[str]:
    """Write one face, and return warnings for the user. Pass the photo's `Path` if there is one, for `create_specimen`.

    A sidecar-format file with as many points keeps its other content: comments, labels, IDs and other groups.
    """
    format_name, specimen = get_landmark_format(path), create_specimen(landmarks, photo_name)
    specimen = _omit_implied_contents(specimen, landmarks.scheme, format_name)
    specimens = [specimen]
    if format_name in SIDECAR_FORMATS and isfile(path):
        with suppress(FaceAgeError):  # an unreadable file has nothing to keep
            stored_specimens = parse_landmarks(path)
            stored = _select_specimen(path, stored_specimens, photo_name)
            if len(stored.points) == len(landmarks.points):
                updated = replace(specimen, extras=stored.extras, specimen_id=stored.specimen_id, scale=stored.scale)
                specimens = [updated if other is stored else other for other in stored_specimens]
    return write_landmarks(path, specimens, image_size[1])


def _omit_implied_contents(specimen: Specimen, scheme: LandmarkScheme, format_name: str) -> Specimen:
    """Omit what `format_name` cannot hold but the file name or a bundled `scheme` implies, so that it is no warning."""
    if format_name == "csv":  # programs read an exported table by its columns: index, name, x and y
        return replace(specimen, image_name="", curves=())
    is_bundled = scheme.name != "custom"
    has_default_names = all(name == f"Point {index}" for index, name in enumerate(scheme.point_names))
    if format_name in ("tem", "pts"):
        specimen = replace(specimen, image_name="", image_path=None)
    if format_name in ("tem", "pts", "tps") and (is_bundled or has_default_names):
        specimen = replace(specimen, point_names=())
    if format_name in ("pts", "tps", "xml") and is_bundled:
        specimen = replace(specimen, curves=())
    return specimen
