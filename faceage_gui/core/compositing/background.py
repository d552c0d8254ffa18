"""Inpainting of the background behind the subject."""

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    blur_weighted,
    compute_distance_transform,
    find_nearest_indices,
    inpaint_push_pull,
    lerp,
    make_pixel_grid,
    sample_bilinear,
    smoothstep,
)

_SAMPLE_MIN_DISTANCE_MM = 22.0
_MIN_BACKGROUND_WIDTH_MM = 10
_CONTRAST_SIGMA_MM = 12
_TEXTURED_CONTRAST_RANGE = (1, 3.5)  # grey levels
_PLAIN_MARGIN_MM = 24.0
_TEXTURED_MARGIN_MM = 3.5
_DETAIL_SIGMA_MM = 6
_DETAIL_DISTANCE_RANGE_MM = (3, 7)
_EDGE_SIGMA_MM = 3


def inpaint_background(
    colours: FloatArray, person_mask: BoolArray, margin_weight: FloatArray, pixels_per_mm: float
) -> tuple[FloatArray, FloatArray]:
    """Return the inpainted background (h, w, 3) of `colours` in 0..255, and the matte (h, w) of the inpainted hole.

    The hole's margin moves with the head. It is wide on a plain background, to include stray hairs, and narrow on a
    textured one, whose pattern must not move. `margin_weight` (h, w) scales it.
    """
    distance_mm = compute_distance_transform(person_mask) / pixels_per_mm
    sample_mask = distance_mm > min(_SAMPLE_MIN_DISTANCE_MM, 0.5 * distance_mm.max())
    if distance_mm.max() <= _MIN_BACKGROUND_WIDTH_MM:
        return colours, np.maximum(margin_weight, person_mask)
    brightness = colours[..., 1].copy()
    contrast = np.abs(brightness - blur_gaussian(brightness, 2))
    mean_contrast = blur_weighted(contrast, sample_mask.astype(np.float32), _CONTRAST_SIGMA_MM * pixels_per_mm)
    texture_weight = smoothstep(mean_contrast, *_TEXTURED_CONTRAST_RANGE)
    plain_margin_mm = np.float32(min(_PLAIN_MARGIN_MM, 0.6 * distance_mm.max()))
    hole = smoothstep(distance_mm / lerp(plain_margin_mm, np.float32(_TEXTURED_MARGIN_MM), texture_weight), 1, 0.6)
    hole *= np.maximum(margin_weight, person_mask)
    low_pass = inpaint_push_pull(colours, 1 - hole)

    # Reflect the surrounding detail in the hole's edge, so that the inpainted region does not look blurred.
    background_mask = hole == 0
    high_pass = colours - blur_gaussian(low_pass, _DETAIL_SIGMA_MM * pixels_per_mm)
    detail = high_pass * smoothstep(distance_mm, *_DETAIL_DISTANCE_RANGE_MM)[..., None]
    rows, columns = find_nearest_indices(background_mask)
    edge_points = blur_gaussian(np.dstack([columns, rows]), _EDGE_SIGMA_MM * pixels_per_mm)
    reflected = sample_bilinear(detail, 2 * edge_points - make_pixel_grid(background_mask.shape))
    detail_weight = texture_weight * smoothstep(compute_distance_transform(~person_mask) / pixels_per_mm, 0, 3)
    return np.clip(low_pass + reflected * detail_weight[..., None], 0, 255), hole
