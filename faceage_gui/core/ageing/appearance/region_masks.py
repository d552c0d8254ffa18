"""Masks of the facial regions that ageing treats differently, in atlas space."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from faceage_gui.core.ageing.appearance.reference_frame import ReferenceFrame
from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.filters import blur_gaussian, compute_distance_transform, sample_bilinear, smoothstep
from faceage_gui.core.render.atlas import interpolate_to_atlas

MASK_SIZE = 512

# Pairs are smoothstep edges: 0 at the first, 1 at the second. Coordinates are the mean head's.
_FEATURE_FEATHER_MM, _LIP_FEATHER_MM, _FRAME_FEATHER_PX, _APERTURE_WEIGHT_RANGE = (1.5, 5), (0, 2), (2, 14), (0.3, 0.6)
_NOSTRIL_X_MM, _NOSTRIL_MIN_Z_MM = (22, 17), 60
_NOSTRIL_BOTTOM_MM, _NOSTRIL_TOP_MM = (-4, -1), (14, 9)  # above the subnasale
_BEARD_LINE_DROP_MM, _BEARD_LINE_RISE_MM, _BEARD_LINE_X_MM, _BEARD_LINE_FEATHER_MM = 1, 38, (28, 74), (7, -3)
_SIDEBURN_TOP_MM, _SIDEBURN_BOTTOM_MM, _SIDEBURN_FRONT_MM, _SIDEBURN_BACK_MM = (45, 35), (-38, -22), (58, 46), (0, 8)
_BEARD_Y_MM, _BEARD_Z_MM, _NECK_Y_MM = (-140, -120), (-5, 8), (-148, -125)
_SCALP_ATTENUATION, _MASK_SIGMA_TEXELS = 0.7, 0.8


@dataclass(frozen=True, eq=False)
class RegionMasks:
    """face_mesh_uv: (478, 2) in 0..1. The other fields are atlas images with S = `MASK_SIZE`.

    frame_coordinates: (S, S, 2) the position of each texel in the reference frame.
    masks: (S, S, 4) in 0..1: featureless skin, the beard region, the brows, and skin outside the frame's face mask.
    aperture_masks: (S, S, 2) the eyes, and the mouth's interior. lip_mask, sideburn_mask: (S, S) in 0..1.
    """

    face_mesh_uv: FloatArray
    frame_coordinates: FloatArray
    masks: FloatArray
    aperture_masks: FloatArray
    lip_mask: FloatArray
    sideburn_mask: FloatArray


def compute_face_mesh_uv(head: HeadModel) -> FloatArray:
    """Return the (478, 2) atlas coordinates of the face mesh points, in 0..1."""
    return head.landmark_embedding.interpolate_values(head.mesh.vertex_uv)


@lru_cache(maxsize=1)
def compute_region_masks(head: HeadModel, reference_frame: ReferenceFrame) -> RegionMasks:
    uv = compute_face_mesh_uv(head)
    frame_coordinates = reference_frame.compute_frame_coordinates(uv * MASK_SIZE - 0.5, (MASK_SIZE, MASK_SIZE))
    regions = {name: interpolate_to_atlas(weights, head.mesh, MASK_SIZE) for name, weights in head.mesh.regions.items()}
    x, y, z = np.moveaxis(interpolate_to_atlas(head.shape.mean, head.mesh, MASK_SIZE), 2, 0)
    landmarks = head.landmark_embedding.interpolate_values(head.shape.mean)
    eye_corners = face_mesh_indices.OUTER_EYE_CORNERS
    texels_per_mm = MASK_SIZE * np.ptp(uv[eye_corners, 0]) / np.ptp(landmarks[eye_corners, 0])

    def compute_exterior_weight(mask: FloatArray, start_mm: float, end_mm: float) -> FloatArray:
        return smoothstep(compute_distance_transform(mask > 0.5) / texels_per_mm, start_mm, end_mm)

    def warp_to_atlas(mask: FloatArray | BoolArray) -> FloatArray:
        return sample_bilinear(mask.astype(np.float32), frame_coordinates)

    brow_mask = warp_to_atlas(reference_frame.rasterise_polygons(*face_mesh_indices.BROWS))
    lip_mask = warp_to_atlas(reference_frame.rasterise_polygons(face_mesh_indices.OUTER_LIPS))
    brows = 1 - compute_exterior_weight(brow_mask, *_FEATURE_FEATHER_MM)
    outside_lips = compute_exterior_weight(lip_mask, *_LIP_FEATHER_MM)
    subnasale_y = landmarks[face_mesh_indices.SUBNASALE, 1]
    nostrils = (
        smoothstep(np.abs(x), *_NOSTRIL_X_MM)
        * smoothstep(y, *(subnasale_y + offset for offset in _NOSTRIL_BOTTOM_MM))
        * smoothstep(y, *(subnasale_y + offset for offset in _NOSTRIL_TOP_MM))
        * (z > _NOSTRIL_MIN_Z_MM)
    )
    outside_eyes = compute_exterior_weight(regions["eyes"], *_FEATURE_FEATHER_MM)
    featureless = outside_eyes * outside_lips * (1 - brows) * (1 - nostrils) * (1 - regions["ears"])
    beard_line_y = subnasale_y - _BEARD_LINE_DROP_MM + _BEARD_LINE_RISE_MM * smoothstep(np.abs(x), *_BEARD_LINE_X_MM)
    beard = featureless * smoothstep(y - beard_line_y, *_BEARD_LINE_FEATHER_MM)
    beard = beard * smoothstep(y, *_BEARD_Y_MM) * smoothstep(z, *_BEARD_Z_MM)
    skin = featureless * (1 - _SCALP_ATTENUATION * regions["scalp"])
    face = warp_to_atlas(smoothstep(compute_distance_transform(~reference_frame.face_mask), *_FRAME_FEATHER_PX))
    periphery = skin * (1 - face) * smoothstep(y, *_NECK_Y_MM)
    masks = blur_gaussian(np.dstack([skin, beard, brows, periphery]), _MASK_SIGMA_TEXELS)
    apertures = smoothstep(np.dstack([regions["eyes"], regions["mouth"]]), *_APERTURE_WEIGHT_RANGE)
    sideburns = smoothstep(y, *_SIDEBURN_TOP_MM) * smoothstep(y, *_SIDEBURN_BOTTOM_MM)
    sideburns *= smoothstep(z, *_SIDEBURN_FRONT_MM) * smoothstep(z, *_SIDEBURN_BACK_MM) * (1 - regions["ears"])
    return RegionMasks(uv, frame_coordinates, masks, apertures, 1 - outside_lips, sideburns.astype(np.float32))
