"""Per-texel confidence that a photo shows the head's surface, and not background, hair or clothing."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    compute_distance_transform,
    compute_signed_distance,
    lerp,
    sample_bilinear,
    smoothstep,
)
from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.texturing.atlas_maps import AtlasMaps

_MIN_EAR_CONTRAST = 0.05  # median high-pass log brightness
_CONTOUR_DEPTH_RANGE_MM = (22, 12)
_PERSON_THRESHOLD = 0.6
_SKIN_INSET_RANGE_MM = (1, 6)
_OUTER_INSET_RANGE_MM = (1.5, 6)
_OUTER_COSINE_RANGE = (0.2, 0.48)
_INNER_INSET_RANGE_MM = (1, 5)
_INNER_COSINE_RANGE = (-0.15, 0.05)
_NECK_COSINE_RANGE = (0.65, 0.4)
_SCALP_OFFSET_MM = 4
_PROFILE_SINE_RANGE = (0.3, 0.6)
_FRINGE_HEIGHT_RANGE_MM = (-12, 6)
_CONTOUR_MARGIN_MM = 2.5
_DEPTH_TEST_RANGE_MM = (9, 4)
_MIN_EAR_SKIN_FRACTION = 0.7
_CLASS_ALPHA_RANGE = (0.6, 0.9)
_SCALP_EXTRA_INSET_MM = 3
_PROFILE_COSINE_PENALTY = 0.4
_ISOLATION_SIGMA_TEXELS = 4
_ISOLATION_RANGE = (0.6, 0.35)
_SCALP_SIGMA_MM = 2
_SCALP_COSINE_RANGE = (-0.1, 0.1)
_SCALP_ALPHA_RANGE = (0.2, 0.6)
_INNER_FACE_DEPTH_TOLERANCE_MM = 10
_CHART_INSET_RANGE_TEXELS = (2, 7)
_EAR_MIN_YAW_SINE = 0.5
_EAR_MARGIN_RANGE_TEXELS = (5, 1)
_OCCLUDER_MARGIN_RANGE_MM = (1.5, 5)
_NECK_MARGIN_RANGE_MM = (5, 12)
_NECK_HAIR_DISTANCE_RANGE_MM = (16, 8)
_EYEWEAR_FRONT_DEPTH_RANGE_MM = (28, 18)  # behind the pupils


@dataclass(frozen=True, eq=False)
class TexelConfidence:
    """Coarse confidence maps of one photo.

    `sample_coordinates` are the texels' positions in `mattes.crop`, and `colour` is log RGB.
    """

    atlas_maps: AtlasMaps
    projected_head: ProjectedHead
    mattes: Mattes
    sample_coordinates: FloatArray
    colour: FloatArray

    @cached_property
    def view_cosine(self) -> FloatArray:
        return self.atlas_maps.interpolate_values(self.projected_head.view_cosine)

    @cached_property
    def hair(self) -> FloatArray:
        return sample_bilinear(self.mattes.hair, self.sample_coordinates) * self._hair_prior

    @cached_property
    def confidence(self) -> FloatArray:
        atlas_maps, view_cosine, regions = self.atlas_maps, self.view_cosine, self.atlas_maps.regions
        person_inset_mm = self._sample_inset_mm(self.mattes.person > _PERSON_THRESHOLD)
        class_alpha = sample_bilinear(self.mattes.head - self.mattes.headwear, self.sample_coordinates)
        hair_or_skin = smoothstep(class_alpha, *_CLASS_ALPHA_RANGE)
        skin_inset_mm = self._sample_inset_mm(self.mattes.skin + self.mattes.eyewear > 0.5)
        # A collar casts a shadow on the neck.
        inside_skin = lerp(
            smoothstep(skin_inset_mm, *_SKIN_INSET_RANGE_MM),
            smoothstep(skin_inset_mm, *_NECK_MARGIN_RANGE_MM),
            regions["neck"],
        )
        class_confidence = lerp(inside_skin, hair_or_skin, self._hair_prior)
        outer = (
            class_confidence
            * smoothstep(person_inset_mm - _SCALP_EXTRA_INSET_MM * regions["scalp"], *_OUTER_INSET_RANGE_MM)
            * smoothstep(view_cosine, *_OUTER_COSINE_RANGE)
        )
        # The steep sides of the nose and eyelids are valid in a frontal view, but not in a profile.
        inner_facing = smoothstep(view_cosine - _PROFILE_COSINE_PENALTY * self._profile_weight, *_INNER_COSINE_RANGE)
        inner = smoothstep(person_inset_mm, *_INNER_INSET_RANGE_MM) * inner_facing
        confidence = (
            self._visibility
            * lerp(outer, inner, atlas_maps.inner_face_weight)
            * (1 - regions["neck"] * smoothstep(view_cosine, *_NECK_COSINE_RANGE))
        )
        confidence *= (1 - self._compute_ear_rejection()) * self._compute_occluder_clearance()
        # A long beard hides the neck, and hair beside the neck shades it.
        hair_distance_mm = -self._sample_inset_mm(self.mattes.hair > 0.5)
        beard = sample_bilinear(self.mattes.beard, self.sample_coordinates) * (1 - atlas_maps.beard_weight)
        neck_rejection = np.maximum(beard, smoothstep(hair_distance_mm, *_NECK_HAIR_DISTANCE_RANGE_MM))
        confidence *= 1 - regions["neck"] * neck_rejection
        # Suppress isolated regions on the neck.
        isolation = smoothstep(blur_gaussian(confidence, _ISOLATION_SIGMA_TEXELS), *_ISOLATION_RANGE)
        return confidence * (1 - regions["neck"] * isolation)

    def estimate_scalp_hair(self) -> tuple[FloatArray, FloatArray]:
        """Return scalp hair coverage and its confidence, sampled just above the scalp, even at grazing angles."""
        projected_head = self.projected_head
        raised_vertices = projected_head.vertices + _SCALP_OFFSET_MM * projected_head.normals
        scalp_coordinates = self.atlas_maps.interpolate_values(projected_head.camera.project_points(raised_vertices))
        covered = self.mattes.hair + self.mattes.headwear  # most people have hair under a hat
        scalp, hair = (
            sample_bilinear(blur_gaussian(matte, _SCALP_SIGMA_MM * projected_head.pixels_per_mm), scalp_coordinates)
            for matte in (covered + self.mattes.skin, covered)
        )
        is_in_frame = self._sample_inset_mm(self.mattes.person >= 0) > 0
        confidence = (
            smoothstep(self.view_cosine, *_SCALP_COSINE_RANGE)
            * self._visibility
            * smoothstep(scalp, *_SCALP_ALPHA_RANGE)
        )
        return (hair + 1e-3) / (scalp + 1e-3), confidence * is_in_frame

    @property
    def _profile_weight(self) -> float:
        return float(smoothstep(abs(self.projected_head.camera.rotation[2, 0]), *_PROFILE_SINE_RANGE))

    @cached_property
    def _hair_prior(self) -> FloatArray:
        """Where hair is valid texture: on the scalp and forehead, but not on a cheek, an ear or the neck."""
        regions = self.atlas_maps.regions
        fringe = smoothstep(self.atlas_maps.height_above_eyes_mm, *_FRINGE_HEIGHT_RANGE_MM) * regions["face"]
        return np.maximum(regions["scalp"], fringe)

    def _compute_occluder_clearance(self) -> FloatArray:
        """Return 0 on and near headwear, clothes, held objects and the arms of spectacles, and 1 elsewhere."""
        mattes = self.mattes
        object_inset_mm = self._sample_inset_mm(mattes.person - mattes.hair - mattes.skin - mattes.eyewear > 0.5)
        clearance = smoothstep(-object_inset_mm, *_OCCLUDER_MARGIN_RANGE_MM)
        if mattes.eyewear.max() <= 0.5:
            return clearance
        # The front of the spectacles is kept whole: the eyes behind it cannot be synthesised.
        depth_mm = self.atlas_maps.pupil_midpoint[2] - self.atlas_maps.positions[..., 2]
        eyewear_clearance = smoothstep(-self._sample_inset_mm(mattes.eyewear > 0.5), *_OCCLUDER_MARGIN_RANGE_MM)
        return clearance * np.maximum(eyewear_clearance, smoothstep(depth_mm, *_EYEWEAR_FRONT_DEPTH_RANGE_MM))

    def _sample_inset_mm(self, mask: BoolArray) -> FloatArray:
        """Return each texel's signed distance in mm inside `mask`, treating the crop's border as outside."""
        inset_mm = compute_signed_distance(np.pad(mask, 1)) / self.projected_head.pixels_per_mm
        return sample_bilinear(inset_mm, self.sample_coordinates + 1)

    @cached_property
    def _visibility(self) -> FloatArray:
        """Depth-test visibility, excluding texels near an occluding contour that a small fit error would hide."""
        atlas_maps, projected_head = self.atlas_maps, self.projected_head
        projection = projected_head.camera.project_with_depth(projected_head.vertices)
        image_points, depth = (atlas_maps.interpolate_values(values) for values in projection)
        depth_buffer = np.minimum(projected_head.raster.depth, 10000.0)
        kernel_size = 2 * max(1, round(_CONTOUR_MARGIN_MM * projected_head.pixels_per_mm)) + 1
        surface_depth = sample_bilinear(cv2.dilate(depth_buffer, np.ones((2, 2), np.uint8)), image_points)
        depth_test = smoothstep(depth - surface_depth, *_DEPTH_TEST_RANGE_MM)
        nearest_depth = cv2.erode(depth_buffer, np.ones((kernel_size, kernel_size), np.uint8))
        depth_gap_mm = depth - sample_bilinear(nearest_depth, image_points)
        excess_gap_mm = depth_gap_mm - _INNER_FACE_DEPTH_TOLERANCE_MM * atlas_maps.inner_face_weight
        visibility = blur_gaussian(depth_test * smoothstep(excess_gap_mm, *_CONTOUR_DEPTH_RANGE_MM), 0.8)
        chart_inset = compute_distance_transform(~atlas_maps.coarse_raster.mask)
        return visibility * smoothstep(chart_inset, *_CHART_INSET_RANGE_TEXELS)

    def _compute_ear_rejection(self) -> FloatArray:
        """Return the weight of occluded or misregistered ears, dilated to cover the real ear, for synthesis."""
        atlas_maps, yaw_sine = self.atlas_maps, self.projected_head.camera.rotation[2, 0]
        ear_mask, is_near_side = atlas_maps.regions["ears"] > 0.3, yaw_sine * atlas_maps.positions[..., 0] > 0
        visible_ear_mask = ear_mask & is_near_side & (self.view_cosine > 0.3)
        contrast = np.abs(self.colour[..., 1] - blur_gaussian(self.colour[..., 1].copy(), 3))
        skin_alpha = sample_bilinear(self.mattes.skin, self.sample_coordinates)
        is_registered = (
            abs(yaw_sine) > _EAR_MIN_YAW_SINE
            and visible_ear_mask.any()
            and skin_alpha[visible_ear_mask].mean() > _MIN_EAR_SKIN_FRACTION
            and np.median(contrast[visible_ear_mask]) > _MIN_EAR_CONTRAST
        )
        behind_ear_weight = smoothstep(atlas_maps.positions[..., 2] - atlas_maps.positions[ear_mask, 2].max(), 0, -10)
        dilation_texels = lerp(2.0, 6 + 14 * atlas_maps.regions["scalp"] * (1 - self.hair), behind_ear_weight)
        ear_distance = compute_distance_transform(ear_mask) - self._profile_weight * dilation_texels
        return smoothstep(ear_distance, *_EAR_MARGIN_RANGE_TEXELS) * ~(is_near_side & is_registered)
