import numpy as np

from faceage_gui.core.imaging.colour import from_log, is_grey, to_log


def test_log_conversion_round_trips_every_level():
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    assert np.array_equal(from_log(to_log(levels)), levels)


def test_is_grey_detects_small_colour_patch():
    image = np.full((300, 300, 3), 128, np.uint8)
    assert is_grey(image)
    image[101:104, 101:104, 0] = 170
    assert not is_grey(image)
