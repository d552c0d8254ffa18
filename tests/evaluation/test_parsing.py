import numpy as np
import pytest

from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.evaluation.parsing import score_labels

SKIN, HAIR, BEARD, HEADWEAR = FaceClass.SKIN, FaceClass.HAIR, FaceClass.BEARD, FaceClass.HEADWEAR


def test_score_labels_pools_pixels_and_counts_hats_labelled_as_hair():
    pairs = [
        ([HEADWEAR] * 10, [HEADWEAR] * 8 + [HAIR] * 2),
        ([HEADWEAR] * 10, [HEADWEAR] * 9 + [HAIR]),
        ([HAIR, SKIN], [HAIR, BEARD]),
    ]
    scores = score_labels((np.uint8(expected), np.uint8(predicted)) for expected, predicted in pairs)
    assert scores.f1 == pytest.approx({SKIN: 1.0, HAIR: 2 / 5, HEADWEAR: 34 / 37})
    assert (scores.photo_count, scores.hat_count, scores.hats_as_hair_count) == (3, 2, 1)
