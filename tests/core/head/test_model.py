import numpy as np
import pytest

from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.models.bundled import load_head_model


def test_head_model_has_at_least_40_components():
    assert min(len(load_head_model().shape), len(load_head_model().colour)) >= 40


def test_mesh_has_boundary_only_at_neck():
    mesh = load_head_model().mesh
    edges = set(zip(mesh.triangles.ravel(), np.roll(mesh.triangles, -1, axis=1).ravel(), strict=True))
    assert len(edges) == mesh.triangles.size
    boundary_indices = [a for a, b in edges if (b, a) not in edges]
    assert boundary_indices
    assert mesh.regions["neck"][boundary_indices].min() > 0.9


def test_atlas_is_fold_free_and_symmetric():
    mesh = load_head_model().mesh
    a, b, c = mesh.uv[mesh.uv_triangles.T]
    assert ((b - a)[:, 0] * (c - a)[:, 1] < (b - a)[:, 1] * (c - a)[:, 0]).all()
    face_indices = np.flatnonzero(mesh.regions["face"] > 0.5)
    assert mesh.uv[mesh.mirror_indices[face_indices]] == pytest.approx(
        (1, 0) + mesh.uv[face_indices] * (-1, 1), abs=1e-4
    )


def test_growth_model_increases_pupil_distance_and_face_ratio():
    model = load_head_model()

    def measure_head(age):
        vertices = model.growth.interpolate_scale(age) * model.shape.synthesise(
            model.growth.interpolate_coefficients(age)
        )
        points = model.landmark_embedding.interpolate_values(vertices)
        eye_level = points[face_mesh_indices.PUPILS, 1].mean()
        face_ratio = (eye_level - points[face_mesh_indices.CHIN, 1]) / (vertices[:, 1].max() - eye_level)
        return np.ptp(points[face_mesh_indices.PUPILS, 0]), face_ratio

    pupil_distances, face_ratios = np.transpose([measure_head(age) for age in (1, 5, 15, 30)])
    assert pupil_distances == pytest.approx([44, 50, 58.5, 63], abs=2.5)
    assert (np.diff(face_ratios) > 0).all()
