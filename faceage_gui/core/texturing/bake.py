"""Texture baking: blend the views in UV space and synthesise skin and hair where none is visible."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.detection.profile_yaw import PROFILE_MIN_FITTED_YAW_DEGREES
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.fitting.result import MAX_LANDMARK_ERROR, MAX_SILHOUETTE_ERROR, Fit, FittedView
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.colour import convert_to_grey, from_log, is_grey, to_log, to_uint8
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    compute_distance_transform,
    lerp,
    sample_bilinear,
    select_seeded_components,
    smoothstep,
)
from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.texturing.apertures import get_aperture_patches
from faceage_gui.core.texturing.atlas_maps import AtlasMaps, get_atlas_maps
from faceage_gui.core.texturing.blending import blend_view_maps, compute_blend_weights
from faceage_gui.core.texturing.completion import (
    HairAppearance,
    complete_skin,
    estimate_hair_appearance,
    estimate_hair_coverage,
    estimate_skin_noise,
    extrapolate_map,
    synthesise_skin_albedo,
)
from faceage_gui.core.texturing.mouth import darken_lip_line
from faceage_gui.core.texturing.view_texture import ViewTexture, extract_view_texture, unwrap_photo

_HIGHLIGHT_LOG_RANGE = (0.7, 0.35)
_SKIN_HAIR_ALPHA_RANGE = (0.15, 0.02)
_DEFAULT_HAIR_CONTRAST = 0.1
_DEFAULT_HAIR_STRAIGHTNESS = 0.5
_SOLID_HAIR_ALPHA_RANGE = (0.7, 0.95)
_HAIR_FALLOFF_TEXELS = 14
_HAIR_AMBIENT_WEIGHT = 0.6
_MEAN_SHADING_COSINE_RANGE = (0.3, 0.6)
_FALLOFF_COSINE_RANGE = (0.45, 0.85)
_UNSEEN_LOG_DARKENING = 0.06
_SHADING_FALLOFF_TEXELS = 30
_STRAND_EDGE_WEIGHT = 0.9
_MIN_HAIR_HALF_WIDTH_MM = 7.5
_MIN_HAIR_ALPHA = 0.05
_BROW_PERCENTILE = 5
_BROW_LOG_DARKENING = 0.7


@dataclass(frozen=True, eq=False)
class Texture:
    """Square uint8 images in UV space.

    lit: (S, S, 3) in the main photo's lighting, to be drawn unshaded. albedo: the same with that lighting removed.
    visibility: (S, S) 255 where sampled directly from a photo, 0 where synthesised. hair: (S, S) 255 on scalp hair.
    """

    lit: Image
    albedo: Image
    visibility: Image
    hair: Image
    is_grey: bool


def bake_texture(
    model: HeadModel, fit: Fit, fit_inputs: Sequence[FitInput], mattes: Sequence[Mattes], size: int = 1024
) -> Texture:
    """Bake a `size`² texture from one entry of `fit_inputs` and `mattes` per view; the first is the main photo."""
    atlas_maps = get_atlas_maps(model, size)
    mattes = [_merge_stubble_into_skin(model, fit, view_index, each) for view_index, each in enumerate(mattes)]
    view_indices = [
        view_index
        for view_index, fit_input in enumerate(fit_inputs)
        if view_index == 0 or _is_view_usable(fit.views[view_index], fit_input)
    ]
    view_textures = [
        extract_view_texture(atlas_maps, fit, view_index, fit_inputs[view_index].image, mattes[view_index])
        for view_index in view_indices
    ]
    main_view = view_textures[0]
    blended_views, blend_weights = compute_blend_weights(atlas_maps, view_textures)
    coverage = np.minimum(np.sum(blend_weights, axis=0), 1)
    colour = blend_view_maps(blended_views, blend_weights, "colour")
    hair = blend_view_maps(blended_views, blend_weights, "hair")

    light, mean_light = _extrapolate_main_light(atlas_maps, main_view, blend_weights[0])
    noise_std, beard = estimate_skin_noise(atlas_maps, main_view)
    prior_colour = synthesise_skin_albedo(atlas_maps, fit.colour) + light
    eyewear = blend_view_maps(blended_views, blend_weights, "eyewear")
    skin_weight = smoothstep(hair + eyewear, *_SKIN_HAIR_ALPHA_RANGE)
    view_cosine = blend_view_maps(blended_views, blend_weights, "view_cosine")
    skin, correction = complete_skin(
        atlas_maps, prior_colour, colour + light, coverage * skin_weight, view_cosine, beard
    )
    target_light = light + correction * (1 - hair)[..., None]
    appearances = (
        estimate_hair_appearance(fit_inputs[view_index].image, mattes[view_index]) for view_index in view_indices
    )
    appearance = next(filter(None, appearances), None) or HairAppearance(
        _estimate_hair_colour_from_brows(atlas_maps, skin), _DEFAULT_HAIR_CONTRAST, _DEFAULT_HAIR_STRAIGHTNESS
    )
    # Highlights must not be extrapolated around the head.
    diffuse_weight = smoothstep((colour + light)[..., 1] - appearance.colour[1], *_HIGHLIGHT_LOG_RANGE)
    hair_confidence = coverage * smoothstep(hair, *_SOLID_HAIR_ALPHA_RANGE) * diffuse_weight
    hair_colour = extrapolate_map(atlas_maps, colour + light, hair_confidence, appearance.colour, _HAIR_FALLOFF_TEXELS)
    hair_colour += _HAIR_AMBIENT_WEIGHT * (atlas_maps.ambient_shading * (1 - coverage))[..., None]
    hair_alpha = estimate_hair_coverage(atlas_maps, view_textures, hair, coverage)

    log_image, fine_hair_alpha = _synthesise_detail(atlas_maps, skin, hair_colour, hair_alpha, appearance, noise_std)
    detail_weights = [
        weight * view_texture.detail_confidence / (view_texture.confidence + 1e-6)
        for view_texture, weight in zip(blended_views, blend_weights, strict=True)
    ]
    total_weight = np.maximum(1 - np.sum(detail_weights, axis=0), 0)
    fine_hair = lerp(fine_hair_alpha, atlas_maps.upsample_map(hair), atlas_maps.upsample_map(1 - total_weight))
    for view_texture, weight in zip(blended_views, detail_weights, strict=True):
        total_weight = total_weight + weight
        relit = to_log(view_texture.texels) + atlas_maps.upsample_map(target_light - view_texture.light)
        _blend_overlay(log_image, relit, atlas_maps.upsample_map(weight / (total_weight + 1e-6)))

    darken_lip_line(get_aperture_patches(model, size)[0], log_image, fit.compute_vertices(0) / fit.scale)
    lit, albedo = from_log(log_image), from_log(log_image - atlas_maps.upsample_map(light - mean_light))
    is_greyscale = is_grey(mattes[0].crop.extract_image(fit_inputs[0].image))
    if is_greyscale:
        lit, albedo = convert_to_grey(lit), convert_to_grey(albedo)
    visibility = np.maximum.reduce([view.detail_confidence for view in view_textures])
    return Texture(
        lit, albedo, to_uint8(atlas_maps.upsample_map(255 * visibility)), to_uint8(255 * fine_hair), is_greyscale
    )


def refresh_texture(
    texture: Texture, model: HeadModel, fit: Fit, fit_inputs: Sequence[FitInput], mattes: Sequence[Mattes]
) -> Texture:
    """Update `texture` after a small change of `fit`, resampling only the inner face of `lit` from the main photo."""
    atlas_maps = get_atlas_maps(model, len(texture.lit))
    points = fit.views[0].camera.project_points(fit.compute_vertices(0))
    person_alpha = sample_bilinear(mattes[0].person, atlas_maps.interpolate_values(mattes[0].crop.from_photo(points)))
    weight = texture.visibility * atlas_maps.upsample_map(atlas_maps.inner_face_weight * person_alpha / 255)
    texels = unwrap_photo(atlas_maps, points, fit_inputs[0].image)
    return replace(texture, lit=cv2.blendLinear(texels, texture.lit, weight, 1 - weight))


def _merge_stubble_into_skin(model: HeadModel, fit: Fit, view_index: int, mattes: Mattes) -> Mattes:
    """Treat slivers of hair as skin. They outline a shaved head, whose scalp must not be given strands."""
    pixels_per_mm = ProjectedHead.from_fit(model, fit, view_index, mattes.crop).pixels_per_mm
    covered = mattes.hair + mattes.headwear
    is_thick = compute_distance_transform(covered < 0.5) > _MIN_HAIR_HALF_WIDTH_MM * pixels_per_mm
    hair = mattes.hair * select_seeded_components(covered > _MIN_HAIR_ALPHA, is_thick)
    return replace(mattes, hair=hair, skin=mattes.skin + mattes.hair - hair)


def _is_view_usable(view: FittedView, fit_input: FitInput) -> bool:
    """Return whether `view` fits well enough to texture from; otherwise features or background would be misplaced."""
    is_profile = fit_input.detection is not None and abs(view.camera.pose.yaw) > PROFILE_MIN_FITTED_YAW_DEGREES
    return view.landmark_error <= (MAX_SILHOUETTE_ERROR if is_profile else MAX_LANDMARK_ERROR)


def _extrapolate_main_light(
    atlas_maps: AtlasMaps, main_view: ViewTexture, weight: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the main view's log shading, extrapolated over the head, and its mean (3,) over the face."""
    mean_weights = main_view.confidence * smoothstep(main_view.view_cosine, *_MEAN_SHADING_COSINE_RANGE) + 1e-6
    mean_light = np.average(main_view.light, axis=(0, 1), weights=mean_weights)
    mean_light = mean_light.astype(np.float32)
    # Falloff towards the silhouette is view-dependent, so it is attenuated there.
    frontal_weight = smoothstep(blur_gaussian(main_view.view_cosine, 2), *_FALLOFF_COSINE_RANGE)
    retained_fraction = np.maximum(0.6 + 0.4 * frontal_weight, atlas_maps.inner_face_weight)
    light = main_view.light - ((1 - retained_fraction) * (main_view.light - mean_light)[..., 1])[..., None]
    extrapolated = extrapolate_map(
        atlas_maps, light, weight, mean_light - _UNSEEN_LOG_DARKENING, _SHADING_FALLOFF_TEXELS
    )
    return lerp(extrapolated, light, weight), mean_light


