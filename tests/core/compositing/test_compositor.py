from dataclasses import replace
from functools import cache
from itertools import pairwise

import cv2
import numpy as np
import pytest

from faceage_gui.core.compositing.compositor import CROSSFADE_RANGE_DEGREES
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.imaging.filters import compute_distance_transform, make_pixel_grid, smoothstep
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.render.draw import rasterise_view
from support.faces import MODELS
from support.fitted_samples import FittedSample, fit_london_subject, load_fitted_sample


@cache
def get_compositor():
    return load_fitted_sample().create_compositor()


def render_sample(displacement=0.0, source_image=None, **rotation):
    fitted_sample = load_fitted_sample()
    pose = fitted_sample.fit.views[0].camera.pose
    pose = replace(pose, **{axis: getattr(pose, axis) + angle for axis, angle in rotation.items()})
    source_image = fitted_sample.image if source_image is None else source_image
    return get_compositor().render_image(
        source_image, fitted_sample.fit.compute_vertices() + displacement, pose, fitted_sample.texture.lit
    )


def compute_bump(vertices, landmark_index, radius, offset):
    centre = MODELS.head.landmark_embedding[[landmark_index]].interpolate_values(vertices)
    return smoothstep(np.linalg.norm(vertices - centre, axis=1, keepdims=True), radius, 0) * np.array(offset, float)


def compute_child_displacement():
    model = MODELS.head
    return model.shape.compute_offset(
        model.growth.interpolate_coefficients(6) - model.growth.interpolate_coefficients(25)
    )


def compute_difference(first, second):
    return cv2.absdiff(first, second).max(axis=2)


def test_render_image_is_identity_at_zero_and_continuous_near_it():
    fitted_sample = load_fitted_sample()
    assert np.array_equal(render_sample(), fitted_sample.image)
    assert (
        np.percentile(
            compute_difference(render_sample(0.002 * compute_child_displacement()), fitted_sample.image), 99.9
        )
        <= 3
    )
    assert np.percentile(compute_difference(render_sample(yaw=0.02), fitted_sample.image), 99.9) <= 5


def test_local_edit_displaces_only_nearby_pixels():
    fitted_sample = load_fitted_sample()
    vertices, camera = fitted_sample.fit.compute_vertices(), fitted_sample.fit.views[0].camera
    displacement = compute_bump(vertices, face_mesh_indices.NOSE_TIP, 20, (4, 0, 0))
    start, end = (
        camera.project_points(MODELS.head.landmark_embedding[[face_mesh_indices.NOSE_TIP]].interpolate_values(v))[0]
        for v in (vertices, vertices + displacement)
    )
    marked = cv2.circle(fitted_sample.image.copy(), np.rint(start).astype(int), 4, (0, 255, 0), -1)
    rendered = get_compositor().render_image(marked, vertices + displacement)
    is_marker = (rendered[..., 0] < 20) & (rendered[..., 1] > 200)
    assert np.linalg.norm(np.argwhere(is_marker)[:, ::-1].mean(axis=0) - end) < 1.5
    is_far = np.linalg.norm(make_pixel_grid(marked.shape) - start, axis=2) > 90
    assert np.array_equal(rendered[is_far], marked[is_far])


