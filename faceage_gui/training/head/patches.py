"""Surface patches that close the eye and mouth apertures, interpolated from their rims.

They give a photo's eyes and teeth a surface at any opening.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.core.geometry.mesh_operations import compute_triangle_normals
from faceage_gui.training.head.graphs import build_polyline_weights, compute_arc_fractions
from faceage_gui.training.head.skin import ApertureRim, SkinMesh

_ROW_FRACTIONS = (0.2, 0.5, 0.8)
_EYE_BULGE, _MOUTH_BULGE = 0.1, -0.2
"""Forward displacement in mm for each mm of aperture height."""
_MOUTH_RECESS_MM = 1.5
"""Prevents degenerate triangles when the mouth is closed."""
_MOUTH_COLUMN_COUNT = 21  # including the corners
_EYE_COLUMN_COUNT = 13


@dataclass(frozen=True, eq=False)
class Patches:
    """The P patch vertices as a linear function of the V skin vertices.

    `blend_matrix` and `bulge_matrix` are (P, V); `recess_mm` and `mouth_weights` are (P,).
    """

    blend_matrix: sparse.csr_array
    bulge_matrix: sparse.csr_array
    recess_mm: FloatArray
    triangles: IndexArray
    mouth_weights: FloatArray

    def extend_offsets(self, skin_offsets: FloatArray) -> FloatArray:
        """Extend `skin_offsets` (V, 3) to the patch vertices: (V + P, 3)."""
        patch_offsets = self.blend_matrix @ skin_offsets
        patch_offsets[:, 2] += self.bulge_matrix @ skin_offsets[:, 1]
        return np.vstack([skin_offsets, patch_offsets])

    def extend_vertices(self, skin_vertices: FloatArray) -> FloatArray:
        """Extend `skin_vertices` (V, 3) to (V + P, 3), with the mouth patch recessed."""
        vertices = self.extend_offsets(skin_vertices)
        vertices[len(skin_vertices) :, 2] -= self.recess_mm
        return vertices


def build_aperture_patches(skin: SkinMesh, open_mouth_vertices: FloatArray) -> Patches:
    blends, bulges, recesses, triangles, mouth_weights = [], [], [], [], []
    first_index = len(open_mouth_vertices)
    for rim in (*skin.eyes, skin.mouth):
        is_mouth = rim is skin.mouth
        column_fractions = np.linspace(0, 1, _MOUTH_COLUMN_COUNT if is_mouth else _EYE_COLUMN_COUNT)[1:-1]
        upper, lower = (
            build_polyline_weights(polyline, open_mouth_vertices, column_fractions)
            for polyline in (rim.upper_indices, rim.lower_indices)
        )
        rows = [
            first_index + row * len(column_fractions) + np.arange(len(column_fractions))
            for row in range(len(_ROW_FRACTIONS))
        ]
        first_index += len(_ROW_FRACTIONS) * len(column_fractions)
        for row_fraction in _ROW_FRACTIONS:
            parabola = 4 * row_fraction * (1 - row_fraction)
            blends.append((1 - row_fraction) * upper + row_fraction * lower)
            bulges.append(parabola * (_MOUTH_BULGE if is_mouth else _EYE_BULGE) * (upper - lower))
            recesses.append(is_mouth * parabola * _MOUTH_RECESS_MM * np.sqrt(np.sin(np.pi * column_fractions)))
            mouth_weights.append(np.full(len(column_fractions), float(is_mouth)))
        strips = _triangulate_strips(rim, rows, column_fractions, open_mouth_vertices)
        vertices = np.vstack([open_mouth_vertices, sparse.vstack(blends) @ open_mouth_vertices])
        normal_z = compute_triangle_normals(vertices, strips)[:, 2].sum()
        triangles.append(strips if normal_z > 0 else strips[:, ::-1])
    blend, bulge = sparse.vstack(blends).tocsr(), sparse.vstack(bulges).tocsr()
    return Patches(blend, bulge, np.concatenate(recesses), np.vstack(triangles), np.concatenate(mouth_weights))


def _triangulate_strips(
    rim: ApertureRim, rows: Sequence[IndexArray], column_fractions: FloatArray, vertices: FloatArray
) -> IndexArray:
    """Triangulate the strips between consecutive polylines, advancing in the order of the edge midpoints."""
    polylines = [(rim.upper_indices, compute_arc_fractions(vertices[rim.upper_indices]))]
    polylines += [
        (np.r_[rim.upper_indices[0], row, rim.upper_indices[-1]], np.r_[0, column_fractions, 1]) for row in rows
    ]
    polylines += [(rim.lower_indices, compute_arc_fractions(vertices[rim.lower_indices]))]
    triangles = []
    for (top, top_fractions), (bottom, bottom_fractions) in pairwise(polylines):
        # Scaling one polyline slightly about its centre breaks ties symmetrically.
        top_midpoints = 0.5 + ((top_fractions[1:] + top_fractions[:-1]) / 2 - 0.5) * 0.999
        midpoints = np.concatenate([top_midpoints, (bottom_fractions[1:] + bottom_fractions[:-1]) / 2])
        is_top_edge = np.argsort(midpoints) < len(top_midpoints)
        # The end edges come first and last, so that no triangle has all its vertices on one polyline.
        triangles.append([top[0], bottom[1], top[1]])
        i = j = 1
        for advances_top in _remove_end_edges(is_top_edge):
            triangles.append([top[i], bottom[j], top[i + 1] if advances_top else bottom[j + 1]])
            i, j = i + advances_top, j + (not advances_top)
        triangles.append([top[i], bottom[j], top[-1]])
    return np.array(triangles, np.int32)


def _remove_end_edges(is_top_edge: BoolArray) -> list[bool]:
    """Return `is_top_edge` without each polyline's first and last edge."""
    end_indices = [np.flatnonzero(is_top_edge == side)[end] for side in (True, False) for end in (0, -1)]
    return [bool(step) for step in np.delete(is_top_edge, end_indices)]
