import cv2
import numpy as np
import pytest

from faceage_gui.core.fitting.basis import get_fit_basis
from faceage_gui.core.fitting.parameters import FitParameters
from faceage_gui.core.fitting.terms.ear import build_ear_term, correlate_template
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.models.bundled import load_head_model


def test_correlate_template_matches_opencv_on_textured_image():
    image = np.random.default_rng(0).normal(0.1, 0.05, (60, 50)).astype(np.float32)
    template = image[10:40, 5:26]
    expected = cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED)
    np.testing.assert_allclose(correlate_template(image, template), expected, atol=1e-4)


def test_correlate_template_ignores_match_at_rounding_error_level():
    template = np.random.default_rng(0).normal(0, 0.05, (30, 20)).astype(np.float32)
    assert correlate_template(1e-5 * template, template).item() == pytest.approx(0, abs=0.001)
    assert correlate_template(template, template).item() == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("yaw", [-87, 87])
def test_build_ear_term_returns_none_in_uniform_region(yaw):
    parameters = FitParameters(get_fit_basis(load_head_model()), 1)
    parameters.set_camera(0, Camera.from_framing((640, 640), Pose(yaw), 420, 1100))
    view_geometry = parameters.compute_view_geometry(0)
    for grey_level in range(40, 250, 35):
        # Only the front of the search window has contrast. Elsewhere the band-pass filter leaves rounding errors.
        image = np.full((640, 640, 3), grey_level, np.uint8)
        face_columns = slice(360, None) if yaw > 0 else slice(280)
        image[:, face_columns] = np.random.default_rng(grey_level).integers(100, 200, (640, 280, 1))
        assert build_ear_term(image, view_geometry) is None, grey_level
