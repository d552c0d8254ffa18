"""Synthesis of a brown eye, for eyelids that are closed in the photo and opened by an expression."""

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.filters import lerp, smoothstep
from faceage_gui.core.texturing.apertures import AperturePatch

_SCLERA_LOG_COLOUR = np.log(np.array([0.84, 0.79, 0.76], np.float32))
_IRIS_LOG_COLOUR = np.log(np.array([0.33, 0.23, 0.16], np.float32))
_PUPIL_LOG_COLOUR = np.log(np.array([0.06, 0.055, 0.055], np.float32))
_CANTHUS_LOG_TINT = np.array([-0.1, -0.32, -0.28], np.float32)
_IRIS_RADIUS_MM, _PUPIL_RADIUS_MM = 5.8, 2.1
_MAX_CLOSED_GAP_MM = 5.5  # the fit leaves closed eyelids up to this far apart
_MAX_CLOSED_GAP_RATIO = 0.66
_OPENING_RANGE_MM = (1.2, 1.8)
_WINK_GAP_DIFFERENCE_MM = 2.5
_SKIN_MIN_DISTANCE_MM = 4
_LIMBUS_WIDTH_MM = 1.6
_EYELID_SHADOW_DEPTH = 0.55  # log units
_EYELID_SHADOW_WIDTH_MM = 3.5
_LIMBUS_LOG_DARKENING = 0.6
_CANTHUS_RANGE = (0.45, 1.0)  # of normalised_x
_CATCHLIGHT_OPACITY = 0.8
_CATCHLIGHT_OFFSET_MM = 1.4
_CATCHLIGHT_RADIUS_RANGE_MM = (0.9, 0.3)
_LASH_WIDTH_MM = 1.4
_LASH_LOG_DARKENING = 1.5


def compute_eye_repaint_weights(
    eyes: list[AperturePatch], source_vertices: FloatArray, target_vertices: FloatArray
) -> list[float]:
    """Return each eye's repaint weight in 0..1 between two meshes (V, 3). Only a wink repaints one eye alone."""
    source_gaps, target_gaps = (
        np.array([eye.compute_central_gap(vertices) for eye in eyes]) for vertices in (source_vertices, target_vertices)
    )
    is_closed = (source_gaps < _MAX_CLOSED_GAP_MM) & (source_gaps < _MAX_CLOSED_GAP_RATIO * target_gaps)
    weight = float((is_closed * smoothstep(target_gaps - source_gaps, *_OPENING_RANGE_MM)).max())
    return [weight * bool(is_similar) for is_similar in source_gaps < source_gaps.min() + _WINK_GAP_DIFFERENCE_MM]


def repaint_eye(
    eye: AperturePatch, log_image: FloatArray, source_vertices: FloatArray, target_vertices: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return log colour (h, w, 3) and opacity (h, w) that adapt `log_image` to `target_vertices` (V, 3)."""
    rim_distance_mm, corners = eye.rim_distance_mm, target_vertices[eye.upper_rim_indices[[0, -1]]]
    skin = np.median(log_image[rim_distance_mm > _SKIN_MIN_DISTANCE_MM], axis=0)
    log_exposure = min(0.0, 0.1 + 0.6 * float(skin[1]))
    x, y = np.moveaxis(eye.interpolate_values(target_vertices[:, :2]), -1, 0)
    rim_heights = eye.interpolate_rims(target_vertices[:, 1])
    upper, lower = (float(heights[np.abs(eye.normalised_x) < 0.25].mean()) for heights in rim_heights)
    x -= corners[:, 0].mean()
    y -= min(lower + _IRIS_RADIUS_MM - 0.3, upper - 0.3 * (upper - lower))
    radius, angle = np.hypot(x, y), np.arctan2(y, x)

    fibres = 0.07 * np.sin(17 * angle) + 0.06 * np.sin(29 * angle + 1) - 0.035 * y
    limbus = smoothstep(radius, _IRIS_RADIUS_MM - _LIMBUS_WIDTH_MM, _IRIS_RADIUS_MM)
    iris = _IRIS_LOG_COLOUR + (fibres - _LIMBUS_LOG_DARKENING * limbus)[..., None]
    canthus = smoothstep(np.abs(eye.normalised_x), *_CANTHUS_RANGE)[None, :, None]
    sclera = lerp(_SCLERA_LOG_COLOUR + log_exposure, skin + _CANTHUS_LOG_TINT, canthus)
    eyeball = lerp(sclera, iris + 0.6 * log_exposure, smoothstep(radius - _IRIS_RADIUS_MM, 0.45, -0.45))
    eyeball = lerp(eyeball, _PUPIL_LOG_COLOUR, smoothstep(radius - _PUPIL_RADIUS_MM, 0.35, -0.35))
    depth_mm = eye.normalised_y * eye.compute_column_gaps(target_vertices)
    eyeball -= _EYELID_SHADOW_DEPTH * smoothstep(depth_mm, _EYELID_SHADOW_WIDTH_MM, 0)[..., None]
    catchlight = smoothstep(
        np.hypot(x + _CATCHLIGHT_OFFSET_MM, y - _CATCHLIGHT_OFFSET_MM), *_CATCHLIGHT_RADIUS_RANGE_MM
    )
    eyeball = lerp(eyeball, _SCLERA_LOG_COLOUR, _CATCHLIGHT_OPACITY * catchlight)

    lashes = smoothstep(eye.normalised_y, 0.3, 0.1) * smoothstep(eye.normalised_x * np.sign(corners[0, 0]), -1.1, -0.4)
    rim_colour = lerp(skin + _CANTHUS_LOG_TINT, skin - _LASH_LOG_DARKENING, lashes[..., None])
    eyeball_alpha = np.where(
        eye.normalised_y < 0.5, smoothstep(depth_mm, 0.3, 1.1), smoothstep(rim_distance_mm, 0, -0.7)
    )
    colour = lerp(rim_colour, eyeball, eyeball_alpha)
    rim_alpha = smoothstep(rim_distance_mm - _LASH_WIDTH_MM * lashes, 0.9, -0.5)
    return colour, rim_alpha * smoothstep(np.abs(eye.normalised_x), 1.1, 0.9)
