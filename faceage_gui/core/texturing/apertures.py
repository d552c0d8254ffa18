"""Atlas patches of the eyes and mouth, parameterised by their rims."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.crop import Box
from faceage_gui.core.imaging.filters import make_pixel_grid, sample_bilinear
from faceage_gui.core.render.rasteriser import Raster, rasterise_triangles

_MARGIN_FRACTION = 0.024
"""Fraction of the atlas's side, to include the lips or eyelids."""

_MIN_GAP_MM = 0.05


@dataclass(frozen=True, eq=False)
class AperturePatch:
    """The `box` of an atlas around one aperture.

    `texel_coordinates` (V, 2) are the vertices' positions relative to `box`. Both rims run left to right.
    """

    model: HeadModel
    box: Box
    texel_coordinates: FloatArray
    upper_rim_indices: IndexArray
    lower_rim_indices: IndexArray

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self.box[3] - self.box[1], self.box[2] - self.box[0]

    @cached_property
    def triangles(self) -> IndexArray:
        """The triangles with a vertex inside `box`."""
        triangles = self.model.mesh.triangles
        is_inside = np.all((self.texel_coordinates > -1) & (self.texel_coordinates < self.shape[::-1]), axis=1)
        return triangles[is_inside[triangles].any(axis=1)]

    @cached_property
    def _raster(self) -> Raster:
        return rasterise_triangles(
            self.texel_coordinates, np.ones(len(self.texel_coordinates)), self.triangles, self.shape[::-1]
        )

    def interpolate_values(self, values: FloatArray) -> FloatArray:
        """Rasterise per-vertex `values` over `box`."""
        return self._raster.interpolate_values(values, self.triangles)

    def interpolate_rims(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return per-vertex `values` interpolated along the upper and the lower rim, (w,) each."""
        columns = np.arange(self.shape[1])
        upper, lower = (
            np.interp(columns, self.texel_coordinates[rim, 0], values[rim])
            for rim in (self.upper_rim_indices, self.lower_rim_indices)
        )
        return upper.astype(np.float32), lower.astype(np.float32)

    def compute_column_gaps(self, vertices: FloatArray) -> FloatArray:
        """Return (w,) vertical distances in mm between the rims."""
        upper, lower = self.interpolate_rims(vertices[:, 1])
        return np.maximum(upper - lower, _MIN_GAP_MM)

    def compute_central_gap(self, vertices: FloatArray) -> float:
        """Return the vertical distance in mm between the rims' centres."""
        upper, lower = (vertices[rim, 1].mean() for rim in self._central_rim_indices)
        return max(float(upper - lower), _MIN_GAP_MM)

    @cached_property
    def _central_rim_indices(self) -> list[IndexArray]:
        offset = np.abs(
            self.texel_coordinates[:, 0] - self.texel_coordinates[self.upper_rim_indices[[0, -1]], 0].mean()
        )
        return [rim[np.argsort(offset[rim])[:3]] for rim in (self.upper_rim_indices, self.lower_rim_indices)]

    @cached_property
    def normalised_x(self) -> FloatArray:
        """(w,) -1 at the left corner and 1 at the right."""
        left, right = self.texel_coordinates[self.upper_rim_indices[[0, -1]], 0]
        return (2 * (np.arange(self.shape[1]) - left) / (right - left) - 1).astype(np.float32)

    @cached_property
    def pixels_per_mm(self) -> float:
        return float(
            np.ptp(self.texel_coordinates[self.upper_rim_indices, 0])
            / np.ptp(self.model.shape.mean[self.upper_rim_indices, 0])
        )

    @cached_property
    def _rim_rows(self) -> tuple[FloatArray, FloatArray]:
        return self.interpolate_rims(self.texel_coordinates[:, 1])

    @cached_property
    def _grid(self) -> FloatArray:
        return make_pixel_grid(self.shape)

    @cached_property
    def normalised_y(self) -> FloatArray:
        """(h, w) 0 on the upper rim and above it, 1 on the lower and below."""
        top, bottom = self._rim_rows
        return np.clip((self._grid[..., 1] - top) / np.maximum(bottom - top, 1e-3), 0, 1)

    @cached_property
    def rim_distance_mm(self) -> FloatArray:
        """(h, w) approximate signed distance to the rim; negative inside."""
        (top, bottom), rows = self._rim_rows, self._grid[..., 1]
        vertical_distance = np.maximum(top - rows, rows - bottom)
        width_texels = float(np.ptp(self.texel_coordinates[self.upper_rim_indices, 0]))
        lateral_distance = np.maximum(np.abs(self.normalised_x) - 1, 0) * width_texels / 2
        distance_texels = np.where(
            lateral_distance > 0, np.hypot(vertical_distance, lateral_distance), vertical_distance
        )
        return distance_texels / self.pixels_per_mm

    def sample_columns(
        self, image: FloatArray, normalised_y: FloatArray | float, offset_mm: FloatArray | float = 0.0
    ) -> FloatArray:
        """Sample each column of the patch `image` at `normalised_y` (h, w), shifted down by `offset_mm`."""
        top, bottom = self._rim_rows
        rows = np.broadcast_to(top + (bottom - top) * normalised_y + offset_mm * self.pixels_per_mm, self.shape)
        return sample_bilinear(image, np.dstack([self._grid[..., 0], rows]))


@lru_cache(maxsize=3)
def get_aperture_patches(model: HeadModel, size: int) -> tuple[AperturePatch, AperturePatch, AperturePatch]:
    """Return the patches of the mouth and the two eyes in an atlas of `size`² texels."""
    regions, is_right = model.mesh.regions, model.shape.mean[:, 0] > 0
    mouth, eyes = regions["mouth"], regions["eyes"]
    return (
        _build_patch(model, mouth, size),
        _build_patch(model, eyes * ~is_right, size),
        _build_patch(model, eyes * is_right, size),
    )


def _build_patch(model: HeadModel, region: FloatArray, size: int) -> AperturePatch:
    texels = model.mesh.vertex_uv * size - 0.5
    u, v = texels.T
    order = np.argsort(u)
    rim, inner = order[np.abs(region[order] - 0.5) < 0.25], order[region[order] > 0.75]
    is_upper = v[rim] < np.polyval(np.polyfit(u[inner], v[inner], 2), u[rim])
    is_upper[[0, -1]] = True
    low = (texels[rim].min(axis=0) - _MARGIN_FRACTION * size).astype(int)
    high = texels[rim].max(axis=0) + _MARGIN_FRACTION * size
    box = int(low[0]), int(low[1]), int(high[0]), int(high[1])
    return AperturePatch(model, box, texels - low, rim[is_upper], np.r_[rim[0], rim[~is_upper], rim[-1]])
