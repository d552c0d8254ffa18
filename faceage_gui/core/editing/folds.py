"""Detection and removal of flipped triangles in a displaced mesh."""

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.core.geometry.mesh_operations import compute_triangle_normals

_MAX_ITERATIONS = 40
_RELAXATION_RATE = 0.6  # weight of the flipped triangles' mean displacement in each iteration


def find_flipped_triangles(before: FloatArray, after: FloatArray, triangles: IndexArray) -> BoolArray:
    """Return a (T,) mask of the `triangles` whose normal rotates by over 90° from `before` to `after` (V, 3)."""
    normals_before, normals_after = (compute_triangle_normals(vertices, triangles) for vertices in (before, after))
    return np.einsum("ij,ij->i", normals_before, normals_after) < 0


def select_incident_triangles(vertex_mask: BoolArray, triangles: IndexArray) -> IndexArray:
    """Select the `triangles` that have a vertex in `vertex_mask` (V,)."""
    return triangles[vertex_mask[triangles[:, 0]] | vertex_mask[triangles[:, 1]] | vertex_mask[triangles[:, 2]]]


def remove_folds(neutral_vertices: FloatArray, displacement: FloatArray, triangles: IndexArray) -> FloatArray:
    """Smooth `displacement` (V, 3) mm wherever it flips a triangle. Undisplaced vertices stay fixed.

    Changes that are safe alone can fold the mesh when summed, as can an adult-sized change on an infant's face.
    """
    is_displaced = np.einsum("ij,ij->i", displacement, displacement) > 0
    candidates = select_incident_triangles(is_displaced, triangles)
    for _ in range(_MAX_ITERATIONS):
        flipped = candidates[find_flipped_triangles(neutral_vertices, neutral_vertices + displacement, candidates)]
        if not len(flipped):
            break
        # A triangle whose vertices are displaced equally cannot flip.
        counts = np.bincount(flipped.ravel(), minlength=len(neutral_vertices))
        mean_sums = np.zeros_like(displacement)
        np.add.at(mean_sums, flipped, displacement[flipped].mean(axis=1, keepdims=True))
        is_relaxed = (counts > 0) & is_displaced
        displacement = displacement.copy()
        neighbour_term = _RELAXATION_RATE * mean_sums[is_relaxed] / counts[is_relaxed, None]
        displacement[is_relaxed] = (1 - _RELAXATION_RATE) * displacement[is_relaxed] + neighbour_term
        candidates = select_incident_triangles(is_relaxed, triangles)
    return displacement
