import numpy as np
import pytest

from faceage_gui.core.geometry.transforms import apply_affine
from faceage_gui.core.landmarks.correction import (
    initialise_from_points,
    move_points,
    reset_to_automatic,
    set_occluded,
    set_points_missing,
    transfer_corrections,
)
from faceage_gui.core.landmarks.scheme import Landmarks
from faceage_gui.models.landmark_schemes import load_landmark_scheme


def make_random_similarity(rng):
    complex_scale = rng.uniform(50, 200) * np.exp(1j * rng.uniform(-3, 3))
    return np.column_stack(
        [[[complex_scale.real, -complex_scale.imag], [complex_scale.imag, complex_scale.real]], rng.uniform(0, 500, 2)]
    )


def make_automatic_landmarks(name="frl189", matrix=((200, 0, 500), (0, 200, 500))):
    points = apply_affine(load_landmark_scheme(name).mean_shape, np.array(matrix))
    return Landmarks(
        load_landmark_scheme(name),
        points,
        np.zeros(len(points), bool),
        automatic_points=points,
        uncertainty=np.ones(len(points)),
    )


@pytest.mark.parametrize("name", ["frl189", "ibug68"])
@pytest.mark.parametrize("seed", range(3))
def test_move_points_preserves_non_automatic_points(name, seed):
    rng = np.random.default_rng(seed)
    landmarks = set_points_missing(set_occluded(make_automatic_landmarks(name), np.array([5]), True), np.array([6]))
    for index in rng.choice(np.arange(7, 68), 12, replace=False):
        target = landmarks.points[[index]] + rng.normal(0, 10, 2)
        before, landmarks = landmarks, move_points(landmarks, [index], target)
        np.testing.assert_array_equal(landmarks.points[~before.is_automatic], before.points[~before.is_automatic])
        np.testing.assert_array_equal(landmarks.points[[index]], target)
    assert (landmarks.is_manual.sum(), landmarks.is_manual[5], landmarks.is_missing[6]) == (12, False, True)
    transferred = transfer_corrections(make_automatic_landmarks(name), landmarks)
    np.testing.assert_allclose(transferred.points, landmarks.points, atol=1e-6)


def test_move_points_propagation_is_rotation_equivariant():
    upright, rotated = make_automatic_landmarks(), make_automatic_landmarks(matrix=((0, -200, 500), (200, 0, 500)))
    upright_offsets = move_points(upright, [139], upright.points[[139]] - (0, 20)).points - upright.points
    assert -20 < upright_offsets[138, 1] < -8
    assert np.abs(upright_offsets[:34]).max() < 1
    rotated_offsets = move_points(rotated, [139], rotated.points[[139]] + (20, 0)).points - rotated.points
    np.testing.assert_allclose(rotated_offsets, upright_offsets[:, ::-1] * (-1, 1), atol=1e-6)
    unpropagated = move_points(upright, [139], upright.points[[139]] - (0, 20), propagate=False)
    np.testing.assert_array_equal(unpropagated.points[138], upright.points[138])
    np.testing.assert_allclose(reset_to_automatic(unpropagated, np.array([139])).points, upright.points)


def test_initialise_from_points_recovers_shape_from_guided_points():
    expected = make_automatic_landmarks(matrix=make_random_similarity(np.random.default_rng(1)))
    guided_indices = list(expected.scheme.guided_indices)
    initial = initialise_from_points(expected.scheme, guided_indices, expected.points[guided_indices])
    np.testing.assert_allclose(initial.points, expected.points, atol=1e-6)
    assert np.flatnonzero(initial.is_manual).tolist() == guided_indices
