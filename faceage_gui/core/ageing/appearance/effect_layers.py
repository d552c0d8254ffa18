"""Quantised effect layers, precomputed once per image so that each target age takes a single pass over its pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from faceage_gui.core.ageing.appearance import kernels
from faceage_gui.core.ageing.appearance.ageing_input import AgeingInput
from faceage_gui.core.ageing.appearance.greying import HairInput, compute_greying_layers
from faceage_gui.core.ageing.appearance.hair_alpha import MARGIN_MM
from faceage_gui.core.ageing.appearance.kernels import MAX_GAIN_MAP_SIDE, QUANTISATION_SCALE, SUBPIXEL_SCALE
from faceage_gui.core.ageing.appearance.region_masks import MASK_SIZE, RegionMasks
from faceage_gui.core.ageing.appearance.skin_decomposition import SkinDecomposition, estimate_exposure
from faceage_gui.core.arrays import FloatArray, Image, IndexArray
from faceage_gui.core.imaging.filters import blur_gaussian, sample_bilinear

MATTE_THRESHOLD = 0.02
_BOX_MARGIN_PX = 4
_STRAND_OPACITY_GAIN = 5

type UvSampler = Callable[[FloatArray], FloatArray]
"""Maps atlas coordinates (h, w, 2) in 0..1 to values (h, w, C)."""

type _HairLayers = tuple[int, int, IndexArray]
"""The top, left and layers that `kernels.apply_hair_greying` takes."""


@dataclass(frozen=True, eq=False)
class AgeingEffects:
    """The colour change for one target age: a `SkinGainPredictor`'s gain map, and strengths where 1 is the full effect.

    smoothing: attenuates pores and fine lines. crease_deepening: amplifies the subject's own creases.
    early_wrinkles, late_wrinkles, spots: the channels of `generate_relief_map`.
    beard_greying, hair_greying: negative values restore pigment.
    """

    skin_gain: FloatArray
    smoothing: float = 0.0
    beard_removal: float = 0.0
    stubble_removal: float = 0.0
    crease_deepening: float = 0.0
    early_wrinkles: float = 0.0
    late_wrinkles: float = 0.0
    spots: float = 0.0
    stubble_greying: float = 0.0
    brow_greying: float = 0.0
    beard_greying: float = 0.0
    hair_greying: float = 0.0


def _quantise_to_int8(values: FloatArray, scale: float = QUANTISATION_SCALE) -> IndexArray:
    values = np.asarray(values, np.float32)
    return cv2.addWeighted(values, scale, values, 0, 0, dtype=cv2.CV_8S)


def _pack_layers(layers: Sequence[FloatArray]) -> IndexArray:
    """Quantise K `layers` (h, w) and interleave their rows as (h, K, w)."""
    return np.stack([_quantise_to_int8(layer) for layer in layers], axis=1)


def _compute_bounding_slices(matte: FloatArray, margin_px: int) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect((matte > MATTE_THRESHOLD).view(np.uint8))
    return np.s_[
        max(top - margin_px, 0) : top + height + margin_px, max(left - margin_px, 0) : left + width + margin_px
    ]


class EffectLayers:
    """Computes each group of layers on first use.

    `sample_relief` evaluates `shade_relief`; `compute_gain_coordinates` is the `SkinGainPredictor`'s.
    """

    def __init__(
        self,
        ageing_input: AgeingInput,
        region_masks: RegionMasks,
        sample_relief: UvSampler,
        compute_gain_coordinates: UvSampler,
    ) -> None:
        self.ageing_input, self._region_masks = ageing_input, region_masks
        self._sample_relief, self._compute_gain_coordinates = sample_relief, compute_gain_coordinates
        hair_margin_px = round(MARGIN_MM * ageing_input.pixels_per_mm) + _BOX_MARGIN_PX
        self._skin_box = _compute_bounding_slices(ageing_input.skin_matte, _BOX_MARGIN_PX)
        self._hair_box = _compute_bounding_slices(ageing_input.hair_matte, hair_margin_px)
        self._beard_box = _compute_bounding_slices(ageing_input.beard_matte, hair_margin_px)
        self._skin_input = ageing_input.crop_to_box(self._skin_box)

    def _decompose_skin(self) -> SkinDecomposition:
        return SkinDecomposition(self._skin_input, self._region_masks)

    @cached_property
    def _common_data(self) -> tuple[IndexArray, IndexArray, float]:
        """The layers that all effects need, fixed-point gain map coordinates, and the image's blur sigma in pixels."""
        uv, decomposition = self._skin_input.uv, self._decompose_skin()
        mouth = sample_bilinear(self._region_masks.aperture_masks, uv * MASK_SIZE - 0.5)[..., 1]
        skin = self._skin_input.skin_matte * (1 - mouth)
        coordinates = self._compute_gain_coordinates(uv) * SUBPIXEL_SCALE
        coordinates = np.clip(coordinates, -1, MAX_GAIN_MAP_SIDE * SUBPIXEL_SCALE)
        layers = _pack_layers([skin, decomposition.featureless_mask, decomposition.fine_detail])
        return layers, coordinates.astype(np.int16), decomposition.estimate_blur_sigma()

    @cached_property
    def _rejuvenation_layers(self) -> IndexArray:
        return _pack_layers(self._decompose_skin().compute_rejuvenation_layers())

    @cached_property
    def _ageing_layers(self) -> IndexArray:
        _, _, blur_sigma = self._common_data
        relief = blur_gaussian(self._sample_relief(self._skin_input.uv), blur_sigma)
        return _pack_layers(self._decompose_skin().compute_ageing_layers(relief))

    @cached_property
    def _hair_layers(self) -> _HairLayers:
        hair_input = self.ageing_input.crop_to_box(self._hair_box)
        sideburns = sample_bilinear(self._region_masks.sideburn_mask, hair_input.uv * MASK_SIZE - 0.5)
        sideburns *= hair_input.mesh_weight * hair_input.skin_matte
        return self._compute_greying_layers(self._hair_box, hair_input.hair_matte, hair_input.beard_matte, sideburns)

    @cached_property
    def _beard_layers(self) -> _HairLayers:
        box, opacity = self._beard_box, np.ones_like(self.ageing_input.beard_matte)
        beard, hair = self.ageing_input.beard_matte[box], self.ageing_input.hair_matte[box]
        if beard.any():
            opacity[self._skin_box] = self._decompose_skin().compute_beard_opacity()
        return self._compute_greying_layers(box, beard, hair, np.zeros_like(beard), opacity[box])

    def _compute_greying_layers(
        self,
        box: tuple[slice, slice],
        matte: FloatArray,
        other_matte: FloatArray,
        sideburns: FloatArray,
        opacity: FloatArray | None = None,
    ) -> _HairLayers:
        """Pack the `GreyingLayers` of `matte`, which must not spread into `other_matte`. All maps cover `box`."""
        region, (_, _, blur_sigma) = self.ageing_input.crop_to_box(box), self._common_data
        hair_input = HairInput(
            image=region.image,
            matte=matte,
            skin_matte=np.maximum(region.skin_matte - region.beard_matte, 0),
            headwear_matte=region.headwear_matte,
            fixed_weight=np.maximum(region.fixed_weight, other_matte),
            sideburn_region=sideburns,
            pixels_per_mm=region.pixels_per_mm,
            exposure=estimate_exposure(self.ageing_input),
            blur_sigma=blur_sigma,
            tint=region.monochrome_tint,
        )
        greying = compute_greying_layers(hair_input)
        offsets = [greying.grey_offset, greying.pigment_offset]
        if opacity is not None:  # a translucent beard is whole hairs with skin between them
            weight = opacity * (1 + _STRAND_OPACITY_GAIN * (1 - opacity) * (greying.greying_priority - 0.5))
            offsets = [offset * weight.clip(0, 1)[..., None] for offset in offsets]
        if not region.is_colour:
            offsets = [np.repeat(offset.mean(axis=2, keepdims=True), 3, axis=2) for offset in offsets]
        channels = [channel for offset in offsets for channel in cv2.split(_quantise_to_int8(offset, 0.5))]
        left, top, width, height = cv2.boundingRect(np.any(channels, axis=0).view(np.uint8))
        layers = [*channels, _quantise_to_int8(greying.greying_priority)]
        trimmed_layers = np.stack([layer[top : top + height, left : left + width] for layer in layers], axis=1)
        return box[0].start + top, box[1].start + left, trimmed_layers

    def precompute_layers(self) -> None:
        _ = self._common_data, self._rejuvenation_layers, self._ageing_layers, self._hair_layers, self._beard_layers

    def apply_effects(self, effects: AgeingEffects) -> Image:
        """Return a copy of the input image with `effects` applied."""
        image = self.ageing_input.image.copy()
        rejuvenation_strengths = np.array(
            [effects.smoothing, effects.beard_removal, effects.stubble_removal], np.float32
        )
        ageing_strengths = np.array(
            [
                effects.crease_deepening,
                effects.early_wrinkles,
                effects.late_wrinkles,
                effects.spots,
                effects.stubble_greying,
                effects.brow_greying,
            ],
            np.float32,
        )
        common_layers, coordinates, _ = self._common_data
        # The kernel does not read a group whose strengths are all 0, so `common_layers` is a placeholder for it.
        kernels.apply_skin_effects(
            image,
            self._skin_box[0].start,
            self._skin_box[1].start,
            common_layers,
            coordinates,
            effects.skin_gain,
            self._rejuvenation_layers if rejuvenation_strengths.any() else common_layers,
            rejuvenation_strengths,
            self._ageing_layers if ageing_strengths.any() else common_layers,
            ageing_strengths,
            self.ageing_input.is_colour,
        )
        if effects.hair_greying:
            kernels.apply_hair_greying(image, *self._hair_layers, np.float32(effects.hair_greying))
        if effects.beard_greying:
            kernels.apply_hair_greying(image, *self._beard_layers, np.float32(effects.beard_greying))
        return image

    def compute_detail_attenuation(self, effects: AgeingEffects) -> Image:
        """Return the (h, w) attenuation in 0..255 that `effects` apply to detail above these layers' resolution."""
        common_layers, coordinates, _ = self._common_data
        skin, featureless = common_layers[:, 0], common_layers[:, 1]
        gain_attenuation = np.ascontiguousarray(effects.skin_gain[..., 3])
        attenuation = sample_bilinear(gain_attenuation, coordinates / np.float32(SUBPIXEL_SCALE))
        attenuation = np.maximum(attenuation, featureless * np.float32(effects.smoothing / QUANTISATION_SCALE))
        for layer_index, strength in ((1, effects.beard_removal), (2, effects.stubble_removal)):
            if strength:
                mask = self._rejuvenation_layers[:, layer_index]
                attenuation = np.maximum(attenuation, mask * np.float32(strength / QUANTISATION_SCALE))
        levels = np.zeros(self.ageing_input.skin_matte.shape, np.uint8)
        levels[self._skin_box] = cv2.convertScaleAbs(attenuation * skin, alpha=255 / QUANTISATION_SCALE)
        return levels
