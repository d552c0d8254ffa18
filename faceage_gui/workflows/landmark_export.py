"""Export of each photo's landmarks to its own file, for `faceage landmarks`."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.landmarks.scheme import LandmarkScheme
from faceage_gui.io.images import read_photo_size
from faceage_gui.io.sidecar_paths import is_sidecar_path, list_sidecars, list_suffix_spellings, lock_sidecars
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.sidecars import (
    LandmarkSource,
    LandmarksOutOfBoundsError,
    resolve_landmarks,
    save_landmarks,
    save_sidecar,
)
from faceage_gui.workflows.annotation import is_same_scheme
from faceage_gui.workflows.photo_directories import delineate_file

_MANUAL_SIDECAR_REASON = "it holds manual landmarks; --overwrite with --automatic replaces them"


@dataclass(frozen=True)
class ExportOutcome:
    """`messages` for the user, and the scheme that was written, if any."""

    messages: list[str]
    scheme: LandmarkScheme | None = None


@dataclass(frozen=True)
class LandmarkExporter:
    """A `scheme` of None keeps each sidecar's own, and delineates the other photos in FRL-189.

    skipped_paths: existing outputs that are reported and not replaced.
    """

    models: ModelSet
    output_directory: Path
    format_name: str
    scheme: LandmarkScheme | str | None = None
    ignore_sidecars: bool = False
    skipped_paths: frozenset[Path] = frozenset()

    def get_output_path(self, photo_path: Path) -> Path:
        suffixes = list_suffix_spellings(self.format_name)
        candidate_paths = [self.output_directory / f"{photo_path.stem}{suffix}" for suffix in suffixes]
        return next(filter(Path.exists, candidate_paths), candidate_paths[0])

    def export_photo(self, photo_path: Path) -> ExportOutcome:
        path = self.get_output_path(photo_path)
        if path in self.skipped_paths:
            is_manual = is_sidecar_path(path, photo_path) and _has_manual_work(photo_path, path)
            reason = _MANUAL_SIDECAR_REASON if is_manual else "it is already there; --overwrite replaces it"
            return ExportOutcome([f"{path}: kept, since {reason}"])
        if is_sidecar_path(path, photo_path):
            with lock_sidecars(photo_path):
                return self._write_sidecar(photo_path, path)
        source = None if self.ignore_sidecars else self._resolve_source(photo_path)
        if source and self._has_requested_scheme(source):
            return self._copy_source(source, photo_path, path)
        if source and source.has_manual_work:
            raise FaceAgeError(
                f"{source.path}: holds manual landmarks in {source.landmarks.scheme.title}, not in the template of "
                "--scheme; omit --scheme to export them, or give --automatic to ignore them"
            )
        return self._write_automatic(photo_path, path)

    def _write_sidecar(self, photo_path: Path, path: Path) -> ExportOutcome:
        """Write the sidecar `path`, unless it holds manual work or would compete with one in another format."""
        if not self.ignore_sidecars and _has_manual_work(photo_path, path):
            return ExportOutcome([f"{path}: kept, since {_MANUAL_SIDECAR_REASON}"])
        if all(other.suffix.lower() == path.suffix.lower() for other in list_sidecars(photo_path)):
            return self._write_automatic(photo_path, path)
        source = self._resolve_source(photo_path)
        assert source is not None
        if not source.has_manual_work and self._has_requested_scheme(source):
            return self._copy_source(source, photo_path, path)
        return ExportOutcome([f"{source.path}: kept in force, so {path.name} was not written; export it elsewhere"])

    def _write_automatic(self, photo_path: Path, path: Path) -> ExportOutcome:
        landmarks, image_size, face_count = delineate_file(self.models, photo_path, self.scheme or "frl189")
        if is_sidecar_path(path, photo_path):
            _, messages = save_sidecar(photo_path, landmarks, image_size, is_reviewed=False, sidecar_path=path)
        else:
            messages = save_landmarks(path, landmarks, image_size, photo_path)
        if face_count > 1:
            messages.append(f"{photo_path}: has {face_count} faces; took the largest")
        return ExportOutcome(messages, landmarks.scheme)

    def _copy_source(self, source: LandmarkSource, photo_path: Path, path: Path) -> ExportOutcome:
        warnings = save_landmarks(path, source.landmarks, read_photo_size(photo_path), photo_path)
        return ExportOutcome(warnings, source.landmarks.scheme)

    def _resolve_source(self, photo_path: Path) -> LandmarkSource | None:
        custom_schemes = (self.scheme,) if isinstance(self.scheme, LandmarkScheme) else ()
        return resolve_landmarks(photo_path, read_photo_size(photo_path), custom_schemes)

    def _has_requested_scheme(self, source: LandmarkSource) -> bool:
        stored = source.landmarks.scheme
        if isinstance(self.scheme, LandmarkScheme):
            return is_same_scheme(stored, self.scheme)
        return self.scheme in (None, stored.name, stored.name.partition("_")[0])


def _has_manual_work(photo_path: Path, sidecar_path: Path) -> bool:
    """Whether `sidecar_path` is readable and has manual or accepted points, even if they lie outside the photo."""
    with suppress(FaceAgeError):
        try:
            source = resolve_landmarks(photo_path, read_photo_size(photo_path), landmark_path=sidecar_path)
        except LandmarksOutOfBoundsError:
            return True
        return source is not None and source.has_manual_work
    return False
