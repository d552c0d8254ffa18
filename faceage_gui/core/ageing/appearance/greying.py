"""Hair greying, and pigment restoration of grey hair."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.ageing.appearance.hair_alpha import estimate_hair_alpha
from faceage_gui.core.ageing.appearance.strands import synthesise_strands
from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.imaging.colour import WHITE_LEVEL, levels_to_log, to_log
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    blur_weighted,
    compute_distance_transform,
    lerp,
    resize_array,
    smoothstep,
)

_GREY_FRACTION_CURVE = ((32, 40, 50, 60, 70, 80, 90), (0.0, 0.04, 0.2, 0.48, 0.78, 0.97, 1.0))
_MIN_PIGMENTED_FRACTION, _MIN_GREY_FRACTION = 0.3, 0.2

# Pairs named for a quantity are smoothstep edges: 0 at the first, 1 at the second. A cell is a coarse pixel.
_CELL_SIZE_MM = 1.5
_SCALP_COLOUR_SIGMA_CELLS, _PURE_HAIR_ALPHA, _OPAQUE_SKIN_ALPHA, _MIN_HAIR_AREA_CELLS = 6, (0.6, 1.0), (0.8, 1.0), 20

_WAVE_STD, _WAVE_GAIN_LIMITS, _WAVE_SIGMA_MM = 0.55, (1.4, 3.0), 0.6
_DARK_HAIR_LOG_LUMINANCE, _DARK_CLUMP_WEIGHT, _BASE_CLUMP_WEIGHT = (-1.9, -2.6), 0.3, 0.08
_SHADOW_CONTRAST, _HIGHLIGHT_CONTRAST, _ROOT_SHADING, _ROOT_DISTANCE_MM = 0.7, 0.35, 0.2, (12, 0)
_SKIN_LIGHT_WEIGHT, _SKIN_LIGHT_SIGMA_CELLS, _SKIN_LIGHT_LOG_LIMITS = 0.45, 12, (-0.9, 0.2)
_OWN_SHADING_LOG_LUMINANCE, _OWN_SHADING_CONTRAST, _MAX_OWN_SHADING_WEIGHT = (-1.7, -0.7), 0.75, 0.75
_MIN_BROAD_SHADING = -0.6
_HEADWEAR_SHADOW, _HEADWEAR_SHADOW_MM, _HEADWEAR_ALPHA = 0.55, (20, -4), (0.55, 0.15)
_FRAY_SIGMA_CELLS, _FRAY_STRAND_WEIGHT, _FRAY_ALPHA = 2.0, 0.14, (0.3, 0.85)
_VOLUME_SHADING, _DARK_VOLUME_SHADING, _VOLUME_SIGMA_CELLS, _NEUTRAL_VOLUME_ALPHA = 0.25, 0.15, 10, 0.7
_STRAND_CONTRAST, _WAVE_WEIGHT, _STRAND_PRIORITY_WEIGHT = 0.125, 0.36, 0.8

_SILVER_RGB = np.array([1.0, 0.975, 0.94], np.float32)
_RESIDUAL_ALPHA = (0.05, 0.4)
_SILVER_BASE_LEVEL, _SILVER_LEVEL_SLOPE, _SHOULDER_LEVEL, _SHOULDER_HEIGHT_LEVELS = 124, 0.35, 175, 85
_THINNING_ALPHA, _THINNING_DISTANCE_MM, _THINNING_STRAND_VALUE, _SCALP_BRIGHTNESS = 0.4, (10, 0), (2.0, -1.0), 0.85

_BROWN_RGB = np.array([1.0, 0.78, 0.6], np.float32)
_BROWN_BASE_LEVEL, _BROWN_LEVEL_SLOPE, _BROWN_CONTRAST = 45, 0.2, 1.5
_GREY_SATURATION, _GREY_LEVEL, _HAIR_HALF_WIDTH_MM = (0.32, 0.2), (60, 100), (7, 12)
_HAIRLINE_PIGMENT, _INTERIOR_EXTRA_PIGMENT, _PIGMENT_DISTANCE_MM = 0.6, 0.4, (0, 8)


def compute_greying_fraction(present_age: float, target_age: float) -> float:
    """Return the fraction of pigmented hair that turns grey, or minus the fraction of grey hair that is repigmented."""
    present, target = np.interp([present_age, target_age], *_GREY_FRACTION_CURVE)
    available = max(1 - present, _MIN_PIGMENTED_FRACTION) if target >= present else max(present, _MIN_GREY_FRACTION)
    return float((target - present) / available)


@dataclass(frozen=True, eq=False)
class GreyingLayers:
    """grey_offset, pigment_offset: (h, w, 3) levels to add for fully grey and for fully pigmented hair.

    greying_priority: (h, w) in 0..1; strands with higher values change first.
    """

    grey_offset: FloatArray
    pigment_offset: FloatArray
    greying_priority: FloatArray


@dataclass(frozen=True, eq=False)
class HairInput:
    """An `image` (h, w, 3) and its maps (h, w). `matte` is of scalp hair or of a beard; `skin_matte` excludes it.

    fixed_weight, sideburn_region: as for `estimate_hair_alpha`. exposure: in 0..1, the brightness of white hair.
    blur_sigma: pixels; matches synthetic strands to the sharpness of `image`.
    tint: (3,) the RGB ratios of grey in a monochrome photo.
    """

    image: Image
    matte: FloatArray
    skin_matte: FloatArray
    headwear_matte: FloatArray
    fixed_weight: FloatArray
    sideburn_region: FloatArray
    pixels_per_mm: float
    exposure: float
    blur_sigma: float = 0.0
    tint: FloatArray | None = None


def compute_greying_layers(hair_input: HairInput) -> GreyingLayers:
    """Synthesise grey and pigmented versions of the hair, as offsets from the image."""
    cell_size_px = max(1.0, hair_input.pixels_per_mm * _CELL_SIZE_MM)
    coarse_shape = tuple(max(2, round(side / cell_size_px)) for side in hair_input.matte.shape)
    coarse_matte = resize_array(hair_input.matte, coarse_shape)
    if (coarse_matte > 0.5).sum() < _MIN_HAIR_AREA_CELLS:
        zeros = np.zeros(hair_input.image.shape, np.float32)
        return GreyingLayers(zeros, zeros, np.zeros_like(hair_input.matte))
    return _HairSynthesiser(hair_input, coarse_matte, cell_size_px / hair_input.pixels_per_mm).compute_layers()


class _HairSynthesiser:
    """Separates the hair from its background, and repaints it as a colour times a shading."""

    def __init__(self, hair_input: HairInput, coarse_matte: FloatArray, cell_size_mm: float) -> None:
        self._input, self._coarse_matte, self._cell_size_mm = hair_input, coarse_matte, cell_size_mm
        self._colours = colours = hair_input.image.astype(np.float32)
        coarse_skin = self._downsample_map(hair_input.skin_matte)
        self._skin_distance_mm = compute_distance_transform(coarse_skin > 0.5) * cell_size_mm
        skin_weight = smoothstep(coarse_skin, *_OPAQUE_SKIN_ALPHA)
        self._scalp_colour = blur_weighted(self._downsample_map(colours), skin_weight, _SCALP_COLOUR_SIGMA_CELLS)
        self._unmixed = unmixed = estimate_hair_alpha(
            colours,
            hair_input.matte,
            hair_input.fixed_weight,
            hair_input.sideburn_region,
            self._skin_distance_mm,
            cell_size_mm,
        )
        self._opaque = unmixed.opaque_weight + np.float32(1e-6)
        purity = smoothstep(unmixed.alpha, *_PURE_HAIR_ALPHA)
        self._foreground = lerp(self._upsample_map(unmixed.hair_colour), colours, purity)
        self._foreground_level = cv2.cvtColor(self._foreground, cv2.COLOR_RGB2GRAY)
        self._local_log_luminance = levels_to_log(cv2.cvtColor(unmixed.hair_colour, cv2.COLOR_RGB2GRAY))
        self._mean_log_luminance = float(np.average(self._local_log_luminance, weights=self._opaque))
        self._mean_level = WHITE_LEVEL * np.exp(self._mean_log_luminance)
        self._darkness = smoothstep(self._local_log_luminance, *_DARK_HAIR_LOG_LUMINANCE)

    def _downsample_map(self, values: FloatArray) -> FloatArray:
        return resize_array(values, self._coarse_matte.shape)

    def _upsample_map(self, coarse_map: FloatArray) -> FloatArray:
        return resize_array(coarse_map, self._input.matte.shape)

    def compute_layers(self) -> GreyingLayers:
        strands, waves = self._synthesise_texture()
        alpha = self._compute_alpha(strands)
        # Multiple scattering gives white hair less contrast than dark hair.
        relative_luminance = np.tanh(self._local_log_luminance - self._mean_log_luminance)
        own_broad_shading = np.minimum(_SHADOW_CONTRAST * relative_luminance, _HIGHLIGHT_CONTRAST * relative_luminance)
        broad_shading = self._upsample_map(self._add_shadows(own_broad_shading))
        log_shading = _STRAND_CONTRAST * strands + _WAVE_WEIGHT * waves + broad_shading
        # Fair hair shows its own strands.
        own_detail = np.tanh(levels_to_log(self._foreground_level) - self._upsample_map(self._local_log_luminance))
        own_shading = _OWN_SHADING_CONTRAST * own_detail + self._upsample_map(own_broad_shading)
        own_weight = _MAX_OWN_SHADING_WEIGHT * float(smoothstep(self._mean_log_luminance, *_OWN_SHADING_LOG_LUMINANCE))
        return GreyingLayers(
            self._compute_grey_offset(log_shading + own_weight * (own_shading - log_shading), strands, alpha),
            self._compute_pigment_offset(_BROWN_CONTRAST * log_shading + own_detail, alpha),
            0.5 + 0.5 * np.tanh(_STRAND_PRIORITY_WEIGHT * strands + _WAVE_WEIGHT * waves),
        )

    def _synthesise_texture(self) -> tuple[FloatArray, FloatArray]:
        """Return the (h, w) strands, and the coarser waves and clumps."""
        pixels_per_mm = self._input.pixels_per_mm
        log_luminance = to_log(cv2.cvtColor(self._input.image, cv2.COLOR_RGB2GRAY))
        strands, clumps = synthesise_strands(log_luminance, self._unmixed.alpha, self._opaque.shape, pixels_per_mm)
        band_pass = blur_gaussian(log_luminance, _WAVE_SIGMA_MM * pixels_per_mm)
        band_pass -= self._upsample_map(self._local_log_luminance)
        wave_std = np.sqrt(np.average(self._downsample_map(band_pass**2), weights=self._opaque))
        wave_gain = np.float32(np.clip(_WAVE_STD / (wave_std + 1e-6), *_WAVE_GAIN_LIMITS))
        waves = np.tanh(wave_gain * band_pass) * self._upsample_map(self._opaque)
        waves += self._upsample_map(_DARK_CLUMP_WEIGHT * self._darkness + _BASE_CLUMP_WEIGHT) * clumps
        return blur_gaussian(strands, self._input.blur_sigma), waves

    def _compute_alpha(self, strands: FloatArray) -> FloatArray:
        """Fade along `strands` any edge that the photo does not show, which would look cut out."""
        edge = self._upsample_map(blur_gaussian(self._coarse_matte, _FRAY_SIGMA_CELLS))
        edge = smoothstep(edge + _FRAY_STRAND_WEIGHT * strands * (1 - np.square(edge * edge)), *_FRAY_ALPHA)
        certainty = np.maximum(self._upsample_map(self._unmixed.contrast_weight), self._input.fixed_weight)
        return (
            self._unmixed.alpha * lerp(edge, 1.0, certainty) * smoothstep(self._input.headwear_matte, *_HEADWEAR_ALPHA)
        )

    def _add_shadows(self, log_shading: FloatArray) -> FloatArray:
        """Darken the coarse `log_shading` at the roots and the outline, beside shaded skin and under headwear."""
        roots = _ROOT_SHADING * smoothstep(self._skin_distance_mm, *_ROOT_DISTANCE_MM)
        volume = blur_gaussian(self._coarse_matte, _VOLUME_SIGMA_CELLS) - _NEUTRAL_VOLUME_ALPHA
        log_shading = log_shading - roots + (_VOLUME_SHADING + _DARK_VOLUME_SHADING * self._darkness) * volume
        # Black hair does not show where the light falls, but the skin beside it does.
        skin_light = blur_gaussian(levels_to_log(self._scalp_colour[..., 0]), _SKIN_LIGHT_SIGMA_CELLS)
        skin_light -= np.average(skin_light, weights=self._opaque)
        log_shading += _SKIN_LIGHT_WEIGHT * self._darkness * np.clip(skin_light, *_SKIN_LIGHT_LOG_LIMITS)
        is_headwear = self._downsample_map(self._input.headwear_matte) > 0.5
        shadow = smoothstep(compute_distance_transform(is_headwear) * self._cell_size_mm, *_HEADWEAR_SHADOW_MM)
        return log_shading.clip(_MIN_BROAD_SHADING) - _HEADWEAR_SHADOW * shadow

    def _compute_grey_offset(self, log_shading: FloatArray, strands: FloatArray, alpha: FloatArray) -> FloatArray:
        mean_level, tint = self._mean_level, self._input.tint
        silver_level = max(self._input.exposure * (_SILVER_BASE_LEVEL + _SILVER_LEVEL_SLOPE * mean_level), mean_level)
        silver = cv2.exp(log_shading.astype(np.float32)) * np.float32(silver_level)
        # Highlights roll off instead of clipping, and greying never darkens.
        excess = np.maximum(silver - _SHOULDER_LEVEL, 0)
        silver = np.maximum(silver - excess**2 / (excess + _SHOULDER_HEIGHT_LEVELS), self._foreground_level)
        # Hair thins towards the hairline, where the scalp becomes visible.
        thinning = self._upsample_map(_THINNING_ALPHA * smoothstep(self._skin_distance_mm, *_THINNING_DISTANCE_MM))
        thinning = thinning * smoothstep(strands, *_THINNING_STRAND_VALUE)
        grey_hair = silver[..., None] * (_SILVER_RGB if tint is None else tint)
        grey_hair = lerp(grey_hair, self._upsample_map(_SCALP_BRIGHTNESS * self._scalp_colour), thinning)
        # A highlight near the edge is unmixed as partly background. What is left of its hue is the hair's pigment.
        residual = self._colours - lerp(self._upsample_map(self._unmixed.background_colour), self._foreground, alpha)
        residual_weight = self._input.matte * smoothstep(alpha, *_RESIDUAL_ALPHA)
        residual_chroma = cv2.transform(residual, np.eye(3) - 1 / 3) * residual_weight[..., None]
        return (grey_hair - self._foreground) * alpha[..., None] - residual_chroma

    def _compute_pigment_offset(self, log_shading: FloatArray, alpha: FloatArray) -> FloatArray:
        mean_level, tint = self._mean_level, self._input.tint
        mean_colour = np.average(self._unmixed.hair_colour, axis=(0, 1), weights=self._opaque)
        mean_colour /= 1 if tint is None else tint
        greyness = smoothstep(np.ptp(mean_colour) / (mean_colour.max() + 1e-6), *_GREY_SATURATION)
        greyness *= smoothstep(mean_level / self._input.exposure, *_GREY_LEVEL)
        # The sparse hair of a bald head would darken in patches.
        half_width_mm = compute_distance_transform(self._coarse_matte < 0.5).max() * self._cell_size_mm
        greyness *= smoothstep(half_width_mm, *_HAIR_HALF_WIDTH_MM)
        brown_level = np.float32(min(mean_level, _BROWN_BASE_LEVEL + _BROWN_LEVEL_SLOPE * mean_level))
        brown = brown_level * (_BROWN_RGB if tint is None else tint)
        interior = smoothstep(self._skin_distance_mm, *_PIGMENT_DISTANCE_MM)
        weight = float(greyness) * alpha * self._upsample_map(_HAIRLINE_PIGMENT + _INTERIOR_EXTRA_PIGMENT * interior)
        return (cv2.exp(log_shading.astype(np.float32))[..., None] * brown - self._foreground) * weight[..., None]
