"""Proxy grids over the photo, bound to the head mesh, that warp the layers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    compute_distance_transform,
    find_nearest_indices,
    sample_bilinear,
    smoothstep,
)

_SPACING_MM = 7.0
BORDER_SLICES: tuple[tuple[slice | int, slice | int], ...] = (np.s_[:, 0], np.s_[:, -1], np.s_[0, :], np.s_[-1, :])
"""Left, right, top and bottom: the sides away from which +x, -x, +y and -y move."""

_MIN_SPACING_PX = 3.0
_SMOOTHING_RANGE_MM = (8, 32)
_SMOOTHING_SIGMA_NODES = 2.0
_PHOTO_EDGE_FALLOFF_MM = 70
_CROP_EDGE_FALLOFF_MM = 110


@dataclass(frozen=True, eq=False)
class WarpGrid:
    """A regular grid whose `nodes` (rows, columns, 2), in pixels, span a crop from edge to edge."""

    nodes: FloatArray

    @staticmethod
    def from_projected_head(projected_head: ProjectedHead) -> WarpGrid:
        step = max(_SPACING_MM * projected_head.pixels_per_mm, _MIN_SPACING_PX)
        axes = [np.linspace(-0.5, side - 0.5, max(4, round(side / step))) for side in projected_head.crop.size]
        return WarpGrid(np.dstack(np.meshgrid(*axes)).astype(np.float32))

    @cached_property
    def triangles(self) -> IndexArray:
        index = np.arange(self.nodes[..., 0].size, dtype=np.int32).reshape(self.nodes.shape[:2])
        a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
        return np.dstack([a, b, c, a, c, d]).reshape(-1, 3)

    def sample_at_nodes(self, image: FloatArray) -> FloatArray:
        """Sample `image`, which covers the crop, at the nodes."""
        return sample_bilinear(np.asarray(image, np.float32), self.nodes)


@dataclass(frozen=True, eq=False)
class SurfaceBinding:
    """Each node's nearest surface point, and the weight (rows, columns) of its neighbours' mean against it."""

    anchors: SurfacePoints
    smoothing_weights: FloatArray

    @staticmethod
    def from_mask(mask: BoolArray, projected_head: ProjectedHead, grid: WarpGrid) -> SurfaceBinding:
        """Bind `grid` to the nearest pixels of the head within `mask` (h, w)."""
        if not mask.any():  # the head is out of the frame
            node_count = grid.nodes[..., 0].size
            return SurfaceBinding(
                SurfacePoints(np.zeros((node_count, 3), int), np.zeros((node_count, 3))), np.zeros(grid.nodes.shape[:2])
            )
        x, y = np.clip(np.rint(grid.nodes), 0, np.subtract(projected_head.crop.size, 1)).astype(int).reshape(-1, 2).T
        nearest = tuple(index[y, x] for index in find_nearest_indices(mask))
        triangle_indices = projected_head.raster.triangle_indices[nearest]
        anchors = SurfacePoints(
            projected_head.model.mesh.triangles[triangle_indices], projected_head.raster.weights[nearest]
        )
        distance_mm = grid.sample_at_nodes(compute_distance_transform(mask)) / projected_head.pixels_per_mm
        return SurfaceBinding(anchors, smoothstep(distance_mm, *_SMOOTHING_RANGE_MM))

    def interpolate_values(self, values: FloatArray) -> FloatArray:
        """Interpolate per-vertex `values` (V, 3) at the nodes: (rows, columns, 3)."""
        node_values = np.einsum(
            "nk,nkc->nc", self.anchors.weights, values.astype(np.float32)[self.anchors.vertex_indices]
        )
        node_values = node_values.reshape(*self.smoothing_weights.shape, 3)
        smoothed = blur_gaussian(node_values, _SMOOTHING_SIGMA_NODES)
        return node_values + (smoothed - node_values) * self.smoothing_weights[..., None]


def compute_boundary_weights(
    contact_mask: BoolArray, projected_head: ProjectedHead, is_photo_edge: BoolArray
) -> FloatArray:
    """Return (h, w, 4) the permitted fraction of each pixel's displacement along +x, -x, +y and -y.

    Where `contact_mask` (h, w) touches a crop edge flagged in `is_photo_edge` (4,), it may move outwards but not
    inwards, since no pixels exist beyond it. At the other crop edges it is fixed, to match the rest of the photo.
    """
    boundary_weights = np.ones((*contact_mask.shape, 4), np.float32)
    for side, border in enumerate(BORDER_SLICES):
        contact = np.zeros_like(contact_mask)
        contact[border] = contact_mask[border]
        weight = np.ones(contact_mask.shape, np.float32)
        if contact.any():
            falloff_mm = _PHOTO_EDGE_FALLOFF_MM if is_photo_edge[side] else _CROP_EDGE_FALLOFF_MM
            normalised_distance = np.minimum(
                compute_distance_transform(contact) / (projected_head.pixels_per_mm * falloff_mm), 1
            )
            weight = normalised_distance * (2 - normalised_distance)
        weight[border] = 0
        boundary_weights[..., slice(side, side + 1) if is_photo_edge[side] else slice(None)] *= weight[..., None]
    return boundary_weights


def constrain_displacements(displacements: FloatArray, boundary_weights: FloatArray) -> FloatArray:
    """Scale `displacements` (N, 2) by their directional `boundary_weights` (N, 4)."""
    return displacements * np.where(displacements > 0, boundary_weights[:, ::2], boundary_weights[:, 1::2])
