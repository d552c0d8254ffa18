"""The displacement field of each control: (V, 3) mm for about one unit of its measure.

Each function is the table of one field's coefficients: `smoothstep` edges, ellipsoid radii and offsets in adult mm
(or fractions of the dorsum's length), and directions. `ShapeEditor` calibrates each field's gain.
"""

from collections.abc import Callable

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.editing.region_weights import RegionWeights
from faceage_gui.core.imaging.filters import smoothstep


def _compute_dorsum_frame(regions: RegionWeights) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Return the dorsum's unit tangent (downwards) and normal, and two (V,) vertex coordinates in that frame.

    These are the fraction of the distance from nasion to pronasale, and the height in mm along the normal.
    """
    axis = (regions.points["pronasale"] - regions.points["nasion"]) * (0, 1, 1)
    tangent = axis / np.linalg.norm(axis)
    normal = np.array([0, tangent[2], -tangent[1]])
    offsets = regions.vertices - regions.points["nasion"]
    return tangent, normal, offsets @ tangent / np.linalg.norm(axis), offsets @ normal


def _compute_lower_nose_weights(regions: RegionWeights) -> FloatArray:
    """Compute (V,) weights of the tip, alae and columella, falling off into the lip and the cheeks."""
    subnasale_y, alare_x = regions.points["subnasale"][1], regions.points["alare"][0]
    return (
        smoothstep(regions.y, subnasale_y - 9, subnasale_y + 1)
        * smoothstep(regions.abs_x, alare_x + 9, alare_x - 6)
        * smoothstep(regions.distance_to_eyes, 3, 12)
    )


def _compute_protrusion_weights(regions: RegionWeights) -> FloatArray:
    """Compute (V,) weights that rise from 0 at the depth of the alar crease to 1 at pronasale."""
    return smoothstep(regions.z, regions.points["alar_crease"][2] + 1, regions.points["pronasale"][2])


def _compute_hump_field(regions: RegionWeights) -> FloatArray:
    _, normal, fraction, height = _compute_dorsum_frame(regions)
    weight = (
        smoothstep(fraction, -0.08, 0.42)
        * smoothstep(fraction, 1.0, 0.5)
        * smoothstep(height, -19, 0)
        * smoothstep(regions.abs_x, 17, 3)
    )
    return np.outer(weight * smoothstep(regions.distance_to_eyes, 1, 8), normal)


def _compute_bridge_width_field(regions: RegionWeights) -> FloatArray:
    _, _, fraction, height = _compute_dorsum_frame(regions)
    weight = (
        smoothstep(fraction, -0.26, 0.25)
        * smoothstep(fraction, 1.0, 0.55)
        * smoothstep(height, -30, -12)
        * smoothstep(regions.abs_x, 23, 9)
    )
    # Nasion can lie well above the nose region, so the distance from that region also bounds the support.
    weight *= smoothstep(regions.y - regions.points["nasion"][1], 8, -6) * smoothstep(regions.distance_to_nose, 16, 9)
    return regions.compute_widening_field(8) * (weight * smoothstep(regions.distance_to_eyes, 1, 9))[:, None]


def _compute_tip_projection_field(regions: RegionWeights) -> FloatArray:
    _, _, fraction, _ = _compute_dorsum_frame(regions)
    weight = (
        _compute_lower_nose_weights(regions) * _compute_protrusion_weights(regions) * smoothstep(fraction, 0.3, 0.95)
    )
    return np.outer(weight, (0, 0.15, 1))


def _compute_tip_rotation_field(regions: RegionWeights) -> FloatArray:
    """Rotate the lobule and columella about subnasale, with a falloff over the supratip."""
    _, dy, dz = (regions.vertices - regions.points["subnasale"]).T
    _, _, fraction, _ = _compute_dorsum_frame(regions)
    weight = (
        _compute_lower_nose_weights(regions)
        * smoothstep(fraction, 0.3, 0.9)
        * smoothstep(dz, -8, 3)
        * smoothstep(dy, -6, 0)
    )
    return np.column_stack([np.zeros_like(dy), dz + 3, -0.25 * dy]) * (np.radians(1) * weight)[:, None]


def _compute_tip_width_field(regions: RegionWeights) -> FloatArray:
    weight = regions.compute_ellipsoid_falloff(regions.points["pronasale"], (21, 19, 19), 0.4, (0, 1, -2))
    return regions.compute_widening_field(8) * weight[:, None]


def _compute_alar_width_field(regions: RegionWeights) -> FloatArray:
    field = regions.compute_bilateral_field("alare", (16, 18, 24), (0.5, 0, 0), (-1, -1, 0), 0.3)
    weight = smoothstep(regions.abs_x, 0, regions.points["alare"][0]) * smoothstep(regions.distance_to_lips, 0, 6)
    return field * weight[:, None]


def _compute_nose_length_field(regions: RegionWeights) -> FloatArray:
    tangent, _, fraction, _ = _compute_dorsum_frame(regions)
    subnasale_y, alare_x = regions.points["subnasale"][1], regions.points["alare"][0]
    weight = (
        smoothstep(regions.y, subnasale_y - 13, subnasale_y + 1)
        * smoothstep(regions.abs_x, alare_x + 12, alare_x - 8)
        * smoothstep(fraction, 0.15, 0.9)
    )
    weight *= smoothstep(regions.z, regions.points["alar_crease"][2] - 11, regions.points["pronasale"][2] - 2)
    weight = weight * smoothstep(regions.distance_to_eyes, 3, 12) * smoothstep(regions.distance_to_lips, 0, 4)
    return np.outer(weight, tangent)


def _compute_chin_weights(regions: RegionWeights, full_weight_y: float) -> FloatArray:
    """Compute (V,) weights that rise from the lower lip and the mouth corners to 1 at height `full_weight_y`."""
    weight = smoothstep(regions.y, regions.points["sublabiale"][1] + 12, full_weight_y)
    return weight * smoothstep(regions.distance_to_lips, 0, 11)


def _compute_chin_projection_field(regions: RegionWeights) -> FloatArray:
    pogonion = regions.points["pogonion"]
    falloff = regions.compute_ellipsoid_falloff(pogonion, (58, 50, 64), 0.12, (0, -3, 0))
    return np.outer(falloff * _compute_chin_weights(regions, pogonion[1] + 1), (0, 0, 1))


def _compute_chin_height_field(regions: RegionWeights) -> FloatArray:
    menton = regions.points["menton"]
    falloff = regions.compute_ellipsoid_falloff(menton, (64, 46, 62), 0.12)
    return np.outer(falloff * _compute_chin_weights(regions, menton[1]), (0, -1, 0))


def _compute_chin_width_field(regions: RegionWeights) -> FloatArray:
    pogonion = regions.points["pogonion"]
    falloff = regions.compute_ellipsoid_falloff(pogonion, (56, 34, 46), 0.35, (0, -4, -8))
    weight = falloff * _compute_chin_weights(regions, pogonion[1] + 2)
    return regions.compute_widening_field(19) * weight[:, None]


def _compute_feature_exclusion(regions: RegionWeights) -> FloatArray:
    """Compute (V, 1) weights that exclude the eyes, nose, lips and ears from a broad field."""
    weight = (
        smoothstep(regions.distance_to_eyes, 2, 16)
        * smoothstep(regions.distance_to_nose, 0, 12)
        * smoothstep(regions.distance_to_lips, 0, 16)
    )
    return (weight * smoothstep(regions.distance_to_ears, 0, 16))[:, None]


def _compute_jaw_width_field(regions: RegionWeights) -> FloatArray:
    field = regions.compute_bilateral_field("gonion", (46, 52, 64), (0.5, 0, 0), (0, 0, 6), 0.1)
    return field * _compute_feature_exclusion(regions)


def _compute_cheek_volume_field(regions: RegionWeights) -> FloatArray:
    field = regions.compute_bilateral_field("malar", (40, 37, 47), (0.55, 0.05, 0.83), (1, -2, -3), 0.05)
    return field * _compute_feature_exclusion(regions)


def _compute_lip_field(regions: RegionWeights, name: str, sign: int, limit_y: float) -> FloatArray:
    """Displace the lip at landmark `name` forwards and away from the mouth line, exposing more vermilion.

    `sign` is 1 for the upper lip and -1 for the lower. The field is zero beyond height `limit_y`.
    """
    lip_point, mouth_distance = regions.points[name], sign * regions.height_above_mouth
    weight = regions.compute_ellipsoid_falloff(lip_point, (regions.points["cheilion"][0] + 9, 34, 36), 0.25)
    weight *= smoothstep(mouth_distance, -3, 4)
    weight *= smoothstep(regions.y, limit_y, lip_point[1] + 2 * sign) * smoothstep(regions.distance_to_nose, 0, 3)
    return np.column_stack([np.zeros_like(weight), sign * 0.55 * smoothstep(mouth_distance, -1, 8) * weight, weight])


def _compute_upper_lip_field(regions: RegionWeights) -> FloatArray:
    return _compute_lip_field(regions, "labiale_superius", 1, regions.points["subnasale"][1] - 2)


def _compute_lower_lip_field(regions: RegionWeights) -> FloatArray:
    return _compute_lip_field(regions, "labiale_inferius", -1, regions.points["sublabiale"][1] - 4)


def _compute_periorbital_weights(regions: RegionWeights, margin_mm: float, dy: float) -> FloatArray:
    """Compute (V, 1) weights that reach 1 at `margin_mm` from the lid margins and `dy` mm above the pupils."""
    pupil_y = regions.points["pupil"][1]
    return (
        smoothstep(regions.distance_to_eyes, 0.5, margin_mm)
        * smoothstep(regions.y, pupil_y, pupil_y + dy)
        * smoothstep(regions.distance_to_nose, 0, 8)
    )[:, None]


def _compute_brow_lift_field(regions: RegionWeights) -> FloatArray:
    field = regions.compute_bilateral_field("superciliare", (54, 46, 54), (0, 1, -0.15), (0, 0, -4), 0.38)
    return field * _compute_periorbital_weights(regions, 11, 7)


def _compute_upper_lid_field(regions: RegionWeights) -> FloatArray:
    field = regions.compute_bilateral_field("lid_fold", (25, 13, 24), (0, 1, -0.25), (2, 0, 0), 0.15)
    return field * _compute_periorbital_weights(regions, 6, 6)


def _compute_eye_bag_field(regions: RegionWeights) -> FloatArray:
    field = regions.compute_bilateral_field("lower_lid", (24, 16, 24), (0.1, 0, 1), (0, -1, 0), 0.1)
    return field * _compute_periorbital_weights(regions, 8, -6)


def _compute_face_lift_field(regions: RegionWeights) -> FloatArray:
    field = regions.compute_bilateral_field("jowl", (40, 62, 58), (-0.05, 1, -0.55), (4, 8, -6), 0.2)
    return field * _compute_feature_exclusion(regions)


def _compute_submental_weights(regions: RegionWeights) -> FloatArray:
    cervical_point = regions.points["cervical_point"]
    depth = regions.points["gnathion"][2] - cervical_point[2]
    falloff = regions.compute_ellipsoid_falloff(cervical_point, (58, 38, float(np.clip(depth, 40, 54))), 0.1, (0, 0, 6))
    return falloff * smoothstep(regions.z, cervical_point[2] + depth, cervical_point[2] + 8)


def _compute_neck_lift_field(regions: RegionWeights) -> FloatArray:
    return np.outer(_compute_submental_weights(regions), (0, 0.75, -0.65))


def _compute_ear_setback_field(regions: RegionWeights) -> FloatArray:
    """Displace the ear medially, increasingly with the distance from its attachment."""
    ear_mask = regions.get_region_mask("ears")
    attachment_falloff = smoothstep(regions.compute_boundary_distance(ear_mask), 0, 12)
    lateral_falloff = smoothstep(regions.abs_x, regions.points["tragion"][0] - 8, regions.points["helix"][0] + 8)
    weight = attachment_falloff * lateral_falloff
    # Protrusion is measured from the tragion: if that moved too, a flat ear would need an excessive gain.
    weight *= smoothstep(np.linalg.norm((regions.vertices - regions.points["tragion"])[:, 1:], axis=1), 3, 18)
    return np.outer(-np.sign(regions.x) * weight * ear_mask, (1, 0, 0))


def _compute_body_weight_field(regions: RegionWeights) -> FloatArray:
    cheeks = regions.compute_bilateral_field("buccal", (50, 66, 70), (0.5, -0.08, 0.16), (0, -10, -6), 0.15)
    neck_falloff = regions.compute_ellipsoid_falloff(regions.points["cervical_point"], (95, 42, 66), 0.4, (0, 8, -26))
    neck = regions.compute_widening_field(50) * neck_falloff[:, None] * 0.5
    submental = np.outer(_compute_submental_weights(regions), (0, -0.42, 0.3))
    return (cheeks + neck + submental) * _compute_feature_exclusion(regions)


DISPLACEMENT_FIELDS: dict[str, Callable[[RegionWeights], FloatArray]] = {
    "nose.hump": _compute_hump_field,
    "nose.bridge_width": _compute_bridge_width_field,
    "nose.tip_projection": _compute_tip_projection_field,
    "nose.tip_rotation": _compute_tip_rotation_field,
    "nose.tip_width": _compute_tip_width_field,
    "nose.alar_width": _compute_alar_width_field,
    "nose.length": _compute_nose_length_field,
    "chin.projection": _compute_chin_projection_field,
    "chin.height": _compute_chin_height_field,
    "chin.width": _compute_chin_width_field,
    "jaw.width": _compute_jaw_width_field,
    "cheek.volume": _compute_cheek_volume_field,
    "lips.upper_volume": _compute_upper_lip_field,
    "lips.lower_volume": _compute_lower_lip_field,
    "brow.lift": _compute_brow_lift_field,
    "eyes.upper_lid": _compute_upper_lid_field,
    "eyes.bags": _compute_eye_bag_field,
    "face.lift": _compute_face_lift_field,
    "neck.lift": _compute_neck_lift_field,
    "ears.setback": _compute_ear_setback_field,
    "face.weight": _compute_body_weight_field,
}
