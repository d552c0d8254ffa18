import json

import numpy as np
import pytest
import pyvista

from faceage_gui.io.outputs import HASH_LOG_FILE_NAME
from faceage_gui.workflows import age_series
from faceage_gui.workflows.exports import EXPORT_SUFFIXES, export_file, list_export_paths
from support.faces import create_evaluator, load_sample_visit

LPS_TO_RAS = np.array([-1, -1, 1])
MAX_SURFACE_DISTANCE_MM = 0.5  # midline points are located on a smoothed profile


@pytest.fixture(scope="module")
def evaluator():
    return create_evaluator(load_sample_visit())


@pytest.mark.parametrize("suffix", [suffix for suffix in EXPORT_SUFFIXES if suffix != ".pdf"])  # see tests/report
def test_list_export_paths_matches_written_files(suffix, evaluator, tmp_path, monkeypatch):
    monkeypatch.setattr(age_series, "VIDEO_FRAME_COUNT", 1)
    path = tmp_path / f"my head{suffix}"
    export_file(evaluator, path)
    assert sorted(each for each in tmp_path.iterdir() if each.name != HASH_LOG_FILE_NAME) == sorted(
        list_export_paths(path)
    )


@pytest.mark.parametrize("suffix", [".stl", ".ply", ".obj"])
def test_markups_lie_on_mesh_in_slicer_coordinates(suffix, evaluator, tmp_path):
    """Slicer reads a mesh with VTK, as LPS unless it has SPACE=RAS, and converts meshes and markups to RAS."""
    mesh_path, markups_path = tmp_path / f"a{suffix}", tmp_path / "a.mrk.json"
    export_file(evaluator, mesh_path)
    export_file(evaluator, markups_path)
    mesh = pyvista.read(mesh_path)
    mesh.points = mesh.points * (1 if b"SPACE=RAS" in mesh_path.read_bytes() else LPS_TO_RAS)
    (markup,) = json.loads(markups_path.read_text())["markups"]
    points = np.array([point["position"] for point in markup["controlPoints"]])
    points *= {"LPS": LPS_TO_RAS, "RAS": 1}[markup["coordinateSystem"]]
    _, closest_points = mesh.find_closest_cell(points, return_closest_point=True)
    assert len(points) > 20
    assert np.linalg.norm(points - closest_points, axis=1).max() < MAX_SURFACE_DISTANCE_MM
