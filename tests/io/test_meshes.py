import json

import numpy as np
import pytest
import trimesh

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.io.mesh_reading import read_mesh
from faceage_gui.io.meshes import MESH_SUFFIXES, list_mesh_output_paths, write_mesh
from faceage_gui.models.bundled import load_head_model
from support.mutation import count_rejected_mutations

RED, BLUE = (255, 0, 0), (0, 0, 255)
# A pyramid, open below, whose atlas is cut along one edge.
VERTICES = np.array([[0, 90, 0], [-50, 0, 50], [50, 0, 50], [50, 10, -50], [-50, 10, -50]], float)
MESH = HeadMesh(
    triangles=np.array([[0, 1, 2], [0, 2, 3], [0, 3, 4], [0, 4, 1]]),
    uv=np.array([[0.5, 0.1], [0.1, 0.9], [0.3, 0.9], [0.5, 0.9], [0.7, 0.9], [0.9, 0.9]]),
    uv_triangles=np.array([[0, 1, 2], [0, 2, 3], [0, 3, 4], [0, 4, 5]]),
    mirror_indices=np.array([0, 2, 1, 4, 3]),
    regions={},
)
TEXTURE = np.array([[RED] * 16] * 8 + [[BLUE] * 16] * 8, np.uint8)


@pytest.mark.parametrize(("name", "unit"), [("a b é.obj", 1), ("a.GLB", 1000), ("a.ply", 1)])
def test_write_mesh_preserves_shape_and_texture_orientation(name, unit, tmp_path):
    write_mesh(tmp_path / name, VERTICES, MESH, TEXTURE)
    assert sorted(tmp_path.iterdir()) == sorted(list_mesh_output_paths(tmp_path / name))
    mesh = trimesh.load_mesh(tmp_path / name, process=False)
    np.testing.assert_allclose(mesh.triangles * unit, VERTICES[MESH.triangles], atol=1e-3)
    colours = (mesh.visual if name.endswith("ply") else mesh.visual.to_color()).vertex_colors[:, :3]
    assert colours.tolist() == [list(RED if y * unit > 50 else BLUE) for y in mesh.vertices[:, 1]]


def test_write_mesh_stl_is_watertight_with_level_base(tmp_path):
    model = load_head_model()
    write_mesh(tmp_path / "a.stl", model.shape.mean, model.mesh)
    solid = trimesh.load_mesh(tmp_path / "a.stl")
    assert solid.is_volume
    assert 2.5 < solid.volume / 1e6 < 7  # litres
    is_base = np.ptp(solid.triangles[..., 1], axis=1) + solid.triangles[:, 0, 1] < solid.bounds[0, 1] + 1e-3
    assert solid.area_faces[is_base].sum() > 5000


@pytest.mark.parametrize("suffix", MESH_SUFFIXES)
def test_read_mesh_preserves_vertex_order(suffix, tmp_path):
    write_mesh(tmp_path / f"a{suffix}", VERTICES, MESH)
    vertices, triangles = read_mesh(tmp_path / f"a{suffix}")
    np.testing.assert_allclose(vertices[:5], VERTICES, atol=1e-3)
    np.testing.assert_allclose(vertices[triangles[:4]], VERTICES[MESH.triangles], atol=1e-3)


def test_read_mesh_obj_keeps_unused_vertices_across_materials(tmp_path):
    text = "v 9 9 9\r\nv 0 0 0 1 0 0\r\nv\t1 0 0\r\nv 1 1 0\r\nv 0 1 0 # x\r\n"
    (tmp_path / "a.obj").write_text(text + "usemtl a\nf 2/1 3/2 4/3 5/4\nusemtl b\nf -1//1 -2//1 -3//1")
    vertices, triangles = read_mesh(tmp_path / "a.obj")
    assert vertices[:2].tolist() == [[9, 9, 9], [0, 0, 0]]
    rotated = [np.roll(triangle, -triangle.argmin()).tolist() for triangle in triangles]  # keeps the winding
    assert sorted(rotated) == [[1, 2, 3], [1, 3, 4], [2, 4, 3]]


def test_write_mesh_rejects_unknown_extension(tmp_path):
    with pytest.raises(FaceAgeError, match=r"\.obj"):
        write_mesh(tmp_path / "a.fbx", VERTICES, MESH)


@pytest.mark.parametrize("suffix", MESH_SUFFIXES)
def test_read_mesh_raises_only_faceage_error_for_damaged_file(suffix, tmp_path):
    write_mesh(tmp_path / f"a{suffix}", VERTICES, MESH, TEXTURE)
    assert count_rejected_mutations(tmp_path / f"a{suffix}", read_mesh)


def test_write_mesh_obj_side_files_have_unique_single_token_names(tmp_path):
    stems = ["my head", "my_head", "my\N{NO-BREAK SPACE}head", "my#head", "-head"]
    for stem in stems:
        write_mesh(tmp_path / f"{stem}.obj", VERTICES, MESH, TEXTURE)
        _, material_name = (tmp_path / f"{stem}.obj").read_text("utf-8").splitlines()[1].split()
        _, texture_name = (tmp_path / material_name).read_text("utf-8").splitlines()[-1].split()
        assert (tmp_path / texture_name).is_file()
        assert texture_name.startswith(("my_head", "_head"))
    assert len(list(tmp_path.iterdir())) == 3 * len(stems)
    assert not any("\n" in path.name for path in list_mesh_output_paths(tmp_path / "my\nhead.obj")[1:])


def test_write_mesh_glb_has_normals_matte_material_and_clamped_texture(tmp_path):
    write_mesh(tmp_path / "a.glb", VERTICES, MESH, TEXTURE)
    data = (tmp_path / "a.glb").read_bytes()
    tree = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    (mesh,), (material,), (texture,) = tree["meshes"], tree["materials"], tree["textures"]
    assert set(mesh["primitives"][0]["attributes"]) == {"POSITION", "NORMAL", "TEXCOORD_0"}
    assert (mesh["name"], material["name"], material["pbrMetallicRoughness"]["metallicFactor"]) == ("head", "skin", 0)
    assert tree["samplers"][texture["sampler"]] == {"wrapS": 33071, "wrapT": 33071}


def test_read_mesh_obj_rejects_vertices_after_negative_indices(tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf -3 -2 -1\n" * 2)
    with pytest.raises(FaceAgeError, match="negative indices"):
        read_mesh(tmp_path / "a.obj")
