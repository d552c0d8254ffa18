"""Alignment of a coarse matte with the edges of the photo."""

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.alpha import compute_channel_dot, estimate_two_colour_alpha
from faceage_gui.core.imaging.filters import (
    apply_guided_filter,
    blur_gaussian,
    blur_weighted,
    compute_signed_distance,
    lerp,
    resize_array,
    smoothstep,
)

_COLOUR_DOWNSAMPLING = 3
_ALPHA_RANGE = (0.1, 0.8)
_OUTPUT_ALPHA_RANGE = (0.08, 0.92)
_CONTRAST_FLOOR = 0.004
_RESIDUAL_PENALTY = 3


def refine_edges(
    matte: FloatArray, colours: FloatArray, band_px: float, support: FloatArray | None = None
) -> FloatArray:
    """Refine `matte` (h, w) within `band_px` of its edge by two-colour alpha estimation and a guided filter.

    `colours` is (h, w, 3) in 0..1. They are sampled only where `support` (h, w) is positive.
    """
    signed_distance = compute_signed_distance(matte > 0.5)
    sharpened = smoothstep(matte, 0.2, 0.8)
    shape = max(2, matte.shape[0] // _COLOUR_DOWNSAMPLING), max(2, matte.shape[1] // _COLOUR_DOWNSAMPLING)
    small_colours, small_distance = resize_array(colours, shape), resize_array(signed_distance, shape)
    small_support = 1 if support is None else resize_array(support, shape) ** 2
    sample_weights = (
        small_support * smoothstep(small_distance, 0.4 * band_px, band_px),
        small_support * smoothstep(small_distance, -0.6 * band_px, -1.2 * band_px),
    )
    if min(weight.max() for weight in sample_weights) < 0.5:
        return sharpened
    foreground, background = (
        resize_array(blur_weighted(small_colours, weight, 1.0), matte.shape) for weight in sample_weights
    )
    offset = colours - background
    alpha, contrast = estimate_two_colour_alpha(colours, foreground, background, epsilon=1e-5)
    residual = np.maximum(compute_channel_dot(offset, offset) - np.clip(alpha, 0, 1) * alpha * contrast, 0)
    confidence = contrast / (contrast + _CONTRAST_FLOOR + _RESIDUAL_PENALTY * blur_gaussian(residual, 1.5))
    # Inside, the band is narrower: a highlight or a shadow there is more likely than a hole.
    confidence *= smoothstep(signed_distance, -1.3 * band_px, -0.7 * band_px)
    confidence *= smoothstep(signed_distance, 0.9 * band_px, 0.4 * band_px)
    if support is not None:
        confidence *= smoothstep(support, 0.9, 1.0)
    refined = lerp(sharpened, smoothstep(alpha, *_ALPHA_RANGE), confidence)
    return smoothstep(apply_guided_filter(colours, refined, 2, 1e-3), *_OUTPUT_ALPHA_RANGE)
