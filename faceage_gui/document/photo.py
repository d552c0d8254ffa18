"""A photo as a project holds it."""

from dataclasses import dataclass
from pathlib import Path

from faceage_gui.core.detection.detection import Detection
from faceage_gui.io.images import Photo


@dataclass(frozen=True, eq=False, kw_only=True)
class ProjectPhoto(Photo):
    """A decoded photo, shared by the observations of every subject in it.

    detections: every detected face, largest first.
    path: the file that it was read from, if any. Not stored.
    """

    id: str
    detections: tuple[Detection, ...]
    path: Path | None = None

    @staticmethod
    def from_photo(
        photo: Photo, photo_id: str, detections: tuple[Detection, ...], path: Path | None = None
    ) -> ProjectPhoto:
        return ProjectPhoto(**vars(photo), id=photo_id, detections=detections, path=path)
