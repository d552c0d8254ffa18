import numpy as np

from faceage_gui.core.landmarks.curves import compute_bezier_control_points


def test_bezier_curves_interpolate_smoothly_and_skip_missing_points():
    square = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    closed = compute_bezier_control_points(square, ((0, 1, 2, 3, 0), (2, 2)))
    np.testing.assert_array_equal(closed[:, 0], square)
    np.testing.assert_allclose(closed[:, 1] - closed[:, 0], np.roll(closed[:, 3] - closed[:, 2], 1, axis=0))
    square[3] = np.nan
    assert len(compute_bezier_control_points(square, ((0, 1, 2, 3, 0),))) == 2
