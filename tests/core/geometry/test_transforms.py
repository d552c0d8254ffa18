import numpy as np
import pytest

from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.geometry.transforms import (
    align_generalised_procrustes,
    apply_affine,
    estimate_similarity_2d,
    estimate_similarity_transform,
)


def sample_similarity(random):
    linear = random.uniform(50, 200) * np.exp(1j * random.uniform(-3, 3))
    return np.column_stack([[[linear.real, -linear.imag], [linear.imag, linear.real]], random.uniform(0, 500, 2)])


@pytest.mark.parametrize("seed", range(5))
def test_procrustes_inverts_similarity_with_missing_points(seed):
    random = np.random.default_rng(seed)
    shape, matrices = random.normal(size=(12, 2)), [sample_similarity(random) for _ in range(4)]
    shapes = np.array([apply_affine(shape, matrix) for matrix in matrices])
    shapes[0, 3] = np.nan
    np.testing.assert_allclose(estimate_similarity_2d(shape, shapes[0]), matrices[0], atol=1e-8)
    aligned_shapes, mean = align_generalised_procrustes(shapes)
    assert np.nanmax(np.abs(aligned_shapes - mean)) < 0.05


@pytest.mark.parametrize("seed", range(10))
def test_estimate_similarity_transform_recovers_parameters(seed):
    random = np.random.default_rng(seed)
    points, expected_rotation = random.normal(size=(7, 3)), Pose(*random.uniform(-90, 90, 3)).rotation
    scale, rotation, translation = estimate_similarity_transform(
        points, 1.7 * points @ expected_rotation.T + (4, 5, 6), random.uniform(0.1, 1, 7)
    )
    assert (scale, *rotation.ravel(), *translation) == pytest.approx((1.7, *expected_rotation.ravel(), 4, 5, 6))
