from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from faceage_gui.core.editing.catalogue import MEASURES
from faceage_gui.core.editing.controls import (
    CONTROLS,
    PRESETS,
    get_control_value,
    get_preset_values,
    set_control_values,
)
from faceage_gui.core.editing.editor import ShapeEditor
from faceage_gui.core.editing.folds import find_flipped_triangles, remove_folds
from faceage_gui.core.editing.measures import evaluate_measure
from faceage_gui.core.editing.plan import Plan, Planning, Stroke
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.evaluation.editing.controls import compute_region_mask, score_controls


def apply_controls(editor, values):
    return editor.compute_displacement(set_control_values(Plan(), values))


def test_controls_meet_their_measures_without_leaks_or_flips_on_ten_heads(model, heads):
    scores = score_controls(model, heads, step_count=5)
    assert len(heads) == 10
    assert len(scores) == len(CONTROLS)
    assert [
        s for s in scores if s.relative_error > 0.1 or s.leakage_mm > 0.1 or s.flip_count or not 1 < s.peak_mm < 4.5
    ] == []


@pytest.fixture(scope="module")
def atypical_editor(model):
    coefficients = np.loadtxt(Path(__file__).with_name("high_nasion_flat_ears.txt")).ravel()
    return ShapeEditor(model, model.shape.synthesise(coefficients) * model.growth.interpolate_scale(30))


def test_bridge_width_stays_in_the_nose_region_with_a_high_nasion(atypical_editor):
    outside = ~compute_region_mask(CONTROLS["nose.bridge_width"], atypical_editor.anatomy)
    assert np.abs(apply_controls(atypical_editor, {"nose.bridge_width": 5})[outside]).max() < 0.001


def test_setback_of_a_flat_ear_does_not_move_the_tragion(atypical_editor):
    anatomy, displacement = atypical_editor.anatomy, apply_controls(atypical_editor, {"ears.setback": 3})
    points = anatomy.displace_points(displacement)
    for name in ("tragion_left", "tragion_right"):
        assert points[name] == pytest.approx(anatomy.points[name], abs=0.1)
    assert np.abs(displacement).max() == pytest.approx(3, abs=0.5)


def test_control_values_equal_vertex_displacements_in_mm(editor):
    vertices, regions = editor.anatomy.neutral_vertices, editor.anatomy.mesh.regions
    tip = np.flatnonzero(regions["nose"] > 0.5)[vertices[regions["nose"] > 0.5, 2].argmax()]
    assert apply_controls(editor, {"nose.tip_projection": 3})[tip, 2] == pytest.approx(3, rel=0.1)
    assert apply_controls(editor, {"chin.projection": 3})[:, 2].max() == pytest.approx(3, rel=0.1)
    assert np.ptp(apply_controls(editor, {"jaw.width": 3})[:, 0]) == pytest.approx(3, rel=0.1)


def test_zero_or_disabled_controls_give_zero_displacement(editor):
    plan = set_control_values(Plan(), dict.fromkeys(CONTROLS, 2))
    assert editor.compute_displacement(plan).any()
    assert set_control_values(plan, dict.fromkeys(CONTROLS, 0)) == Plan()
    for index in range(len(plan.changes)):
        plan = plan.set_step_enabled(index, False)
    assert not plan.has_enabled_steps
    assert not editor.compute_displacement(plan).any()


@pytest.mark.parametrize("age", [2, 9, 40])
@pytest.mark.parametrize("limit_name", ["minimum", "maximum"])
def test_all_controls_at_their_limits_flip_no_triangle(model, sample_head, age, limit_name):
    vertices = sample_head(age, 1)
    displacement = apply_controls(
        ShapeEditor(model, vertices), {name: getattr(control, limit_name) for name, control in CONTROLS.items()}
    )
    assert not find_flipped_triangles(vertices, vertices + displacement, model.mesh.triangles).any()


def test_remove_folds_unflips_a_triangle_and_keeps_fixed_vertices():
    vertices, triangles = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]), np.array([[0, 1, 2], [1, 3, 2]])
    displacement = np.array([[2.0, 2, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0]])
    assert find_flipped_triangles(vertices, vertices + displacement, triangles).tolist() == [True, False]
    unfolded = remove_folds(vertices, displacement, triangles)
    assert not find_flipped_triangles(vertices, vertices + unfolded, triangles).any()
    assert unfolded[0].any()
    assert not unfolded[1:].any()


def test_left_control_displaces_only_positive_x(editor):
    displacement = np.linalg.norm(apply_controls(editor, {"brow.lift.left": 3}), axis=1)
    x = editor.anatomy.neutral_vertices[:, 0]
    assert displacement[x > 10].max() == pytest.approx(3, rel=0.15)
    assert displacement[x < -10].max() == 0


def test_unilateral_width_changes_the_measure_by_its_value(editor):
    anatomy, width = editor.anatomy, MEASURES["alar_width"]
    after = anatomy.locate_landmarks(anatomy.neutral_vertices + apply_controls(editor, {"nose.alar_width.right": -2}))
    before = anatomy.locate_landmarks(anatomy.neutral_vertices)
    assert evaluate_measure(width, after) - evaluate_measure(width, before) == pytest.approx(-2, abs=0.2)


@pytest.mark.parametrize(("name", "side_value"), [("jaw.width", 2), ("brow.lift", 4)])
def test_unlinking_sides_preserves_the_displacement(editor, name, side_value):
    linked = set_control_values(Plan(), {name: 4})
    assert get_control_value(linked, name, "left") == side_value
    unlinked = set_control_values(linked, {f"{name}.left": side_value})
    assert [change.side for change in unlinked.changes] == ["left", "right"]
    assert get_control_value(unlinked, name) == 4
    np.testing.assert_allclose(editor.compute_displacement(unlinked), editor.compute_displacement(linked), atol=1e-9)
    assert set_control_values(unlinked, {name: 4}) == linked


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("nose.size", 1, "nose.hump, nose.bridge_width"),
        ("nose.hump", 9, "from -5 to 4 mm"),
        ("nose.hump", float("nan"), "from -5 to 4 mm"),
        ("nose.tip_rotation", -40, "from -10 to 15 deg"),
        ("jaw.width.left", 7, "from -6 to 6 mm"),
        ("nose.hump.left", 1, "has no left and right"),
    ],
)
def test_set_control_values_error_lists_the_valid_values(name, value, message):
    with pytest.raises(FaceAgeError, match=message):
        set_control_values(Plan(), {name: value})


def test_get_preset_values_normalises_the_name_and_returns_valid_values():
    for name, values in PRESETS.items():
        assert len(set_control_values(Plan(), get_preset_values(name.upper().replace(" ", "-"))).changes) == len(values)


def test_planning_keeps_unique_names_and_at_least_one_plan():
    planning = Planning().add_plan(Plan()).add_plan(Plan(notes="third"))
    assert [plan.name for plan in planning.plans] == ["Plan 1", "Plan 2", "Plan 3"]
    assert planning.plan.notes == "third"
    assert replace(planning, active=1).remove_active_plan().plan.notes == "third"
    assert planning.remove_active_plan().remove_active_plan().remove_active_plan() == Planning()


def test_plan_step_indices_count_strokes_after_changes():
    stroke = Stroke("pull", np.array([1]), np.ones((1, 3)))
    plan = set_control_values(Plan(strokes=(stroke,)), {"nose.hump": 1})
    assert plan.set_step_enabled(1, False).changes[0].enabled
    assert not plan.set_step_enabled(1, False).strokes[0].enabled
    assert plan.remove_step(0) == Plan(strokes=(stroke,))
    assert plan.remove_step(1).strokes == ()
