import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceage_gui.core.imaging.filters import (
    apply_guided_filter,
    blur_gaussian,
    find_nearest_indices,
    inpaint_push_pull,
    make_pixel_grid,
)

seeds = st.integers(0, 2**31)
sides = st.integers(2, 60)


@given(seeds, sides, sides)
def test_inpaint_push_pull_preserves_known_values_and_their_range(seed, height, width):
    random = np.random.default_rng(seed)
    values, is_known = random.uniform(2, 3, (height, width, 3)), random.random((height, width)) < 0.1
    is_known[0, 0] = True
    inpainted = inpaint_push_pull(np.where(is_known[..., None], values, 99), is_known)
    assert np.allclose(inpainted[is_known], values[is_known], atol=1e-5)
    assert 1.999 < inpainted.min() <= inpainted.max() < 3.001


@pytest.mark.parametrize("sigma", [2, 5, 16])
def test_blur_gaussian_matches_opencv(sigma):
    step = (make_pixel_grid((200, 200))[..., 0] > 99).astype(np.float32)
    assert np.abs(blur_gaussian(step, sigma) - cv2.GaussianBlur(step, (0, 0), sigma)).max() < 0.02


def test_guided_filter_removes_noise_and_preserves_edge():
    step = (make_pixel_grid((40, 40))[..., 0] > 19).astype(np.float32)
    noisy = step + np.random.default_rng(0).normal(0, 0.1, step.shape).astype(np.float32)
    assert np.abs(apply_guided_filter(step, noisy, 4, 1e-4) - step).max() < 0.08


def test_find_nearest_indices_returns_closest_true_pixel():
    mask = np.zeros((20, 30), bool)
    mask[2, 25] = mask[15, 3] = True
    rows, columns = find_nearest_indices(mask)
    assert (rows[0, 29], columns[0, 29], rows[19, 0], columns[19, 0]) == (2, 25, 15, 3)
