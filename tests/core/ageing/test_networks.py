import numpy as np
from scipy.ndimage import correlate

from faceage_gui.core.ageing.networks import NumpyBackend


def test_convolve_3x3_matches_scipy():
    rng = np.random.default_rng(0)
    x, kernel = rng.standard_normal((1, 70, 90, 5), np.float32), rng.standard_normal((3, 3, 5, 2), np.float32)
    expected = [correlate(x[0], kernel[..., out], mode="constant")[..., 2] for out in range(2)]
    np.testing.assert_allclose(NumpyBackend({}).convolve_3x3(x, kernel)[0], np.dstack(expected), atol=1e-4)
