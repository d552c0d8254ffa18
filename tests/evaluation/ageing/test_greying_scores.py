import json

import numpy as np
import pytest
from PIL import Image

from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.evaluation.ageing.greying import GreyingScore, score_greying, tabulate_greying
from support.faces import write_blank_photo

IMAGE = np.full((512, 512, 3), (40, 30, 25), np.uint8)
LABELS = np.zeros((512, 512), np.uint8)
LABELS[:100], LABELS[100:200] = FaceClass.HEADWEAR, FaceClass.HAIR


def score_painted_rows(top, bottom, colour=150):
    greyed_image = IMAGE.copy()
    greyed_image[top:bottom] = colour
    return score_greying(IMAGE, greyed_image, LABELS)


def test_score_greying_measures_hat_coverage_and_spill_beyond_tolerance():
    assert score_painted_rows(100, 205) == GreyingScore(0, 1, 0)
    assert score_painted_rows(90, 180) == GreyingScore(0.1, 0.8, 0)
    assert score_painted_rows(100, 213).spill_fraction == pytest.approx(8 / 512)


def test_score_greying_counts_only_grey_output_as_covered():
    assert score_painted_rows(0, 0).hair_coverage == 0
    assert score_painted_rows(100, 200, (180, 150, 110)).hair_coverage == 0
    assert score_greying(IMAGE + 120, IMAGE + 120, LABELS).hair_coverage == 1


def test_tabulate_greying_counts_each_fault_among_photos_that_can_have_it():
    scores = [GreyingScore(0.06, 0.84, 0.006), GreyingScore(None, 0.86, 0.004), GreyingScore(None, None, 0)]
    assert [(row["photos"], row["of"]) for row in tabulate_greying(scores)] == [(1, 1), (1, 2), (1, 3)]


def test_evaluate_ageing_scores_photo_without_face_as_uncovered(faceage, tmp_path):
    for name in ("images", "masks"):
        (tmp_path / "celebamask" / name).mkdir(parents=True)
    write_blank_photo(tmp_path / "celebamask" / "images" / "1.jpg")
    Image.new("L", (64, 64), 13).save(tmp_path / "celebamask" / "masks" / "1.png")
    run = faceage("evaluate", "ageing", tmp_path, "--only", "greying", "--json")
    assert [(row["photos"], row["of"]) for row in json.loads(run.stdout)["Greying"]] == [(1, 1), (0, 1)]
    assert "1.jpg" in run.stderr
