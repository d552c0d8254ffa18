"""Per-view texture maps: one photo sampled into UV space."""

from dataclasses import dataclass, field, fields

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.imaging.colour import to_log
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    compute_signed_distance,
    resize_array,
    sample_bilinear,
    smoothstep,
)
from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.render.lighting import compute_log_shading
from faceage_gui.core.texturing.atlas_maps import COARSE_SIZE, AtlasMaps
from faceage_gui.core.texturing.confidence import TexelConfidence

_MAX_CROP_TO_ATLAS_RATIO = 1.25
_SHADING_SIGMA_TEXELS = 0.8
_DETAIL_COSINE_RANGE = (0.25, 0.55)
_RIM_MAX_VIEW_COSINE = 0.2
_RIM_MIN_HEIGHT_MM = 40  # above the pupils
_HEAD_THRESHOLD = 0.6
_THICKNESS_PERCENTILE = 35
_THICKNESS_MARGIN_MM = 5
_MAX_HAIR_THICKNESS_MM = 16
_DISPLACEMENT_HEIGHT_RANGE_MM = (30, 85)


@dataclass(frozen=True, eq=False)
class ViewTexture:
    """One photo in UV space. All fields but `texels` are coarse maps.

    texels: (S, S, 3) uint8 samples, regardless of visibility.
    colour: log albedo. light: the log shading subtracted from it.
    confidence: that the photo shows this texel. detail_confidence: that it does so without stretching.
    view_cosine: normal · view direction. hair, beard, eyewear: their alphas.
    scalp_hair, scalp_confidence: scalp coverage, estimated even at grazing angles, and its confidence.
    """

    texels: Image
    colour: FloatArray
    light: FloatArray
    confidence: FloatArray
    detail_confidence: FloatArray
    view_cosine: FloatArray
    hair: FloatArray
    beard: FloatArray
    eyewear: FloatArray
    scalp_hair: FloatArray
    scalp_confidence: FloatArray
    is_mirrored: bool = field(default=False, kw_only=True)

    def flip_horizontally(self) -> ViewTexture:
        return ViewTexture(
            *(cv2.flip(getattr(self, map_field.name), 1) for map_field in fields(self)[:-1]), is_mirrored=True
        )


def unwrap_photo(atlas_maps: AtlasMaps, image_points: FloatArray, photo: Image) -> Image:
    """Sample `photo` into an (S, S, 3) atlas, given each vertex's `image_points` (V, 2)."""
    box = Crop.from_image(photo).compute_bounding_box(image_points)
    box_side = max(box[2] - box[0], box[3] - box[1])
    # Upsample a small face bicubically first, to avoid bilinear interpolation artefacts.
    max_side = min(
        2 * box_side if box_side < atlas_maps.size / 2 else box_side, round(_MAX_CROP_TO_ATLAS_RATIO * atlas_maps.size)
    )
    crop = Crop.from_box(box, max_side)
    sample_coordinates = atlas_maps.fine_raster.interpolate_values(
        crop.from_photo(image_points), atlas_maps.model.mesh.triangles
    )
    return sample_bilinear(crop.extract_image(photo), sample_coordinates)


def extract_view_texture(atlas_maps: AtlasMaps, fit: Fit, view_index: int, photo: Image, mattes: Mattes) -> ViewTexture:
    """Sample `photo` into UV space and compute its shading and confidence maps."""
    projected_head = ProjectedHead.from_fit(atlas_maps.model, fit, view_index, mattes.crop)
    points = _project_hair_surface(atlas_maps, projected_head, mattes)
    texels = unwrap_photo(atlas_maps, mattes.crop.to_photo(points), photo)
    log_colour = to_log(resize_array(texels, (COARSE_SIZE, COARSE_SIZE)))
    texel_confidence = TexelConfidence(
        atlas_maps, projected_head, mattes, atlas_maps.interpolate_values(points), log_colour
    )
    log_shading = compute_log_shading(projected_head.normals, fit.views[view_index].light)
    light = blur_gaussian(atlas_maps.extrapolate_values(log_shading), _SHADING_SIGMA_TEXELS)
    detail_confidence = texel_confidence.confidence * np.maximum(
        smoothstep(texel_confidence.view_cosine, *_DETAIL_COSINE_RANGE), atlas_maps.inner_face_weight
    )
    maps = (
        texel_confidence.colour - light,
        light,
        texel_confidence.confidence,
        detail_confidence,
        texel_confidence.view_cosine,
        texel_confidence.hair,
        *(sample_bilinear(matte, texel_confidence.sample_coordinates) for matte in (mattes.beard, mattes.eyewear)),
        *texel_confidence.estimate_scalp_hair(),
    )
    return ViewTexture(texels, *(np.asarray(values, np.float32) for values in maps))


def _project_hair_surface(atlas_maps: AtlasMaps, projected_head: ProjectedHead, mattes: Mattes) -> FloatArray:
    """Return (V, 2) projected vertices, with the scalp displaced along its normals to the hair's surface."""
    mesh = projected_head.model.mesh
    is_silhouette = (
        (mesh.regions["scalp"] > 0.9)
        & (np.abs(projected_head.view_cosine) < _RIM_MAX_VIEW_COSINE)
        & (projected_head.vertices[:, 1] > atlas_maps.pupil_midpoint[1] + _RIM_MIN_HEIGHT_MM)
    )
    if not is_silhouette.any():
        return projected_head.image_points
    inset_map_px = compute_signed_distance(np.pad(mattes.hair + mattes.skin > _HEAD_THRESHOLD, 1))
    inset_mm = (
        sample_bilinear(inset_map_px, projected_head.image_points[is_silhouette] + 1) / projected_head.pixels_per_mm
    )
    thickness_mm = np.clip(
        np.percentile(inset_mm, _THICKNESS_PERCENTILE) - _THICKNESS_MARGIN_MM, 0, _MAX_HAIR_THICKNESS_MM
    )
    displacement_weight = smoothstep(
        projected_head.model.shape.mean[:, 1] - atlas_maps.pupil_midpoint[1], *_DISPLACEMENT_HEIGHT_RANGE_MM
    )
    return projected_head.camera.project_points(
        projected_head.vertices + thickness_mm * displacement_weight[:, None] * projected_head.normals
    )
