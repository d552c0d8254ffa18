import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.parsing.crop import (
    FACE_CENTRE,
    INPUT_HEIGHT,
    INPUT_WIDTH,
    MARGIN_STEP,
    OUTPUT_STRIDE,
    compute_crop,
    normalise_image,
)

KEY_POINTS = np.array([[-0.2, -0.2], [0.2, -0.2], [0, 0], [0, 0.2], [-0.45, 0], [0.45, 0]])
PHOTO_SHAPE = (300, 400, 3)


def create_detection(x, y, size, roll_degrees=0):
    cos, sin = np.cos(np.radians(roll_degrees)), np.sin(np.radians(roll_degrees))
    box = np.array([x, y, x, y]) + np.array([-0.5, -0.5, 0.5, 0.5]) * size
    return box, KEY_POINTS @ np.array([[cos, sin], [-sin, cos]]) * size + (x, y)


@given(st.floats(0, 399), st.floats(0, 299), st.floats(10, 900), st.floats(-180, 180), st.integers(0, 2))
def test_remove_padding_returns_exactly_the_photo_image(x, y, size, roll_degrees, margin_steps):
    crop = compute_crop(PHOTO_SHAPE, *create_detection(x, y, size, roll_degrees), margin_steps)
    network_input = crop.extract_input(np.full(PHOTO_SHAPE, 255, np.uint8))
    margin = 2 * margin_steps * MARGIN_STEP
    assert network_input.shape == (1, 3, INPUT_HEIGHT + margin, INPUT_WIDTH + margin)
    output = network_input[0, :, ::OUTPUT_STRIDE, ::OUTPUT_STRIDE]
    unpadded = crop.remove_padding(output)
    assert np.allclose(unpadded, normalise_image(255.0))
    assert unpadded.size == np.count_nonzero(output)


@pytest.mark.parametrize("roll_degrees", [0, 90, 180, -90])
def test_extract_input_makes_the_face_upright_at_face_centre(roll_degrees):
    box, keypoints = create_detection(150, 120, 52, roll_degrees)
    image = np.zeros(PHOTO_SHAPE, np.uint8)
    x, y = keypoints[0].round().astype(int)
    image[y - 1 : y + 2, x - 1 : x + 2] = 255
    network_input = compute_crop(PHOTO_SHAPE, box, keypoints).extract_input(image)
    eye = np.argwhere(network_input[0, 0] > 1).mean(axis=0)[::-1] + 0.5
    assert eye == pytest.approx(np.array(FACE_CENTRE) - 20, abs=2)


@pytest.mark.parametrize(
    ("detection", "message"),
    [((2000, 100, 50), "outside the photo"), ((100, 100, 0), "positive size"), ((np.nan, 100, 50), "finite")],
)
def test_compute_crop_rejects_an_invalid_box(detection, message):
    with pytest.raises(FaceAgeError, match=message):
        compute_crop(PHOTO_SHAPE, *create_detection(*detection))
