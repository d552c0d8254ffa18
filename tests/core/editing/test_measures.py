from dataclasses import replace

import numpy as np
import pytest

from faceage_gui.core.editing.anatomy import Anatomy
from faceage_gui.core.editing.controls import set_control_values
from faceage_gui.core.editing.expression import SLIDER_BLENDSHAPE_WEIGHTS, compute_expression_offset
from faceage_gui.core.editing.heat_map import HEAT_MAP_COLOURS, compute_heat_map
from faceage_gui.core.editing.measures import (
    compute_asymmetry,
    compute_calibrated_size,
    compute_readings,
    compute_volume_change,
    has_front_view,
    has_side_view,
)
from faceage_gui.core.editing.plan import Expression, KnownDistance, Plan, Planning
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.fitting.result import Fit, FittedView
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.head.mesh import SurfacePoints


def make_fit(model, vertices, yaws=(0,), smile=0.0):
    weights = np.array([smile * name.startswith("mouthSmile") for name in model.expressions.names])
    offset = model.expressions.compute_offset(weights)
    views = [FittedView(Camera.from_framing((99, 99), Pose(yaw)), weights, offset, np.zeros((9, 3)), 0) for yaw in yaws]
    return Fit(np.zeros(1), np.zeros(1), vertices, tuple(views))


def measure_head(model, vertices, planning=None, side_view_available=False, front_view_available=True):
    landmarks = Anatomy(model, vertices).locate_landmarks(vertices)
    return {
        r.name: r
        for r in compute_readings(
            landmarks, landmarks, planning or Planning(), side_view_available, front_view_available
        )
    }


def make_surface_points(*indices):
    return SurfacePoints(np.repeat(np.array(indices)[:, None], 3, axis=1), np.full((len(indices), 3), 1 / 3))


def test_mean_head_measures_are_in_the_human_range(model):
    readings = {name: reading.before for name, reading in measure_head(model, model.shape.mean).items()}
    ranges = {"nasofrontal_angle": (125, 150), "nasolabial_angle": (90, 120), "nasomental_angle": (120, 135)}
    ranges |= {"pupil_distance": (58, 68), "alar_width": (30, 40), "goode_ratio": (0.5, 0.65), "asymmetry": (0, 0.2)}
    assert {name: readings[name] for name, (low, high) in ranges.items() if not low <= readings[name] <= high} == {}
    assert readings["upper_third"] + readings["middle_third"] + readings["lower_third"] == pytest.approx(100)


def test_compute_readings_flags_uncalibrated_scale_and_missing_side_view(model, heads):
    readings = measure_head(model, heads[0])
    assert readings["alar_width"].estimate
    assert not readings["alar_width"].front_only
    assert readings["nasolabial_angle"].front_only
    assert not readings["nasolabial_angle"].estimate
    calibrated = measure_head(
        model, heads[0], Planning(known=KnownDistance("pupil_distance", 60)), side_view_available=True
    )
    assert not any(reading.estimate or reading.front_only for reading in calibrated.values())
    assert has_side_view(make_fit(model, heads[0], (0, -80)))
    assert not has_side_view(make_fit(model, heads[0], (0, 10)))


def test_compute_readings_marks_widths_without_a_front_view(model, heads):
    assert not has_front_view(make_fit(model, heads[0], (85, -80)))
    assert has_front_view(make_fit(model, heads[0], (45, -80)))
    readings = measure_head(model, heads[0], side_view_available=True, front_view_available=False)
    markers = [
        readings[name].footnote_marker for name in ("pupil_distance", "asymmetry", "nasolabial_angle", "chin_height")
    ]
    assert markers == [" †", " †", "", ""]


def test_compute_calibrated_size_reproduces_the_known_distance(model, heads):
    fit, ruler_planning = make_fit(model, heads[0]), Planning().add_ruler(make_surface_points(10, 900))
    for name, length in (("pupil_distance", 58.5), ("Ruler 1", 0.9 * np.linalg.norm(heads[0][10] - heads[0][900]))):
        planning = replace(ruler_planning, known=KnownDistance(name, length))
        calibrated = fit.rescale_head(compute_calibrated_size(model, fit, planning))
        assert measure_head(model, calibrated.neutral_vertices, planning)[name].before == pytest.approx(length)
    assert planning.remove_ruler("Ruler 1") == Planning()
    assert compute_calibrated_size(model, fit, ruler_planning) is None


@pytest.mark.parametrize("known", [("pupil_distance", 6.3), ("pupil_distance", float("nan")), ("goode_ratio", 1)])
def test_compute_calibrated_size_rejects_an_invalid_known_distance(model, heads, known):
    with pytest.raises(FaceAgeError, match="pupil_distance"):
        compute_calibrated_size(model, make_fit(model, heads[0]), Planning(known=KnownDistance(*known)))


def test_angle_ruler_measures_at_its_middle_point(model, heads):
    a, b = heads[0][[10, 900]] - heads[0][400]
    angle = np.degrees(np.arccos(a @ b / np.linalg.norm(a) / np.linalg.norm(b)))
    planning = Planning().add_ruler(make_surface_points(10, 400, 900))
    assert measure_head(model, heads[0], planning)["Angle 1"].after == pytest.approx(angle)


def test_compute_volume_change_equals_the_enclosed_volume_difference(editor):
    vertices, triangles = editor.anatomy.neutral_vertices, editor.anatomy.mesh.triangles
    after = vertices + editor.compute_displacement(set_control_values(Plan(), {"chin.projection": 6, "nose.hump": -3}))
    enclosed = [np.linalg.det(vertices[triangles]).sum() / 6000 for vertices in (vertices, after)]
    assert compute_volume_change(vertices, after, triangles) == pytest.approx(enclosed[1] - enclosed[0])
    assert enclosed[1] > enclosed[0]


def test_compute_asymmetry_detects_a_unilateral_edit_and_ignores_rotation(model, editor):
    mean = model.shape.mean
    assert compute_asymmetry(mean @ Pose(5, 3, 4).rotation, model.mesh) < 0.2
    displacement = editor.compute_displacement(set_control_values(Plan(), {"cheek.volume.left": 5}))
    assert compute_asymmetry(mean + displacement, model.mesh) > 0.4


def test_compute_heat_map_scale_spans_the_displacement():
    colours, max_mm = compute_heat_map(np.array([[0, 0, 0], [0, 3, 4.0], [0, 0, 2.5]]))
    assert max_mm == 5
    assert (colours == HEAT_MAP_COLOURS[[0, -1, 2]]).all()


def test_compute_expression_offset_cancels_the_fitted_expression_and_adds_sliders(model, heads):
    fit = make_fit(model, heads[0], smile=0.7).rescale_head(0.8)
    assert not compute_expression_offset(model.expressions, Expression(), fit).any()
    neutral = fit.compute_vertices() + compute_expression_offset(model.expressions, Expression(neutral=True), fit)
    np.testing.assert_allclose(neutral, fit.neutral_vertices, atol=1e-4)
    for slider, point, sign in (("smile", 61, 1), ("brows", 105, 1), ("eyes", 159, 1), ("mouth", 14, -1)):
        offset = compute_expression_offset(model.expressions, Expression(**{slider: 1.0}), fit)
        assert sign * model.landmark_embedding.interpolate_values(offset)[point, 1] > 0.5
    blendshape_names = {
        name for weight_pair in SLIDER_BLENDSHAPE_WEIGHTS.values() for weights in weight_pair for name in weights
    }
    assert blendshape_names <= {name.split("_")[0] for name in model.expressions.names}
