import numpy as np
import pytest

from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.render.atlas import interpolate_to_atlas, sample_at_vertices, unwrap_image
from faceage_gui.core.render.draw import cast_rays, compute_visibility, draw_head, rasterise_view
from faceage_gui.models.bundled import load_head_model


@pytest.mark.parametrize("seed", range(5))
def test_rasterise_view_gives_nearest_point_that_projects_to_each_pixel(seed):
    rng = np.random.default_rng(seed)
    vertices, triangles = rng.normal(0, 60, (30, 3)), np.arange(30).reshape(-1, 3)
    camera = Camera.from_framing((80, 60), Pose(*rng.uniform(-40, 40, 3)), distance_mm=350)
    raster = rasterise_view(vertices, triangles, camera, (80, 60))
    image_points, depth = camera.project_with_depth(raster.interpolate_values(vertices, triangles)[raster.mask])
    assert image_points == pytest.approx(np.argwhere(raster.mask)[:, ::-1], abs=1e-2)
    assert depth == pytest.approx(raster.depth[raster.mask], rel=1e-4)
    triangle_depths = [rasterise_view(vertices, triangles[[t]], camera, (80, 60)).depth for t in range(len(triangles))]
    assert np.array_equal(raster.depth, np.min(triangle_depths, axis=0))


def test_visibility_and_ray_casting_find_only_near_eye_of_rotated_head():
    model = load_head_model()
    vertices, camera = model.shape.mean, Camera.from_framing((400, 400), Pose(yaw=75))
    corners = model.landmark_embedding[face_mesh_indices.OUTER_EYE_CORNERS].interpolate_values(vertices)
    assert compute_visibility(corners, vertices, model.mesh.triangles, camera).tolist() == [True, False]
    hit_point, missed_point = cast_rays(
        np.array([camera.project_points(corners[0]), (0, 0)]), vertices, model.mesh.triangles, camera
    ).interpolate_values(vertices)
    assert hit_point == pytest.approx(corners[0], abs=1.5)
    assert np.isnan(missed_point).all()


def test_unwrap_image_recovers_texture_of_rendered_head():
    model = load_head_model()
    mesh, vertices, camera = model.mesh, model.shape.mean, Camera.from_framing((500, 500), Pose(yaw=20))
    colours = 128 + 0.8 * vertices
    texture = interpolate_to_atlas(colours, mesh, 256).astype(np.uint8)
    assert np.median(abs(sample_at_vertices(texture, mesh) - colours)) < 1
    atlas, visibility = unwrap_image(
        draw_head(vertices, mesh, camera, (500, 500), texture)[..., :3].copy(), vertices, mesh, camera, 256
    )
    assert 0.2 < (visibility > 0.5).mean() < 0.6
    assert np.abs(atlas.astype(int) - texture)[visibility > 0.5].mean() < 1
