"""Filters for float32 images of shape (H, W) or (H, W, C), with up to four channels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray

EPSILON = 1e-6
ArrayOrScalar = FloatArray | np.floating | float
"""An image, or one value for all its pixels."""

_MAX_DIRECT_BLUR_SIGMA_PX = 3
_MIN_BLUR_SIGMA_PX = 0.01
_MIN_PYRAMID_SIDE_PX = 8
_MIN_RELIABLE_WEIGHT = 0.125
"""Below this blurred weight, normalised convolution is blended with inpainting."""
_PUSH_PULL_SATURATION_WEIGHT = 0.4
_MAX_DISTANCE_PX = 1e4


def smoothstep(values: ArrayOrScalar, low: float, high: float) -> FloatArray:
    """Return the cubic Hermite step from 0 at `low` to 1 at `high`; `high` may be less than `low`."""
    t = np.clip((values - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def broadcast_to_channels(weight: FloatArray, values: FloatArray) -> FloatArray:
    """Reshape `weight` (H, W) to broadcast against `values` (H, W) or (H, W, C)."""
    return weight[..., None] if values.ndim > weight.ndim else weight


def lerp(start: ArrayOrScalar, end: ArrayOrScalar, weight: FloatArray) -> FloatArray:
    """Interpolate linearly from `start` to `end` by `weight` (H, W)."""
    difference = np.asarray(end - start)
    return start + difference * broadcast_to_channels(weight, difference)


def resize_array[T: np.generic](values: NDArray[T], shape: tuple[int, ...]) -> NDArray[T]:
    """Resize `values` to `shape` (height, width): by area averaging when downscaling, otherwise bilinearly."""
    is_downscaling = shape[0] < values.shape[0]
    return cv2.resize(
        values, (shape[1], shape[0]), interpolation=cv2.INTER_AREA if is_downscaling else cv2.INTER_LINEAR
    )


def blur_gaussian(values: FloatArray, sigma: float) -> FloatArray:
    """Apply a Gaussian blur of `sigma` pixels on an image pyramid, so that the cost does not grow with `sigma`."""
    values = np.asarray(values, np.float32)
    if sigma <= _MAX_DIRECT_BLUR_SIGMA_PX or min(values.shape[:2]) < _MIN_PYRAMID_SIDE_PX:
        return cv2.GaussianBlur(values, (0, 0), max(sigma, _MIN_BLUR_SIGMA_PX))
    coarse = blur_gaussian(cv2.pyrDown(values), np.sqrt(sigma**2 - 2) / 2)
    return cv2.pyrUp(coarse, dstsize=values.shape[1::-1])


def blur_weighted(values: FloatArray, weight: FloatArray, sigma: float) -> FloatArray:
    """Apply normalised convolution to `values` with `weight` (H, W), and inpaint where there is no support."""
    blurred_weight = blur_gaussian(weight, sigma)
    weighted_sum = blur_gaussian(values * broadcast_to_channels(weight, values), sigma)
    mean = weighted_sum / broadcast_to_channels(blurred_weight + EPSILON, values)
    return inpaint_push_pull(mean, np.minimum(blurred_weight / _MIN_RELIABLE_WEIGHT, 1))


def inpaint_push_pull(values: FloatArray, weight: FloatArray | BoolArray) -> FloatArray:
    """Keep `values` where `weight` (H, W) is 1 and inpaint where it is 0. All zeros if `weight` is all zeros."""
    values, weight = np.asarray(values, np.float32), np.asarray(weight, np.float32)
    return _inpaint_premultiplied(values * broadcast_to_channels(weight, values), weight)


def _inpaint_premultiplied(weighted: FloatArray, weight: FloatArray) -> FloatArray:
    if max(weight.shape) <= 2:
        mean = weighted.sum(axis=(0, 1)) / max(float(weight.sum()), 1e-30)
        return weighted + mean * broadcast_to_channels(1 - weight, weighted)
    coarse, coarse_weight = cv2.pyrDown(weighted), cv2.pyrDown(weight)
    # Partial weights saturate to 1, so that a hole takes the colour of its boundary and not the image's mean.
    gain = 1 / np.maximum(coarse_weight, _PUSH_PULL_SATURATION_WEIGHT)
    estimate = _inpaint_premultiplied(coarse * broadcast_to_channels(gain, coarse), coarse_weight * gain)
    estimate = cv2.pyrUp(estimate, dstsize=weight.shape[::-1])
    return weighted + estimate * broadcast_to_channels(1 - weight, weighted)


def apply_guided_filter(guide: FloatArray, values: FloatArray, radius: int, eps: float) -> FloatArray:
    """Apply He, Sun and Tang's guided filter to `values` (H, W), with each channel of `guide` separately."""

    def blur_box(image: FloatArray) -> FloatArray:
        return cv2.blur(image, (2 * radius + 1, 2 * radius + 1))

    guide = np.atleast_3d(guide)
    mean_values = blur_box(values)
    weighted_sum, total_variance = np.zeros_like(values), np.zeros_like(values)
    for channel in cv2.split(guide):
        mean_guide = blur_box(channel)
        variance = np.maximum(blur_box(channel * channel) - mean_guide**2, 0) + eps
        slope = (blur_box(channel * values) - mean_guide * mean_values) / variance
        weighted_sum += variance * (blur_box(slope) * channel + blur_box(mean_values - slope * mean_guide))
        total_variance += variance
    return weighted_sum / total_variance


def compute_distance_transform(mask: BoolArray) -> FloatArray:
    """Return the (H, W) distance in pixels to the nearest true pixel of `mask`."""
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(distance, _MAX_DISTANCE_PX)


def find_nearest_indices(mask: BoolArray) -> tuple[IndexArray, IndexArray]:
    """Return the (H, W) row and column of the nearest true pixel of `mask`, which must have one."""
    _, labels = cv2.distanceTransformWithLabels((~mask).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    rows, columns = np.nonzero(mask)
    return rows[labels - 1], columns[labels - 1]


def compute_signed_distance(mask: BoolArray) -> FloatArray:
    """Return the (H, W) distance in pixels to the boundary of `mask`, positive inside."""
    return np.where(mask, compute_distance_transform(~mask) - 0.5, 0.5 - compute_distance_transform(mask))


def select_seeded_components(mask: BoolArray, seeds: BoolArray) -> BoolArray:
    """Return the 4-connected components of `mask` that contain a true pixel of `seeds`."""
    label_count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    is_seeded = np.zeros(label_count, bool)
    is_seeded[labels[seeds & mask]] = True
    return is_seeded[labels]


def sample_bilinear[T: np.generic](image: NDArray[T], points: FloatArray) -> NDArray[T]:
    """Sample `image` bilinearly at `points` (N, 2) or (h, w, 2), with a replicated border."""
    grid = np.asarray(points, np.float32)
    values = cv2.remap(
        image, grid if grid.ndim == 3 else grid[None], None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )  # type: ignore[call-overload]
    return values if grid.ndim == 3 else values[0]


def make_pixel_grid(shape: tuple[int, ...]) -> FloatArray:
    """Return the (H, W, 2) coordinates (x, y) of the pixels of an image of `shape`."""
    return np.dstack(np.meshgrid(np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32)))
