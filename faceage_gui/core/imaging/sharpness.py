"""Matching synthesised detail to the sharpness of a photo."""

from faceage_gui.core.imaging.filters import EPSILON, ArrayOrScalar, smoothstep

_MAX_BLUR_SIGMA_MM = 0.7


def estimate_matching_blur_sigma(
    fine_amplitude: ArrayOrScalar,
    coarse_amplitude: ArrayOrScalar,
    pixels_per_mm: float,
    *,
    sharp_ratio: float,
    blurred_ratio: float,
) -> float:
    """Return the Gaussian sigma, in pixels, that makes synthesised detail as blurred as a photo.

    The photo's sharpness is the ratio of the amplitudes of a fine and a coarse frequency band. Sigma is 0 at
    `sharp_ratio` and largest at `blurred_ratio`; both depend on the bands and on the measure of amplitude.
    """
    sharpness = fine_amplitude / (coarse_amplitude + EPSILON)
    return float(_MAX_BLUR_SIGMA_MM * pixels_per_mm * smoothstep(sharpness, sharp_ratio, blurred_ratio))
