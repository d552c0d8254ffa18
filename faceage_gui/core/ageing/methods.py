"""Age transformation of one face by any method in `AGEING_METHODS`: a vertex displacement and colour effects."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from faceage_gui.core.ageing.appearance.ageing_input import AgeingSource
from faceage_gui.core.ageing.appearance.effect_layers import AgeingEffects
from faceage_gui.core.ageing.appearance.effect_schedule import compute_lifespan_effects
from faceage_gui.core.ageing.appearance.layer_cache import EffectLayerCache
from faceage_gui.core.ageing.appearance.region_masks import RegionMasks, compute_region_masks
from faceage_gui.core.ageing.appearance.texture_model import SkinGainPredictor, TextureAgeingModel
from faceage_gui.core.ageing.estimator import AgeEstimate
from faceage_gui.core.ageing.method_table import AGEING_METHODS, AgeingAlgorithm
from faceage_gui.core.ageing.model import AgeingModel
from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.ageing.shape.lifespan import compute_lifespan_displacement
from faceage_gui.core.ageing.shape.trajectory import (
    COMPONENT_COUNT,
    AgeTrajectory,
    get_face_parameters,
    integrate_individual_trajectory,
    integrate_trajectory,
    interpolate_knots,
)
from faceage_gui.core.ageing.variants import VARIANTS
from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.texturing.bake import Texture

type _AgeChange = tuple[FloatArray, AgeingEffects]
"""A displacement (V, 3) in mm at adult size and full strength, and the colour effects."""


@dataclass(frozen=True, eq=False)
class AgeTransform:
    """displacement: (V, 3) mm, added at the fit's own scale. scale: the growth factor applied afterwards.

    effects: None if no colour changes. variant: an index into `VARIANTS`.
    """

    displacement: FloatArray
    scale: float
    effects: AgeingEffects | None
    variant: int = 0


class AgeTransformer:
    """Ages the face in `image`, the photo of `fit.views[view_index]`. Expensive data is computed lazily and cached."""

    def __init__(
        self,
        model: AgeingModel,
        texture_model: TextureAgeingModel,
        head: HeadModel,
        fit: Fit,
        image: Image,
        texture: Texture,
        mattes: Mattes,
        estimate: AgeEstimate,
        view_index: int = 0,
    ) -> None:
        self.model, self.estimate = model, estimate
        self._texture_model, self._head, self._fit, self._view_index = texture_model, head, fit, view_index
        self._image, self._texture, self._mattes = image, texture, mattes
        self._cached_knot_gains: tuple[tuple[str, float], FloatArray] | None = None

    @cached_property
    def _region_masks(self) -> RegionMasks:
        return compute_region_masks(self._head, self._texture_model.reference_frame)

    @cached_property
    def _gain_predictor(self) -> SkinGainPredictor:
        return self._texture_model.create_predictor(self._region_masks, self._texture)

    @cached_property
    def _layer_cache(self) -> EffectLayerCache:
        source = AgeingSource(self._head, self._fit, self._view_index, self._image, self._texture, self._mattes)
        return EffectLayerCache(source, self._region_masks, self._gain_predictor.compute_gain_coordinates)

    def warm_caches(self, settings: AgeSettings, progress: Progress = ignore_progress) -> None:
        """Precompute the atlas layers and the network's outputs, so that the first slider step does not block."""
        self._layer_cache.get_atlas_layers(False, settings.variant).precompute_layers()
        self._gain_predictor.warm_cache(settings.sex or self.estimate.sex, progress)

    def compute_trajectory(self, method_name: str, present_age: float) -> AgeTrajectory:
        """Return the trajectory through this face at `present_age`, by the slope method of `method_name`."""
        slope_method, parameters = AGEING_METHODS[method_name].slope_method, get_face_parameters(self._fit)
        return integrate_trajectory(self.model.segments, self.model.pls, slope_method, parameters, present_age)

    def compute_transform(self, settings: AgeSettings) -> AgeTransform:
        """Return the transform for `settings`, taking any missing present age or sex from `estimate`."""
        present_age, sex = settings.present or self.estimate.age, settings.sex or self.estimate.sex
        target_age = settings.target or present_age
        if target_age == present_age:
            return AgeTransform(np.zeros_like(self._fit.neutral_vertices), 1.0, None)
        compute_change = self._ALGORITHMS[AGEING_METHODS[settings.method].algorithm]
        displacement, effects = compute_change(self, settings, present_age, target_age, sex)
        growth = self._head.growth.interpolate_scale(target_age) / self._head.growth.interpolate_scale(present_age)
        return AgeTransform(
            displacement * (settings.shape * self._fit.scale), growth**settings.shape, effects, settings.variant
        )

    def age_texture(self, transform: AgeTransform, use_albedo: bool = False) -> Image:
        """Return the aged atlas, with the main photo's lighting unless `use_albedo`."""
        if transform.effects is None:
            return self._texture.albedo if use_albedo else self._texture.lit
        return self._layer_cache.get_atlas_layers(use_albedo, transform.variant).apply_effects(transform.effects)

    def age_photo(self, transform: AgeTransform, image: Image) -> Image:
        """Apply the colour effects of `transform` to `image`, this view's photo at any scale, without warping it."""
        if transform.effects is None:
            return image
        return self._layer_cache.apply_effects_to_photo(image, transform.effects, transform.variant)

    def _compute_lifespan_change(
        self, settings: AgeSettings, present_age: float, target_age: float, sex: str
    ) -> _AgeChange:
        model, parameters = self.model, get_face_parameters(self._fit)
        trajectory = integrate_individual_trajectory(model.segments, model.pls, parameters, present_age)
        displacement = compute_lifespan_displacement(
            model, self._head, trajectory, present_age, target_age, sex, VARIANTS[settings.variant]
        )
        skin_gain = self._gain_predictor.predict_gain(present_age, target_age, sex)
        return displacement, compute_lifespan_effects(settings, present_age, target_age, sex, skin_gain)

    def _compute_trajectory_change(
        self, settings: AgeSettings, present_age: float, target_age: float, sex: str
    ) -> _AgeChange:
        trajectory = self.compute_trajectory(settings.method, present_age)
        change = trajectory.interpolate_parameters(target_age) - trajectory.interpolate_parameters(present_age)
        knot_gains = self._get_knot_gains(trajectory, settings.method, present_age)
        skin_gain = interpolate_knots(target_age, trajectory.ages, knot_gains) * np.float32(settings.skin)
        return self._head.shape.compute_offset(change[:COMPONENT_COUNT]), AgeingEffects(skin_gain)

    def _get_knot_gains(self, trajectory: AgeTrajectory, method_name: str, present_age: float) -> FloatArray:
        """Return the gain map (N, H, W, 4) at each knot of the piecewise-linear `trajectory`, caching the last."""
        key, cached = (method_name, present_age), self._cached_knot_gains  # read once: other threads replace it
        if cached is None or cached[0] != key:
            colour, changes = self._head.colour, trajectory.parameters - trajectory.interpolate_parameters(present_age)
            colour_changes = changes[:, COMPONENT_COUNT:][:, : len(colour)]
            gains = [self._gain_predictor.resample_atlas_gain(colour.compute_offset(row)) for row in colour_changes]
            cached = self._cached_knot_gains = key, np.stack(gains)
        return cached[1]

    _ALGORITHMS: ClassVar[
        dict[AgeingAlgorithm, Callable[[AgeTransformer, AgeSettings, float, float, str], _AgeChange]]
    ] = {AgeingAlgorithm.LIFESPAN: _compute_lifespan_change, AgeingAlgorithm.TRAJECTORY: _compute_trajectory_change}
