"""A z-buffer rasteriser that records each pixel's triangle and barycentric coordinates."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray


@dataclass(frozen=True, eq=False)
class Raster:
    """`triangle_indices` (H, W), -1 where empty; barycentric `weights` (H, W, 3); `depth` (H, W), inf where empty."""

    triangle_indices: IndexArray
    weights: FloatArray
    depth: FloatArray

    @property
    def mask(self) -> BoolArray:
        return self.triangle_indices >= 0

    def interpolate_values(self, values: FloatArray, triangles: IndexArray, fill_value: float = 0.0) -> FloatArray:
        """Interpolate per-vertex `values` (V,) or (V, C) to a float32 image (H, W) or (H, W, C)."""
        channels = np.ascontiguousarray(values, np.float32).reshape(len(values), -1)
        image = np.full((*self.triangle_indices.shape, channels.shape[1]), fill_value, np.float32)
        _interpolate_barycentric(
            self.triangle_indices, self.weights, channels, np.ascontiguousarray(triangles, np.int32), image
        )
        return image.reshape(self.triangle_indices.shape + values.shape[1:])


def rasterise_triangles(
    points: FloatArray, depth: FloatArray, triangles: IndexArray, size: tuple[int, int], cull_back_faces: bool = False
) -> Raster:
    """Rasterise `triangles` with image `points` (V, 2) and positive `depth` (V,), at `size` (width, height).

    The weights are perspective-correct; pass a constant depth for a 2D mesh.
    """
    width, height = size
    raster = Raster(
        np.full((height, width), -1, np.int32),
        np.zeros((height, width, 3), np.float32),
        np.full((height, width), np.inf, np.float32),
    )
    triangles = np.ascontiguousarray(triangles, np.int32)
    points, depth = np.ascontiguousarray(points, np.float64), np.ascontiguousarray(depth, np.float64)
    _fill_buffers(points, depth, triangles, cull_back_faces, raster.triangle_indices, raster.weights, raster.depth)
    return raster


@njit(cache=True, nogil=True, error_model="numpy")
def _fill_buffers(
    points: FloatArray,
    depth: FloatArray,
    triangles: IndexArray,
    cull_back_faces: bool,
    triangle_indices: IndexArray,
    weights: FloatArray,
    depth_buffer: FloatArray,
) -> None:
    height, width = triangle_indices.shape
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, ay, bx, by, cx, cy = points[a, 0], points[a, 1], points[b, 0], points[b, 1], points[c, 0], points[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not abs(area) > 1e-12 or (cull_back_faces and area > 0) or min(depth[a], depth[b], depth[c]) <= 0:
            continue
        left, right = max(0.0, np.ceil(min(ax, bx, cx))), min(width - 1.0, np.floor(max(ax, bx, cx)))
        top, bottom = max(0.0, np.ceil(min(ay, by, cy))), min(height - 1.0, np.floor(max(ay, by, cy)))
        if left > right or top > bottom:
            continue
        inverse_area, inverse_za, inverse_zb, inverse_zc = 1 / area, 1 / depth[a], 1 / depth[b], 1 / depth[c]
        for y in range(int(top), int(bottom) + 1):
            for x in range(int(left), int(right) + 1):
                wb = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) * inverse_area
                wc = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) * inverse_area
                wa = 1 - wb - wc
                if wa < -1e-9 or wb < -1e-9 or wc < -1e-9:
                    continue
                z = 1 / (wa * inverse_za + wb * inverse_zb + wc * inverse_zc)
                if z < depth_buffer[y, x]:
                    depth_buffer[y, x] = z
                    triangle_indices[y, x] = t
                    weights[y, x, 0] = wa * inverse_za * z
                    weights[y, x, 1] = wb * inverse_zb * z
                    weights[y, x, 2] = wc * inverse_zc * z


@njit(cache=True, nogil=True)
def _interpolate_barycentric(
    triangle_indices: IndexArray, weights: FloatArray, values: FloatArray, triangles: IndexArray, image: FloatArray
) -> None:
    for y in range(triangle_indices.shape[0]):
        for x in range(triangle_indices.shape[1]):
            t = triangle_indices[y, x]
            if t >= 0:
                a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
                wa, wb, wc = weights[y, x, 0], weights[y, x, 1], weights[y, x, 2]
                for k in range(values.shape[1]):
                    image[y, x, k] = wa * values[a, k] + wb * values[b, k] + wc * values[c, k]
