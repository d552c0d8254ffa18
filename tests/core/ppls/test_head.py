from dataclasses import astuple

import numpy as np
import pytest

from faceage_gui.core.errors import Cancelled
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.ppls import gabor
from faceage_gui.core.ppls.closed_form import estimate_pose_closed_form
from faceage_gui.core.ppls.head import learn_head
from faceage_gui.evaluation.pose.trials import compute_pose_errors, sample_cube_poses, summarise_errors
from faceage_gui.io.pose_model import POSE_MODEL
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.opening import open_photos


@pytest.fixture(scope="module")
def evaluator(sample_path):
    return HeadEvaluator(ModelSet(), open_photos(ModelSet(), [sample_path]))


@pytest.fixture(scope="module")
def head(evaluator):
    return learn_head(evaluator.model, evaluator.edited_vertices, evaluator.camera, texture=evaluator.texture)


def test_default_setting_meets_the_error_bounds_at_held_out_poses(head):
    poses = sample_cube_poses(60)
    summary = summarise_errors([compute_pose_errors(head.model, poses, head.renderer.render_views(poses))])
    assert summary["pose_deg"] < 0.35
    assert summary["shape_px"] < 0.5
    assert summary["similarity"] > 0.975


def test_reconstruct_correlates_only_with_the_view_at_the_same_pose(head):
    pose, other_pose = np.array([27.0, -14.0, 9.0]), np.array([-20.0, 5.0, 0.0])
    ground_truth = head.renderer.render_views(pose[None], is_exact=True)
    expected = gabor.reconstruct_image(ground_truth.points[0], ground_truth.jets[0]).ravel()
    assert np.corrcoef(head.model.reconstruct(pose).ravel(), expected)[0, 1] > 0.85
    assert np.corrcoef(head.model.reconstruct(other_pose).ravel(), expected)[0, 1] < 0.3


def test_synthesise_landmarks_matches_the_surface_and_occludes_the_far_side(head):
    assert not head.synthesise_landmarks(Pose())[1].any()
    points, is_occluded = head.synthesise_landmarks(Pose(55, 10, -5))
    assert points == pytest.approx(head.renderer.landmarks, abs=0.3)
    assert is_occluded.any()
    assert (points[is_occluded, 0] > 0).all()


def test_learn_head_accounts_for_the_camera_perspective(evaluator):
    pose = Pose(35, -12, 8)
    close_camera = Camera.from_framing((3000, 4000), pose, distance_mm=330)
    head = learn_head(evaluator.model, evaluator.edited_vertices, close_camera)
    landmarks = evaluator.model.landmark_embedding.interpolate_values(evaluator.edited_vertices)
    points = close_camera.project_points(landmarks) + np.array([700, -90])
    assert astuple(head.estimate_pose(points)) == pytest.approx(astuple(pose), abs=0.2)


def test_estimated_poses_agree_with_the_fitted_pose(head, evaluator):
    points = evaluator.visit.selected_observation.detection.points
    assert astuple(head.estimate_pose(points)) == pytest.approx(astuple(evaluator.pose), abs=3)
    assert astuple(estimate_pose_closed_form(evaluator.model, points)) == pytest.approx(astuple(evaluator.pose), abs=5)


def test_pose_model_round_trip_preserves_synthesis(head, tmp_path):
    POSE_MODEL.write(tmp_path / "person.ppls", head.model)
    loaded, pose = POSE_MODEL.read(tmp_path / "person.ppls"), np.array([-33.0, 12.0, 20.0])
    assert (loaded.shape.synthesise(pose) == head.model.shape.synthesise(pose)).all()
    assert np.abs(loaded.reconstruct(pose).astype(int) - head.model.reconstruct(pose)).max() <= 2


def test_learn_head_propagates_cancellation(evaluator):
    def raise_cancelled(fraction, step):
        raise Cancelled

    with pytest.raises(Cancelled):
        learn_head(
            evaluator.model,
            evaluator.edited_vertices,
            evaluator.camera,
            texture=evaluator.texture,
            progress=raise_cancelled,
        )
