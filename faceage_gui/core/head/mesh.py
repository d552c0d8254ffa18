"""The connectivity that all heads share, and barycentric points on its surface."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """N points on the mesh: `vertex_indices` (N, 3) and their barycentric `weights` (N, 3).

    A point that is not on the surface has NaN weights.
    """

    vertex_indices: IndexArray
    weights: FloatArray

    def interpolate_values(self, values: FloatArray) -> FloatArray:
        """Interpolate per-vertex `values` (..., V, C) at these points, giving (..., N, C)."""
        return (values[..., self.vertex_indices, :] * self.weights[:, :, None]).sum(axis=-2)

    def __getitem__(self, index: IndexArray | list[int] | slice) -> SurfacePoints:
        return SurfacePoints(self.vertex_indices[index], self.weights[index])

    def __len__(self) -> int:
        return len(self.vertex_indices)


@dataclass(frozen=True, eq=False)
class HeadMesh:
    """One surface, open only at the neck: the eyes and the mouth's interior are patches of it.

    triangles: (T, 3), anticlockwise seen from outside.
    uv: (U, 2) atlas positions in 0..1, v down. The atlas is one upright chart, cut down the back
        of the head, so that flipping it left to right mirrors the head.
    uv_triangles: (T, 3) indices into `uv`.
    mirror_indices: (V,) each vertex's mirror vertex; a midline vertex maps to itself.
    regions: (V,) weights in 0..1 named face, eyes, mouth (its interior), lips, nose, brows, ears,
        neck and scalp.
    """

    triangles: IndexArray
    uv: FloatArray
    uv_triangles: IndexArray
    mirror_indices: IndexArray
    regions: dict[str, FloatArray]

    @cached_property
    def uv_vertex_indices(self) -> IndexArray:
        """(U,) the vertex that each atlas position belongs to."""
        vertex_indices = np.empty(len(self.uv), np.int32)
        vertex_indices[self.uv_triangles] = self.triangles
        return vertex_indices

    @cached_property
    def vertex_uv(self) -> FloatArray:
        """(V, 2) read-only atlas position of each vertex. A vertex on the seam has the last of its entries in `uv`."""
        vertex_uv = np.empty((len(self.mirror_indices), 2))
        vertex_uv[self.uv_vertex_indices] = self.uv
        vertex_uv.flags.writeable = False
        return vertex_uv
