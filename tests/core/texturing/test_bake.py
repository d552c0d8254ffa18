from dataclasses import replace

import cv2
import numpy as np
import pytest

from faceage_gui.core.imaging.colour import convert_to_grey
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.render.atlas import interpolate_to_atlas, sample_at_vertices
from faceage_gui.core.render.draw import draw_head, rasterise_view
from faceage_gui.core.texturing.bake import refresh_texture
from faceage_gui.models.bundled import load_head_model
from support.fitted_samples import FittedSample, fit_london_subject, load_fitted_sample


def get_region_mask(name):
    mesh = load_head_model().mesh
    return interpolate_to_atlas(mesh.regions[name], mesh, 1024) > 0.95


def compute_render_error(sample, texture, name):
    """Return the mean absolute difference between the photo and the rendered head within the region `name`."""
    mesh, vertices, camera = load_head_model().mesh, sample.fit.compute_vertices(), sample.fit.views[0].camera
    size = sample.image.shape[1::-1]
    rendered = draw_head(vertices, mesh, camera, size, texture)[..., :3]
    region_mask = (
        rasterise_view(vertices, mesh.triangles, camera, size).interpolate_values(mesh.regions[name], mesh.triangles)
        > 0.9
    )
    return cv2.absdiff(rendered, sample.image)[region_mask].mean()


@pytest.mark.parametrize("name", ["eyes", "lips", "nose"])
def test_bake_texture_reproduces_facial_features(name):
    assert load_fitted_sample().texture.lit.shape == load_fitted_sample().texture.albedo.shape == (1024, 1024, 3)
    assert compute_render_error(load_fitted_sample(), load_fitted_sample().texture.lit, name) < 4


def test_visibility_is_high_on_nose_and_low_on_back_of_head():
    model = load_head_model()
    visibility = sample_at_vertices(load_fitted_sample().texture.visibility, model.mesh)
    assert np.median(visibility[model.mesh.regions["nose"] > 0.9]) > 240
    assert visibility[model.shape.mean[:, 2] < -40].max() < 10


def test_bake_texture_excludes_background_and_collar():
    green = load_fitted_sample().replace_background(np.array([0, 255, 0]))
    image = green.image.copy()
    image[770:] = (0, 255, 0)
    lit = green.replace_image(image).texture.lit.astype(int)
    assert (lit[..., 1] - lit[..., 0] > 25)[
        get_region_mask("face") | get_region_mask("neck") | get_region_mask("scalp") | get_region_mask("ears")
    ].mean() < 1e-4


def test_bake_texture_replaces_headwear_with_hair():
    sample = load_fitted_sample().relabel_class(FaceClass.HAIR, FaceClass.HEADWEAR)
    image = sample.image.copy()
    image[load_fitted_sample().get_matte("hair") > 0.5] = (0, 255, 0)
    texture = FittedSample((replace(sample.fit_inputs[0], image=image),), sample.fit).texture
    assert (texture.lit[..., 1].astype(int) - texture.lit[..., 0] > 25).mean() < 1e-3
    assert texture.hair[get_region_mask("scalp")].mean() > 200


def test_completion_matches_hair_colour_on_scalp_and_skin_colour_on_neck():
    texture, image = load_fitted_sample().texture, load_fitted_sample().image
    for name, matte, tolerance in (("scalp", "hair", 15), ("neck", "skin", 35)):
        occluded_mask = get_region_mask(name) & (texture.visibility < 10)
        expected_colour = np.median(image[load_fitted_sample().get_matte(matte) > 0.9], axis=0)
        assert np.abs(np.median(texture.lit[occluded_mask], axis=0) - expected_colour).max() < tolerance
    assert texture.hair[get_region_mask("scalp")].mean() > 220
    assert texture.hair[get_region_mask("nose")].max() < 3


