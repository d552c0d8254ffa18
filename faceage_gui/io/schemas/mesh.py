"""Records of the head mesh and of points on it. A change here needs a migration in every format that stores them."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.head.mesh import HeadMesh, SurfacePoints


@dataclass(frozen=True, eq=False, kw_only=True)
class SurfacePointsRecord:
    corners: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class HeadMeshRecord:
    triangles: np.ndarray
    uv: np.ndarray
    uv_triangles: np.ndarray
    mirror: np.ndarray
    regions: dict[str, np.ndarray]


def encode_surface_points(points: SurfacePoints) -> SurfacePointsRecord:
    return SurfacePointsRecord(corners=points.vertex_indices, weights=points.weights)


def decode_surface_points(record: SurfacePointsRecord) -> SurfacePoints:
    return SurfacePoints(vertex_indices=record.corners, weights=record.weights)


def encode_head_mesh(mesh: HeadMesh) -> HeadMeshRecord:
    return HeadMeshRecord(
        triangles=mesh.triangles,
        uv=mesh.uv,
        uv_triangles=mesh.uv_triangles,
        mirror=mesh.mirror_indices,
        regions=mesh.regions,
    )


def decode_head_mesh(record: HeadMeshRecord) -> HeadMesh:
    return HeadMesh(
        triangles=record.triangles,
        uv=record.uv,
        uv_triangles=record.uv_triangles,
        mirror_indices=record.mirror,
        regions=record.regions,
    )
