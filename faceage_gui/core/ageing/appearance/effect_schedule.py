"""The strength of each procedural effect of the lifespan method, as a function of age."""

import numpy as np

from faceage_gui.core.ageing.appearance.effect_layers import AgeingEffects
from faceage_gui.core.ageing.appearance.greying import compute_greying_fraction
from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.ageing.variants import VARIANTS
from faceage_gui.core.arrays import FloatArray

type AgeCurve = tuple[tuple[float, ...], tuple[float, ...]]
"""Ages in years, and the value at each."""

_ROUGHNESS_CURVE = ((1, 8, 14, 22, 40, 70), (0.22, 0.3, 0.48, 0.8, 1.0, 1.15))
_BEARD_CURVE = ((12, 15, 18, 21), (0.0, 0.15, 0.7, 1.0))
_CREASE_CURVE = ((25, 90), (0.0, 1.0))
_EARLY_WRINKLE_CURVE = ((28, 45, 60, 75, 90), (0.0, 0.14, 0.26, 0.33, 0.38))
_LATE_WRINKLE_CURVE = ((45, 60, 75, 90), (0.0, 0.12, 0.26, 0.36))
_SPOT_CURVE = ((40, 60, 90), (0.0, 0.05, 0.17))
_FACIAL_HAIR_GREYING_LAG_YEARS = 5
_MAX_BEARD_REMOVAL = 0.92


def compute_lifespan_effects(
    settings: AgeSettings, present_age: float, target_age: float, sex: str, skin_gain: FloatArray
) -> AgeingEffects:
    """Combine the gain map `skin_gain` with the procedural effects, scaled by the strengths in `settings`."""
    variant, is_male = VARIANTS[settings.variant], sex == "m"

    def compute_increase(curve: AgeCurve) -> float:
        return settings.skin * max(0.0, float(np.interp(target_age, *curve) - np.interp(present_age, *curve)))

    def compute_greying(lag_years: float) -> float:
        offset = variant.greying_offset_years
        fraction = compute_greying_fraction(present_age + offset - lag_years, target_age + offset - lag_years)
        return settings.grey * fraction

    roughness_ratio = np.interp(target_age, *_ROUGHNESS_CURVE) / np.interp(present_age, *_ROUGHNESS_CURVE)
    beard_decrease = max(0.0, float(np.interp(present_age, *_BEARD_CURVE) - np.interp(target_age, *_BEARD_CURVE)))
    beard_removal = min(1.0, settings.skin * beard_decrease)
    facial_hair_greying = compute_greying(_FACIAL_HAIR_GREYING_LAG_YEARS)
    return AgeingEffects(
        skin_gain=skin_gain * np.float32(settings.skin),
        smoothing=min(1.0, settings.skin * max(0.0, 1 - float(roughness_ratio))),
        beard_removal=_MAX_BEARD_REMOVAL * beard_removal,
        stubble_removal=_MAX_BEARD_REMOVAL * beard_removal * is_male,
        crease_deepening=compute_increase(_CREASE_CURVE) * variant.wrinkle_gain,
        early_wrinkles=compute_increase(_EARLY_WRINKLE_CURVE) * variant.wrinkle_gain,
        late_wrinkles=compute_increase(_LATE_WRINKLE_CURVE) * variant.wrinkle_gain,
        spots=compute_increase(_SPOT_CURVE) * variant.spot_gain,
        hair_greying=compute_greying(0),
        beard_greying=facial_hair_greying * (1 - beard_removal),
        stubble_greying=max(0.0, facial_hair_greying) * is_male,
        brow_greying=max(0.0, facial_hair_greying),
    )
