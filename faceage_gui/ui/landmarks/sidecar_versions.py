"""Detection of sidecars that another window or program has written since a photo was opened."""

from pathlib import Path
from weakref import WeakKeyDictionary

from faceage_gui.document.photo import ProjectPhoto
from faceage_gui.document.state import Visit
from faceage_gui.io.concurrency import FileVersion, read_file_version
from faceage_gui.io.sidecar_paths import list_sidecars

type SidecarVersions = dict[Path, FileVersion]


def read_sidecar_versions(photo_path: Path | None) -> SidecarVersions:
    return {path: read_file_version(path) for path in list_sidecars(photo_path)} if photo_path else {}


class SidecarTracker:
    def __init__(self) -> None:
        self._versions: WeakKeyDictionary[ProjectPhoto, SidecarVersions] = WeakKeyDictionary()

    def record_versions(self, photo: ProjectPhoto, versions: SidecarVersions | None = None) -> None:
        """Record `versions`, by default the present ones, as those that this window has read or written."""
        self._versions[photo] = read_sidecar_versions(photo.path) if versions is None else versions

    def track_new_photos(self, visit: Visit) -> None:
        for observation in visit.observations:
            if observation.photo not in self._versions:
                self.record_versions(observation.photo)

    def list_changed_paths(self, photo: ProjectPhoto, versions: SidecarVersions) -> list[Path]:
        recorded = self._versions.get(photo, {})
        return [path for path, version in versions.items() if version != recorded.get(path)]
