"""Training of one person's PPLS model from a manifest of their photos."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.core.ppls.model import PoseModel
from faceage_gui.core.ppls.pictures import learn_pictures
from faceage_gui.core.ppls.pose_sampling import AXES, cluster_poses
from faceage_gui.core.ppls.shape import MIN_LANDMARK_COUNT
from faceage_gui.io.images import read_photo, read_photo_size
from faceage_gui.io.sidecar_paths import list_sidecars
from faceage_gui.io.tables import TableRow, read_table
from faceage_gui.pipeline.opening import attach_landmarks, create_observation
from faceage_gui.pipeline.sidecars import resolve_landmarks

MAX_IMAGE_COUNT = 20_000


@dataclass(frozen=True, eq=False)
class PoseManifest:
    """M photos, their `angles` (M, 3) in degrees and, for all or none of them, landmark files."""

    path: Path
    photo_paths: list[Path]
    angles: FloatArray
    landmark_paths: list[Path]

    @property
    def input_paths(self) -> list[Path]:
        return [self.path, *self.photo_paths, *self.landmark_paths]


def read_pose_manifest(path: Path) -> PoseManifest:
    """Read the columns file, yaw, pitch, roll and landmarks. An angle whose column is absent or empty is 0.

    Without a landmarks column, manual sidecars are used if every photo has one: a model has a single scheme.
    """
    rows = read_table(path, required_columns=["file"], optional_columns=[*AXES, "landmarks"])
    if len(rows) > MAX_IMAGE_COUNT:
        raise FaceAgeError(f"{path}: {len(rows):,} photos, and the limit is {MAX_IMAGE_COUNT:,}")
    if rows and not set(AXES) & set(rows[0].cells):
        raise FaceAgeError(f"{path}: no column is named yaw, pitch or roll")
    angles = np.zeros((len(rows), 3))
    for column, axis in enumerate(AXES):
        if _has_values(rows, axis):
            angles[:, column] = [_read_angle(row, axis) for row in rows]
    photo_paths = [row.get_path("file") for row in rows]
    if _has_values(rows, "landmarks"):
        return PoseManifest(path, photo_paths, angles, [row.get_path("landmarks") for row in rows])
    return PoseManifest(path, photo_paths, angles, _list_manual_sidecars(photo_paths))


def _list_manual_sidecars(photo_paths: list[Path]) -> list[Path]:
    """Return each photo's manual sidecar, or an empty list if any photo has none."""
    if not all(map(list_sidecars, photo_paths)):
        return []
    sources = [resolve_landmarks(path, read_photo_size(path)) for path in photo_paths]
    manual_paths = [source.path for source in sources if source and source.has_manual_work]
    return manual_paths if len(manual_paths) == len(photo_paths) else []


def _has_values(rows: list[TableRow], column: str) -> bool:
    return not all(row.is_missing(column) for row in rows)


def _read_angle(row: TableRow, axis: str) -> float:
    angle = row.get_number(axis)
    if angle is None:
        raise row.create_error(f"{axis} is empty")
    if abs(angle) > 180:
        raise row.create_error(f"{axis} is {angle:g}; angles are degrees from -180 to 180")
    return angle


def train_pose_model(manifest: PoseManifest, progress: Progress = ignore_progress) -> tuple[PoseModel, list[Path]]:
    """Return the model, and the photos that were skipped for having no face or too few landmarks."""
    try:
        cluster_poses(manifest.angles)  # rejects degenerate angles before any image is decoded
    except FaceAgeError as error:
        raise FaceAgeError(f"{manifest.path}: {error}") from error
    shapes: dict[int, FloatArray] = {}
    for row, photo_path in enumerate(manifest.photo_paths):
        progress(row / len(manifest.photo_paths), photo_path.name)
        points = (
            _load_points(manifest.landmark_paths[row], photo_path)
            if manifest.landmark_paths
            else _detect_face_mesh(photo_path)
        )
        if points is None or np.isfinite(points).all(axis=1).sum() < MIN_LANDMARK_COUNT:
            continue
        if shapes and len(points) != (point_count := len(next(iter(shapes.values())))):
            raise FaceAgeError(
                f"{manifest.landmark_paths[row]}: another template: {len(points)} points, others have {point_count}"
            )
        shapes[row] = points
    skipped_paths = [photo_path for row, photo_path in enumerate(manifest.photo_paths) if row not in shapes]
    if not shapes:
        requirement = f"{MIN_LANDMARK_COUNT} landmarks that are not hidden" if manifest.landmark_paths else "a face"
        raise FaceAgeError(f"{manifest.path}: no photo shows {requirement}")
    images = (read_photo(manifest.photo_paths[row]).image for row in shapes)
    try:
        return learn_pictures(manifest.angles[list(shapes)], np.array(list(shapes.values())), images), skipped_paths
    except FaceAgeError as error:
        detail = f" (only {len(shapes)} of {len(manifest.photo_paths)} photos show a face)" if skipped_paths else ""
        raise FaceAgeError(f"{manifest.path}: {error}{detail}") from error


def _detect_face_mesh(photo_path: Path) -> FloatArray | None:
    """Return the (478, 2) face mesh of the sidecar's face, or else of the largest."""
    detection = attach_landmarks(create_observation(read_photo(photo_path), photo_path)).detection
    return None if detection is None or detection.points is None else detection.points[:, :2]


def _load_points(path: Path, photo_path: Path) -> FloatArray:
    source = resolve_landmarks(photo_path, read_photo_size(photo_path), landmark_path=path)
    assert source is not None
    return source.landmarks.points
