import numpy as np
import pytest

from faceage_gui.core.imaging.alpha import estimate_two_colour_alpha


@pytest.mark.parametrize("shape", [(12, 16), (3, 4)])
def test_estimate_two_colour_alpha_recovers_mixture_at_any_resolution(shape):
    expected = np.random.default_rng(0).random((12, 16), np.float32)
    foreground, background = np.float32([200, 150, 100]), np.float32([20, 30, 100])
    colours = background + expected[..., None] * (foreground - background)
    alpha, contrast = estimate_two_colour_alpha(
        colours, np.tile(foreground, (*shape, 1)), np.tile(background, (*shape, 1)), epsilon=1e-3
    )
    assert alpha == pytest.approx(expected, abs=1e-5)
    assert contrast == pytest.approx(np.full(shape, 180**2 + 120**2))
