"""Mapping between image landmarks and their anchors on the head mesh."""

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.landmarks.correction import impute_missing_points
from faceage_gui.core.landmarks.scheme import LandmarkScheme
from faceage_gui.core.render.draw import cast_rays

_MAX_SNAP_DISTANCE_MM = 6.0
_MAX_SILHOUETTE_COSINE = 0.35


def project_anchors(scheme: LandmarkScheme, vertices: FloatArray, camera: Camera) -> FloatArray:
    """Project the anchors of `scheme` to (N, 2) image points, imputing the points that have no anchor."""
    assert scheme.anchors is not None
    assert scheme.mean_shape is not None
    return impute_missing_points(scheme.mean_shape, camera.project_points(scheme.anchors.interpolate_values(vertices)))


def project_to_surface(
    image_points: FloatArray, vertices: FloatArray, triangles: IndexArray, camera: Camera
) -> SurfacePoints:
    """Cast `image_points` (N, 2) on to the mesh. A ray that narrowly misses takes the nearest projected vertex."""
    hits = cast_rays(image_points, vertices, triangles, camera)
    vertex_indices, weights = hits.vertex_indices.copy(), hits.weights.copy()
    projected_vertices, depths = camera.project_with_depth(vertices)
    for index in np.flatnonzero(np.isnan(weights[:, 0]) & np.isfinite(image_points[:, 0])):
        distances_mm = np.linalg.norm(projected_vertices - image_points[index], axis=1) * depths / camera.focal_length
        if distances_mm.min() < _MAX_SNAP_DISTANCE_MM:
            vertex_indices[index], weights[index] = distances_mm.argmin(), (1, 0, 0)
    return SurfacePoints(vertex_indices, weights)


def find_silhouette_anchors(
    anchors: SurfacePoints, vertices: FloatArray, triangles: IndexArray, camera: Camera
) -> BoolArray:
    """Return (N,) whether each anchor's surface is at a grazing angle to `camera`, as on the silhouette."""
    view_rays = camera.position - anchors.interpolate_values(vertices)
    normals = anchors.interpolate_values(compute_vertex_normals(vertices, triangles))
    view_cosine = (normals * view_rays).sum(axis=1) / np.linalg.norm(view_rays, axis=1)
    return view_cosine < _MAX_SILHOUETTE_COSINE
