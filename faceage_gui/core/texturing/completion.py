"""Texture completion: synthesis of skin and hair where no view is valid."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.imaging.colour import to_log
from faceage_gui.core.imaging.filters import (
    ArrayOrScalar,
    blur_gaussian,
    blur_weighted,
    compute_distance_transform,
    inpaint_push_pull,
    lerp,
    resize_array,
    smoothstep,
)
from faceage_gui.core.imaging.gradients import StructureTensor
from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.texturing.atlas_maps import COARSE_SIZE, AtlasMaps
from faceage_gui.core.texturing.view_texture import ViewTexture

_EAR_TINT = np.array([0.0, -0.05, -0.05], np.float32)
_SHADOW_TINT = np.array([0.94, 1.02, 1.05], np.float32)
_DIFFUSE_TINT = np.array([0.015, 0.0, -0.03], np.float32)
"""Removes the specular sheen that only camera-facing skin has."""
_LUMA_WEIGHTS = np.array([0.3, 0.55, 0.15], np.float32)
_FALLBACK_FALLOFF_TEXELS = 22
_SKIN_FALLOFF_TEXELS = 30
_BEARD_FALLOFF_REDUCTION_TEXELS = 22
_MIN_HAIR_PIXEL_COUNT = 60
_HAIR_CONTRAST_LIMITS = (0.06, 0.2)
_HAIR_COLOUR_PERCENTILE = 42
_STRAIGHT_COHERENCE_RANGE = (0.2, 0.4)
_EXTRAPOLATION_SIGMA_TEXELS = 2.5
_BEARD_MIN_LATERAL_MM = 32
_GRAZING_COSINE_RANGE = (0.85, 0.4)
_DEFAULT_NOISE_AMPLITUDE = 0.01
_MIN_BEARD_TEXEL_COUNT = 30
_BEARD_COVERAGE_RANGE = (0.15, 0.5)
_NOISE_GAIN = 1.2
_NOISE_FALLOFF_TEXELS = 12
_BALDNESS_RANGE = (0.15, 0.5)
_HAIRLINE_FALLOFF_TEXELS = 10
_LOW_PASS_SIGMA_TEXELS = 20
_CHROMA_CORRECTION_GAIN = 0.7
_MAX_CHROMA_CORRECTION = 0.08
_LUMA_CORRECTION_GAIN = 0.6
_LUMA_CORRECTION_LIMITS = (-0.4, 0.3)


@dataclass(frozen=True, eq=False)
class HairAppearance:
    """Hair statistics.

    colour: (3,) log RGB. contrast: amplitude of the strands' log brightness. straightness: 0 for curls, 1 for strands.
    """

    colour: FloatArray
    contrast: float
    straightness: float


def estimate_hair_appearance(photo: Image, mattes: Mattes) -> HairAppearance | None:
    """Estimate hair statistics from `photo`; return None if it has too few hair pixels."""
    hair_mask = cv2.erode(mattes.hair, np.ones((3, 3), np.uint8)) > 0.8
    if hair_mask.sum() < _MIN_HAIR_PIXEL_COUNT:
        return None
    colours = to_log(mattes.crop.extract_image(photo))
    brightness = colours[..., 1]
    detail = brightness - blur_gaussian(brightness, 3)
    dx, dy = (cv2.Scharr(detail, -1, *order) for order in ((1, 0), (0, 1)))
    tensor = StructureTensor.from_gradients(dx, dy).blur_components(4)
    coherence = np.median(tensor.compute_coherence(epsilon=1e-6)[hair_mask])
    contrast = np.clip(2 * np.median(np.abs(detail[hair_mask])), *_HAIR_CONTRAST_LIMITS)
    colour = np.percentile(colours[hair_mask], _HAIR_COLOUR_PERCENTILE, axis=0).astype(np.float32)
    return HairAppearance(colour, float(contrast), float(smoothstep(coherence, *_STRAIGHT_COHERENCE_RANGE)))


def extrapolate_map(
    atlas_maps: AtlasMaps,
    values: FloatArray,
    confidence: FloatArray,
    default: ArrayOrScalar,
    falloff_texels: ArrayOrScalar,
) -> FloatArray:
    """Extrapolate `values` by `confidence`, decaying to `default` over `falloff_texels`, matched at the seam."""
    local_mean = (
        blur_weighted(values, confidence**2, _EXTRAPOLATION_SIGMA_TEXELS)
        if confidence.max() > 0.1
        else np.zeros_like(values) + default
    )
    extrapolated = lerp(
        local_mean, default, smoothstep(compute_distance_transform(confidence > 0.5) / falloff_texels, 0, 1)
    )
    return lerp(extrapolated, cv2.flip(extrapolated, 1), 0.5 * atlas_maps.seam_weight)


def synthesise_skin_albedo(atlas_maps: AtlasMaps, coefficients: FloatArray) -> FloatArray:
    """Return coarse log albedo: the colour model on the inner face, and its median skin colour elsewhere."""
    modelled = resize_array(
        atlas_maps.model.colour.synthesise(coefficients).astype(np.float32), (COARSE_SIZE, COARSE_SIZE)
    )
    skin = lerp(np.median(modelled[atlas_maps.plain_skin_mask], axis=0), modelled, atlas_maps.inner_face_weight)
    shading = (atlas_maps.ambient_shading * (1 - atlas_maps.inner_face_weight))[..., None] * _SHADOW_TINT
    return np.asarray(skin + atlas_maps.regions["ears"][..., None] * _EAR_TINT + shading, np.float32)


def complete_skin(
    atlas_maps: AtlasMaps,
    prior_colour: FloatArray,
    colour: FloatArray,
    confidence: FloatArray,
    view_cosine: FloatArray,
    beard: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return coarse log skin colour everywhere, and a correction to add to the views.

    The colour is `prior_colour`, matched to `colour` where `confidence` is high. The correction removes the darkening
    and desaturation of skin near the silhouette, which looks like dirt from another viewpoint.
    """
    deviation = colour - prior_colour
    reference_mask = atlas_maps.plain_skin_mask & (confidence > 0.8)
    if not reference_mask.any():
        offset = extrapolate_map(atlas_maps, deviation, confidence, np.zeros(3, np.float32), _FALLBACK_FALLOFF_TEXELS)
        return prior_colour + offset, 0 * prior_colour
    median_deviation = np.median(deviation[reference_mask], axis=0)
    cheek_weight = confidence * atlas_maps.plain_skin_mask * (1 - atlas_maps.inner_face_weight)
    low_pass = blur_weighted((deviation - median_deviation) @ _LUMA_WEIGHTS, cheek_weight, _LOW_PASS_SIGMA_TEXELS)
    default_deviation: FloatArray = (
        median_deviation + _DIFFUSE_TINT + np.clip(0.7 * low_pass - 0.01, -0.5, 0.1)[..., None] * _SHADOW_TINT
    )

    beard_mask = (
        (beard > 0.5 * beard.max())
        & (confidence > 0.7)
        & (np.abs(atlas_maps.positions[..., 0]) > _BEARD_MIN_LATERAL_MM)
    )
    if beard_mask.any():
        default_deviation = lerp(default_deviation, np.median(deviation[beard_mask], axis=0), beard)

    excess = blur_weighted(default_deviation - deviation, confidence, 3)
    darkening = excess @ _LUMA_WEIGHTS
    obliqueness = smoothstep(blur_gaussian(view_cosine, 3), *_GRAZING_COSINE_RANGE)
    grazing_weight = np.maximum(obliqueness, 0.6 * atlas_maps.regions["neck"]) * (1 - atlas_maps.inner_face_weight)
    chroma_correction = _CHROMA_CORRECTION_GAIN * np.clip(
        excess - darkening[..., None], -_MAX_CHROMA_CORRECTION, _MAX_CHROMA_CORRECTION
    )
    correction = chroma_correction + _LUMA_CORRECTION_GAIN * np.clip(darkening, *_LUMA_CORRECTION_LIMITS)[..., None]
    correction *= grazing_weight[..., None]
    falloff_texels = _SKIN_FALLOFF_TEXELS - _BEARD_FALLOFF_REDUCTION_TEXELS * beard
    offset = extrapolate_map(atlas_maps, deviation + correction, confidence, default_deviation, falloff_texels)
    return prior_colour + offset, correction


