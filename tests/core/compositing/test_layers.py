import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceage_gui.core.compositing.layers import FlowField, Layer
from faceage_gui.core.imaging.crop import Crop

seeds = st.integers(0, 2**31)
sides = st.integers(2, 60)


def composite_shifted_layer(layer, photo, shift, is_bicubic):
    height, width = photo.shape[:2]
    box, image = (0, 0, width, height), photo.copy()
    to_layer = Crop.from_box(box).compute_affine_to(Crop(box, layer.hole_matte.shape[::-1]))
    layer.remove_from_image(image, box, to_layer)
    layer.warp_layer(photo, FlowField(np.tile(np.float32([*shift, 1]), (3, 3, 1)), box), image, to_layer, is_bicubic)
    return image


@given(seeds, sides, sides, st.booleans())
def test_unshifted_layer_reproduces_photo_exactly(seed, height, width, is_bicubic):
    rng = np.random.default_rng(seed)
    photo = rng.integers(0, 256, (height, width, 3), np.uint8)
    hole = rng.uniform(-0.5, 1.5, (9, 7)).clip(0, 1)
    layer = Layer(hole * rng.uniform(0, 1.5, (9, 7)).clip(0, 1), hole, rng.uniform(0, 255, (9, 7, 3)))
    assert np.array_equal(composite_shifted_layer(layer, photo, (0, 0), is_bicubic), photo)


@pytest.mark.parametrize("is_bicubic", [False, True])
def test_shifted_layer_reveals_background(is_bicubic):
    photo, mask = np.full((40, 40, 3), 200, np.uint8), np.zeros((40, 40))
    photo[10:20, 10:20], mask[10:20, 10:20] = np.random.default_rng(0).integers(0, 99, (10, 10, 3)), 1
    image = composite_shifted_layer(Layer(mask, mask, np.full((40, 40, 3), 200)), photo, (-15, -3), is_bicubic)
    assert np.array_equal(image, np.roll(photo, (3, 15), (0, 1)))
