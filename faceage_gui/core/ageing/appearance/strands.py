"""Synthesis of hair strand texture by line integral convolution along the hair's orientation field."""

import cv2
import numpy as np
from numba import njit

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.imaging.colour import WHITE_LEVEL
from faceage_gui.core.imaging.filters import blur_gaussian, resize_array, smoothstep
from faceage_gui.core.imaging.gradients import StructureTensor

# A cell is a pixel of the coarse maps.
_DETAIL_SIGMA_MM, _MIN_DETAIL_SIGMA_PX, _DETAIL_ALPHA_RANGE = 0.7, 0.8, (0.5, 0.95)
_CONTRAST_SIGMA_CELLS, _MIN_LOG_CONTRAST, _RELIABLE_CONTRAST_LEVELS = 2.0, 0.04, (0.8, 2.5)
_GRADIENT_SIGMA_MM, _ORIENTATION_SIGMA_CELLS, _OUTLINE_SIGMA_CELLS, _OUTLINE_WEIGHT = 0.3, 2.5, 12, 0.5
_STRAND_LENGTH_MM, _MIN_LENGTH_FRACTION, _COHERENCE_RANGE = 9.0, 0.2, (0.1, 0.5)
_NOISE_SIGMA_MM, _MIN_NOISE_SIGMA_PX = 0.11, 0.35
_CLUMP_SIGMA_CELLS, _CLUMP_LENGTH_CELLS_PER_MM = 0.8, 3
_SEED_DETAIL_WEIGHT, _SYNTHETIC_WEIGHT, _DETAIL_WEIGHT, _MAX_STRAND_STD = 0.3, 0.7, 0.55, 2.5
_MIN_ALPHA = 0.01


def synthesise_strands(
    log_luminance: FloatArray, alpha: FloatArray, coarse_shape: tuple[int, ...], pixels_per_mm: float
) -> tuple[FloatArray, FloatArray]:
    """Return strand and clump textures (h, w) of about unit variance, within the hair's `alpha` (h, w).

    The strands combine the image's own detail with oriented noise, because dark hair shows little detail.
    """
    shape = log_luminance.shape
    low_pass = blur_gaussian(log_luminance, max(_DETAIL_SIGMA_MM * pixels_per_mm, _MIN_DETAIL_SIGMA_PX))
    detail = (log_luminance - low_pass) * smoothstep(alpha, *_DETAIL_ALPHA_RANGE)
    variance = blur_gaussian(resize_array(detail**2, coarse_shape), _CONTRAST_SIGMA_CELLS).clip(0)
    # In black hair the detail is sensor noise and compression blocks.
    contrast_levels = np.sqrt(variance) * WHITE_LEVEL * np.exp(resize_array(low_pass, coarse_shape))
    reliability = smoothstep(contrast_levels, *_RELIABLE_CONTRAST_LEVELS)
    detail *= resize_array(reliability / (np.sqrt(variance) + _MIN_LOG_CONTRAST), shape)

    coarse_alpha = resize_array(alpha, coarse_shape)
    detail_tensor = _compute_orientation_tensor(blur_gaussian(detail, _GRADIENT_SIGMA_MM * pixels_per_mm))
    tensor = blur_gaussian(resize_array(detail_tensor, coarse_shape), _ORIENTATION_SIGMA_CELLS)
    # Where the image has no dominant orientation, strands follow the matte's outline.
    outline_tensor = _compute_orientation_tensor(blur_gaussian(coarse_alpha, _OUTLINE_SIGMA_CELLS))
    tensor = tensor + _OUTLINE_WEIGHT * outline_tensor / (outline_tensor[..., 2:] + 1e-5)
    orientation = tensor[..., :2] / (tensor[..., 2:] + 1e-6)
    length_fraction = _MIN_LENGTH_FRACTION + smoothstep(np.linalg.norm(orientation, axis=2), *_COHERENCE_RANGE)
    half_length_mm = length_fraction * np.float32(_STRAND_LENGTH_MM / 2)

    rng = np.random.default_rng(0)
    noise_sigma_px = max(_NOISE_SIGMA_MM * pixels_per_mm, _MIN_NOISE_SIGMA_PX)
    noise = blur_gaussian(rng.standard_normal(shape, np.float32), noise_sigma_px)
    strands = _convolve_along_strands(
        noise / noise.std() + _SEED_DETAIL_WEIGHT * detail,
        resize_array(orientation, shape),
        resize_array(half_length_mm * pixels_per_mm, shape),
        alpha > _MIN_ALPHA,
    )
    clumps = _convolve_along_strands(
        blur_gaussian(rng.standard_normal(coarse_shape, np.float32), _CLUMP_SIGMA_CELLS),
        orientation,
        _CLUMP_LENGTH_CELLS_PER_MM * half_length_mm,
        coarse_alpha > _MIN_ALPHA,
    )
    strands /= np.sqrt(np.average(resize_array(strands**2, coarse_shape), weights=coarse_alpha + 1e-6)) + 1e-3
    clumps /= np.sqrt(np.average(clumps**2, weights=coarse_alpha + 1e-6)) + 1e-3
    strands = np.clip(_SYNTHETIC_WEIGHT * strands + _DETAIL_WEIGHT * detail, -_MAX_STRAND_STD, _MAX_STRAND_STD)
    return strands, resize_array(clumps, shape)


def _compute_orientation_tensor(image: FloatArray) -> FloatArray:
    """Return (h, w, 3): the double-angle gradient, which is the same on both sides of a strand, and its energy."""
    tensor = StructureTensor.from_gradients(cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1))
    return cv2.merge([*tensor.orientation, tensor.energy])


@njit(cache=True, nogil=True, fastmath=True)
def _convolve_along_strands(
    values: FloatArray, orientation: FloatArray, half_length_px: FloatArray, mask: BoolArray
) -> FloatArray:
    """Filter `values` (h, w) within `mask` along lines whose double-angle normal is `orientation` (h, w, 2)."""
    height, width = values.shape
    output = np.zeros_like(values)
    for y in range(height):
        for x in range(width):
            if mask[y, x]:
                cosine = orientation[y, x, 0] / (np.hypot(orientation[y, x, 0], orientation[y, x, 1]) + 1e-9)
                dx = -np.copysign(np.sqrt(max(0.5 - cosine / 2, 0)), orientation[y, x, 1])
                dy = np.sqrt(max(0.5 + cosine / 2, 0))
                step_count, total = int(half_length_px[y, x]) + 1, 0.0
                for step in range(-step_count, step_count + 1):
                    row, column = int(y + step * dy + 0.5), int(x + step * dx + 0.5)
                    total += values[min(max(row, 0), height - 1), min(max(column, 0), width - 1)]
                output[y, x] = total / np.sqrt(2 * step_count + 1)
    return output
