from itertools import product
from pathlib import Path

import numpy as np
import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.ppls.pictures import learn_pictures
from faceage_gui.core.ppls.pose_sampling import cluster_poses
from faceage_gui.evaluation.pose.sphere import project_sphere_views
from faceage_gui.io.pose_model import POSE_MODEL

NO_ROLL = np.array(list(product(range(-45, 46, 15), range(-30, 31, 15), [5])), float)


def project_randomly(angles):
    """Project the sphere at `angles`, with a random translation and scale in each view."""
    rng = np.random.default_rng(0)
    scales, translations = rng.uniform(1, 6, (len(angles), 1, 1)), rng.uniform(0, 900, (len(angles), 1, 2))
    return project_sphere_views(angles, round_to_pixels=False, simulate_occlusion=False).points * scales + translations


def test_learn_pictures_ignores_a_constant_axis():
    model = learn_pictures(NO_ROLL, project_randomly(NO_ROLL))
    pose = np.array([[22.0, -8.0, 5.0]])
    assert model.shape.is_axis_varying.tolist() == [True, True, False]
    assert model.analyse(project_randomly(pose)[0]) == pytest.approx(pose[0], abs=1.5)
    assert (model.shape.synthesise(np.array([22.0, -8.0, 40.0])) == model.shape.synthesise(pose[0])).all()


def test_learn_pictures_accepts_five_poses_on_one_axis():
    angles = np.outer([-30, -15, 0, 15, 30], [1.0, 0, 0])
    model = learn_pictures(angles, project_randomly(angles))
    assert model.analyse(project_randomly(np.array([[21.0, 0, 0]]))[0]) == pytest.approx([21, 0, 0], abs=1.5)


def test_cluster_poses_adds_centres_with_pose_count_and_uses_every_pose():
    centre_counts = []
    for pose_count in (12, 60, 400):
        sampling = cluster_poses(np.random.default_rng(pose_count).uniform(-50, 50, (pose_count, 3)))
        assert len(np.unique(sampling.set_indices)) == pose_count
        centre_counts.append(len(sampling.set_indices))
    assert 1 == centre_counts[0] < centre_counts[1] < centre_counts[2]


def test_learn_pictures_tolerates_occluded_landmarks():
    points = project_randomly(NO_ROLL)
    points[:, 7] = np.nan
    points[NO_ROLL[:, 0] > 40, 20:] = np.nan
    model = learn_pictures(NO_ROLL, points)
    pose = np.array([[-12.0, 20.0, 5.0]])
    assert 7 not in model.landmark_indices
    assert model.analyse(project_randomly(pose)[0]) == pytest.approx(pose[0], abs=2)


@pytest.mark.parametrize(
    ("angles", "is_occluded", "message"),
    [
        (NO_ROLL[:3], False, "too few poses"),
        (NO_ROLL[[0, 1] * 9], False, "too few poses"),
        (np.zeros((9, 3)), False, "no axis varies"),
        (NO_ROLL, True, "every landmark is hidden"),
    ],
)
def test_learn_pictures_rejects_a_degenerate_training_set(angles, is_occluded, message):
    with pytest.raises(FaceAgeError, match=message):
        learn_pictures(angles, project_randomly(angles) * (np.nan if is_occluded else 1))


def test_pose_model_errors_name_a_scheme_mismatch_and_a_missing_texture():
    model = learn_pictures(NO_ROLL, project_randomly(NO_ROLL))
    with pytest.raises(FaceAgeError, match="learnt on 25 points, and this has 68"):
        model.analyse(np.zeros((68, 2)))
    with pytest.raises(FaceAgeError, match="without texture"):
        model.reconstruct(np.zeros(3))


def test_version_1_pose_model_loads_and_analyses():
    model = POSE_MODEL.read(Path(__file__).parents[2] / "data/version1/pictures.ppls")
    pose = np.array([[21.0, 0, 0]])
    assert model.analyse(project_randomly(pose)[0, ::3]) == pytest.approx(pose[0], abs=1.5)
    assert model.reconstruct(pose[0]).std() > 1
