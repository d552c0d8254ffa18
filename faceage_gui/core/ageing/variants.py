"""Presets for individual differences in ageing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AgeingVariant:
    """wrinkle_gain, spot_gain: multiples of the typical strength. greying_offset_years: positive greys earlier.

    fullness_mm: soft tissue added to the cheeks and neck over adult life.
    """

    name: str
    wrinkle_gain: float
    spot_gain: float
    greying_offset_years: float
    fullness_mm: float


VARIANTS = (
    AgeingVariant("Typical", 1.0, 1.0, 0.0, 0.0),
    AgeingVariant("Weathered", 1.45, 1.9, 6.0, -1.0),
    AgeingVariant("Fuller", 0.8, 0.8, 0.0, 4.5),
    AgeingVariant("Lean, late to grey", 0.9, 0.5, -14.0, -3.0),
)
