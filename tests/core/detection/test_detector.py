import cv2
import numpy as np
import pytest

from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.io.images import read_photo
from faceage_gui.models.bundled import load_face_detector


@pytest.fixture(scope="module")
def sample_image(sample_path):
    return cv2.resize(read_photo(sample_path).image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def get_pupils(detection):
    return detection.points[face_mesh_indices.PUPILS, :2]


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_detect_faces_gives_same_pupils_in_rotated_image(sample_image, quarter_turns):
    (upright,), (rotated,) = (
        load_face_detector().detect_faces(sample_image),
        load_face_detector().detect_faces(np.rot90(sample_image, quarter_turns).copy()),
    )
    expected, width, height = get_pupils(upright), sample_image.shape[1], sample_image.shape[0]
    for _ in range(quarter_turns):
        expected, width, height = np.column_stack([expected[:, 1], width - 1 - expected[:, 0]]), height, width
    assert get_pupils(rotated) == pytest.approx(expected, abs=1.5)


def test_detect_faces_finds_small_faces_and_orders_by_size(sample_image):
    group = np.full((1800, 2600, 3), 90, np.uint8)
    origins = {0.9: (200, 300), 0.6: (1200, 900), 0.45: (2100, 200)}
    for scale, (left, top) in origins.items():
        face = cv2.resize(sample_image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        group[top : top + face.shape[0], left : left + face.shape[1]] = face
    expected = [
        get_pupils(load_face_detector().detect_faces(sample_image)[0]) * scale + origin
        for scale, origin in origins.items()
    ]
    assert np.array([get_pupils(face) for face in load_face_detector().detect_faces(group)]) == pytest.approx(
        np.array(expected), abs=2
    )


@pytest.mark.parametrize("size", [(1, 1), (3, 5000), (300, 400)])
def test_detect_faces_finds_nothing_in_noise(size):
    assert load_face_detector().detect_faces(np.random.default_rng(0).integers(0, 255, (*size, 3), np.uint8)) == []
