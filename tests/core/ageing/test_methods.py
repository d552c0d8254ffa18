from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from faceage_gui.core.ageing.method_table import AGEING_METHODS
from faceage_gui.core.ageing.methods import AgeTransformer
from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.render.draw import draw_head
from faceage_gui.models.ageing_models import load_skin_model
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.opening import open_photos
from support.faces import load_sample_visit

PRESENT_AGE = 28


@cache
def get_sample_evaluator():
    return HeadEvaluator(ModelSet(), load_sample_visit())


def compute_transform(target, evaluator=None, **settings):
    transformer = (evaluator or get_sample_evaluator()).get_age_transformer()
    return transformer.compute_transform(AgeSettings(target, PRESENT_AGE, **settings))


def age_photo(target, evaluator=None, max_side=None, **settings):
    evaluator = evaluator or get_sample_evaluator()
    image = evaluator.get_source_image(max_side=max_side)
    return (
        evaluator.get_age_transformer()
        .age_photo(compute_transform(target, evaluator, **settings), image)
        .astype(np.float32)
    )


def get_matte(name):
    mattes = get_sample_evaluator().reconstruction.mattes[0]
    return mattes.crop.resample_map(getattr(mattes, name), Crop.from_image(get_sample_evaluator().get_source_image()))


def warp_to_frame(image, evaluator=None):
    points = (evaluator or get_sample_evaluator()).visit.selected_observation.detection.points
    return load_skin_model().reference_frame.warp_to_frame(image.astype(np.uint8), points)[..., :3].astype(np.float32)


@pytest.mark.parametrize("method", AGEING_METHODS)
def test_transform_is_identity_at_present_age_and_continuous_around_it(method):
    transformer, photo, identity = (
        get_sample_evaluator().get_age_transformer(),
        get_sample_evaluator().get_source_image(),
        compute_transform(PRESENT_AGE, method=method),
    )
    assert transformer.age_photo(identity, photo) is photo
    assert transformer.age_texture(identity) is get_sample_evaluator().reconstruction.texture.lit
    assert not identity.displacement.any()
    for age in (PRESENT_AGE - 0.1, PRESENT_AGE + 0.1):
        assert np.abs(age_photo(age, method=method) - photo).max() <= 4
        assert np.abs(compute_transform(age, method=method).displacement).max() < 0.2


def test_transform_is_continuous_across_age_knots():
    for age in (3, 6, 15, 21, 42, 55, 68, 80):
        assert np.abs(age_photo(age + 0.02, max_side=300) - age_photo(age - 0.02, max_side=300)).max() <= 4
        assert (
            np.abs(compute_transform(age + 0.02).displacement - compute_transform(age - 0.02).displacement).max() < 0.3
        )


def test_transform_with_zero_strength_is_identity():
    assert np.array_equal(age_photo(80, skin=0, grey=0), get_sample_evaluator().get_source_image())
    assert not compute_transform(80, shape=0).displacement.any()
    assert compute_transform(5, shape=0).scale == 1


def test_age_photo_increases_forehead_contrast_with_target_age():
    def measure_crease_contrast(age):
        forehead = warp_to_frame(age_photo(age))[22:48, 55:120, 1]
        return (forehead - cv2.GaussianBlur(forehead, (0, 0), 3)).std()

    assert (
        measure_crease_contrast(6)
        < measure_crease_contrast(PRESENT_AGE)
        < measure_crease_contrast(60)
        < measure_crease_contrast(85)
    )
    assert measure_crease_contrast(85) > 2 * measure_crease_contrast(PRESENT_AGE)


@pytest.mark.parametrize("exposure", [1.0, 0.35])
def test_age_photo_preserves_skin_tone(exposure, tmp_path):
    cv2.imwrite(
        tmp_path / "face.png", (get_sample_evaluator().get_source_image()[..., ::-1] * exposure).astype(np.uint8)
    )
    evaluator = (
        get_sample_evaluator()
        if exposure == 1
        else HeadEvaluator(ModelSet(), open_photos(ModelSet(), [tmp_path / "face.png"]))
    )
    frame = load_skin_model().reference_frame
    tones = [
        frame.compute_skin_tone(warp_to_frame(age_photo(age, evaluator), evaluator), frame.face_mask)
        for age in (PRESENT_AGE, 4, 85)
    ]
    np.testing.assert_allclose(tones[1:], [tones[0]] * 2, rtol=0.05)


def test_age_photo_greys_hair_and_preserves_background():
    aged, photo = age_photo(85), get_sample_evaluator().get_source_image()
    hair, background = get_matte("hair") > 0.95, cv2.dilate(get_matte("person"), np.ones((41, 41))) < 0.01
    assert aged[hair].mean() > photo[hair].mean() + 25
    assert np.ptp(aged[hair].mean(axis=0)) < 20
    assert np.array_equal(aged[background], photo[background])
    assert np.abs(age_photo(85, grey=0) - photo)[hair].mean() < 1


def test_transform_to_child_shrinks_head_and_shortens_face():
    def measure_face_length(vertices):
        points = get_sample_evaluator().model.landmark_embedding.interpolate_values(vertices)
        return np.ptp(points[[face_mesh_indices.NASION, face_mesh_indices.CHIN], 1]) / np.ptp(
            points[face_mesh_indices.OUTER_EYE_CORNERS, 0]
        )

    child, neutral_vertices = compute_transform(4), get_sample_evaluator().reconstruction.fit.neutral_vertices
    assert child.scale < 0.9
    assert measure_face_length(neutral_vertices + child.displacement) < 0.95 * measure_face_length(neutral_vertices)


