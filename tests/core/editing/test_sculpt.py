import numpy as np
import pytest

from faceage_gui.core.editing.editor import ShapeEditor
from faceage_gui.core.editing.folds import find_flipped_triangles
from faceage_gui.core.editing.measures import compute_volume_change
from faceage_gui.core.editing.plan import Plan
from faceage_gui.core.editing.sculpt import StrokeBuilder


@pytest.fixture(scope="module")
def mean_editor(model):
    return ShapeEditor(model, model.shape.mean)


def build_stroke(editor, apply_tool, base_vertices=None):
    builder = StrokeBuilder(
        editor.anatomy.neutral_vertices if base_vertices is None else base_vertices, editor.anatomy.mesh, "pull"
    )
    apply_tool(builder)
    displacement = np.zeros_like(editor.anatomy.neutral_vertices)
    displacement[builder.stroke.vertices] = builder.stroke.offsets
    return displacement, builder.stroke


@pytest.mark.parametrize(("brush", "sign"), [("pull", 1), ("push", -1)])
def test_apply_brush_is_local_and_symmetric(mean_editor, brush, sign):
    vertices, mesh, cheek = (
        mean_editor.anatomy.neutral_vertices,
        mean_editor.anatomy.mesh,
        mean_editor.anatomy.points["malar_left"],
    )
    displacement, stroke = build_stroke(mean_editor, lambda s: s.apply_brush(brush, cheek, 18, 1.0))
    assert stroke.max_displacement_mm == pytest.approx(1, abs=0.1)
    assert sign * compute_volume_change(vertices, vertices + displacement, mesh.triangles) > 0.2
    np.testing.assert_allclose(displacement[mesh.mirror_indices] * (-1, 1, 1), displacement, atol=1e-5)
    np.testing.assert_array_equal(mean_editor.compute_displacement(Plan(strokes=(stroke,))), displacement)
    unilateral, _ = build_stroke(mean_editor, lambda s: s.apply_brush(brush, cheek, 18, 1.0, is_symmetric=False))
    assert not unilateral[np.linalg.norm(vertices - cheek, axis=1) > 18].any()


def test_symmetric_brush_does_not_double_the_midline_displacement(mean_editor):
    _, stroke = build_stroke(
        mean_editor, lambda s: s.apply_brush("pull", mean_editor.anatomy.points["pogonion"], 18, 1.0)
    )
    assert stroke.max_displacement_mm == pytest.approx(1, abs=0.1)


def test_smooth_brush_flattens_a_bump(mean_editor):
    vertices, cheek = mean_editor.anatomy.neutral_vertices, mean_editor.anatomy.points["malar_left"]
    bump, stroke = build_stroke(mean_editor, lambda s: s.apply_brush("pull", cheek, 8, 3.0))
    smoothing, _ = build_stroke(mean_editor, lambda s: s.apply_brush("smooth", cheek, 20, 1.0), vertices + bump)
    assert np.linalg.norm((bump + smoothing)[np.linalg.norm(bump, axis=1).argmax()]) < 0.5 * stroke.max_displacement_mm


def test_drag_profile_moves_the_anchor_in_the_sagittal_plane(mean_editor):
    anatomy = mean_editor.anatomy
    displacement, _ = build_stroke(
        mean_editor, lambda s: s.drag_profile(anatomy.points["pogonion"], np.array([9, -1, 4.0]), 20)
    )
    followed = anatomy.displace_points(displacement)["pogonion"] - anatomy.points["pogonion"]
    np.testing.assert_allclose(followed, (0, -1, 4), atol=0.3)


def test_extreme_strokes_neither_flip_triangles_nor_move_the_eyes(mean_editor):
    vertices, mesh, points = mean_editor.anatomy.neutral_vertices, mean_editor.anatomy.mesh, mean_editor.anatomy.points
    for apply_tool in (
        lambda s: [s.apply_brush("push", points["endocanthion_left"], 25, 2.0) for _ in range(40)],
        lambda s: s.drag_profile(points["pronasale"], np.array([0, 20, -40.0]), 10),
    ):
        displacement, stroke = build_stroke(mean_editor, apply_tool)
        assert stroke.max_displacement_mm > 1
        assert not find_flipped_triangles(vertices, vertices + 0.999 * displacement, mesh.triangles).any()
        assert not displacement[mesh.regions["eyes"] > 0.5].any()
