import numpy as np
import pytest
import trimesh

from faceage_gui.core.geometry.camera import Pose


@pytest.fixture
def mesh_directory(tmp_path):
    sphere, directory = trimesh.creation.icosphere(2, 80), tmp_path / "ellipsoids"
    directory.mkdir()
    for index, y_scale in enumerate((1.0, 1.02, 1.05, 1.07)):
        vertices = sphere.vertices * (1, y_scale, 1) @ Pose(20 * index, 5).rotation * (1 + index) + index
        trimesh.Trimesh(vertices, sphere.faces, process=False).export(
            directory / f"{index}.{('obj', 'ply')[index % 2]}"
        )
    return directory


def test_train_head_meshes_excludes_pose_and_scale_from_components(faceage, mesh_directory, tmp_path):
    assert faceage("train", "head", mesh_directory, "--meshes", "-o", tmp_path / "pca.npz").exit_code == 0
    pca = np.load(tmp_path / "pca.npz")
    norms = np.linalg.norm(pca["basis"].reshape(len(pca["basis"]), -1), axis=1)
    assert norms[0] ** 2 > 0.99 * (norms**2).sum()
    assert 1 < abs(pca["basis"][0]).max() < 3
    assert pca["mean"].shape == (162, 3)


def test_train_head_meshes_names_mesh_out_of_correspondence(faceage, mesh_directory, tmp_path):
    trimesh.creation.icosphere(1).export(mesh_directory / "odd.obj")
    result = faceage("train", "head", mesh_directory, "--meshes", "-o", tmp_path / "pca.npz")
    assert result.exit_code == 1
    assert "odd.obj: not in correspondence" in result.stderr
