import numpy as np
import pytest

from faceage_gui.core.ageing.appearance.greying import HairInput, compute_greying_fraction, compute_greying_layers

DARK_BROWN, PALE_SKIN, WALL = (70, 55, 45), (228, 205, 198), (200, 215, 235)


def compute_layers(image, hair, skin=0, headwear=0, fixed_weight=0):
    zeros = np.zeros_like(hair)
    maps = zeros + skin, zeros + headwear, zeros + fixed_weight, zeros
    return compute_greying_layers(HairInput(image, hair, *maps, pixels_per_mm=1.0, exposure=1.0))


def create_hair_image(background=WALL):
    """A square of hair from 40 to 160 in a 200-pixel image, and its matte."""
    hair = np.pad(np.ones((120, 120), np.float32), 40)
    return np.where(hair[..., None] > 0, DARK_BROWN, background).astype(np.uint8), hair


def test_pigment_offset_darkens_grey_hair_but_not_blond_hair():
    hair = np.pad(np.ones((60, 60), np.float32), 20)

    def compute_pigment_offset(colour):
        return compute_layers(np.full((100, 100, 3), colour, np.uint8), hair).pigment_offset[50, 50]

    assert compute_greying_fraction(75, 25) == pytest.approx(-1)
    assert compute_pigment_offset((170, 168, 165)).max() < -50
    assert not compute_pigment_offset((200, 160, 100)).any()


def test_grey_offset_does_not_darken_pale_skin_inside_hair_matte():
    image, hair = np.full((120, 100, 3), PALE_SKIN, np.uint8), np.zeros((120, 100), np.float32)
    image[:50], hair[:60] = DARK_BROWN, 1
    grey_offset = compute_layers(image, hair, 1 - hair).grey_offset.mean(axis=2)
    assert grey_offset[:40].mean() > 40
    assert grey_offset[52:].min() > -2


def test_grey_offset_removes_pigment_of_dark_roots_and_bleached_ends():
    image, hair = create_hair_image()
    image[120:160, 40:160] = (225, 175, 100)
    greyed = image + compute_layers(image, hair).grey_offset
    assert np.ptp(greyed[hair > 0], axis=1).max() < 30


def test_grey_offset_follows_visible_edge_and_stray_strand_without_halo():
    image, hair = create_hair_image()
    image[60:140, 165] = DARK_BROWN
    is_hair = image[..., 0] == DARK_BROWN[0]
    grey_offset = compute_layers(image, np.roll(hair, 2, axis=0)).grey_offset
    assert grey_offset[40:42, 50:150].mean() > 30
    assert grey_offset[60:140, 165].mean() > 30
    assert np.abs(grey_offset[~is_hair]).max() < 3


def test_grey_offset_is_zero_on_hair_coloured_pixels_with_fixed_weight():
    image, hair = create_hair_image()
    hat = np.zeros_like(hair)
    hat[40:42, 40:160] = 1
    assert compute_layers(image, hair - hat).grey_offset[hat > 0].mean() > 20
    assert not compute_layers(image, hair - hat, fixed_weight=hat).grey_offset[hat > 0].any()


def test_grey_offset_is_shaded_next_to_headwear():
    image, hair = create_hair_image()
    hat = np.zeros_like(hair)
    hat[:40] = 1
    shaded, unshaded = (compute_layers(image, hair, headwear=matte).grey_offset for matte in (hat, 0))
    assert shaded[41:46, 50:150].mean() < unshaded[41:46, 50:150].mean() - 20
    assert np.array_equal(shaded[70:], unshaded[70:])


def test_grey_offset_stays_inside_matte_on_background_of_hair_colour():
    image, hair = create_hair_image(background=DARK_BROWN)
    grey_offset = compute_layers(image, hair).grey_offset
    assert grey_offset[45:155, 45:155].mean(axis=2).min() > 0
    assert not grey_offset[hair == 0].any()