@pytest.mark.parametrize(("child_weight", "yaw"), [(1, 0), (0, 25)])
def test_render_image_preserves_distant_background(child_weight, yaw):
    fitted_sample = load_fitted_sample()
    x, y = np.moveaxis(make_pixel_grid(fitted_sample.image.shape), -1, 0)
    sample = fitted_sample.replace_background(np.dstack([60 + 150 * ((x // 16 + y // 16) % 2)] * 3))
    pose = sample.fit.views[0].camera.pose
    vertices = sample.fit.compute_vertices() + child_weight * compute_child_displacement()
    rendered = sample.create_compositor().render_image(
        sample.image, vertices, replace(pose, yaw=pose.yaw + yaw), fitted_sample.texture.lit
    )
    changed = compute_difference(rendered, sample.image) > 0
    assert changed.mean() > 0.2
    assert not changed[compute_distance_transform(sample.get_matte("person") > 0.1) > 75].any()


def test_shrunk_head_moves_hair_and_inpaints_background():
    fitted_sample = load_fitted_sample()
    source_image, rendered = (
        fitted_sample.image,
        render_sample(-0.15 * fitted_sample.fit.compute_vertices()),
    )
    original_top, rendered_top = (
        np.flatnonzero((image[:400, :, 1] < 110).sum(axis=1) > 20)[0] for image in (source_image, rendered)
    )
    assert rendered_top > original_top + 50
    assert np.abs(rendered[original_top : rendered_top - 25, 300:500].astype(int) - source_image[30, 400]).max() < 20


@pytest.mark.parametrize(("axis", "angle"), [("yaw", 25), ("yaw", -25), ("pitch", 15), ("roll", -15)])
def test_pose_change_is_recovered_by_refit(axis, angle):
    fitted_sample = load_fitted_sample()
    rendered = render_sample(**{axis: angle})
    estimated_angle = getattr(FittedSample.from_images(rendered).fit.views[0].camera.pose, axis) - getattr(
        fitted_sample.fit.views[0].camera.pose, axis
    )
    assert estimated_angle == pytest.approx(angle, rel=0.4)
    assert compute_difference(rendered, fitted_sample.image)[-8:].mean() < 2, "the shoulders must not move"


def test_pose_change_moves_headwear_as_it_moves_hair():
    sample = load_fitted_sample().relabel_class(FaceClass.HAIR, FaceClass.HEADWEAR)
    pose = sample.fit.views[0].camera.pose
    rendered = sample.create_compositor().render_image(
        sample.image, sample.fit.compute_vertices(), replace(pose, roll=pose.roll + 15), sample.texture.lit
    )
    crown = np.s_[80:220]
    error, change = (
        compute_difference(rendered, image)[crown].mean() for image in (render_sample(roll=15), sample.image)
    )
    assert error < 0.2 * change


def test_crossfade_to_mesh_rendering_is_continuous():
    fitted_sample = load_fitted_sample()
    small = Crop.from_box(Crop.from_image(fitted_sample.image).box, 200).extract_image(fitted_sample.image)
    frames = [
        render_sample(source_image=small, yaw=yaw)
        for yaw in np.arange(CROSSFADE_RANGE_DEGREES[0] - 1, CROSSFADE_RANGE_DEGREES[1] + 1.1, 0.5)
    ]
    steps = [compute_difference(a, b).mean() for a, b in pairwise(frames)]
    assert max(steps) < 0.3 * compute_difference(frames[0], frames[-1]).mean()
    profile = render_sample(yaw=90)
    assert np.ptp(profile[-20:, :100].reshape(-1, 3), axis=0).max() == 0
    assert len(MODELS.detector.detect_faces(profile)) == 1


@pytest.mark.parametrize("rotation", [{}, {"yaw": 15}])
def test_cropped_preview_matches_export(rotation):
    fitted_sample = load_fitted_sample()
    crop, pose = Crop.from_box((100, 60, 700, 840), 390), fitted_sample.fit.views[0].camera.pose
    pose = replace(pose, yaw=pose.yaw + rotation.get("yaw", 0))
    vertices = fitted_sample.fit.compute_vertices() + compute_child_displacement()
    preview = get_compositor().render_image(
        crop.extract_image(fitted_sample.image), vertices, pose, fitted_sample.texture.lit, crop.box
    )
    error = compute_difference(preview, crop.extract_image(render_sample(compute_child_displacement(), **rotation)))
    assert error[30:-30, 30:-30].mean() < 2.5


def test_render_image_is_invariant_to_fit_scale():
    fitted_sample = load_fitted_sample()
    small = FittedSample(fitted_sample.fit_inputs, fitted_sample.fit.rescale_head(0.8))
    rendered = small.create_compositor().render_image(
        small.image,
        small.fit.compute_vertices() + 0.8 * compute_child_displacement(),
        None,
        fitted_sample.texture.lit,
    )
    assert compute_difference(rendered, render_sample(compute_child_displacement())).mean() < 0.3


def test_texture_is_loaded_only_on_disocclusion():
    fitted_sample = load_fitted_sample()
    calls, pose = [], fitted_sample.fit.views[0].camera.pose

    def load_texture():
        calls.append(1)
        return fitted_sample.texture.lit

    get_compositor().render_image(
        fitted_sample.image,
        fitted_sample.fit.compute_vertices() + compute_bump(fitted_sample.fit.compute_vertices(), 152, 40, (0, 4, 0)),
        None,
        load_texture,
    )
    assert not calls
    get_compositor().render_image(
        fitted_sample.image, fitted_sample.fit.compute_vertices(), replace(pose, yaw=20), load_texture
    )
    assert calls


def test_open_jaw_renders_teeth_and_shadow():
    fitted_sample = load_fitted_sample()
    expressions, mesh = MODELS.head.expressions, MODELS.head.mesh
    displacement = expressions.compute_offset([0.5 * (name == "jawOpen") for name in expressions.names])
    raster = rasterise_view(
        fitted_sample.fit.compute_vertices() + displacement,
        mesh.triangles,
        fitted_sample.fit.views[0].camera,
        (800, 900),
    )
    green = render_sample(displacement)[raster.interpolate_values(mesh.regions["mouth"], mesh.triangles) > 0.6][:, 1]
    assert 0.1 < (green > 130).mean() < 0.5, "the teeth keep their length"
    assert np.percentile(green, 15) < 45


def test_cheek_displacement_is_relit_locally():
    fitted_sample = load_fitted_sample()
    vertices = fitted_sample.fit.compute_vertices()
    displacement = compute_bump(vertices, 50, 25, (0, 0, 5))
    flat, shaded = (
        get_compositor().render_image(fitted_sample.image, vertices + displacement, relight_offsets=offset)
        for offset in (None, displacement)
    )
    changed = compute_difference(flat, shaded)
    assert changed.max() > 8
    assert not changed[:, 420:].any()


def test_nose_reduction_in_profile_reveals_background(shared_data):
    sample = fit_london_subject(shared_data, "029", "front", "left_profile")
    photo, vertices, camera = sample.fit_inputs[1].image, sample.fit.compute_vertices(1), sample.fit.views[1].camera
    displacement = compute_bump(vertices, face_mesh_indices.NOSE_TIP, 30, (0, 0, -7))
    rendered = sample.create_compositor(1).render_image(photo, vertices + displacement, None, sample.texture.lit)
    tip, displaced_tip = (
        camera.project_points(MODELS.head.landmark_embedding[[face_mesh_indices.NOSE_TIP]].interpolate_values(v))[0]
        for v in (vertices, vertices + displacement)
    )
    row, background = round(tip[1]), photo[round(tip[1]), round(tip[0]) - 60].astype(int)
    contrasts = [np.abs(image[row, round(tip[0]) - 60 :] - background).max(axis=1) for image in (photo, rendered)]
    before, after = (np.argmax(contrast > 45) for contrast in contrasts)  # half way up the edge, past its halo
    assert after - before == pytest.approx(displaced_tip[0] - tip[0], abs=2)
    assert contrasts[1][: after - 4].max() <= 6  # the halo is four pixels wide in the photo too
    assert np.array_equal(rendered[:, round(tip[0]) + 120 :], photo[:, round(tip[0]) + 120 :])


@pytest.mark.parametrize(
    ("left", "top", "zoom"), [(2000, 0, 1), (380, 0, 1), (0, 560, 1), (0, -620, 1), (0, 0, 0.02), (3000, 3700, 9)]
)
def test_render_image_handles_head_outside_frame(left, top, zoom):
    fitted_sample = load_fitted_sample()
    view = fitted_sample.fit.views[0]
    camera = view.camera.scale_intrinsics(zoom).shift_origin(left, top)
    sample = FittedSample(
        (replace(fitted_sample.fit_inputs[0], detection=None),),
        replace(fitted_sample.fit, views=(replace(view, camera=camera),)),
    )
    render_image = sample.create_compositor().render_image
    with np.errstate(invalid="raise", divide="raise"):
        for yaw in (None, 20, 60):
            pose = yaw and replace(camera.pose, yaw=yaw)
            rendered = render_image(
                sample.image, sample.fit.compute_vertices() + compute_child_displacement(), pose, sample.texture.lit
            )
            assert rendered.shape == sample.image.shape
            assert np.median(rendered) > 40


def test_pose_change_uses_recoloured_hair():
    fitted_sample = load_fitted_sample()
    hair = fitted_sample.get_matte("hair")[..., None]
    grey = (fitted_sample.image * (1 - hair) + 170 * hair).astype(np.uint8)
    pose = replace(fitted_sample.fit.views[0].camera.pose, yaw=22.0)
    temples = np.s_[230:330, 200:600, 1]
    assert (
        get_compositor().render_image(fitted_sample.image, fitted_sample.fit.compute_vertices(), pose)[temples] < 70
    ).mean() > 0.1
    assert (
        get_compositor().render_image(grey, fitted_sample.fit.compute_vertices(), pose)[temples] < 70
    ).mean() < 0.001
