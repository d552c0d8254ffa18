"""Decomposition of an image's skin into the layers that rejuvenation removes and ageing adds."""

from functools import cached_property

import cv2
import numpy as np

from faceage_gui.core.ageing.appearance.ageing_input import AgeingInput
from faceage_gui.core.ageing.appearance.region_masks import MASK_SIZE, RegionMasks
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.colour import to_log
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    blur_weighted,
    inpaint_push_pull,
    lerp,
    resize_array,
    sample_bilinear,
    smoothstep,
)
from faceage_gui.core.imaging.gradients import StructureTensor
from faceage_gui.core.imaging.sharpness import estimate_matching_blur_sigma

# A `_RANGE` is a pair of smoothstep edges, and `_LIMITS` clip. Colours are in log units. A cell is a coarse pixel.
_CELL_SIZE_MM = 1.5
_OPAQUE_ALPHA_RANGE, _INTERIOR_ALPHA_RANGE, _INTERIOR_SIGMA_CELLS, _MIN_OPAQUE_WEIGHT = (
    (0.7, 1.0),
    (0.6, 0.97),
    0.8,
    0.9,
)
_CREASE_SIGMA_MM, _FINE_SIGMA_MM, _MEDIUM_SIGMA_MM, _BLEMISH_SIGMA_MM = 0.45, 0.75, 2.0, 5.0
_SHARPNESS_SIGMA_MM, _MIN_SHARPNESS_SIGMA_PX, _SHARP_RATIO, _BLURRED_RATIO = 0.4, 0.7, 0.45, 0.15

_COLOUR_INLIER_RANGE, _OFFSET_SIGMA_CELLS, _LOCAL_OFFSET_WEIGHT, _MEDIAN_OFFSET_WEIGHT = (0.6, 0.3), 7, 0.7, 0.3
_DETAIL_SIGMA_CELLS, _STUBBLE_SIGMA_CELLS = 1.5, 1.2
_DEFAULT_GRAIN, _MIN_GRAIN, _ROUGHNESS_RATIO_RANGE = 0.02, 0.006, (1.15, 2.0)
_STUBBLE_DARKNESS_RANGE, _DENSITY_SIGMA_CELLS, _DENSITY_RANGE = (0.08, 0.35), 6, (0.015, 0.09)
_COHERENCE_RANGE = (0.75, 0.5)
_JAW_PERIPHERY_RANGE = (0.0, 0.3)
_STUBBLE_MARGIN_SIGMA_CELLS, _STUBBLE_MARGIN_RANGE = 2.0, (0.05, 0.5)
_JAW_SHADOW = 0.6
"""The typical log darkness of the skin under the jaw, relative to the beardless face."""
_SHADOW_REDNESS_LOSS_RANGE, _BASE_SHADOW_WEIGHT, _RED_SHADOW_WEIGHT = (0.25, 0.0), 0.35, 0.65

_BLEMISH_LIMITS, _PORE_STD, _STUBBLE_REMOVAL_RANGE = (-0.4, 0.25), 0.009, (0.0, 0.75)
_BEARD_FEATHER_SIGMA_CELLS, _BEARD_FEATHER_RANGE, _BEARD_OPACITY_RANGE = 2.0, (0.0, 0.5), (0.25, 1.05)
_UNIFORMITY_SIGMA_CELLS, _UNIFORMITY_RANGE, _STUBBLE_WRINKLE_OCCLUSION = 3, (0.35, 0.15), 0.7
_CREASE_LIMITS, _EYE_SPOT_WEIGHT = (-0.12, 0.03), 0.8
_HAIR_DETAIL_WEIGHT, _MIN_HAIR_DARKNESS, _STUBBLE_EXTRA_GAIN, _SINGLE_HAIR_GAIN = 0.5, 0.08, 0.3, 1.8
_BROW_WEIGHT, _MAX_BROW_GAIN, _MAX_STUBBLE_GAIN = 0.55, 1.2, 1.8
_EXPOSURE_STRIDE_PX, _SKIN_TO_WHITE, _HIGHLIGHT_PERCENTILE, _HIGHLIGHT_TO_WHITE, _MIN_EXPOSURE = 4, 0.5, 99, 0.1, 0.35


