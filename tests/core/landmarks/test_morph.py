import numpy as np
import pytest

from faceage_gui.core.landmarks.morph import DelineatedImage, average_faces, transform_face, warp_face


def make_spot_face(centre, level=255):
    points = np.array([(20, 20), (100, 20), (100, 100), (20, 100), centre], float)
    y, x = np.mgrid[:120, :120]
    spot = level * np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / 8)
    return DelineatedImage(np.dstack([spot] * 3).round().astype(np.uint8), points)


def find_brightest_pixel(image):
    return np.unravel_index(image[..., 0].argmax(), image.shape[:2])[::-1]


def test_average_faces_registers_features_at_mean_points():
    faces = [make_spot_face((50, 60), 240), make_spot_face((70, 56), 120)]
    np.testing.assert_array_equal(warp_face(faces[0], faces[0].points, (120, 120)), faces[0].image)
    mean = average_faces(faces, make_spot_face((60, 58)).points, (120, 120))
    assert find_brightest_pixel(mean.image) == (60, 58)
    assert mean.image.max() == pytest.approx(180, abs=3)


def test_transform_face_adds_weighted_shape_and_colour_difference():
    face, start, end = make_spot_face((50, 60), 100), make_spot_face((60, 60), 100), make_spot_face((60, 70), 200)
    np.testing.assert_array_equal(transform_face(face, start, end, 0, 0).image, face.image)
    half = transform_face(face, start, end, 0.5, 0.5)
    np.testing.assert_allclose(half.points[4] - half.points[:4].mean(axis=0), (-10, 5), atol=0.3)
    np.testing.assert_allclose(find_brightest_pixel(half.image), half.points[4], atol=0.6)
    assert half.image.max() == pytest.approx(150, abs=5)