def test_texture_is_continuous_at_visibility_boundary_and_uv_seam():
    mesh, texture = load_head_model().mesh, load_fitted_sample().texture
    smooth = cv2.GaussianBlur(texture.lit[..., 1].astype(np.float32), (0, 0), 3)
    skin_mask = (
        cv2.erode((get_region_mask("face") & (texture.hair < 3)).view(np.uint8), np.ones((25, 25), np.uint8)) > 0
    )
    skin_mask[:, 330:-330] = False
    border = skin_mask & (texture.visibility > 10) & (texture.visibility < 245)
    assert border.sum() > 1000
    assert np.percentile(np.hypot(*np.gradient(smooth))[border], 99) < 1.5

    vertex_indices = mesh.uv_vertex_indices
    order = np.argsort(vertex_indices, kind="stable")
    seam_indices = np.flatnonzero(np.diff(vertex_indices[order]) == 0)
    left, right = (smooth[tuple((mesh.uv[order[seam_indices + side]] * 1024).astype(int).T[::-1])] for side in (0, 1))
    assert np.percentile(np.abs(left - right), 90) < 8


def test_bake_texture_mirrors_cropped_half_of_face():
    image = load_fitted_sample().image[:, :450].copy()
    texture = load_fitted_sample().replace_image(image).texture
    right_eye = get_region_mask("eyes") & (np.arange(1024) > 512)
    assert texture.visibility[right_eye].mean() < 60
    assert np.corrcoef(texture.lit[right_eye][:, 1], texture.lit[:, ::-1][right_eye][:, 1])[0, 1] > 0.9


def test_greyscale_photo_gives_greyscale_texture():
    texture = FittedSample.from_images(convert_to_grey(load_fitted_sample().image)).texture
    assert texture.is_grey
    assert not load_fitted_sample().texture.is_grey
    assert not np.ptp(texture.lit, axis=2).any()
    assert not np.ptp(texture.albedo, axis=2).any()


def test_albedo_removes_lateral_lighting():
    gain = np.clip(1 + 0.0017 * (np.arange(800) - 400), 0.6, 1.4)[:, None] * 0.8
    texture = FittedSample.from_images((load_fitted_sample().image * gain).clip(0, 255).astype(np.uint8)).texture
    cheeks = get_region_mask("face") & (texture.visibility > 200)

    def compute_imbalance(image):
        return abs(np.log(image[:, :512][cheeks[:, :512]].mean() / image[:, 512:][cheeks[:, 512:]].mean()))

    assert compute_imbalance(texture.albedo) < 0.5 * compute_imbalance(texture.lit)


def test_refresh_texture_reduces_error_after_fit_shift():
    view = load_fitted_sample().fit.views[0]
    fit = replace(load_fitted_sample().fit, views=(replace(view, camera=view.camera.shift_origin(4, 3)),))
    moved, original = FittedSample(load_fitted_sample().fit_inputs, fit), load_fitted_sample().texture
    refreshed = refresh_texture(original, load_head_model(), fit, moved.fit_inputs, load_fitted_sample().mattes)
    assert compute_render_error(moved, refreshed.lit, "eyes") < 0.3 * compute_render_error(moved, original.lit, "eyes")


def test_profile_views_increase_lateral_visibility(shared_data):
    front, three_view = (
        fit_london_subject(shared_data, "029"),
        fit_london_subject(shared_data, "029", "front", "left_profile", "right_profile"),
    )
    sides = (
        get_region_mask("face")
        & (front.texture.visibility < 50)
        & ~cv2.inRange(np.tile(np.arange(1024), (1024, 1)), 330, 694).astype(bool)
    )
    assert three_view.texture.visibility[sides].mean() > 150
    assert compute_render_error(three_view, three_view.texture.lit, "eyes") < 6


def test_bake_texture_ignores_poorly_fitted_side_view():
    front = load_fitted_sample().fit.views[0]
    camera = front.camera.replace_pose(replace(front.camera.pose, yaw=85.0))

    def bake_with_side_view(landmark_error):
        fit = replace(
            load_fitted_sample().fit, views=(front, replace(front, camera=camera, landmark_error=landmark_error))
        )
        return FittedSample(load_fitted_sample().fit_inputs * 2, fit).texture.lit

    assert np.array_equal(bake_with_side_view(0.03), load_fitted_sample().texture.lit)
    assert not np.array_equal(bake_with_side_view(0.01), load_fitted_sample().texture.lit)
