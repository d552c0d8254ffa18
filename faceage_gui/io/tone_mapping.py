"""Tone mapping of the HDR transfer functions of ITU-R BT.2100, PQ and HLG, to the sRGB one."""

from functools import cache

import numpy as np

from faceage_gui.core.arrays import FloatArray

PQ_CODE_POINT, HLG_CODE_POINT = 16, 18  # ITU-T H.273 transfer characteristics
_REFERENCE_WHITE_NITS = 203.0  # ITU-R BT.2408
_HLG_PEAK_NITS, _HLG_SYSTEM_GAMMA = 1000.0, 1.2
_KNEE_LEVEL = 0.75
"""The fraction of reference white above which highlights are compressed."""


@cache
def build_tone_table(code_point: int | None) -> tuple[int, ...] | None:
    """Return the sRGB-encoded level for each of a channel's 256 levels, or None unless `code_point` is PQ or HLG."""
    if code_point not in (PQ_CODE_POINT, HLG_CODE_POINT):
        return None
    decode_nits = _decode_pq if code_point == PQ_CODE_POINT else _decode_hlg
    linear = decode_nits(np.linspace(0, 1, 256)) / _REFERENCE_WHITE_NITS
    headroom = 1 - _KNEE_LEVEL
    linear = np.minimum(linear, _KNEE_LEVEL) + headroom * np.tanh(np.maximum(linear - _KNEE_LEVEL, 0) / headroom)
    encoded = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return tuple(np.rint(255 * encoded).astype(int).tolist())


def _decode_pq(signal: FloatArray) -> FloatArray:
    power = signal ** (1 / 78.84375)
    return 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)


def _decode_hlg(signal: FloatArray) -> FloatArray:
    """Apply the system gamma to each channel, which approximates its application to luminance."""
    scene_light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return _HLG_PEAK_NITS * scene_light**_HLG_SYSTEM_GAMMA
