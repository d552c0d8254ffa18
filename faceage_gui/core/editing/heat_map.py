"""Colour mapping of displacement magnitude."""

import numpy as np

from faceage_gui.core.arrays import FloatArray, Image

HEAT_MAP_COLOURS = np.array([(222, 222, 220), (96, 176, 214), (250, 214, 92), (238, 122, 48), (166, 22, 58)])
"""Evenly spaced from zero to the scale's maximum."""
_ROUNDING_TOLERANCE_MM = 0.05


def compute_heat_map(displacement: FloatArray) -> tuple[Image, float]:
    """Map `displacement` (V, 3) mm to (V, 3) uint8 colours, and return the scale's maximum in whole mm too."""
    magnitudes = np.linalg.norm(displacement, axis=1)
    max_mm = max(1.0, float(np.ceil(magnitudes.max() - _ROUNDING_TOLERANCE_MM)))
    stops = np.linspace(0, max_mm, len(HEAT_MAP_COLOURS))
    colours = np.column_stack([np.interp(magnitudes, stops, channel) for channel in HEAT_MAP_COLOURS.T])
    return colours.astype(np.uint8), max_mm
