"""Attenuation of the shading of eye bags and folds that a plan removes, which warping alone would preserve."""

from collections.abc import Callable

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image, IndexArray
from faceage_gui.core.editing.region_weights import RegionWeights
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.imaging.filters import blur_gaussian, blur_weighted, resize_array, smoothstep
from faceage_gui.core.render.rasteriser import rasterise_triangles

_FINE_SIGMA_MM, _COARSE_SIGMA_MM = 0.5, 5.0
"""Gaussian sigmas that bound the attenuated frequency band."""
_WORKING_PIXELS_PER_MM = 3.0
_CROP_MARGIN_MM = 3
_FEATHER_SIGMA_MM = 0.5
_COLOUR_OFFSET = 4  # 8-bit levels; keeps the ratio of the blurs finite in black regions
_SUPPORT_GAIN = 4  # a pixel counts fully in the coarse blur from a quarter of the maximum weight
_MIN_GAIN, _MAX_GAIN = 0.9, 1.6
_EYE_BAG_FADE_PER_MM, _NASOLABIAL_FADE_PER_MM = -0.3, 0.11


def _compute_eye_bag_fade(regions: RegionWeights) -> FloatArray:
    falloff = regions.compute_bilateral_field("lower_lid", (27, 19, 30), (0, 1, 0), (-2, -3, 0), 0.55)[:, 1]
    below_pupil = smoothstep(regions.y - regions.points["pupil"][1], -2, -7)
    weight = _EYE_BAG_FADE_PER_MM * falloff * below_pupil * smoothstep(regions.distance_to_eyes, 2, 5.5)
    return weight * smoothstep(regions.distance_to_nose, 0, 4)


def _compute_nasolabial_fade(regions: RegionWeights) -> FloatArray:
    falloff = regions.compute_bilateral_field("cheilion", (19, 36, 34), (0, 1, 0), (7, 7, -3), 0.55)[:, 1]
    weight = _NASOLABIAL_FADE_PER_MM * falloff * smoothstep(regions.distance_to_lips, 2, 6)
    return weight * smoothstep(regions.distance_to_nose, 0, 4)


CREASE_FADE_FIELDS: dict[str, Callable[[RegionWeights], FloatArray]] = {
    "eyes.bags": _compute_eye_bag_fade,
    "face.lift": _compute_nasolabial_fade,
}
"""(V,) fraction of the shading removed for each mm of a control; a negative product removes none."""


def fade_creases(
    image: Image,
    image_points: FloatArray,
    depth: FloatArray,
    triangles: IndexArray,
    weights: FloatArray,
    pixels_per_mm: float,
) -> Image:
    """Return `image` with the fraction `weights` (V,) of its crease shading removed.

    The mesh is given by `image_points` (V, 2), `depth` (V,) and `triangles` (T, 3).
    """
    faded_points, margin_px = image_points[weights > 0], _CROP_MARGIN_MM * pixels_per_mm
    padded_points = np.vstack([faded_points - margin_px, faded_points + margin_px])
    left, top, right, bottom = box = Crop.from_image(image).compute_bounding_box(padded_points)
    working_scale = min(1.0, _WORKING_PIXELS_PER_MM / pixels_per_mm)
    crop = Crop.from_box(box, round(max(right - left, bottom - top) * working_scale))
    raster = rasterise_triangles(crop.from_photo(image_points), depth, triangles, crop.size)
    weight_map = raster.interpolate_values(weights, triangles)
    pixels_per_mm *= float(crop.scale.mean())
    colour = crop.extract_image(image).astype(np.float32) + _COLOUR_OFFSET
    support = np.minimum(weight_map * _SUPPORT_GAIN / weights.max(), 1)
    coarse = blur_weighted(colour, support, _COARSE_SIGMA_MM * pixels_per_mm)
    fine = blur_gaussian(colour, _FINE_SIGMA_MM * pixels_per_mm)
    alpha = blur_gaussian(weight_map, _FEATHER_SIGMA_MM * pixels_per_mm)[..., None]
    gain = 1 + alpha * (np.clip(coarse / fine, _MIN_GAIN, _MAX_GAIN) - 1)
    output = image.copy()
    region = image[top:bottom, left:right]
    output[top:bottom, left:right] = cv2.multiply(region, resize_array(gain, region.shape), dtype=cv2.CV_8U)
    return output