def test_variants_are_distinct_and_deterministic():
    assert np.abs(age_photo(75, variant=1) - age_photo(75)).mean() > 0.3
    assert np.array_equal(compute_transform(75, variant=2).displacement, compute_transform(75, variant=2).displacement)
    assert np.abs(compute_transform(75, variant=2).displacement - compute_transform(75).displacement).max() > 2


def test_age_photo_at_high_resolution_matches_preview():
    photo = get_sample_evaluator().get_source_image()
    large = cv2.resize(photo, None, fx=2.5, fy=2.5, interpolation=cv2.INTER_CUBIC)
    aged = get_sample_evaluator().get_age_transformer().age_photo(compute_transform(80), large)
    aged, expected = (cv2.resize(p, (150, 170), interpolation=cv2.INTER_AREA) for p in (aged, age_photo(80)))
    assert np.abs(aged - expected).mean() < 1.5


def test_rendered_aged_texture_matches_aged_photo():
    evaluator = get_sample_evaluator().replace_visit(
        replace(get_sample_evaluator().visit, age=AgeSettings(85, PRESENT_AGE))
    )
    fit, size = evaluator.reconstruction.fit, evaluator.visit.selected_observation.image_size
    head = draw_head(fit.compute_vertices(), evaluator.mesh, fit.views[0].camera, size, evaluator.texture)[..., :3]
    face = np.s_[30:170, 45:130]
    difference, change = (
        warp_to_frame(head) - warp_to_frame(age_photo(85)),
        warp_to_frame(age_photo(85)) - warp_to_frame(evaluator.get_source_image()),
    )
    assert np.abs(difference[face]).mean() < 0.35 * np.abs(change[face]).mean()


def test_skin_gain_is_continuous_across_frame_border_on_neck():
    transform = compute_transform(80)
    gain_only = replace(transform, effects=type(transform.effects)(transform.effects.skin_gain))
    texture = get_sample_evaluator().get_age_transformer().age_texture(gain_only).astype(int)
    neck = (texture - get_sample_evaluator().reconstruction.texture.lit)[-180:, 300:-300]
    assert np.abs(np.diff(neck, axis=0)).max() <= 4


def test_beard_greying_brightens_beard_but_not_jaw_shadow(shared_data):
    evaluator = HeadEvaluator(
        ModelSet(), open_photos(ModelSet(), [shared_data / "london" / "smiling_front" / "037_08.jpg"])
    )
    transformer, photo, aged = (
        evaluator.get_age_transformer(),
        evaluator.get_source_image(),
        compute_transform(80, evaluator),
    )
    ungreyed = transformer.age_photo(
        replace(aged, effects=replace(aged.effects, beard_greying=0, stubble_greying=0)), photo
    )
    gain = transformer.age_photo(aged, photo) / (ungreyed + 1.0)
    points = evaluator.visit.selected_observation.detection.points
    x, chin, nose = (
        round(float(value)) for value in (*points[face_mesh_indices.CHIN, :2], points[face_mesh_indices.SUBNASALE, 1])
    )
    assert gain[nose + 5 : nose + 20, x - 50 : x + 50].mean() > 1.1
    assert gain[chin + 15 : chin + 45, x - 50 : x + 50].mean() < 1.4


@pytest.mark.parametrize("method", AGEING_METHODS.values(), ids=AGEING_METHODS)
def test_only_applicable_settings_affect_output(method):
    def compute_outputs(**settings):
        settings = {"method": method.name, "sex": "f"} | settings
        return compute_transform(75, **settings).displacement, age_photo(75, max_side=300, **settings)

    baseline = compute_outputs()
    for name, value in {"shape": 0.5, "skin": 0.5, "grey": 0.5, "variant": 1, "sex": "m"}.items():
        is_unchanged = all(map(np.array_equal, compute_outputs(**{name: value}), baseline, strict=True))
        assert is_unchanged != (name in method.applicable_settings), name


def test_age_transformer_accepts_another_texture_model():
    class ConstantGainModel:
        reference_frame = load_skin_model().reference_frame

        def create_predictor(self, region_masks, texture):
            return self

        def compute_gain_coordinates(self, uv):
            return 7 * uv

        def predict_gain(self, present_age, target_age, sex):
            return np.tile(np.float32([-0.5, 0, 0, 0]), (8, 8, 1))

    evaluator = get_sample_evaluator()
    fitted, image = evaluator.reconstruction, evaluator.get_source_image()
    face_data = fitted.fit, image, fitted.texture, fitted.mattes[0], fitted.age_estimate
    transformer = AgeTransformer(
        evaluator.get_age_transformer().model, ConstantGainModel(), evaluator.model, *face_data
    )
    aged = transformer.age_photo(transformer.compute_transform(AgeSettings(23, 22)), image)
    ratios = warp_to_frame(aged)[80:120, 40:130].mean(axis=(0, 1)) / warp_to_frame(image)[80:120, 40:130].mean(
        axis=(0, 1)
    )
    np.testing.assert_allclose(ratios, [np.exp(-0.5), 1, 1], atol=0.06)
