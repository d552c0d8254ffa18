"""Warnings about the sample portrait with one synthetic fault each."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.fitting.fit_warning import WarningCause
from faceage_gui.core.fitting.fitter import fit_head
from faceage_gui.core.parsing.classes import CLASS_COUNT, FaceClass
from faceage_gui.evaluation.fit.faults import change_lighting, cover_face
from support.faces import MODELS
from support.fitted_samples import FittedSample, load_fitted_sample


@pytest.fixture(scope="module")
def sample():
    return load_fitted_sample()


@pytest.fixture(scope="module")
def points(sample):
    return sample.fit_inputs[0].detection.points


def contains_point(region, point):
    left, top, right, bottom = region
    return left <= point[0] < right and top <= point[1] < bottom


def replace_parsing_rows(fit_input, face_class, top, bottom):
    """Label the photo's rows from `top` to `bottom` as `face_class`."""
    parsing = fit_input.parsing
    probabilities, (_, scale, offset) = parsing.probabilities.copy(), parsing.to_photo[1]
    rows = np.arange(len(probabilities)) * scale + offset
    probabilities[(rows >= top) & (rows < bottom)] = np.eye(CLASS_COUNT)[face_class]
    return replace(fit_input, parsing=replace(parsing, probabilities=probabilities))


def test_masked_face_is_covered_at_mouth(sample, points):
    image = cover_face(sample.image, points, "mask", sample.image, np.random.default_rng(0))
    (warning,) = FittedSample.from_images(image).fit.warnings
    assert (warning.cause, warning.view_index) == (WarningCause.COVERED, 0)
    assert contains_point(warning.region, points[face_mesh_indices.LIP_CENTRES[0]])
    assert not contains_point(warning.region, points[face_mesh_indices.FOREHEAD])


def test_occluder_that_is_parsed_as_skin_is_covered(sample, points):
    image, (left, top), (right, bottom) = sample.image.copy(), *points[[123, 379], :2].astype(int)
    image[top:bottom, left:right] = image[top, left + 20]
    (warning,) = fit_head(MODELS.head, [replace(sample.fit_inputs[0], image=image)]).warnings
    assert warning.cause == WarningCause.COVERED
    assert contains_point(warning.region, points[face_mesh_indices.LIP_CENTRES[0]])


@pytest.mark.parametrize("face_class", [FaceClass.HAIR, FaceClass.HEADWEAR])
def test_fringe_or_hat_is_ignored_without_warning(sample, points, face_class):
    brow_row = int(points[face_mesh_indices.BROWS[0], 1].min())
    fit_input = replace_parsing_rows(sample.fit_inputs[0], face_class, 0, brow_row)
    image = sample.image.copy()
    image[points[face_mesh_indices.FOREHEAD, 1].astype(int) : brow_row - 25, 300:-300] //= 2
    expected, actual = (fit_head(MODELS.head, [replace(fit_input, image=each)]) for each in (sample.image, image))
    assert actual.warnings == ()
    assert actual.colour == pytest.approx(expected.colour, abs=0.05)


def test_cropped_face_is_cut_off_at_bottom_edge(sample, points):
    image = sample.image[: int(points[face_mesh_indices.SUBNASALE, 1]) + 10].copy()
    (warning,) = FittedSample.from_images(image).fit.warnings
    assert warning.cause == WarningCause.CUT_OFF
    assert points[face_mesh_indices.NASION, 1] < warning.region[1] < warning.region[3] == len(image)


def test_blurred_second_photo_is_named(sample, points):
    pupil_distance = np.ptp(points[face_mesh_indices.PUPILS, 0])
    fit = FittedSample.from_images(sample.image, cv2.GaussianBlur(sample.image, (0, 0), pupil_distance / 18)).fit
    assert (fit.warnings[0].cause, fit.warnings[0].view_index) == (WarningCause.BLURRED, 1)
    assert fit.warning_messages[0].startswith("Photo 2: ")


@pytest.mark.parametrize("seed", range(2))
def test_relit_photo_is_same_person(sample, seed):
    image = change_lighting(sample.image, np.random.default_rng(seed))
    assert FittedSample.from_images(sample.image, image).fit.warnings == ()


def test_photo_with_opposite_markings_is_different_person(sample):
    noise = np.random.default_rng(0).normal(0, 0.07, (32, 32, 3)).astype(np.float32)
    markings = cv2.resize(noise, sample.image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    fit_inputs = [
        replace(sample.fit_inputs[0], image=np.clip(sample.image * np.exp(sign * markings), 0, 255).astype(np.uint8))
        for sign in (1, 1, -1)
    ]
    (warning,) = fit_head(MODELS.head, fit_inputs).identity_warnings
    assert warning.view_index == 2
    assert "Photos 1 and 3 seem to show different people" in warning.message
