"""Gabor jets (Wiskott et al. 1997) and image reconstruction from them (Pötzsch et al. 1996)."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from faceage_gui.core.arrays import FloatArray, Image

ComplexArray = NDArray[np.complexfloating]

SCALE_COUNT, ORIENTATION_COUNT = 5, 8
JET_LENGTH = SCALE_COUNT * ORIENTATION_COUNT
VIEW_SIZE_PX = 128
"""The side of a square view."""
BACKGROUND_LEVEL = 128
"""The grey level of a view's background, and the mean of a reconstruction, since the kernels are DC-free."""

_SIGMA = 2 * np.pi
_FREQUENCIES = np.pi * 2 ** (-(np.arange(SCALE_COUNT) + 2) / 2)
_ORIENTATIONS = np.arange(ORIENTATION_COUNT) * np.pi / ORIENTATION_COUNT
_WAVE_VECTORS = _FREQUENCIES[:, None, None] * np.stack([np.cos(_ORIENTATIONS), np.sin(_ORIENTATIONS)], axis=1)
_KERNEL_RADIUS_SIGMAS = 3
_KERNEL_RADII_PX = np.ceil(_KERNEL_RADIUS_SIGMAS * _SIGMA / _FREQUENCIES).astype(int)
_MAX_RADIUS_PX = int(_KERNEL_RADII_PX.max())
_PATCH_RADIUS_PX = 24
_BLEND_SIGMA_PX = 6.0
_BACKGROUND_WEIGHT_FACTOR = 10  # times the weight at a patch's edge, so that patches fade out before it
_STRETCH_PERCENTILE = 99.7
_MIN_INPUT_AMPLITUDE, _OUTPUT_AMPLITUDE = 8, 110  # grey levels


@cache
def _build_kernels(scale: int) -> ComplexArray:
    """Build the DC-free correlation kernels of one `scale`: (2r + 1, 2r + 1, 8) complex64."""
    frequency, radius = _FREQUENCIES[scale], _KERNEL_RADII_PX[scale]
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1][..., None]
    envelope = (frequency / _SIGMA) ** 2 * np.exp(-((frequency / _SIGMA) ** 2) * (x**2 + y**2) / 2)
    plane_wave = np.exp(-1j * (x * _WAVE_VECTORS[scale, :, 0] + y * _WAVE_VECTORS[scale, :, 1]))
    dc_offset = (envelope * plane_wave).sum(axis=(0, 1)) / envelope.sum()
    return (envelope * (plane_wave - dc_offset)).astype(np.complex64)


def compute_jets(image: Image, points: FloatArray) -> ComplexArray:
    """Compute complex jets (N, 40) of a grey `image` (H, W) at `points` (N, 2); NaN for NaN or outside points."""
    padded = np.pad(image, _MAX_RADIUS_PX, mode="edge").astype(np.float32)
    rounded_points = np.rint(points)
    is_inside = ((rounded_points >= 0) & (rounded_points < image.shape[::-1])).all(axis=1)
    x, y = rounded_points[is_inside].astype(int).T + _MAX_RADIUS_PX
    jets = np.full((len(points), SCALE_COUNT, ORIENTATION_COUNT), np.nan * (1 + 1j), np.complex64)
    for scale, radius in enumerate(_KERNEL_RADII_PX):
        side = 2 * radius + 1
        patches = sliding_window_view(padded, (side, side))[y - radius, x - radius].reshape(-1, side**2)
        kernels = _build_kernels(scale).view(np.float32).reshape(side**2, -1)
        jets[is_inside, scale] = (patches @ kernels).view(np.complex64)
    return jets.reshape(-1, JET_LENGTH) * _compute_phase_shift(points - rounded_points)


def _compute_phase_shift(offsets: FloatArray) -> ComplexArray:
    """Compute the factors (N, 40) that translate jets by the subpixel `offsets` (N, 2)."""
    return np.exp(1j * (offsets @ _WAVE_VECTORS.reshape(JET_LENGTH, 2).T)).astype(np.complex64)


def compute_jet_similarity(first: ComplexArray, second: ComplexArray) -> FloatArray:
    """Compute the cosine similarity of the magnitudes of jets (..., 40); 0 if either jet is zero."""
    a, b = np.abs(first), np.abs(second)
    return (a * b).sum(axis=-1) / np.maximum(np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1), 1e-12)


@cache
def _compute_dual_basis() -> FloatArray:
    """Compute the kernels' dual basis (80, side, side), whose coefficients are a jet's real and imaginary parts."""
    padded = [
        np.pad(_build_kernels(s), [(_MAX_RADIUS_PX - r,) * 2] * 2 + [(0, 0)]) for s, r in enumerate(_KERNEL_RADII_PX)
    ]
    kernels = np.concatenate(padded, axis=2).view(np.float32).reshape(-1, 2 * JET_LENGTH).T.astype(float)
    dual = np.linalg.solve(kernels @ kernels.T, kernels).reshape(-1, 2 * _MAX_RADIUS_PX + 1, 2 * _MAX_RADIUS_PX + 1)
    patch_slice = slice(_MAX_RADIUS_PX - _PATCH_RADIUS_PX, _MAX_RADIUS_PX + _PATCH_RADIUS_PX + 1)
    return dual[:, patch_slice, patch_slice].astype(np.float32)


def reconstruct_image(points: FloatArray, jets: ComplexArray) -> Image:
    """Reconstruct a (128, 128) uint8 view from `points` (N, 2) and `jets` (N, 40), skipping NaN nodes.

    The jets' patches are blended with normalised Gaussian weights, so each dominates its Voronoi cell.
    """
    rounded_points = np.rint(points)
    is_valid = ((rounded_points >= 0) & (rounded_points < VIEW_SIZE_PX)).all(axis=1) & np.isfinite(jets).all(axis=1)
    grid_jets = (jets * _compute_phase_shift(rounded_points - points))[is_valid].astype(np.complex64)
    patches = np.tensordot(grid_jets.view(np.float32), _compute_dual_basis(), 1)
    offsets = np.arange(-_PATCH_RADIUS_PX, _PATCH_RADIUS_PX + 1)
    patch_weights = np.exp(-(offsets**2 + offsets[:, None] ** 2) / (2 * _BLEND_SIGMA_PX**2))
    padded_side = VIEW_SIZE_PX + 2 * _PATCH_RADIUS_PX
    weighted_sum, weight_sum = np.zeros((2, padded_side, padded_side))
    for (x, y), patch in zip(rounded_points[is_valid].astype(int), patches, strict=True):
        weighted_sum[y : y + len(offsets), x : x + len(offsets)] += patch_weights * patch
        weight_sum[y : y + len(offsets), x : x + len(offsets)] += patch_weights
    interior = slice(_PATCH_RADIUS_PX, -_PATCH_RADIUS_PX)
    detail = (weighted_sum / (weight_sum + _BACKGROUND_WEIGHT_FACTOR * patch_weights[0].max()))[interior, interior]
    return np.clip(np.rint(BACKGROUND_LEVEL + detail), 0, 255).astype(np.uint8)


def stretch_contrast(image: Image) -> Image:
    """Stretch a reconstruction about `BACKGROUND_LEVEL` for display, since jets keep only high frequencies."""
    detail = image.astype(np.float32) - BACKGROUND_LEVEL
    amplitude = max(np.percentile(np.abs(detail), _STRETCH_PERCENTILE), _MIN_INPUT_AMPLITUDE)
    return np.clip(BACKGROUND_LEVEL + detail * _OUTPUT_AMPLITUDE / amplitude, 0, 255).astype(np.uint8)
