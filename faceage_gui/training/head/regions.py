"""Soft anatomical regions of the mean head."""

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.filters import smoothstep
from faceage_gui.training.head.patches import Patches
from faceage_gui.training.head.skin import SkinMesh

# The mean hairline: azimuth from the front in degrees, and height above the pupils in mm.
_HAIRLINE = np.array(
    [(0, 70), (25, 69), (42, 58), (55, 32), (66, 8), (76, -12), (90, 4), (112, -22), (140, -58), (180, -66)]
)
_SCALP_TRANSITION_MM = 14
_FACE_TRANSITION_MM = 14
_FACE_MIN_Z_MM = 12
_JAW_TRANSITION_MM = 12
_NOSE_MIN_Z_MM = 60
_BROW_MIN_Z_MM = 40


def _smooth_threshold(distance_mm: FloatArray, width_mm: float) -> FloatArray:
    """Return a smoothstep from 0 to 1 over `width_mm`, centred on `distance_mm` = 0."""
    return smoothstep(distance_mm, -width_mm / 2, width_mm / 2)


def compute_region_weights(
    vertices: FloatArray, landmarks: FloatArray, skin: SkinMesh, patches: Patches
) -> dict[str, FloatArray]:
    """Return each region's (V,) weights in 0..1.

    `vertices` (V, 3) and the iBUG `landmarks` (68, 3) are in mm, with the origin between the ears.
    """
    x, y, z = abs(vertices[:, 0]), vertices[:, 1], vertices[:, 2]
    skin_vertex_count, patch_vertex_count = len(skin.ear_mask), len(patches.recess_mm)
    ears, lips = (np.pad(mask.astype(float), (0, patch_vertex_count)) for mask in (skin.ear_mask, skin.lip_mask))
    eyes = np.pad(1 - patches.mouth_weights, (skin_vertex_count, 0))
    mouth = np.pad(patches.mouth_weights, (skin_vertex_count, 0))
    for region, rims in ((eyes, skin.eyes), (mouth, [skin.mouth])):
        for rim in rims:
            region[np.r_[rim.upper_indices, rim.lower_indices]] = 0.5

    eye_level, chin, nasion, subnasale = landmarks[36:48, 1].mean(), landmarks[8], landmarks[27], landmarks[33]
    hairline = eye_level + np.interp(np.degrees(np.arctan2(x, z)), *_HAIRLINE.T)
    scalp = _smooth_threshold(y - hairline, _SCALP_TRANSITION_MM) * (1 - ears)
    jawline = np.interp(z, [0, 15, 45, chin[2]], [-28, chin[1] + 26, chin[1] + 6, chin[1] - 8])
    above_jawline = _smooth_threshold(y - jawline, _JAW_TRANSITION_MM)
    frontal_weight = _smooth_threshold(z - _FACE_MIN_Z_MM, _FACE_TRANSITION_MM) * above_jawline
    nose_half_width = np.interp(y, [subnasale[1] + 12, nasion[1]], [21, 9])
    nose = (
        _smooth_threshold(nose_half_width - x, 6)
        * _smooth_threshold(y - subnasale[1] + 1, 4)
        * _smooth_threshold(nasion[1] + 4 - y, 8)
        * (z > _NOSE_MIN_Z_MM)
    )
    brow_x = np.abs(landmarks[22:27, 0])
    brows = _smooth_threshold(6 - abs(y - np.interp(x, brow_x, landmarks[22:27, 1]) + 4), 5)
    brows *= _smooth_threshold(x - brow_x[0] + 3, 6) * _smooth_threshold(brow_x[-1] + 2 - x, 6) * (z > _BROW_MIN_Z_MM)
    skin_weight = (1 - scalp) * (1 - ears)
    regions = {
        "face": skin_weight * frontal_weight,
        "neck": skin_weight * (1 - frontal_weight),
        "scalp": scalp,
        "ears": ears,
    }
    regions |= {"eyes": eyes, "mouth": mouth, "lips": lips, "nose": nose, "brows": brows}
    return {name: weights.astype(np.float32) for name, weights in regions.items()}
