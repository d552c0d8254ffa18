from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.ppls.linear import centre_local_sets, compute_principal_axes
from faceage_gui.core.ppls.pose_sampling import PAPER_CENTRES, PoseSampling, build_grid_sampling, build_paper_sampling
from faceage_gui.core.ppls.settings import DEFAULT, PAPER
from faceage_gui.core.ppls.shape import learn_shape
from faceage_gui.evaluation.pose.sphere import project_sphere_views


def project_exact_points(angles):
    return project_sphere_views(np.atleast_2d(angles), round_to_pixels=False, simulate_occlusion=False).points


def learn_sphere(sampling, setting):
    return learn_shape(sampling, project_exact_points(sampling.angles), setting)


@pytest.fixture(scope="module")
def paper_model():
    return learn_sphere(build_paper_sampling(), PAPER)


@pytest.fixture(scope="module")
def default_model():
    return learn_sphere(build_grid_sampling(), DEFAULT)


def make_pose_strategy(max_degrees):
    return st.tuples(*[st.floats(-max_degrees, max_degrees)] * 3).map(np.array)


def test_paper_sampling_has_seven_sets_of_403_within_55_degrees(paper_model):
    sampling = build_paper_sampling()
    assert sampling.set_indices.shape == (7, 403)
    assert np.abs(sampling.angles).max() == 55
    assert paper_model.centres == pytest.approx(PAPER_CENTRES)


def test_single_local_model_equals_pca_and_least_squares():
    angles = np.random.default_rng(0).uniform(-15, 15, (80, 3))
    shapes = project_exact_points(angles).reshape(80, -1)
    model = learn_sphere(PoseSampling(angles, np.arange(80)[None]), replace(PAPER, shape_component_count=4))

    def compute_terms(rows):
        offsets = np.radians(rows - angles.mean(axis=0))
        return np.hstack([np.cos(offsets), np.sin(offsets)])

    pca = PCA(4).fit(shapes)
    pose_to_shape = LinearRegression().fit(compute_terms(angles), pca.transform(shapes))
    shape_to_pose = LinearRegression().fit(pca.transform(shapes), compute_terms(angles))
    pose = np.array([[7.0, -11.0, 4.0]])
    expected = pca.inverse_transform(pose_to_shape.predict(compute_terms(pose)))[0]
    assert model.synthesise(pose[0]).ravel() == pytest.approx(expected, abs=1e-6)
    cosines, sines = shape_to_pose.predict(pca.transform(project_exact_points(pose).reshape(1, -1))).reshape(2, 3)
    expected_angles = angles.mean(axis=0) + np.degrees(np.arctan2(sines, cosines))
    assert model.analyse_single_pass(project_exact_points(pose)[0]) == pytest.approx(expected_angles, abs=1e-6)


@pytest.mark.parametrize("shape", [(6, 10), (10, 6)])
def test_principal_axes_agree_with_scikit_learn(shape):
    samples = np.random.default_rng(0).normal(size=shape)
    axes = compute_principal_axes(samples - samples.mean(axis=0), 3)
    assert np.abs(axes @ PCA(3).fit(samples).components_.T) == pytest.approx(np.eye(3), abs=1e-8)


def test_centre_local_sets_imputes_nan_with_the_set_mean():
    means, deviations = centre_local_sets(
        np.array([[1.0], [np.nan], [3.0], [8.0], [np.nan]]), np.array([[0, 1, 2], [1, 4, 4]])
    )
    assert means.ravel().tolist() == [2, 4]
    assert deviations[..., 0].tolist() == [[-1, 0, 1], [0, 0, 0]]


def test_weights_are_normalised_gaussians(paper_model):
    pose = np.array([17.0, -9.0, 25.0])
    gaussians = np.exp(-((pose - PAPER_CENTRES) ** 2).sum(axis=1) / (2 * paper_model.widths**2))
    assert paper_model.compute_weights(pose) == pytest.approx(gaussians / gaussians.sum())


@given(make_pose_strategy(55), st.floats(0.05, 40), st.floats(-3000, 3000))
def test_analyse_inverts_synthesise_at_any_translation_and_scale(default_model, pose, scale, translation):
    landmarks = project_exact_points(pose)[0]
    assert default_model.synthesise(pose) == pytest.approx(landmarks, abs=0.01)
    assert default_model.analyse(landmarks * scale + (translation, -translation / 2), anywhere=True) == pytest.approx(
        pose, abs=0.05
    )


@given(make_pose_strategy(720))
def test_outputs_are_finite_outside_the_trained_range(default_model, paper_model, pose):
    for model in (default_model, paper_model):
        assert model.compute_weights(pose).sum() == pytest.approx(1)
        assert np.isfinite(model.synthesise(pose)).all()
        assert np.isfinite(model.analyse(project_exact_points(pose)[0], anywhere=True)).all()
    assert default_model.is_in_trained_range(pose) == (np.abs(pose).max() <= 60.5)


@pytest.mark.parametrize("anywhere", [False, True])
def test_analyse_with_the_paper_setting_ignores_occluded_landmarks(paper_model, anywhere):
    pose = np.array([31.0, 6.0, -8.0])
    landmarks = project_exact_points(pose)[0] * (9 if anywhere else 1)
    landmarks[[3, 4, 20]] = np.nan
    assert paper_model.analyse(landmarks, anywhere) == pytest.approx(pose, abs=2 if anywhere else 0.7)


def test_predict_occlusion_matches_the_training_views():
    sampling = build_paper_sampling()
    model = learn_shape(sampling, project_sphere_views(sampling.angles).landmarks, PAPER)
    rotated_pose = np.array([54.0, 0.0, 0.0])
    assert not model.predict_occlusion(np.zeros(3)).any()
    assert model.predict_occlusion(rotated_pose).sum() >= 2
    assert (model.predict_occlusion(rotated_pose) <= project_sphere_views(rotated_pose[None]).is_occluded[0]).all()


@pytest.mark.parametrize(
    ("landmarks", "message"),
    [
        (np.full((25, 2), np.nan), "0 of 25 landmarks are visible"),
        (np.ones((68, 2)), "another template"),
        (np.ones((25, 2)), "landmarks coincide"),
    ],
)
def test_analyse_rejects_invalid_landmarks(default_model, landmarks, message):
    with pytest.raises(FaceAgeError, match=message):
        default_model.analyse(landmarks)


def test_synthesise_rejects_nan_angles(default_model):
    with pytest.raises(FaceAgeError, match="must be numbers"):
        default_model.synthesise(np.array([np.nan, 0, 0]))
