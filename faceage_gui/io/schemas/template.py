"""The `.template` file. Projects and landmark notes also store its record: a change needs a migration in all three."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.landmarks.scheme import LandmarkScheme
from faceage_gui.io.archive import ArchiveFormat
from faceage_gui.io.reading import BYTES_PER_MB
from faceage_gui.io.schemas.mesh import SurfacePointsRecord, decode_surface_points, encode_surface_points


@dataclass(frozen=True, eq=False, kw_only=True)
class LandmarkSchemeRecord:
    name: str
    point_names: tuple[str, ...]
    curves: tuple[tuple[int, ...], ...]
    mirror: np.ndarray
    anchors: SurfacePointsRecord | None
    outline: np.ndarray
    layout: np.ndarray | None
    clicks: tuple[int, ...]
    title: str
    coupling: np.ndarray | None
    hints: tuple[str, ...]


FORMAT = ArchiveFormat(
    "FaceAge template", version=1, record_type=LandmarkSchemeRecord, migrations=(), max_bytes=64 * BYTES_PER_MB
)


def encode_landmark_scheme(scheme: LandmarkScheme) -> LandmarkSchemeRecord:
    return LandmarkSchemeRecord(
        name=scheme.name,
        point_names=scheme.point_names,
        curves=scheme.curves,
        mirror=scheme.mirror_indices,
        anchors=None if scheme.anchors is None else encode_surface_points(scheme.anchors),
        outline=scheme.is_silhouette,
        layout=scheme.mean_shape,
        clicks=scheme.guided_indices,
        title=scheme.title,
        coupling=scheme.error_covariance_factor,
        hints=scheme.hints,
    )


def decode_landmark_scheme(record: LandmarkSchemeRecord) -> LandmarkScheme:
    return LandmarkScheme(
        name=record.name,
        point_names=record.point_names,
        curves=record.curves,
        mirror_indices=record.mirror,
        anchors=None if record.anchors is None else decode_surface_points(record.anchors),
        is_silhouette=record.outline,
        mean_shape=record.layout,
        guided_indices=record.clicks,
        title=record.title,
        error_covariance_factor=record.coupling,
        hints=record.hints,
    )
