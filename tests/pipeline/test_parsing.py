from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.strokes import MAX_STROKE_COUNT, MAX_STROKE_POINT_COUNT, MaskStroke
from faceage_gui.document.project import read_project, write_project
from faceage_gui.document.state import Project, Visit
from faceage_gui.document.validation import validate_mask_strokes
from faceage_gui.io.schemas.observation import MASK_LABELS, MaskStrokeRecord
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.fitting import fit_visit
from faceage_gui.pipeline.opening import open_project
from faceage_gui.pipeline.parsing import attach_parsing, parse_observation
from support.faces import MODELS, load_sample_visit

HAT_STROKE = MaskStroke(FaceClass.HEADWEAR, 30.0, np.array([(350.0, 150), (450, 150)]))


def test_stroke_makes_the_visit_stale_and_survives_a_refit_and_a_save(tmp_path):
    visit = load_sample_visit().add_mask_stroke(HAT_STROKE)
    assert visit.is_stale
    parser = Mock()
    visit = fit_visit(ModelSet(parser=parser), visit)
    parser.parse_face.assert_not_called()
    assert visit.reconstruction.parsings[0].corrected.compute_labels((900, 800))[150, 400] == FaceClass.HEADWEAR
    write_project(tmp_path / "a.faceage", Project.from_visit(visit))
    reopened = open_project(MODELS, tmp_path / "a.faceage").selected_visit
    expected, actual = (each.reconstruction.mattes[0].headwear for each in (visit, reopened))
    assert expected.max() == pytest.approx(1) and np.array_equal(actual, expected)


def test_parse_observation_removes_an_undone_stroke_from_a_cached_parsing():
    observation = load_sample_visit().selected_observation
    cached = parse_observation(MODELS, replace(observation, mask_strokes=(HAT_STROKE,)))
    assert parse_observation(MODELS, observation, [cached]).corrected is cached.automatic


def test_parse_observation_locates_a_face_from_manual_landmarks():
    observation = load_sample_visit().selected_observation
    landmarks = replace(observation.landmarks, is_manual=np.ones_like(observation.landmarks.is_manual))
    expected, actual = (
        parse_observation(MODELS, each).corrected.compute_labels((900, 800))
        for each in (observation, replace(observation, detection=None, landmarks=landmarks))
    )
    assert (actual == expected).mean() > 0.95


def test_attach_parsing_widens_the_margin_if_hair_is_truncated():
    parser = Mock(**{"parse_face.side_effect": [Mock(is_truncated=True), wide_parsing := Mock()]})
    fit_input = attach_parsing(ModelSet(parser=parser), load_sample_visit().selected_observation.fit_input)
    assert fit_input.parsing is wide_parsing and parser.parse_face.call_args.args[3] > 0


def test_mask_labels_name_the_classes_in_order():
    assert [label.upper() for label in MASK_LABELS] == [face_class.name for face_class in FaceClass]


@pytest.mark.parametrize(
    ("change", "count", "cause"),
    [
        ({"label": "hat"}, 1, "label is 'hat'"),
        ({"radius": 0.0}, 1, "radius is 0"),
        ({"radius": 1e5}, 1, "radius is 100000"),
        ({"points": np.zeros((0, 2))}, 1, "points is 0"),
        ({"points": np.zeros((MAX_STROKE_POINT_COUNT + 1, 2))}, 1, "points is 20001"),
        ({"points": np.zeros((2, 3))}, 1, "has shape"),
        ({}, MAX_STROKE_COUNT + 1, "strokes is 5001"),
    ],
)
def test_validate_mask_strokes_names_the_invalid_field(change, count, cause):
    record = MaskStrokeRecord(**{"label": "hair", "radius": 3.0, "points": np.zeros((1, 2))} | change)
    with pytest.raises(FaceAgeError, match=cause):
        validate_mask_strokes([record] * count, "strokes")


def test_read_project_refuses_a_stroke_with_nan_points(tmp_path):
    visit = Visit(load_sample_visit().observations).add_mask_stroke(replace(HAT_STROKE, points=[(np.nan, 0)]))
    write_project(tmp_path / "a.faceage", Project.from_visit(visit))
    with pytest.raises(FaceAgeError, match=r"mask_strokes\[0\].points contains nan"):
        read_project(MODELS, tmp_path / "a.faceage")
