"""An LRU cache of one face's `EffectLayers`: for the lit atlas, the albedo atlas, and the photo at each size."""

from collections.abc import Callable
from functools import cached_property, partial
from threading import RLock

import cv2
import numpy as np

from faceage_gui.core.ageing.appearance.ageing_input import AgeingInput, AgeingSource
from faceage_gui.core.ageing.appearance.effect_layers import MATTE_THRESHOLD, AgeingEffects, EffectLayers, UvSampler
from faceage_gui.core.ageing.appearance.hair_alpha import MARGIN_MM
from faceage_gui.core.ageing.appearance.kernels import apply_upsampled_difference
from faceage_gui.core.ageing.appearance.region_masks import RegionMasks
from faceage_gui.core.ageing.appearance.wrinkles import shade_relief
from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.imaging.crop import Crop

_CACHE_SIZE = 4
_LIGHT_X_GAIN, _LIGHT_Y_GAIN, _LIGHT_Y_BIAS, _MIN_LIGHT_Y = 2.5, 2, 0.6, 0.2


class EffectLayerCache:
    def __init__(self, source: AgeingSource, region_masks: RegionMasks, compute_gain_coordinates: UvSampler) -> None:
        self._source, self._region_masks = source, region_masks
        self._compute_gain_coordinates = compute_gain_coordinates
        self._entries: dict[tuple[object, ...], EffectLayers] = {}
        self._lock = RLock()

    def get_atlas_layers(self, use_albedo: bool, variant: int) -> EffectLayers:
        return self._get_or_create_layers(use_albedo, variant, partial(self._source.create_atlas_input, use_albedo))

    def apply_effects_to_photo(self, image: Image, effects: AgeingEffects, variant: int) -> Image:
        """Return a copy of `image`, the photo at any scale, with `effects` applied."""
        image_crop = Crop(Crop.from_image(self._source.image).box, (image.shape[1], image.shape[0]))
        left, top, right, bottom = box = image_crop.compute_bounding_box(image_crop.from_photo(self._matte_bounds))
        region = image[top:bottom, left:right]
        create_input = partial(self._source.create_photo_input, region, image_crop, box)
        layers = self._get_or_create_layers(image.shape, variant, create_input)
        aged_region, output = layers.apply_effects(effects), image.copy()
        if aged_region.shape == region.shape:
            output[top:bottom, left:right] = aged_region
        else:
            source, attenuation = layers.ageing_input.image, layers.compute_detail_attenuation(effects)
            apply_upsampled_difference(output, top, left, np.array(region.shape), source, aged_region, attenuation)
        return output

    @cached_property
    def _matte_bounds(self) -> FloatArray:
        """(2, 2) opposite corners, in photo coordinates, of the hair and the head's skin with a margin for strands."""
        source, mattes = self._source, self._source.mattes
        projected_head = ProjectedHead.from_fit(source.head, source.fit, source.view_index, mattes.crop)
        left, top, width, height = cv2.boundingRect((mattes.hair + mattes.beard > MATTE_THRESHOLD).view(np.uint8))
        hair_corners = np.array([[left, top], [left + width, top + height]])[: 2 * bool(width)]
        points, margin_px = (
            np.vstack([projected_head.image_points, hair_corners]),
            MARGIN_MM * projected_head.pixels_per_mm,
        )
        return mattes.crop.to_photo(np.array([points.min(axis=0) - margin_px, points.max(axis=0) + margin_px]))

    def _get_or_create_layers(
        self, image_key: object, variant: int, create_input: Callable[[], AgeingInput]
    ) -> EffectLayers:
        key = image_key, variant
        with self._lock:
            layers = self._entries.pop(key) if key in self._entries else self._create_layers(create_input(), variant)
            self._entries[key] = layers
            if len(self._entries) > _CACHE_SIZE:
                del self._entries[next(iter(self._entries))]
            return layers

    def _create_layers(self, ageing_input: AgeingInput, variant: int) -> EffectLayers:
        light_x, light_y = self._source.fit.views[self._source.view_index].light[1:3].mean(axis=1)
        direction = np.clip([_LIGHT_X_GAIN * light_x, _LIGHT_Y_BIAS + _LIGHT_Y_GAIN * light_y], [-1, _MIN_LIGHT_Y], 1)
        sample_relief = partial(
            shade_relief,
            self._source.head,
            variant,
            light_direction=direction.astype(np.float32),
            pixels_per_mm=ageing_input.pixels_per_mm,
        )
        return EffectLayers(ageing_input, self._region_masks, sample_relief, self._compute_gain_coordinates)
