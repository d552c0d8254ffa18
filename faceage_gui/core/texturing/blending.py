"""Seamless blending of view textures and their mirror images in UV space."""

from dataclasses import replace

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    blur_weighted,
    broadcast_to_channels,
    compute_distance_transform,
    smoothstep,
)
from faceage_gui.core.texturing.atlas_maps import AtlasMaps
from faceage_gui.core.texturing.view_texture import ViewTexture

_PHOTO_COSINE_MARGIN, _MIRROR_COSINE_MARGIN = 0.12, 0.35
"""The margin in view cosine by which a later view must exceed the best so far to replace it."""

_OVERLAP_COSINE_RANGE = (0.2, 0.8)
_COLOUR_MATCH_SIGMA_TEXELS = 20
_FEATURE_THRESHOLD = 0.4
_FRONTAL_COSINE_RANGE = (0.55, 0.62)
_FEATURE_DISTANCE_RANGE_TEXELS = (26, 12)
_FEATURE_COSINE_RANGE = (0.35, 0.6)
_TRANSITION_HALF_WIDTH = 0.15  # in view cosine
_MIN_PEAK_WEIGHT = 0.3
_LOW_PASS_SIGMA_TEXELS = 5
_MIRROR_WEIGHT = 0.03
_MAIN_VIEW_FACE_WEIGHT = 30
_MAX_LOG_OFFSET = 0.3
_SKIN_COSINE_RANGE = (0.6, 0.8)
_MIRRORED_HAIR_ALPHA_RANGE = (0.02, 0.2)


def compute_blend_weights(
    atlas_maps: AtlasMaps, view_textures: list[ViewTexture]
) -> tuple[list[ViewTexture], list[FloatArray]]:
    """Return the contributing views, colour-matched, and their per-texel weights, which sum to at most 1."""
    feature_mask = (
        np.maximum.reduce([atlas_maps.regions[name] for name in ("eyes", "lips", "brows", "nose")]) > _FEATURE_THRESHOLD
    )
    main_view = view_textures[0]
    # Facial features never register exactly between photos, so the main view has priority where it shows them.
    frontal_weight = smoothstep(np.average(main_view.view_cosine, weights=feature_mask), *_FRONTAL_COSINE_RANGE)
    feature_proximity = smoothstep(compute_distance_transform(feature_mask), *_FEATURE_DISTANCE_RANGE_TEXELS)
    facing_weight = smoothstep(blur_gaussian(main_view.view_cosine, 3), *_FEATURE_COSINE_RANGE)
    main_priority = feature_proximity * np.maximum(frontal_weight, facing_weight)
    best_quality = main_view.confidence * np.maximum(blur_gaussian(main_view.view_cosine, 2), main_priority)

    views, blend_weights = [main_view], [main_view.confidence]
    candidates = [(view, _PHOTO_COSINE_MARGIN) for view in view_textures[1:]]
    candidates += [(view, _MIRROR_COSINE_MARGIN) for view in _mirror_views(view_textures)]
    for view, margin in candidates:
        quality, coverage = view.confidence * blur_gaussian(view.view_cosine, 2), np.sum(blend_weights, axis=0)
        replacement = view.confidence * blur_gaussian(
            smoothstep(quality - best_quality, margin - _TRANSITION_HALF_WIDTH, margin + _TRANSITION_HALF_WIDTH), 2
        )
        weight = replacement + (1 - replacement) * np.maximum(view.confidence - coverage, 0)
        if weight.max() < _MIN_PEAK_WEIGHT:
            continue
        blended_hair = blend_view_maps(views, blend_weights, "hair")
        overlap = coverage * view.confidence * (1 - view.hair) * (1 - blended_hair) * ~feature_mask
        blended_cosine = blend_view_maps(views, blend_weights, "view_cosine")
        blended_facing = smoothstep(blended_cosine, *_OVERLAP_COSINE_RANGE)
        overlap *= blended_facing * smoothstep(view.view_cosine, *_OVERLAP_COSINE_RANGE)
        colour_difference = blend_view_maps(views, blend_weights, "colour") - view.colour
        views.append(_offset_colour(view, blur_weighted(colour_difference, overlap**2, _COLOUR_MATCH_SIGMA_TEXELS)))
        blend_weights = [earlier * (1 - replacement) for earlier in blend_weights]
        blend_weights.append(weight)
        best_quality = np.maximum(best_quality, quality)
    return _equalise_low_frequencies(atlas_maps, views), blend_weights