class SkinDecomposition:
    """Computes layers (h, w) of weights or log gains. It holds large intermediates, so callers discard it after use."""

    def __init__(self, ageing_input: AgeingInput, region_masks: RegionMasks) -> None:
        self._input, self._region_masks = ageing_input, region_masks
        skin_matte, cell_size_px = ageing_input.skin_matte, max(1.0, ageing_input.pixels_per_mm * _CELL_SIZE_MM)
        self._coarse_shape = tuple(max(2, round(side / cell_size_px)) for side in skin_matte.shape)
        self._coarse_uv = self._downsample_map(ageing_input.uv)
        self._log_luminance = to_log(cv2.cvtColor(ageing_input.image, cv2.COLOR_RGB2GRAY))
        self._skin_weight = smoothstep(skin_matte, *_OPAQUE_ALPHA_RANGE) + np.float32(1e-4)
        blurred_matte = blur_gaussian(self._downsample_map(skin_matte), _INTERIOR_SIGMA_CELLS)
        self._interior = self._upsample_map(smoothstep(blurred_matte, *_INTERIOR_ALPHA_RANGE))
        coarse_masks = cv2.split(sample_bilinear(region_masks.masks, self._coarse_uv * MASK_SIZE - 0.5))
        self._coarse_featureless, self._coarse_beard_region, self._coarse_brows, self._coarse_periphery = coarse_masks
        self._fine_low_pass = self._blur_luminance(_FINE_SIGMA_MM)

    def _downsample_map(self, values: FloatArray) -> FloatArray:
        return resize_array(values, self._coarse_shape)

    def _upsample_map(self, coarse_map: FloatArray) -> FloatArray:
        return resize_array(np.asarray(coarse_map, np.float32), self._log_luminance.shape)

    def _blur_luminance(self, sigma_mm: float) -> FloatArray:
        """Apply normalised convolution over the skin, so that hair and background do not bleed into it."""
        sigma = sigma_mm * self._input.pixels_per_mm
        return blur_gaussian(self._log_luminance * self._skin_weight, sigma) / blur_gaussian(self._skin_weight, sigma)

    @property
    def fine_detail(self) -> FloatArray:
        """Log luminance above the reference frame's resolution: pores, single hairs and grain."""
        return self._log_luminance - self._fine_low_pass

    @cached_property
    def featureless_mask(self) -> FloatArray:
        return self._upsample_map(self._coarse_featureless) * self._interior

    @cached_property
    def _coarse_beard(self) -> FloatArray:
        return self._downsample_map(self._input.beard_matte)

    @cached_property
    def _stubble_maps(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Coarse maps: the beard region's excess roughness and darkness in 0..1, and its beardless log colour.

        The mattes label stubble as skin, so it is a skin texture whose amplitude is measured against the upper face.
        """
        region, skin_weight = self._coarse_beard_region, self._downsample_map(self._skin_weight)
        colours = (
            self._downsample_map(to_log(self._input.image) * self._skin_weight[..., None]) / skin_weight[..., None]
        )
        generic_atlas = self._input.beardless_log_colour
        generic_colours = sample_bilinear(generic_atlas, self._coarse_uv * len(generic_atlas) - 0.5)
        offset = colours - generic_colours
        reference = self._coarse_featureless * (1 - np.maximum(region, self._coarse_beard)) ** 2
        reference *= smoothstep(skin_weight, _MIN_OPAQUE_WEIGHT, 1)
        median_offset = (
            np.median(offset[reference > 0.5], axis=0) if (reference > 0.5).any() else np.zeros(3, np.float32)
        )
        reference *= smoothstep(np.abs(offset - median_offset).max(axis=2), *_COLOUR_INLIER_RANGE)
        local_offset = blur_weighted(offset, reference, _OFFSET_SIGMA_CELLS)
        beardless = generic_colours + _LOCAL_OFFSET_WEIGHT * local_offset + _MEDIAN_OFFSET_WEIGHT * median_offset

        detail = blur_gaussian(self._downsample_map(np.abs(self.fine_detail) * self._interior), _DETAIL_SIGMA_CELLS)
        grain = float(np.median(detail[reference > 0.5])) if (reference > 0.5).any() else _DEFAULT_GRAIN
        roughness = smoothstep(detail / (grain + _MIN_GRAIN), *_ROUGHNESS_RATIO_RANGE)
        deficit = (beardless - colours)[..., :2].mean(axis=2)
        darkness = smoothstep(blur_gaussian(deficit * skin_weight, _DETAIL_SIGMA_CELLS), *_STUBBLE_DARKNESS_RANGE)
        return region * roughness, region * darkness, beardless

    @cached_property
    def _coarse_stubble(self) -> FloatArray:
        roughness, darkness, _ = self._stubble_maps
        mesh_weight = blur_gaussian(self._downsample_map(self._input.mesh_weight), _STUBBLE_MARGIN_SIGMA_CELLS)
        stubble = blur_gaussian(np.maximum(roughness, darkness), _STUBBLE_SIGMA_CELLS)
        return stubble * smoothstep(mesh_weight, *_STUBBLE_MARGIN_RANGE)

    def _compute_isotropy(self) -> FloatArray:
        """Return a coarse weight that is 0 where the detail has one direction, as along a crease, and 1 on stubble."""
        detail = self.fine_detail * self._interior
        tensor = StructureTensor.from_gradients(cv2.Sobel(detail, -1, 1, 0), cv2.Sobel(detail, -1, 0, 1))
        moments = self._downsample_map(cv2.merge([*tensor.orientation, tensor.energy]))
        cosine, sine, energy = cv2.split(blur_gaussian(moments, _DETAIL_SIGMA_CELLS))
        return smoothstep(np.hypot(cosine, sine) / (energy + 1e-6), *_COHERENCE_RANGE)

    def _estimate_jaw_shadow(self, beardless: FloatArray) -> FloatArray:
        """Return the coarse log darkness due to the jaw's shadow, which keeps the redness that a beard lacks."""
        deficit = beardless - to_log(resize_array(self._input.image, self._coarse_shape))
        redness_loss = blur_gaussian(deficit[..., 0] - deficit[..., 2], _DETAIL_SIGMA_CELLS)
        weight = _BASE_SHADOW_WEIGHT + _RED_SHADOW_WEIGHT * smoothstep(redness_loss, *_SHADOW_REDNESS_LOSS_RANGE)
        return _JAW_SHADOW * blur_gaussian(self._coarse_periphery, _DETAIL_SIGMA_CELLS) * weight

    def estimate_blur_sigma(self) -> float:
        """Return the sigma in pixels that matches synthetic detail to the sharpness of the eyes, brows and lips."""
        feature_weight = self._upsample_map(1 - self._coarse_featureless) * self._interior
        is_feature = (feature_weight > 0.5) & (self._skin_weight > _MIN_OPAQUE_WEIGHT)
        if not is_feature.any():
            return 0.0
        sigma = max(_SHARPNESS_SIGMA_MM * self._input.pixels_per_mm, _MIN_SHARPNESS_SIGMA_PX)
        high_pass = self._log_luminance - blur_gaussian(self._log_luminance, sigma)
        band_pass = self._fine_low_pass - self._blur_luminance(_MEDIUM_SIGMA_MM)
        return estimate_matching_blur_sigma(
            np.abs(high_pass[is_feature]).mean(),
            np.abs(band_pass[is_feature]).mean(),
            self._input.pixels_per_mm,
            sharp_ratio=_SHARP_RATIO,
            blurred_ratio=_BLURRED_RATIO,
        )

    def compute_beard_opacity(self) -> FloatArray:
        """Return the (h, w) fraction of the beard matte that is hair. Skin and lips show through a short beard."""
        _, _, beardless = self._stubble_maps
        colours = blur_gaussian(to_log(self._input.image), _CREASE_SIGMA_MM * self._input.pixels_per_mm)
        opacity = smoothstep(
            np.maximum.reduce(cv2.split(cv2.absdiff(colours, self._upsample_map(beardless)))), *_BEARD_OPACITY_RANGE
        )
        return lerp(1.0, opacity * self._upsample_map(self._coarse_featureless), self._input.mesh_weight)

    def compute_rejuvenation_layers(self) -> list[FloatArray]:
        """Return the blemishes outside the frame, the beard and stubble masks, and half the RGB log removal gain."""
        _, _, beardless = self._stubble_maps
        stubble = smoothstep(self._coarse_stubble, *_STUBBLE_REMOVAL_RANGE)
        band_pass = np.clip(self._fine_low_pass - self._blur_luminance(_BLEMISH_SIGMA_MM), *_BLEMISH_LIMITS)
        blemishes = band_pass * self._upsample_map(self._coarse_periphery) * self._interior
        sigma = _FINE_SIGMA_MM * self._input.pixels_per_mm
        weighted_colours = blur_gaussian(to_log(self._input.image) * self._skin_weight[..., None], sigma)
        colours = weighted_colours / blur_gaussian(self._skin_weight, sigma)[..., None]
        pores = blur_gaussian(np.random.default_rng(0).standard_normal(blemishes.shape, np.float32), sigma / 4)
        # Beyond the mesh, a long beard hides clothes or background.
        mesh_weight = self._downsample_map(self._input.mesh_weight)
        beard = smoothstep(blur_gaussian(self._coarse_beard, _BEARD_FEATHER_SIGMA_CELLS), *_BEARD_FEATHER_RANGE)
        coarse_colours = to_log(resize_array(self._input.image, self._coarse_shape))
        surroundings = inpaint_push_pull(coarse_colours, (1 - mesh_weight) * (1 - beard) ** 4)
        hidden_colours = lerp(beardless, surroundings, (1 - mesh_weight) * beard)
        # The generic jaw shadow is not exactly where the photo's is, so only a dense beard is darkened there.
        darkening = blur_gaussian((coarse_colours - hidden_colours).mean(axis=2), _STUBBLE_SIGMA_CELLS).clip(0)
        jaw_weight = smoothstep(self._coarse_periphery, *_JAW_PERIPHERY_RANGE) * (1 - beard)
        hidden_colours += (jaw_weight * darkening)[..., None]
        beard_mask = np.maximum(self._input.beard_matte, self._upsample_map(beard * self._coarse_featureless))
        beard_mask *= 1 - sample_bilinear(self._region_masks.lip_mask, self._input.uv * MASK_SIZE - 0.5)
        removal_gain = self._upsample_map(hidden_colours) + (_PORE_STD / pores.std() * pores)[..., None] - colours
        if not self._input.is_colour:
            removal_gain = np.repeat(removal_gain.mean(axis=2, keepdims=True), 3, axis=2)
        return [blemishes, beard_mask, self._upsample_map(stubble), *cv2.split(removal_gain / 2)]

    def compute_ageing_layers(self, relief: FloatArray) -> list[FloatArray]:
        """Return the subject's creases, `relief` (h, w, 3) masked to exposed skin, and two log gains for greying.

        They are half that of the stubble, to fit the quantised range, and that of the brows.
        """
        (roughness, coarse_darkness, beardless), medium_low_pass = (
            self._stubble_maps,
            self._blur_luminance(_MEDIUM_SIGMA_MM),
        )
        # A shadow is dark but smooth, and wrinkled skin is rough but not dark.
        density = blur_gaussian(roughness * coarse_darkness, _DENSITY_SIGMA_CELLS)
        stubble = self._coarse_stubble * smoothstep(density, *_DENSITY_RANGE) * self._compute_isotropy()
        coarse_luminance = self._downsample_map(medium_low_pass)
        contrast = np.abs(coarse_luminance - blur_gaussian(coarse_luminance, _UNIFORMITY_SIGMA_CELLS))
        uniformity = smoothstep(contrast, *_UNIFORMITY_RANGE)  # excludes spectacle rims and locks of hair
        occlusion = np.maximum(_STUBBLE_WRINKLE_OCCLUSION * stubble, self._coarse_beard)
        exposed_skin = self.featureless_mask * self._upsample_map(uniformity * (1 - occlusion))
        band_pass = np.clip(self._blur_luminance(_CREASE_SIGMA_MM) - medium_low_pass, *_CREASE_LIMITS)
        creases = band_pass * exposed_skin * self._upsample_map(1 - self._coarse_beard_region)
        early_wrinkles, late_wrinkles, spots = (channel * exposed_skin for channel in cv2.split(relief))
        eyes = sample_bilinear(self._region_masks.aperture_masks, self._input.uv * MASK_SIZE - 0.5)[..., 0]

        darkness = (self._upsample_map(beardless[..., 1]) - medium_low_pass).clip(0)
        darkness = darkness + _HAIR_DETAIL_WEIGHT * self.fine_detail
        stubble_gain = darkness + self._upsample_map(_STUBBLE_EXTRA_GAIN * stubble - _MIN_HAIR_DARKNESS)
        shadow = self._upsample_map(self._estimate_jaw_shadow(beardless))
        # Single hairs turn grey even in the shadow.
        hair_gain = np.clip(_SINGLE_HAIR_GAIN * (medium_low_pass - self._log_luminance), 0, stubble_gain.clip(0))
        stubble_gain = np.maximum(stubble_gain - shadow, hair_gain).clip(0, _MAX_STUBBLE_GAIN)
        stubble_gain *= self._upsample_map(stubble)
        if self._input.beard_matte.any():  # an opaque beard is greyed as hair
            stubble_gain *= 1 - self._input.beard_matte * self.compute_beard_opacity()
        brow_weight = self._upsample_map(_BROW_WEIGHT * self._coarse_brows)
        brow_gain = brow_weight * np.clip(darkness - _MIN_HAIR_DARKNESS, 0, _MAX_BROW_GAIN)
        return [creases, early_wrinkles, late_wrinkles, spots + _EYE_SPOT_WEIGHT * eyes, stubble_gain / 2, brow_gain]


def estimate_exposure(ageing_input: AgeingInput) -> float:
    """Return the brightness of white hair, 1 in a well-lit photo. Highlights tell dark skin from underexposure."""
    subsample = np.s_[::_EXPOSURE_STRIDE_PX, ::_EXPOSURE_STRIDE_PX]
    log_luminance = to_log(cv2.cvtColor(ageing_input.image[subsample], cv2.COLOR_RGB2GRAY))
    skin = np.average(log_luminance, weights=ageing_input.skin_matte[subsample] + 1e-6)
    highlight = np.percentile(log_luminance, _HIGHLIGHT_PERCENTILE)
    return float(np.clip(np.exp(max(skin + _SKIN_TO_WHITE, highlight + _HIGHLIGHT_TO_WHITE)), _MIN_EXPOSURE, 1.0))
