"""Synthesis of the mouth interior as the lips open or close: upper teeth, cavity and lip line."""

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.filters import blur_gaussian, lerp, smoothstep
from faceage_gui.core.texturing.apertures import AperturePatch

_MAX_CLOSED_GAP_MM = 2.5
_ENAMEL_LOG_COLOUR = np.log(np.array([0.86, 0.81, 0.73], np.float32))
_CAVITY_LOG_COLOUR = np.log(np.array([0.17, 0.075, 0.075], np.float32))
_LIP_LINE_TINT = np.array([-0.75, -0.95, -0.92], np.float32)
"""Log colour of the line between closed lips, relative to the lips."""
_TOOTH_EDGES = np.array([0, 0.33, 0.57, 0.75, 0.88, 1.0])
"""Fractions of the mouth's half-width, in a frontal view of the dental arch."""
_TOOTH_LENGTH_MM, _SPILL_MM = 6.0, 2.2
_OPENING_RANGE_MM = (0.6, 2.0)
_CLOSING_RANGE_MM = (0.3, 1.0)
_SOURCE_GAP_RANGE_MM = (1.2, 2.0)
_SKIN_MIN_DISTANCE_MM = 6
_TONGUE_DEPTH_RANGE_MM = (7, 12)
_MIN_TEETH_CONTRAST = 0.18  # log brightness relative to the lips
_MAX_CAVITY_CONTRAST = -0.9
_CLOSED_GAP_RANGE_MM = (3.8, 1.8)
_CLOSED_COLUMN_RANGE_MM = (1.6, 0.6)
_LIP_LINE_GAP_RANGE_MM = (2.0, 1.2)
_LIP_WIDTH_MM = 5
_CENTRAL_HALF_WIDTH = 0.7  # of normalised_x
_TONGUE_LOG_BRIGHTNESS = 0.8
_INTERIOR_PERCENTILES = (40, 75)
_SPILL_CLOSURE_RANGE_MM = (0.5, 3)
_TEETH_LOG_RANGE = (-0.1, 0.15)


def compute_mouth_repaint_weight(
    mouth: AperturePatch, source_vertices: FloatArray, target_vertices: FloatArray
) -> float:
    """Return the mouth's repaint weight in 0..1 between two meshes (V, 3)."""
    source_gap, target_gap = mouth.compute_central_gap(source_vertices), mouth.compute_central_gap(target_vertices)
    return float(
        smoothstep(target_gap - source_gap, *_OPENING_RANGE_MM)
        if target_gap > source_gap
        else smoothstep(source_gap - target_gap, *_CLOSING_RANGE_MM) * smoothstep(source_gap, *_SOURCE_GAP_RANGE_MM)
    )


