import numpy as np
import pytest

from faceage_gui.core.fitting.edge_field import EdgeField
from faceage_gui.core.imaging.crop import OrientedCrop
from faceage_gui.core.parsing.classes import CLASS_COUNT, FaceClass
from faceage_gui.core.parsing.parser import FaceParsing

SIDE, PARSED_EDGE, PHOTO_EDGE = 200, 104, 97
SKIN_COLOUR = (200, 150, 130)


def locate_edge(background, skin_fraction=PARSED_EDGE / SIDE):
    photo = np.full((SIDE, SIDE, 3), background, np.uint8)
    photo[:, :PHOTO_EDGE] = SKIN_COLOUR
    labels = np.tile(np.where(np.arange(50) < 50 * skin_fraction, FaceClass.SKIN, FaceClass.HAIR), (50, 1))
    parsing = FaceParsing(np.eye(CLASS_COUNT, dtype=np.float32)[labels], (0, 0, SIDE, SIDE), False)
    crop = OrientedCrop(99.5, 99.5, SIDE, SIDE)
    field = EdgeField.from_parsing(parsing, (FaceClass.SKIN,), crop, photo)
    return 100.5 - field.sample_distance(np.array([[100.0, 100.0]]))[0]


@pytest.mark.parametrize("background", [(10, 10, 10), (240, 240, 240), (40, 140, 60)])
def test_edge_moves_to_photo_edge(background):
    assert locate_edge(background) == pytest.approx(PHOTO_EDGE, abs=0.5)


def test_edge_stays_at_parsing_without_contrast():
    assert locate_edge(SKIN_COLOUR) == pytest.approx(PARSED_EDGE, abs=0.5)


@pytest.mark.parametrize("skin_fraction", [0, 1])
def test_field_is_finite_without_boundary(skin_fraction):
    assert np.isfinite(locate_edge((10, 10, 10), skin_fraction))
