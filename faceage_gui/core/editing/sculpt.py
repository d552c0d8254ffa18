"""Free-form sculpting: a brush with a smooth falloff, and dragging of the profile line."""

from typing import Literal

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.editing.folds import find_flipped_triangles, select_incident_triangles
from faceage_gui.core.editing.plan import Stroke
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.imaging.filters import smoothstep

Brush = Literal["push", "pull", "smooth"]
_SMOOTHING_ITERATIONS = 6
_SMOOTHING_RATE = 0.5
_MIN_OFFSET_MM = 1e-3  # smaller offsets are not stored
_DRAG_ASPECT_RATIO = 1.25  # horizontal radius divided by vertical radius
_DRAG_CORE_FRACTION = 0.1
_BACKTRACKING_FRACTIONS = (1, 0.5, 0.25, 0.125)


class StrokeBuilder:
    """Accumulates one stroke on `vertices` (V, 3) mm. It never displaces the eyes or flips a triangle."""

    def __init__(self, vertices: FloatArray, mesh: HeadMesh, tool: str) -> None:
        self._base_vertices, self._mesh, self._tool = np.asarray(vertices, float), mesh, tool
        self._offsets = np.zeros_like(self._base_vertices)
        self._editable_weights = 1 - mesh.regions["eyes"]

    @property
    def stroke(self) -> Stroke:
        indices = np.flatnonzero(np.abs(self._offsets).max(axis=1) > _MIN_OFFSET_MM)
        return Stroke(self._tool, indices.astype(np.int32), self._offsets[indices].astype(np.float32))

    def apply_brush(
        self, brush: Brush, centre: FloatArray, radius_mm: float, depth: float, is_symmetric: bool = True
    ) -> None:
        """Apply `brush` once at `centre` (3,) mm. `depth` is in mm; for "smooth" it is a strength, at most 1."""
        vertices, mirror_indices = self._base_vertices + self._offsets, self._mesh.mirror_indices
        weight = smoothstep(np.linalg.norm(self._base_vertices - centre, axis=1), radius_mm, 0) * self._editable_weights
        mirrored_weight = weight[mirror_indices] * is_symmetric
        if brush == "smooth":
            step = self._smooth_vertices(vertices, np.maximum(weight, mirrored_weight) * min(depth, 1.0)) - vertices
        else:
            normal = weight @ compute_vertex_normals(vertices, self._mesh.triangles)
            normal *= (depth if brush == "pull" else -depth) / (np.linalg.norm(normal) + 1e-9)
            # Where the brush overlaps its mirror image, normalise so that the displacement is not doubled.
            overlap_factor = np.maximum(weight, mirrored_weight) / np.maximum(weight + mirrored_weight, 1e-9)
            step = np.outer(weight * overlap_factor, normal) + np.outer(
                mirrored_weight * overlap_factor, normal * (-1, 1, 1)
            )
        self._update_offsets(self._offsets + step)

    def drag_profile(self, anchor: FloatArray, displacement: FloatArray, radius_mm: float) -> None:
        """Displace the surface within `radius_mm` of `anchor` (3,) by the drag's total `displacement` (3,) mm."""
        horizontal_radius_mm = _DRAG_ASPECT_RATIO * radius_mm
        normalised_offsets = (self._base_vertices - anchor) / (horizontal_radius_mm, radius_mm, horizontal_radius_mm)
        weight = smoothstep(np.linalg.norm(normalised_offsets, axis=1), 1, _DRAG_CORE_FRACTION) * self._editable_weights
        self._update_offsets(np.outer(weight, displacement * (0, 1, 1)))

    def _update_offsets(self, target_offsets: FloatArray) -> None:
        """Step towards `target_offsets` (V, 3) mm, backtracking until no triangle flips."""
        affected_triangles = select_incident_triangles(
            (target_offsets != self._offsets).any(axis=1), self._mesh.triangles
        )
        for fraction in _BACKTRACKING_FRACTIONS:
            offsets = self._offsets + fraction * (target_offsets - self._offsets)
            if not find_flipped_triangles(self._base_vertices, self._base_vertices + offsets, affected_triangles).any():
                self._offsets = offsets
                return

    def _smooth_vertices(self, vertices: FloatArray, weight: FloatArray) -> FloatArray:
        """Apply Laplacian smoothing with `weight` (V,), along the normals only, to avoid tangential drift."""
        triangles = self._mesh.triangles
        normals = compute_vertex_normals(vertices, triangles)
        affected_triangles = select_incident_triangles(weight > 0, triangles)
        edge_starts, edge_ends = affected_triangles.ravel(), np.roll(affected_triangles, 1, axis=1).ravel()
        rate = _SMOOTHING_RATE * weight / np.maximum(np.bincount(edge_starts, minlength=len(weight)), 1)
        for _ in range(_SMOOTHING_ITERATIONS):
            edge_heights = ((vertices[edge_ends] - vertices[edge_starts]) * normals[edge_starts]).sum(axis=1)
            laplacian = np.bincount(edge_starts, edge_heights, len(weight))
            vertices = vertices + normals * (rate * laplacian)[:, None]
        return vertices