def repaint_mouth(
    mouth: AperturePatch, log_image: FloatArray, source_vertices: FloatArray, target_vertices: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return log colour (h, w, 3) and opacity (h, w) that adapt `log_image` to `target_vertices` (V, 3)."""
    source_gap, target_gap = mouth.compute_column_gaps(source_vertices), mouth.compute_column_gaps(target_vertices)
    is_central, rim_distance_mm = np.abs(mouth.normalised_x) < _CENTRAL_HALF_WIDTH, mouth.rim_distance_mm
    lips = _estimate_lip_colour(mouth, log_image)
    skin = np.median(log_image[rim_distance_mm > _SKIN_MIN_DISTANCE_MM], axis=0)
    log_exposure = min(0.0, 0.1 + 0.28 * float(skin[1]))
    depth_mm = mouth.normalised_y * target_gap

    tongue = (
        smoothstep(mouth.normalised_y, 0.55, 0.9)
        * smoothstep(depth_mm, *_TONGUE_DEPTH_RANGE_MM)
        * smoothstep(np.abs(mouth.normalised_x), 0.8, 0.3)
    )
    cavity = _CAVITY_LOG_COLOUR + log_exposure + _TONGUE_LOG_BRIGHTNESS * tongue[..., None]
    is_interior = is_central & (rim_distance_mm < 0) & (mouth.normalised_y > 0.15) & (mouth.normalised_y < 0.7)
    interior_samples = log_image[is_interior]
    darkest, brightest = np.percentile(interior_samples[:, 1], _INTERIOR_PERCENTILES) - lips[1]
    # The fit can leave closed lips apart, so the photo's colours must confirm the gap.
    has_open_colours = brightest > _MIN_TEETH_CONTRAST or darkest < _MAX_CAVITY_CONTRAST
    is_open = bool(mouth.compute_central_gap(source_vertices) >= _MAX_CLOSED_GAP_MM and has_open_colours)
    if is_open:
        # The aperture's lower edge is often lip, so it is excluded as the gap widens.
        max_normalised_y = 1 - 0.08 * smoothstep(target_gap - source_gap, 0, 3)
        interior = mouth.sample_columns(log_image, np.minimum(depth_mm / source_gap, max_normalised_y))
        below_teeth = smoothstep(depth_mm - max_normalised_y * source_gap, -0.7, 0.7)
        interior = lerp(interior, cavity, below_teeth * smoothstep(target_gap - source_gap, 0, 2))
    else:
        interior = _synthesise_teeth(mouth, depth_mm, cavity, log_exposure)

    closed_weight = float(smoothstep(mouth.compute_central_gap(target_vertices), *_CLOSED_GAP_RANGE_MM))
    line_alpha = np.maximum(closed_weight, smoothstep(target_gap, *_CLOSED_COLUMN_RANGE_MM)) * np.ones_like(depth_mm)
    interior = lerp(interior, lips + _LIP_LINE_TINT, line_alpha)
    # Teeth that fit error has mapped on to the lips become conspicuous when the lips close.
    closure_mm = mouth.compute_central_gap(source_vertices) - mouth.compute_central_gap(target_vertices)
    spill_weight = float(smoothstep(closure_mm, *_SPILL_CLOSURE_RANGE_MM)) * closed_weight * is_open
    blurred = blur_gaussian(log_image, 0.5 * mouth.pixels_per_mm)
    lip_fill = mouth.sample_columns(blurred, mouth.normalised_y, (2 * mouth.normalised_y - 1) * (_SPILL_MM + 0.3))
    line_shading = 0.6 * _LIP_LINE_TINT * smoothstep(rim_distance_mm, 1.6, 0)[..., None]
    lip_fill = np.minimum(log_image, np.minimum(lip_fill, lips + 0.1) + line_shading)
    teeth_weight = smoothstep(
        blur_gaussian(log_image[..., 2] + log_image[..., 1], 0.4 * mouth.pixels_per_mm) - skin[2] - skin[1],
        *_TEETH_LOG_RANGE,
    )
    lip_alpha = spill_weight * smoothstep(rim_distance_mm - 2 * teeth_weight, _SPILL_MM + 1.5, _SPILL_MM)
    interior_alpha = smoothstep(rim_distance_mm, 0.5, -0.2)
    opacity = np.maximum(lip_alpha, interior_alpha)
    return lerp(lip_fill, interior, interior_alpha / np.maximum(opacity, 1e-6)), opacity


def darken_lip_line(mouth: AperturePatch, atlas: FloatArray, vertices: FloatArray) -> None:
    """Darken the line between closed lips in the log `atlas` of `vertices` (V, 3), in place.

    The photo's own lip line is too thin to register with the mesh's gap.
    """
    left, top, right, bottom = mouth.box
    log_patch = atlas[top:bottom, left:right]
    closed_weight = smoothstep(mouth.compute_central_gap(vertices), *_LIP_LINE_GAP_RANGE_MM)
    weight = closed_weight * smoothstep(mouth.rim_distance_mm, 0.5, -0.3)
    log_patch[:] = lerp(
        log_patch, np.minimum(log_patch, _estimate_lip_colour(mouth, log_patch) + 0.8 * _LIP_LINE_TINT), weight
    )


def _estimate_lip_colour(mouth: AperturePatch, log_patch: FloatArray) -> FloatArray:
    is_beyond_spill = mouth.rim_distance_mm > _SPILL_MM
    return np.median(
        log_patch[
            (np.abs(mouth.normalised_x) < _CENTRAL_HALF_WIDTH)
            & is_beyond_spill
            & (mouth.rim_distance_mm < _LIP_WIDTH_MM)
        ],
        axis=0,
    )


def _synthesise_teeth(
    mouth: AperturePatch, depth_mm: FloatArray, cavity: FloatArray, log_exposure: float
) -> FloatArray:
    """Return the log colour of synthetic upper teeth; `depth_mm` (h, w) is measured down from the upper lip."""
    lateral = np.abs(mouth.normalised_x)
    edge_distance = np.abs(lateral[:, None] - _TOOTH_EDGES).min(axis=1)
    length = _TOOTH_LENGTH_MM * (1 - 0.09 * smoothstep(edge_distance, 0.09, 0) - 0.4 * lateral**2)
    shading = (
        log_exposure
        - 0.85 * lateral**2
        - 0.22 * smoothstep(edge_distance, 0.04, 0)
        - 0.5 * smoothstep(depth_mm, 2.2, 0)
    )
    teeth_alpha = smoothstep(depth_mm - length, 0.45, -0.45) * smoothstep(lateral, 0.98, 0.75)
    return lerp(cavity, _ENAMEL_LOG_COLOUR + shading[..., None], teeth_alpha)
