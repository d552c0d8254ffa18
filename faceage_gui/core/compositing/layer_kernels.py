# mypy: disable-error-code="return-value, assignment, arg-type, operator"
"""Numba kernels of `layers`.

Images are flat and indices unsigned, which avoids numba's stride and wrap-around arithmetic. A layer is a flattened (h
+ 1, w + 1, 5) array: background RGB, hole and opacity. `scale_shift` holds the scale and shift of x, then of y, from
image pixels to layer pixels.
"""

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy import uint64 as u64

from faceage_gui.core.arrays import FloatArray, Image, IndexArray

EMPTY, PARTIAL, OPAQUE = 0, 1, 2
_ONE, _HALF = f32(1), f32(0.5)
_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nsz"})
_inline = njit(forceinline=True, error_model="numpy", fastmath={"contract", "nsz"})


@_inline
def _split_coordinate(coordinate: float, max_index: int) -> tuple[int, float]:
    """Split `coordinate` into a sample index, clamped to 0..`max_index`, and a fraction in steps of 1/256."""
    fixed_point = min(max(np.int32(coordinate * f32(256) + _HALF), 0), max_index << 8)
    return u64(fixed_point >> 8), f32(fixed_point & 255) * f32(1 / 256)


@_inline
def _interpolate_linear(a: float, b: float, weight: float) -> float:
    return f32(a) + (f32(b) - f32(a)) * weight


@_inline
def _sample_bilinear(flat: FloatArray, offset: int, x_step: int, y_step: int, fx: float, fy: float) -> float:
    upper = _interpolate_linear(flat[offset], flat[offset + x_step], fx)
    return _interpolate_linear(
        upper, _interpolate_linear(flat[offset + y_step], flat[offset + y_step + x_step], fx), fy
    )


@_inline
def _compute_catmull_rom_weights(t: float) -> tuple[float, float, float, float]:
    complement = _ONE - t
    cubic_term = -_HALF * t * complement
    first_weight, last_weight = cubic_term * complement, cubic_term * t
    return (
        first_weight,
        complement - first_weight - first_weight + last_weight,
        t + first_weight - last_weight - last_weight,
        last_weight,
    )


@_inline
def _round_to_uint8(value: float) -> int:
    return np.uint8(min(max(np.int32(value + _HALF), 0), 255))


@_inline
def _sample_colour(
    source: Image, width: int, height: int, x: float, y: float, is_bicubic: bool
) -> tuple[float, float, float]:
    (column, fx), (row, fy) = _split_coordinate(x, width - 1), _split_coordinate(y, height - 1)
    stride = u64(3 * width)
    offset = row * stride + u64(3) * column
    if is_bicubic and column - u64(1) < u64(max(width - 3, 0)) and row - u64(1) < u64(max(height - 3, 0)):
        x_weights, y_weights = _compute_catmull_rom_weights(fx), _compute_catmull_rom_weights(fy)
        r = g = b = f32(0)
        for j in range(4):
            for i in range(4):
                weight, tap = y_weights[j] * x_weights[i], offset + u64(j) * stride + u64(3 * i) - stride - u64(3)
                r += weight * f32(source[tap])
                g += weight * f32(source[tap + u64(1)])
                b += weight * f32(source[tap + u64(2)])
        return r, g, b
    x_step, y_step = u64(3) if fx > 0 else u64(0), stride if fy > 0 else u64(0)
    return (
        _sample_bilinear(source, offset, x_step, y_step, fx, fy),
        _sample_bilinear(source, offset + u64(1), x_step, y_step, fx, fy),
        _sample_bilinear(source, offset + u64(2), x_step, y_step, fx, fy),
    )


@_kernel
def remove_layer(
    image: Image, width: int, box: IndexArray, layer: FloatArray, cell_types: IndexArray, scale_shift: FloatArray
) -> None:
    """Replace `layer` with its background within `box` of `image`, in place."""
    rows, columns = cell_types.shape
    row_stride, cells = u64(5 * (columns + 1)), np.empty(width, np.uint64)
    fractions, scanline = np.empty(width, np.float32), np.empty(row_stride, np.float32)
    for x in range(width):
        cells[x], fractions[x] = _split_coordinate(f32(x) * scale_shift[0] + scale_shift[1], columns - 1)
    for y in range(u64(box[1]), u64(box[3])):
        row, fy = _split_coordinate(f32(y) * scale_shift[2] + scale_shift[3], rows - 1)
        if not cell_types[row].any():
            continue
        for i in range(row_stride):
            scanline[i] = _interpolate_linear(layer[row * row_stride + i], layer[row * row_stride + row_stride + i], fy)
        for x in range(u64(box[0]), u64(box[2])):
            cell_type = cell_types[row, cells[x]]
            if cell_type == EMPTY:
                continue
            offset, image_offset, fx = u64(5) * cells[x], u64(3) * (y * u64(width) + x), fractions[x]
            hole = _interpolate_linear(scanline[offset + u64(3)], scanline[offset + u64(8)], fx)
            for k in range(u64(3)):
                value = f32(image[image_offset + k])
                background = _interpolate_linear(scanline[offset + k], scanline[offset + k + u64(5)], fx)
                image[image_offset + k] = _round_to_uint8(value - np.rint(hole * (value - background)))


