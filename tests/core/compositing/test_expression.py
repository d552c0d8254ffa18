from dataclasses import replace

import cv2
import numpy as np
import pytest

from faceage_gui.core.compositing.expression import repaint_expression
from faceage_gui.core.render.atlas import interpolate_to_atlas
from faceage_gui.core.render.draw import rasterise_view
from faceage_gui.io.images import read_photo
from faceage_gui.models.bundled import load_head_model
from support.fitted_samples import FittedSample, load_fitted_sample


def get_region_mask(name):
    mesh = load_head_model().mesh
    return interpolate_to_atlas(mesh.regions[name], mesh, 1024) > 0.7


def compute_expression_offset(**weights):
    expressions = load_head_model().expressions
    return expressions.compute_offset([weights.get(name.split("_")[0], 0.0) for name in expressions.names])


def repaint_sample(sample, vertices):
    return repaint_expression(sample.texture.lit, load_head_model(), sample.fit, vertices)


def test_fitted_expression_keeps_texture_and_closed_lips_show_no_teeth():
    lit = load_fitted_sample().texture.lit
    assert repaint_sample(load_fitted_sample(), load_fitted_sample().fit.compute_vertices()) is lit
    assert lit[get_region_mask("mouth")][:, 1].max() < np.median(lit[get_region_mask("nose")][:, 1])


def test_repaint_expression_keeps_tooth_length_as_jaw_opens():
    slightly_open, wide_open = (
        repaint_sample(
            load_fitted_sample(), load_fitted_sample().fit.compute_vertices() + compute_expression_offset(jawOpen=jaw)
        )
        for jaw in (0.25, 0.7)
    )
    teeth_fractions = [(texture[get_region_mask("mouth")][:, 1] > 130).mean() for texture in (slightly_open, wide_open)]
    assert 0.05 < teeth_fractions[1] < 0.6 * teeth_fractions[0]
    assert np.array_equal(wide_open[get_region_mask("nose")], load_fitted_sample().texture.lit[get_region_mask("nose")])


def test_neutralised_smile_shows_no_teeth(shared_data):
    sample = FittedSample.from_images(read_photo(next((shared_data / "london" / "smiling_front").glob("107_*"))).image)
    mesh, lit = load_head_model().mesh, sample.texture.lit
    skin, near_mouth_mask = (
        np.median(lit[get_region_mask("nose")][:, 1]),
        cv2.dilate(get_region_mask("mouth").view(np.uint8), np.ones((9, 9))) > 0,
    )
    assert (lit[near_mouth_mask][:, 1] > skin).mean() > 0.15
    assert not (repaint_sample(sample, sample.fit.neutral_vertices)[near_mouth_mask][:, 1] > skin).any()

    raster = rasterise_view(
        sample.fit.neutral_vertices, mesh.triangles, sample.fit.views[0].camera, sample.image.shape[1::-1]
    )
    lip_line_mask = raster.interpolate_values(mesh.regions["mouth"], mesh.triangles) > 0.5
    assert (
        np.median(
            sample.create_compositor().render_image(sample.image, sample.fit.neutral_vertices)[lip_line_mask][:, 1]
        )
        < 0.6 * skin
    )


def test_closed_eyes_are_repainted_only_when_expression_opens_them(shared_data):
    sample = FittedSample.from_images(read_photo(shared_data / "scans" / "lee_perry_smith" / "front.jpg").image)
    closed, opened = (
        repaint_sample(sample, vertices)[get_region_mask("eyes")]
        for vertices in (sample.fit.compute_vertices(), sample.fit.neutral_vertices)
    )
    assert (closed[:, 0] < 90).mean() < 0.01
    assert 0.2 < (opened[:, 0] < 90).mean() < 0.7


@pytest.mark.parametrize("is_wink", [False, True])
def test_repaint_expression_changes_only_eyes_closed_in_photo(is_wink):
    expressions, view = load_head_model().expressions, load_fitted_sample().fit.views[0]
    blink = expressions.compute_offset([0.9 * is_wink * (name == "eyeBlink_L") for name in expressions.names])
    fit = replace(load_fitted_sample().fit, views=(replace(view, offset=view.offset + blink),))
    lit = load_fitted_sample().texture.lit
    repainted = repaint_expression(
        lit, load_head_model(), fit, fit.neutral_vertices + compute_expression_offset(eyeWide=0.8)
    )
    changed = (repainted != lit).any(axis=2)
    assert int(changed[:, :512].any()) + int(changed[:, 512:].any()) == is_wink
