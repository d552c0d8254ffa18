import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.signal import fftconvolve

from faceage_gui.core.ppls import gabor

CENTRE = np.array([[64.0, 64.0]])


@pytest.fixture(scope="module")
def image():
    return (128 + 120 * gaussian_filter(np.random.default_rng(0).normal(size=(128, 128)), 1.2)).astype(np.uint8)


@pytest.mark.parametrize(("scale", "orientation"), [(0, 0), (2, 3), (4, 6)])
def test_compute_jets_equals_convolution_with_the_wiskott_kernel(image, scale, orientation):
    k, angle, sigma = np.pi * 2 ** (-(scale + 2) / 2), orientation * np.pi / 8, 2 * np.pi
    y, x = np.mgrid[-63:64, -63:64]
    wave = np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle))) - np.exp(-(sigma**2) / 2)
    kernel = k**2 / sigma**2 * np.exp(-(k**2) * (x**2 + y**2) / (2 * sigma**2)) * wave
    expected = fftconvolve(image.astype(float), kernel, "same")[64, 64]
    assert gabor.compute_jets(image, CENTRE)[0, 8 * scale + orientation] == pytest.approx(expected, rel=0.05)


def test_jet_similarity_ignores_brightness_and_contrast_but_not_position(image):
    jet = gabor.compute_jets(image, CENTRE)
    assert gabor.compute_jet_similarity(jet, gabor.compute_jets(image // 2 + 9, CENTRE)) > 0.999
    assert gabor.compute_jet_similarity(jet, gabor.compute_jets(image, CENTRE + 35)) < 0.92
    assert gabor.compute_jet_similarity(jet, 0 * jet) == 0


def test_jet_phase_is_continuous_across_a_pixel_boundary(image):
    before, after = (gabor.compute_jets(image, CENTRE + np.array([step, 0])) for step in (0.499, 0.501))
    assert np.linalg.norm(before - after) < 0.15 * np.linalg.norm(before)


def test_occluded_and_outside_points_give_nan_jets_and_a_blank_image(image):
    points = np.array([[np.nan, np.nan], [-9, 4], [20, 400]])
    jets = gabor.compute_jets(image, points)
    assert np.isnan(jets).all()
    assert (gabor.reconstruct_image(points, jets) == gabor.BACKGROUND_LEVEL).all()


def test_reconstruct_image_from_dense_jets_correlates_with_the_input(image):
    points = np.mgrid[20:110:6, 20:110:6].reshape(2, -1).T.astype(float)
    reconstruction = gabor.reconstruct_image(points, gabor.compute_jets(image, points))
    assert np.corrcoef(reconstruction[24:104, 24:104].ravel(), image[24:104, 24:104].ravel())[0, 1] > 0.8
