from dataclasses import replace

import numpy as np
import pytest
import trimesh

from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.render.draw import draw_geometry
from faceage_gui.core.render.head_geometry import HeadGeometry, HeadPart
from faceage_gui.io.mesh_reading import read_mesh
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.workflows.exports import export_file
from support.faces import create_evaluator, load_sample_visit

GREEN = (0, 255, 0)
SIZE = (200, 200)
CAMERA = Camera.from_framing(SIZE, Pose(), 400)
TRIANGLES = np.array([[0, 1, 2], [0, 2, 3]])
# A horizontal band that passes through the head, so that the face occludes its middle.
HAIR = HeadPart(
    "hair",
    HeadMesh(TRIANGLES, np.array([[0, 1], [1, 1], [1, 0], [0, 0]], float), TRIANGLES, np.array([1, 0, 3, 2]), {}),
    np.array([[-150, -30, 0], [150, -30, 0], [150, 30, 0], [-150, 30, 0]], float),
    np.full((4, 4, 3), GREEN, np.uint8),
)


def find_green_pixels(image):
    return (image[..., :3] == GREEN).all(axis=2)


@pytest.fixture
def evaluator(monkeypatch):
    """An evaluator whose head has `HAIR` as a third part."""
    create_geometry = HeadEvaluator.create_geometry
    monkeypatch.setattr(
        HeadEvaluator, "create_geometry", lambda *arguments: HeadGeometry((*create_geometry(*arguments).parts, HAIR))
    )
    return create_evaluator(load_sample_visit())


def test_merged_parts_join_skin_and_eyes_into_original_mesh(evaluator):
    geometry = evaluator.head.get_edited_geometry()
    skin, eyes, _ = geometry.parts
    assert 0 < len(eyes.triangles) == len(skin.mesh.triangles) - len(skin.triangles) < len(skin.triangles)
    assert [part.name for part in geometry.merged_parts] == ["skin", "hair"]
    assert geometry.merged_parts[0].triangles is skin.mesh.triangles


def test_draw_geometry_depth_tests_parts_with_own_textures(evaluator):
    skin, eyes, hair = evaluator.head.get_edited_geometry().parts
    head, with_hair, green_eyes = (
        draw_geometry(HeadGeometry(parts), CAMERA, SIZE)
        for parts in ((skin, eyes), (skin, eyes, hair), (skin, replace(eyes, texture_source=hair.texture)))
    )
    is_green = find_green_pixels(with_hair)
    assert is_green[100, [35, 100, 165]].tolist() == [True, False, True]
    assert np.array_equal(with_hair[~is_green], head[~is_green])
    assert 10 < find_green_pixels(green_eyes).sum() < 400


def test_render_image_draws_third_part_after_crossfade(evaluator):
    rotated = evaluator.replace_visit(replace(evaluator.visit, pose=Pose(50)))
    assert find_green_pixels(rotated.render_image(max_side=200)).sum() > 200


def test_export_file_writes_third_part_only_to_glb(evaluator, tmp_path):
    export_file(evaluator, tmp_path / "a.glb")
    meshes = trimesh.load_scene(tmp_path / "a.glb", process=False).geometry
    assert list(meshes) == ["head", "hair"]
    np.testing.assert_allclose(meshes["hair"].vertices * 1000, HAIR.vertices, atol=1e-3)
    assert np.array_equal(meshes["hair"].visual.material.baseColorTexture, HAIR.texture)
    assert np.array_equal(meshes["head"].visual.material.baseColorTexture, evaluator.head.neutral_texture)
    for name in ("a.obj", "a.ply"):
        export_file(evaluator, tmp_path / name)
        vertices, triangles = read_mesh(tmp_path / name)
        np.testing.assert_allclose(vertices, evaluator.head.neutral_vertices, atol=1e-3)
        assert np.array_equal(triangles, evaluator.head.mesh.triangles)


def test_head_actor_displays_and_hides_third_part(evaluator, display):
    import pyvista

    from faceage_gui.ui.viewport_model import RenderStyle
    from faceage_gui.ui.views.head_actor import HeadActor

    plotter = pyvista.Plotter(off_screen=True, window_size=list(SIZE), lighting="none")
    plotter.show(auto_close=False)
    actor, geometry = HeadActor(plotter.renderer), evaluator.head.get_edited_geometry()
    masks = []
    for parts in (geometry.parts, geometry.parts[:2]):
        actor.show_geometry(HeadGeometry(parts), RenderStyle.PHOTO, evaluator.head.get_normals)
        actor.set_camera(CAMERA, SIZE[1])
        plotter.render()
        masks.append(find_green_pixels(plotter.screenshot()))
    plotter.close()
    expected = find_green_pixels(draw_geometry(geometry, CAMERA, SIZE))
    assert (masks[0] & expected).sum() > 0.85 * (masks[0] | expected).sum()
    assert not masks[1].any()
