import pytest

from faceage_gui.core.fitting.focal_length import is_distance_consistent


@pytest.mark.parametrize(("exif_mm", "fitted_mm"), [(250, 500), (400, 600), (1000, 1200), (5000, 1100)])
def test_is_distance_consistent_accepts_selfies_and_telephoto_portraits(exif_mm, fitted_mm):
    assert is_distance_consistent(exif_mm, fitted_mm)


@pytest.mark.parametrize(("exif_mm", "fitted_mm"), [(350, 1100), (750, 1100), (400, 780), (2000, 450)])
def test_is_distance_consistent_rejects_distance_that_image_contradicts(exif_mm, fitted_mm):
    assert not is_distance_consistent(exif_mm, fitted_mm)
