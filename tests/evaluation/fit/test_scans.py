import numpy as np
import pytest

from faceage_gui.core.geometry.camera import Pose
from faceage_gui.evaluation.fit.scans import measure_scan_distance, sample_face_points
from faceage_gui.models.bundled import load_head_model


def test_sample_face_points_returns_grid_on_frontmost_surface():
    square = np.array([(-100, -100, 0), (100, -100, 0), (100, 100, 0), (-100, 100, 0)], float)
    vertices = np.vstack([square, square - (0, 0, 5), (0, 0, 1)])
    points = sample_face_points(vertices, np.array([(4, 5, 6), (4, 6, 7), (0, 1, 2), (0, 2, 3)]))
    assert points[:, 2] == pytest.approx(0, abs=1e-4)
    assert len(points) == pytest.approx(np.pi * (75 / 3) ** 2, rel=0.02)


@pytest.mark.parametrize("noise_std_mm", [0, 1])
def test_measure_scan_distance_ignores_similarity_and_measures_noise(noise_std_mm):
    vertices, triangles = load_head_model().shape.mean, load_head_model().mesh.triangles
    points = sample_face_points(vertices, triangles)[::7]
    points += np.random.default_rng(0).normal(0, noise_std_mm, points.shape)
    transformed_vertices = 1.05 * vertices @ Pose(2, -1, 1).rotation.T + (5, -8, 20)
    expected_mm = noise_std_mm * np.sqrt(2 / np.pi)  # the mean of a half-normal distribution
    assert measure_scan_distance(points, transformed_vertices, triangles) == pytest.approx(expected_mm, abs=0.12)
