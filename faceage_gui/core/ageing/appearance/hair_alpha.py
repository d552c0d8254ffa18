"""Strand-level alpha along the edge of a hair matte, by two-colour unmixing at the image's resolution."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.alpha import compute_channel_dot, estimate_two_colour_alpha
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    blur_weighted,
    compute_signed_distance,
    lerp,
    resize_array,
    smoothstep,
)

MARGIN_MM = 22
"""The distance outside a matte within which strands are found and the background is sampled."""

# Pairs are smoothstep edges: 0 at the first, 1 at the second. A cell is a coarse pixel. Insets are negative outside.
_SAMPLE_INSET_MM, _BACKGROUND_INSET_MM, _SAMPLE_ALPHA = (0, 6), (-2, -5), (0.4, 0.85)
_INITIAL_SIGMA_CELLS, _HAIR_SIGMA_CELLS, _BACKGROUND_SIGMA_CELLS, _NOISE_SIGMA_CELLS = 12, 3, 2, 4
_SQUARED_CONTRAST_LEVELS = (20**2, 55**2)
_BAND_INSET_MM, _SKIN_BAND_INSET_MM = (36, 18), (9, 4)
_STRAY_INSET_MM, _SKIN_STRAY_INSET_MM, _NEAR_SKIN_MM = (-14, -6), (-3, 0), (12, 5)
_NOISE_STD_COUNT, _NOISE_ALPHA, _MIN_ALPHA = 1.0, (0.3, 0.12), 0.03
_SIDEBURN_MARGIN_MM, _SIDEBURN_INSET_MM, _MIN_SIDEBURN_ALPHA = 4.5, (-28, -18), 0.45
_SIDEBURN_SKIN_MM = (3, 0)
_EDGE_OPAQUE_ALPHA, _INTERIOR_OPAQUE_ALPHA, _INTERIOR_INSET_MM = 0.85, 0.5, (2, 7)
"""Hair has highlights, so a pixel this far from the background towards the mean hair colour is opaque."""


@dataclass(frozen=True, eq=False)
class HairAlpha:
    """alpha: (h, w). The other maps are coarse, and colours are in levels.

    contrast_weight: 0 where the hair and its background have the same colour, so that the edge is invisible.
    """

    alpha: FloatArray
    opaque_weight: FloatArray
    contrast_weight: FloatArray
    hair_colour: FloatArray
    background_colour: FloatArray


def estimate_hair_alpha(
    colours: FloatArray,
    matte: FloatArray,
    fixed_weight: FloatArray,
    sideburn_region: FloatArray,
    skin_distance_mm: FloatArray,
    cell_size_mm: float,
) -> HairAlpha:
    """Resolve the strands and gaps near the edge of `matte` (h, w), in `colours` (h, w, 3) levels.

    Alpha equals `matte` where `fixed_weight` (h, w) is 1, and where hair and background have similar colours.
    The edge is searched further out in `sideburn_region` (h, w), where hair thins gradually into skin.
    `skin_distance_mm` is a coarse map, whose pixels have a side of `cell_size_mm`.
    """
    coarse_colours, coarse_matte = (resize_array(values, skin_distance_mm.shape) for values in (colours, matte))
    inset_mm = np.clip(compute_signed_distance(coarse_matte > 0.5) * cell_size_mm, -1e3, 1e3)
    # In a frontal view the region is no wider than the fit's error.
    kernel = np.ones((2 * round(_SIDEBURN_MARGIN_MM / cell_size_mm) + 1,) * 2, np.uint8)
    sideburns = cv2.dilate(resize_array(sideburn_region, inset_mm.shape), kernel)
    sideburns *= smoothstep(inset_mm, *_SIDEBURN_INSET_MM)
    background_weight = smoothstep(inset_mm, *_BACKGROUND_INSET_MM) * (1 - sideburns) ** 2
    background = blur_weighted(coarse_colours, background_weight, _BACKGROUND_SIGMA_CELLS)
    near_skin = smoothstep(skin_distance_mm, *_NEAR_SKIN_MM)
    band = lerp(smoothstep(inset_mm, *_BAND_INSET_MM), smoothstep(inset_mm, *_SKIN_BAND_INSET_MM), near_skin)
    band *= background_weight.any()

    # Gaps between strands would bias the hair colour, so a first pass with a wide kernel excludes them.
    opaque = coarse_matte * smoothstep(inset_mm, *_SAMPLE_INSET_MM)
    hair_colour = blur_weighted(coarse_colours, opaque, _INITIAL_SIGMA_CELLS)
    coarse_alpha, contrast = estimate_two_colour_alpha(coarse_colours, hair_colour, background, epsilon=1)
    confidence = band * smoothstep(contrast, *_SQUARED_CONTRAST_LEVELS)
    opaque *= lerp(1.0, smoothstep(coarse_alpha, *_SAMPLE_ALPHA), confidence)
    hair_colour = blur_weighted(coarse_colours, opaque, _HAIR_SIGMA_CELLS)
    alpha, contrast = estimate_two_colour_alpha(colours, hair_colour, background, epsilon=1)
    contrast_weight = smoothstep(contrast, *_SQUARED_CONTRAST_LEVELS)
    confidence = band * contrast_weight

    # Outside the matte, a strand must stand out from the background's own variation. Shaded skin is dark too.
    deviation = coarse_colours - background
    variance = blur_weighted(compute_channel_dot(deviation, deviation), background_weight, _NOISE_SIGMA_CELLS)
    noise = np.sqrt(variance.clip(0) / (contrast + 1))
    stray_support = smoothstep(inset_mm, *_STRAY_INSET_MM) * smoothstep(noise, *_NOISE_ALPHA) * (1 - near_skin)
    edge_support = smoothstep(inset_mm, *_SKIN_STRAY_INSET_MM)
    threshold = _MIN_ALPHA + _NOISE_STD_COUNT * np.minimum(noise, _NOISE_ALPHA[0]) * (1 - edge_support)
    sideburns *= smoothstep(skin_distance_mm, *_SIDEBURN_SKIN_MM)
    threshold = lerp(threshold, _MIN_SIDEBURN_ALPHA, sideburns * (1 - edge_support))
    support = blur_gaussian(np.maximum.reduce([stray_support, edge_support, sideburns]), 0.5)
    interior = smoothstep(inset_mm, *_INTERIOR_INSET_MM)
    opaque_alpha = _EDGE_OPAQUE_ALPHA + (_INTERIOR_OPAQUE_ALPHA - _EDGE_OPAQUE_ALPHA) * interior
    alpha = (alpha - resize_array(threshold, matte.shape)) / resize_array(opaque_alpha - threshold, matte.shape)
    alpha = np.clip(alpha, 0, 1) * np.maximum(resize_array(support, matte.shape), matte)
    alpha = lerp(matte, alpha, resize_array(confidence, matte.shape) * (1 - fixed_weight))
    return HairAlpha(alpha, opaque, contrast_weight, hair_colour, background)