def estimate_skin_noise(atlas_maps: AtlasMaps, main_view: ViewTexture) -> tuple[FloatArray, FloatArray]:
    """Return coarse maps of the log amplitude of fine detail (pores, sensor noise) and of the beard weight."""
    brightness = to_log(cv2.extractChannel(main_view.texels, 1))
    detail = resize_array(np.abs(brightness - blur_gaussian(brightness, 2.5)), main_view.detail_confidence.shape)
    hair_free_weight = smoothstep(blur_gaussian(main_view.hair, 2), 0.1, 0.01)
    confidence = main_view.detail_confidence * (1 - atlas_maps.inner_face_weight) * hair_free_weight
    skin_mask = (confidence > 0.5) & atlas_maps.plain_skin_mask
    beard_mask = (confidence > 0.5) & (atlas_maps.beard_weight > 0.8)
    beard_mask &= np.abs(atlas_maps.positions[..., 0]) > _BEARD_MIN_LATERAL_MM
    skin_amplitude = np.float32(np.median(detail[skin_mask]) if skin_mask.any() else _DEFAULT_NOISE_AMPLITUDE)
    beard_amplitude = np.float32(
        np.median(detail[beard_mask]) if beard_mask.sum() > _MIN_BEARD_TEXEL_COUNT else skin_amplitude
    )
    beard_coverage = main_view.beard[beard_mask].mean() if beard_mask.any() else 0.0
    beard = atlas_maps.beard_weight * float(smoothstep(beard_coverage, *_BEARD_COVERAGE_RANGE))
    expected = lerp(skin_amplitude, beard_amplitude, beard)
    amplitude = extrapolate_map(
        atlas_maps, np.minimum(detail, 2 * expected), confidence, expected, _NOISE_FALLOFF_TEXELS
    )
    return _NOISE_GAIN * amplitude, beard