@_kernel
def warp_layer(
    source: Image,
    image: Image,
    size: tuple[int, int],
    displacements: FloatArray,
    box: IndexArray,
    layer: FloatArray,
    cell_types: IndexArray,
    scale_shift: FloatArray,
    is_bicubic: bool,
) -> None:
    """Warp `layer` from `source` over `image`; `displacements` is (h + 1, 3 * (w + 1)) over `box`."""
    (width, height), box_width, channel_count = size, box[2] - box[0], u64(5)
    rows, columns = displacements.shape[0] - 1, displacements.shape[1] // 3 - 1
    last_row, last_column = cell_types.shape[0] - 1, cell_types.shape[1] - 1
    row_stride = u64(5 * (cell_types.shape[1] + 1))
    scale_x, shift_x, scale_y, shift_y = scale_shift[0], scale_shift[1], scale_shift[2], scale_shift[3]
    cells, fractions = np.empty(box_width, np.uint64), np.empty(box_width, np.float32)
    scanline = np.empty(displacements.shape[1], np.float32)
    for i in range(box_width):
        cells[i], fractions[i] = _split_coordinate(f32((i + 0.5) * columns / box_width - 0.5), columns - 1)
    for y in range(box[1], box[3]):
        row, fy = _split_coordinate(f32((y - box[1] + 0.5) * rows / (box[3] - box[1]) - 0.5), rows - 1)
        for i in range(u64(len(scanline))):
            scanline[i] = _interpolate_linear(displacements[row, i], displacements[row + u64(1), i], fy)
        for i in range(u64(box_width)):
            cell, fx, x = u64(3) * cells[i], fractions[i], u64(box[0]) + i
            coverage = _interpolate_linear(scanline[cell + u64(2)], scanline[cell + channel_count], fx)
            if not coverage > 0:
                continue
            source_x = f32(np.int32(x)) + _interpolate_linear(scanline[cell], scanline[cell + u64(3)], fx)
            source_y = f32(y) + _interpolate_linear(scanline[cell + u64(1)], scanline[cell + u64(4)], fx)
            column, fx = _split_coordinate(source_x * scale_x + shift_x, last_column)
            row, fy = _split_coordinate(source_y * scale_y + shift_y, last_row)
            cell_type = cell_types[row, column]
            if cell_type == EMPTY:
                continue
            colour = _sample_colour(source, width, height, source_x, source_y, is_bicubic)
            image_offset = u64(3) * (u64(y * width) + x)
            if cell_type == OPAQUE and coverage == 1:
                for k in range(3):
                    image[image_offset + u64(k)] = _round_to_uint8(colour[k])
                continue
            offset = row * row_stride + channel_count * column
            hole = _sample_bilinear(layer, offset + u64(3), channel_count, row_stride, fx, fy)
            opacity = _sample_bilinear(layer, offset + u64(4), channel_count, row_stride, fx, fy)
            for k in range(3):
                destination = f32(image[image_offset + u64(k)])
                background = _sample_bilinear(layer, offset + u64(k), channel_count, row_stride, fx, fy)
                difference = np.rint(hole * (colour[k] - background))
                composited = _interpolate_linear(destination + difference, colour[k], opacity)
                image[image_offset + u64(k)] = _round_to_uint8(_interpolate_linear(destination, composited, coverage))


@_kernel
def composite_over(premultiplied: Image, image: Image, left: int, top: int) -> None:
    """Composite `premultiplied` RGBA over `image` at (`left`, `top`), in place."""
    for y in range(u64(premultiplied.shape[0])):
        for x in range(u64(premultiplied.shape[1])):
            transparency = 255 - np.int32(premultiplied[y, x, 3])
            if transparency < 255:
                for k in range(3):
                    destination = (image[u64(top) + y, u64(left) + x, k] * transparency + 127) // 255
                    image[u64(top) + y, u64(left) + x, k] = min(premultiplied[y, x, k] + destination, 255)