def _synthesise_detail(
    atlas_maps: AtlasMaps,
    skin: FloatArray,
    hair_colour: FloatArray,
    hair_alpha: FloatArray,
    appearance: HairAppearance,
    noise_std: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Upsample `skin` and `hair_colour` and add pore and strand noise; return the log image and its hair alpha."""
    curl_weight = np.float32(np.sqrt(1 - appearance.straightness**2))
    strands = appearance.straightness * atlas_maps.strand_noise + curl_weight * atlas_maps.skin_noise
    hair_alpha = atlas_maps.upsample_map(hair_alpha)
    hair_alpha = np.clip(hair_alpha + _STRAND_EDGE_WEIGHT * strands * hair_alpha * (1 - hair_alpha), 0, 1)
    log_image = atlas_maps.upsample_map(skin)
    _blend_overlay(log_image, atlas_maps.upsample_map(hair_colour), hair_alpha)
    detail = lerp(atlas_maps.skin_noise * atlas_maps.upsample_map(noise_std), appearance.contrast * strands, hair_alpha)
    return cv2.add(log_image, cv2.cvtColor(detail, cv2.COLOR_GRAY2RGB)), hair_alpha


def _blend_overlay(log_image: FloatArray, overlay: FloatArray, weight: FloatArray) -> None:
    cv2.blendLinear(overlay, log_image, weight, 1 - weight, log_image)


def _estimate_hair_colour_from_brows(atlas_maps: AtlasMaps, skin: FloatArray) -> FloatArray:
    """Estimate the log hair colour (3,) from the eyebrows, for photos that show no hair."""
    brow_colours = skin[atlas_maps.regions["brows"] > 0.5]
    return np.percentile(brow_colours, _BROW_PERCENTILE, axis=0).astype(np.float32) - _BROW_LOG_DARKENING
