from dataclasses import replace

import numpy as np
import pytest

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.editing.plan import Change, KnownDistance, Plan, Planning
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.pipeline.cache import StageCache
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.measurement import measure_face
from faceage_gui.workflows.fit_figure import render_fit_figure
from support.faces import MODELS, create_evaluator, load_sample_visit

NOSE = Planning((Plan(changes=(Change("nose.hump", -2.0),)),))


@pytest.fixture(scope="module")
def evaluator():
    return HeadEvaluator(MODELS, load_sample_visit())


def replace_settings(evaluator, **changes):
    return evaluator.replace_visit(replace(evaluator.visit, **changes))


def test_stage_cache_compares_arrays_by_identity_and_settings_by_value():
    calls, cache, array = [], StageCache(), np.zeros(3)

    def compute_stage(*arguments):
        calls.append(arguments)

    for arguments in ((array, Pose(1)), (array, Pose(1)), (array.copy(), Pose(1)), (array, Pose(2)), (array, Pose(1))):
        cache.get_or_compute(compute_stage, *arguments)
    assert len(calls) == 3


def test_replace_visit_recomputes_only_dependent_stages(evaluator):
    old = replace_settings(evaluator, edits=NOSE, age=AgeSettings(70))
    rotated = replace_settings(old, pose=Pose(20))
    assert rotated.edited_vertices is old.edited_vertices
    assert rotated.texture is old.texture
    younger = replace_settings(old, age=AgeSettings(50))
    assert younger.plan_offset is old.plan_offset
    assert not np.array_equal(younger.edited_vertices, old.edited_vertices)
    assert replace_settings(old, edits=Planning()).texture is old.texture


def test_neutral_vertices_sum_plan_and_age_offsets(evaluator):
    edited, aged = replace_settings(evaluator, edits=NOSE), replace_settings(evaluator, age=AgeSettings(70))
    both = replace_settings(edited, age=AgeSettings(70))
    assert np.abs(edited.neutral_vertices - evaluator.neutral_vertices).max() > 1
    assert np.allclose(
        both.neutral_vertices - aged.neutral_vertices,
        (edited.neutral_vertices - evaluator.neutral_vertices) * aged.growth_scale,
        atol=1e-3,
    )


def test_calibration_scales_the_head_and_leaves_the_image_unchanged(evaluator):
    sized = replace_settings(evaluator, edits=Planning(known=KnownDistance("pupil_distance", 70.0)))
    assert next(r.before for r in measure_face(sized) if r.name == "pupil_distance") == pytest.approx(70, abs=0.01)
    assert np.allclose(
        sized.camera.project_points(sized.edited_vertices),
        evaluator.camera.project_points(evaluator.edited_vertices),
        atol=0.01,
    )
    assert np.array_equal(create_evaluator(sized.visit).render_image(), evaluator.get_source_image())


def test_render_preview_matches_the_crop_of_render_image(evaluator):
    assert create_evaluator(evaluator.visit).render_preview(640) is None
    rotated = replace_settings(evaluator, age=AgeSettings(70), pose=Pose(15))
    preview = create_evaluator(rotated.visit).render_preview(10_000)
    left, top, right, bottom = preview.box
    assert (
        np.abs(
            create_evaluator(rotated.visit).render_image()[top:bottom, left:right].astype(int) - preview.image
        ).mean()
        < 0.5
    )
    assert not preview.is_head_only
    assert create_evaluator(replace_settings(evaluator, pose=Pose(60)).visit).render_preview(200).is_head_only


def test_render_fit_figure_correlates_with_the_photo(evaluator):
    figure = render_fit_figure(evaluator, "model", 200)
    left, top, right, bottom = figure.box
    height, width = figure.lit_overlay.shape[:2]
    rows, columns = np.linspace(top, bottom - 1, height).astype(int), np.linspace(left, right - 1, width).astype(int)
    face = np.s_[height // 3 : 3 * height // 4, width // 4 : 3 * width // 4, 1]
    photo = evaluator.get_source_image()[rows][:, columns]
    assert np.corrcoef(photo[face].ravel(), figure.lit_overlay[face].ravel())[0, 1] > 0.7
    assert not np.array_equal(figure.lit_overlay, figure.neutral_overlay)


def test_per_view_stages_stay_cached_for_eight_photos(evaluator):
    visit, reconstruction = evaluator.visit, evaluator.reconstruction
    fit = replace(reconstruction.fit, views=reconstruction.fit.views * 8)
    reconstruction = replace(reconstruction, fit=fit, mattes=reconstruction.mattes * 8)
    head = HeadEvaluator(MODELS, replace(visit, observations=visit.observations * 8, reconstruction=reconstruction))
    for get_stage in head.get_edit_offset, head.get_age_transformer, head.get_compositor:
        first_values = [get_stage(index) for index in range(8)]
        assert all(get_stage(index) is value for index, value in enumerate(first_values))
