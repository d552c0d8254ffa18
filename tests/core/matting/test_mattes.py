from dataclasses import replace

import numpy as np
import pytest

from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.strokes import MaskStroke, paint_strokes
from support.fitted_samples import FittedSample, fit_london_subject, load_fitted_sample

# (x, y) in the sample.
HAIR_POINTS = [(400, 150), (215, 300), (585, 300)]
SKIN_POINTS = [(400, 280), (280, 520), (520, 520), (400, 790)]
BACKGROUND_POINTS = [(80, 200), (720, 200), (400, 25), (120, 680)]


def sample_matte(matte, points):
    return np.array([matte[y, x] for x, y in points])


def test_compute_mattes_labels_hair_skin_and_background():
    sample = load_fitted_sample()
    person, hair, skin = (sample.get_matte(name) for name in ("person", "hair", "skin"))
    assert sample_matte(person, HAIR_POINTS + SKIN_POINTS).min() > 0.95
    assert sample_matte(person, BACKGROUND_POINTS).max() < 0.05
    assert sample_matte(hair, HAIR_POINTS).min() > 0.9
    assert sample_matte(hair, SKIN_POINTS + BACKGROUND_POINTS + [(300, 360), (318, 411)]).max() < 0.05
    assert sample_matte(skin, SKIN_POINTS).min() > 0.9
    assert sample_matte(skin, HAIR_POINTS + BACKGROUND_POINTS).max() < 0.05


def replace_parsing(sample, parsing):
    return FittedSample((replace(sample.fit_inputs[0], parsing=parsing),), sample.fit)


def test_compute_mattes_without_a_parsing_raises():
    with pytest.raises(ValueError, match="parsing is None"):
        replace_parsing(load_fitted_sample(), None).get_matte("hair")


def test_mattes_of_a_portrait_are_nested_and_have_no_other_people():
    mattes = load_fitted_sample().mattes[0]
    assert (mattes.head <= mattes.person + 1e-5).all() and (mattes.beard <= mattes.skin + 1e-5).all()
    assert mattes.others.max() < 0.5 and mattes.neighbour_count == 0


def test_strokes_override_the_parsing_in_order_and_at_the_photo_resolution():
    sample = load_fitted_sample()
    strokes = (
        MaskStroke(FaceClass.HEADWEAR, 25, [HAIR_POINTS[0]]),
        MaskStroke(FaceClass.HAIR, 20, [BACKGROUND_POINTS[0]]),
        MaskStroke(FaceClass.BACKGROUND, 20, [SKIN_POINTS[1]]),
        MaskStroke(FaceClass.HAIR, 1, [(390, 150), (410, 150)]),
    )
    mattes = replace_parsing(sample, sample.fit_inputs[0].parsing.apply_strokes(strokes)).mattes[0]
    person, hair, headwear = (
        mattes.resample_matte(name, Crop.from_image(sample.image)) for name in ("person", "hair", "headwear")
    )
    assert sample_matte(hair, [BACKGROUND_POINTS[0], (400, 150)]).min() > 0.85
    assert sample_matte(person, [BACKGROUND_POINTS[0], SKIN_POINTS[1]]).tolist() == pytest.approx([1, 0], abs=1e-6)
    assert (hair[154, 400], headwear[154, 400]) == pytest.approx((0, 1), abs=1e-6)


def test_stroke_leaves_the_mattes_outside_it_unchanged():
    sample = load_fitted_sample()
    stroke = MaskStroke(FaceClass.HAIR, 15, [(400, 150), (400, 330)])
    automatic = sample.mattes[0]
    corrected = replace_parsing(sample, sample.fit_inputs[0].parsing.apply_strokes((stroke,))).mattes[0]
    region, coverage = stroke.rasterise_coverage(automatic.crop)
    difference = np.abs(corrected.hair - automatic.hair)
    assert difference.max() > 0.9
    difference[region][coverage > 0] = 0
    assert difference.max() < 0.01


def test_hair_that_an_occluder_separates_from_the_head_stays_the_subjects():
    sample = load_fitted_sample()
    parsing = sample.fit_inputs[0].parsing
    probabilities = parsing.probabilities.copy()
    hair, occluder = (
        MaskStroke(FaceClass.HAIR, 55, [(110, 380), (110, 640)]),
        MaskStroke(FaceClass.CLOTHES, 80, [(230, 330), (230, 660)]),
    )
    paint_strokes(probabilities, parsing.crop, (hair, occluder))
    occluded = replace_parsing(sample, replace(parsing, probabilities=probabilities))
    assert occluded.mattes[0].others.max() < 0.5
    assert occluded.get_matte("hair")[500, 100] > 0.9


def test_hair_matte_excludes_hair_coloured_clothing():
    image, person = load_fitted_sample().image.copy(), load_fitted_sample().get_matte("person")
    image[760:][person[760:] > 0.3] = np.median(image[load_fitted_sample().get_matte("hair") > 0.9], axis=0)
    hair = load_fitted_sample().replace_image(image).get_matte("hair")
    assert hair[780:].max() < 0.05
    assert sample_matte(hair, HAIR_POINTS).min() > 0.9


@pytest.mark.xfail(strict=True, reason="the bundled parser labels a hat with the outline of hair as hair")
def test_hair_matte_excludes_blue_hat():
    image = load_fitted_sample().image.copy()
    image[load_fitted_sample().get_matte("hair") > 0.2] = (40, 70, 190)
    assert load_fitted_sample().replace_image(image).get_matte("hair").max() < 0.05


def test_hair_matte_is_empty_when_bald_and_covers_long_hair(shared_data):
    bald, long_haired = (
        fit_london_subject(shared_data, "021").mattes[0],
        fit_london_subject(shared_data, "129").mattes[0],
    )
    assert bald.hair.sum() < 0.02 * bald.skin.sum()
    assert long_haired.hair[len(long_haired.hair) // 2 :].sum() > 0.3 * long_haired.hair.sum() > 0


@pytest.mark.xfail(strict=True, reason="the bundled parser labels half of a hair-coloured shadow as hair")
def test_hair_matte_excludes_cast_shadow():
    person, image = load_fitted_sample().get_matte("person"), load_fitted_sample().image.copy()
    shadow = (np.roll(person, (40, 70), (0, 1)) > 0.5) & (person < 0.5)
    image[shadow] = np.median(image[load_fitted_sample().get_matte("hair") > 0.9], axis=0)
    hair = FittedSample.from_images(image).get_matte("hair")
    assert hair[470:][shadow[470:]].mean() < 0.02
    assert sample_matte(hair, HAIR_POINTS).min() > 0.9


def count_hair_pixels_below_mouth(sample):
    mouth_row = round(float(sample.fit_inputs[0].detection.points[face_mesh_indices.OUTER_LIPS, 1].mean()))
    return (sample.get_matte("hair")[mouth_row:] > 0.5).sum()


@pytest.mark.xfail(strict=True, reason="the bundled parser misses small tufts")
def test_hair_matte_includes_nape_tuft(shared_data):
    assert count_hair_pixels_below_mouth(fit_london_subject(shared_data, "102")) > 600


def test_hair_matte_excludes_shaded_neck(shared_data):
    assert count_hair_pixels_below_mouth(fit_london_subject(shared_data, "022")) == 0
