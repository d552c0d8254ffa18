"""The pipeline gives the same aged image however the photo was encoded."""

import cv2
import numpy as np
import pytest

from faceage_gui import Face
from faceage_gui.io.images import read_photo, write_image
from support.photo_encodings import COLOUR_WRITERS, GREYSCALE_WRITERS

# tests/io checks the decoding of every encoding. These do not decode exactly to the reference PNG.
LOSSY_ENCODINGS = ["orientation-7.jpg", "cmyk.jpg", "p3.heic", "adobe.png", "palette.png"]


def age_photo(path):
    face = Face.open(path, age=30)
    return face, face.aged(70, sex="f").picture().astype(int)


@pytest.fixture(scope="module")
def source_image(sample_path):
    photo = read_photo(sample_path).image
    return cv2.resize(photo, None, fx=560 / len(photo), fy=560 / len(photo), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def reference(source_image, tmp_path_factory):
    path = tmp_path_factory.mktemp("twin") / "plain.png"
    write_image(path, source_image)
    return age_photo(path)


def assert_matches_reference(face, aged_image, reference, source_image):
    """Assert that the difference from `reference` is a small fraction of the ageing change."""
    assert np.linalg.norm(face.vertices - reference[0].vertices, axis=1).mean() < 1.5  # mm
    assert np.abs(aged_image - reference[1]).mean() < 0.35 * np.abs(reference[1] - source_image).mean()


@pytest.mark.parametrize("name", LOSSY_ENCODINGS)
def test_ageing_lossy_encoding_matches_png(name, source_image, reference, tmp_path):
    COLOUR_WRITERS[name](source_image, tmp_path / name)
    assert_matches_reference(*age_photo(tmp_path / name), reference, source_image)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_ageing_rotated_photo_matches_upright(quarter_turns, source_image, reference, tmp_path):
    write_image(tmp_path / "scan.png", np.ascontiguousarray(np.rot90(source_image, quarter_turns)))
    face, aged_image = age_photo(tmp_path / "scan.png")
    assert_matches_reference(face, np.rot90(aged_image, -quarter_turns), reference, source_image)


def test_ageing_small_face_matches_reference_and_preserves_other_face(source_image, reference, tmp_path):
    photo = np.full((2400, 3200, 3), source_image[0, 0], np.uint8)
    face_region = np.s_[1700 : 1700 + source_image.shape[0], 300 : 300 + source_image.shape[1]]
    photo[face_region], photo[200:480, 2500:2740] = (
        source_image,
        cv2.resize(source_image, (240, 280), interpolation=cv2.INTER_AREA),
    )
    write_image(tmp_path / "group.png", photo)
    face, aged_image = age_photo(tmp_path / "group.png")
    assert len(face.state.selected_observation.detections) == 2
    assert_matches_reference(face, aged_image[face_region], reference, source_image)
    assert np.array_equal(aged_image[:, 1600:], photo[:, 1600:])


def test_ageing_greyscale_photo_stays_greyscale(source_image, tmp_path):
    GREYSCALE_WRITERS["grey.jpg"](cv2.cvtColor(source_image, cv2.COLOR_RGB2GRAY), tmp_path / "grey.jpg")
    face = Face.open(tmp_path / "grey.jpg").aged(80).turned(yaw=15)
    assert not np.ptp(face.picture(), axis=2).any()
    assert not np.ptp(face.result.texture, axis=2).any()