def blend_view_maps(view_textures: list[ViewTexture], blend_weights: list[FloatArray], map_name: str) -> FloatArray:
    """Return the mean of the field `map_name` over `view_textures`, weighted by `blend_weights`."""
    total = np.sum(blend_weights, axis=0) + 1e-6
    maps = [getattr(view, map_name) for view in view_textures]
    return np.sum(
        [
            values * broadcast_to_channels(weight / total, values)
            for values, weight in zip(maps, blend_weights, strict=True)
        ],
        0,
    )


def _mirror_views(view_textures: list[ViewTexture]) -> list[ViewTexture]:
    """Mirror `view_textures`. Hairlines are asymmetric, so mirrored hair is rejected where a view shows skin."""
    skin_confidence = np.maximum.reduce(
        [
            smoothstep(view.view_cosine, *_SKIN_COSINE_RANGE) * view.scalp_confidence * (1 - view.scalp_hair)
            for view in view_textures
        ]
    )
    mirrors = [view_texture.flip_horizontally() for view_texture in view_textures]
    confidence_scales = [
        1 - np.clip(skin_confidence, 0, 1) * smoothstep(blur_gaussian(view.hair, 2), *_MIRRORED_HAIR_ALPHA_RANGE)
        for view in mirrors
    ]
    return [
        replace(view, confidence=view.confidence * scale, detail_confidence=view.detail_confidence * scale)
        for view, scale in zip(mirrors, confidence_scales, strict=True)
    ]


def _offset_colour(view: ViewTexture, offset: FloatArray) -> ViewTexture:
    return replace(view, colour=view.colour + offset, light=view.light - offset)


def _equalise_low_frequencies(atlas_maps: AtlasMaps, views: list[ViewTexture]) -> list[ViewTexture]:
    """Equalise low-frequency colour across `views`, which blends over a much wider band than detail."""
    if len(views) == 1:
        return views
    skin_confidence = [view.confidence * (1 - view.hair) for view in views]
    weights = [
        smoothstep(blur_gaussian(confidence, _LOW_PASS_SIGMA_TEXELS), 0.3, 0.9)
        * blur_gaussian(np.maximum(view.view_cosine, 0), 3) ** 3
        * (_MIRROR_WEIGHT if view.is_mirrored else 1)
        for view, confidence in zip(views, skin_confidence, strict=True)
    ]
    weights[0] = weights[0] * (1 + _MAIN_VIEW_FACE_WEIGHT * atlas_maps.inner_face_weight**2) + 1e-4
    low_pass_colours = [
        blur_weighted(view.colour, confidence, _LOW_PASS_SIGMA_TEXELS)
        for view, confidence in zip(views, skin_confidence, strict=True)
    ]
    total = np.sum(weights, axis=0)
    target_colour = np.sum(
        [colour * (weight / total)[..., None] for colour, weight in zip(low_pass_colours, weights, strict=True)], axis=0
    )
    support = smoothstep(total, 0, 0.02)
    return [
        _offset_colour(
            view,
            np.clip(target_colour - colour, -_MAX_LOG_OFFSET, _MAX_LOG_OFFSET)
            * (support * blur_gaussian(1 - view.hair, 2))[..., None],
        )
        for view, colour in zip(views, low_pass_colours, strict=True)
    ]
