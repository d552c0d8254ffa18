import numpy as np
import pytest

from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.parsing.classes import CLASS_COUNT, FaceClass
from faceage_gui.core.parsing.parser import FaceParsing
from faceage_gui.core.parsing.strokes import MaskStroke


@pytest.mark.parametrize("max_side", [100, 400])
@pytest.mark.parametrize("length", [0, 120])
def test_rasterise_coverage_has_the_area_of_the_stroke(max_side, length):
    crop = Crop.from_box((50, 50, 450, 450), max_side)
    _, coverage = MaskStroke(FaceClass.HAIR, 40, [(150, 200), (150 + length, 200)]).rasterise_coverage(crop)
    assert coverage.sum() / crop.scale.prod() == pytest.approx(np.pi * 40**2 + 80 * length, rel=0.1)


def test_rasterise_coverage_is_empty_outside_the_crop():
    _, coverage = MaskStroke(FaceClass.HAIR, 5, [(-9e6, 9e6)]).rasterise_coverage(Crop.from_box((0, 0, 50, 50)))
    assert not coverage.any()


def test_apply_strokes_keeps_probabilities_normalised_and_the_original_unchanged():
    parsing = FaceParsing(np.full((20, 20, CLASS_COUNT), 1 / CLASS_COUNT, np.float32), (0, 0, 80, 80), False)
    corrected = parsing.apply_strokes((MaskStroke(FaceClass.BEARD, 12, [(40, 40)]),))
    assert corrected.probabilities[10, 10, FaceClass.BEARD] == 1
    assert np.allclose(corrected.probabilities.sum(axis=2), 1) and np.ptp(parsing.probabilities) == 0