def estimate_hair_coverage(
    atlas_maps: AtlasMaps, view_textures: list[ViewTexture], hair: FloatArray, visibility: FloatArray
) -> FloatArray:
    """Return coarse hair alpha: `hair` where `visibility` is high, elsewhere the scalp region unless bald."""
    scalp = atlas_maps.regions["scalp"]
    weight = sum(view.scalp_confidence for view in view_textures) * smoothstep(scalp, 0.9, 1.0)
    total_confidence = sum(view.scalp_confidence for view in view_textures)
    scalp_hair = sum(view.scalp_confidence * view.scalp_hair for view in view_textures) / (total_confidence + 1e-6)
    scalp_hair = inpaint_push_pull(np.where(weight > 0.01, scalp_hair, 1), np.minimum(weight, 1) + 1e-7)
    scalp_hair = blur_gaussian(lerp(scalp_hair, cv2.flip(scalp_hair, 1), 0.5 * (1 - visibility)), 3)
    default_coverage = blur_gaussian(scalp, 1.0) * smoothstep(scalp_hair, *_BALDNESS_RANGE)
    # An observed deviation from the default hairline decays gradually.
    confidence = visibility * smoothstep(blur_gaussian(visibility, 3), 0.3, 0.6)
    deviation = extrapolate_map(
        atlas_maps, hair - default_coverage, confidence, np.float32(0), _HAIRLINE_FALLOFF_TEXELS
    )
    return np.clip(default_coverage + deviation * (1 - atlas_maps.regions["ears"]), 0, 1)
