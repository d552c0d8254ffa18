"""Differential geometry of triangle meshes."""

import numpy as np
from numba import njit

from faceage_gui.core.arrays import FloatArray, IndexArray


def compute_vertex_normals(vertices: FloatArray, triangles: IndexArray) -> FloatArray:
    """Return (V, 3) unit normals: the area-weighted mean over the adjacent triangles."""
    return _accumulate_vertex_normals(
        np.ascontiguousarray(vertices, np.float64), np.ascontiguousarray(triangles, np.int32)
    )


@njit(cache=True, nogil=True)
def _accumulate_vertex_normals(vertices: FloatArray, triangles: IndexArray) -> FloatArray:
    normals = np.zeros_like(vertices)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            cross = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            cross -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            normals[a, k] += cross
            normals[b, k] += cross
            normals[c, k] += cross
    for v in range(len(normals)):
        length = np.sqrt(normals[v, 0] ** 2 + normals[v, 1] ** 2 + normals[v, 2] ** 2) + 1e-30
        for k in range(3):
            normals[v, k] /= length
    return normals


def compute_triangle_normals(vertices: FloatArray, triangles: IndexArray) -> FloatArray:
    """Return (T, 3) normals whose lengths are the triangle areas."""
    a, b, c = vertices[triangles.T]
    return np.cross(b - a, c - a) / 2


def compute_vertex_areas(vertices: FloatArray, triangles: IndexArray) -> FloatArray:
    """Return (V,) barycentric areas: a third of the area of the triangles adjacent to each vertex."""
    areas = np.linalg.norm(compute_triangle_normals(vertices, triangles), axis=1)
    return np.bincount(triangles.ravel(), np.repeat(areas / 3, 3), len(vertices))
