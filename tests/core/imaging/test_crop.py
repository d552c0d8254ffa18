import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceage_gui.core.imaging.crop import Crop, OrientedCrop
from faceage_gui.core.imaging.filters import (
    make_pixel_grid,
)


@given(st.integers(0, 40), st.integers(0, 40), st.integers(12, 300))
def test_crop_image_matches_its_coordinates(left, top, max_side):
    crop = Crop.from_box((left, top, left + 150, top + 110), max_side)
    expected = crop.to_photo(make_pixel_grid(crop.shape))
    assert np.abs(crop.extract_image(make_pixel_grid((160, 200))) - expected)[3:-3, 3:-3].max() < 1
    assert np.allclose(crop.from_photo(expected), make_pixel_grid(crop.shape), atol=1e-3)


def test_resample_map_is_zero_outside_crop():
    crop = Crop((10, 20, 50, 60), (8, 8))
    expected = np.zeros((100, 80), np.float32)
    expected[20:60, 10:50] = 1
    assert np.allclose(crop.resample_map(np.ones((8, 8), np.float32), Crop.from_box((0, 0, 80, 100))), expected)


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize(("angle", "size"), [(0.0, 90), (0.7, 60), (-2.0, 20)])
def test_oriented_crop_image_and_map_match_its_coordinates(angle, size, is_mirrored):
    crop = OrientedCrop(100.3, 80.6, 61.5, size, angle, is_mirrored)
    crop_grid, photo_grid = make_pixel_grid((size, size)), make_pixel_grid((160, 200))
    expected = crop.to_photo(crop_grid)
    assert np.abs(crop.extract_image(photo_grid) - expected).max() < 0.1
    assert np.abs(crop.warp_map(photo_grid, np.eye(2, 3)) - expected).max() < 0.1
    assert np.allclose(crop.from_photo(expected), crop_grid, atol=1e-3)
    assert np.allclose(crop.map_outputs_to_photo(crop_grid + 0.5), expected, atol=1e-3)


def test_contains_points_excludes_points_outside_crop_or_photo():
    crop = OrientedCrop(10, 50, 60, 30)
    points = np.array([[10.0, 50], [-10, 50], [60, 50]])
    assert crop.contains_points(points, (100, 100, 3)).tolist() == [True, False, False]
