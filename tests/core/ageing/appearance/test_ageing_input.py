"""Ageing changes only what the mattes allow, whatever the colours are."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.strokes import MaskStroke
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.fitting import restore_visit
from support.faces import MODELS, load_sample_visit


def get_landmark(index):
    return load_sample_visit().selected_observation.detection.points[index, :2]


def get_face_height():
    return float(np.linalg.norm(get_landmark(face_mesh_indices.CHIN) - get_landmark(face_mesh_indices.FOREHEAD)))


def create_transformer(stroke=None):
    """Return the sample's transformer after a brush `stroke`."""
    visit = load_sample_visit()
    observation = replace(visit.selected_observation, mask_strokes=(stroke,) if stroke else ())
    visit = restore_visit(MODELS, replace(visit, observations=(observation,)))
    return HeadEvaluator(MODELS, visit).get_age_transformer()


def compute_change(transformer, image, **settings):
    transform = transformer.compute_transform(AgeSettings(present=28, **settings))
    return transformer.age_photo(transform, image).astype(int) - image


def rasterise_stroke(stroke, image, radius_fraction):
    mask, points = np.zeros(image.shape[:2], np.uint8), np.rint(stroke.points).astype(int)
    return cv2.line(mask, points[0], points[-1], 1, round(2 * radius_fraction * stroke.radius)) > 0


@pytest.mark.parametrize("face_class", [FaceClass.HEADWEAR, FaceClass.CLOTHES, FaceClass.BACKGROUND])
def test_age_photo_preserves_occluder_painted_across_forehead_and_hair(face_class):
    image, height = load_sample_visit().selected_observation.photo.image, get_face_height()
    stroke = MaskStroke(face_class, 0.08 * height, get_landmark(151) + np.array([[0, 0], [0, -0.35 * height]]))
    is_painted = rasterise_stroke(stroke, image, 0.9)
    assert np.abs(compute_change(create_transformer(), image, target=80)[is_painted]).mean() > 10
    transformer = create_transformer(stroke)
    for target in (7, 80):
        assert not compute_change(transformer, image, target=target)[is_painted].any()


def test_age_photo_ages_skin_behind_clear_lenses_but_not_rims_or_sunglasses():
    image = load_sample_visit().selected_observation.photo.image
    points = np.array([get_landmark(index) for index in face_mesh_indices.OUTER_EYE_CORNERS])
    stroke = MaskStroke(FaceClass.EYEWEAR, 0.11 * get_face_height(), points)
    is_eyewear, is_lens = (rasterise_stroke(stroke, image, fraction) for fraction in (0.96, 0.6))
    change = compute_change(create_transformer(stroke), image, target=80)
    assert np.abs(change[is_lens]).mean() > 3
    assert not change[is_eyewear & ~rasterise_stroke(stroke, image, 0.88)].any()
    with_sunglasses = np.where(is_eyewear[..., None], image // 5, image)
    assert not compute_change(create_transformer(stroke), with_sunglasses, target=80)[is_eyewear].any()


def test_age_photo_greys_and_removes_painted_beard_whatever_the_sex():
    image, height = load_sample_visit().selected_observation.photo.image, get_face_height()
    points = get_landmark(face_mesh_indices.CHIN) + height * np.array([[-0.07, -0.07], [0.07, -0.07]])
    stroke = MaskStroke(FaceClass.BEARD, 0.06 * height, points)
    bearded = np.where(rasterise_stroke(stroke, image, 1)[..., None], (35, 28, 25), image).astype(np.uint8)
    is_beard, transformer = rasterise_stroke(stroke, image, 0.6), create_transformer(stroke)
    assert compute_change(transformer, bearded, target=80, sex="f", skin=0)[is_beard].mean() > 40
    child = bearded + compute_change(transformer, bearded, target=7, sex="f")
    np.testing.assert_allclose(child[is_beard].mean(axis=0), image[is_beard].mean(axis=0), rtol=0.3)
