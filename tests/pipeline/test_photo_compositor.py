"""Two heads that overlap: changing one never changes the other."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.matting.mattes import compute_mattes
from faceage_gui.core.matting.regions import PersonRegions
from faceage_gui.document.state import Project, Subject, Visit
from faceage_gui.evaluation.parsing import count_changed_bystander_pixels
from faceage_gui.io.images import decode_photo, encode_image
from faceage_gui.pipeline.fitting import fit_visit
from faceage_gui.pipeline.opening import create_observation
from faceage_gui.pipeline.parsing import create_fit_inputs
from faceage_gui.pipeline.project_evaluator import ProjectEvaluator
from support.faces import MODELS
from support.fitted_samples import load_fitted_sample


@cache
def load_visits():
    """Return the visits of the sample and of a smaller copy, whose ear and hair the sample overlaps."""
    sample, image = load_fitted_sample(), np.full((450, 600, 3), 215, np.uint8)
    for scale, x, y in ((0.42, 215, 72), (0.5, 0, 0)):
        layer, alpha = (
            cv2.warpAffine(values, np.array([[scale, 0, x], [0, scale, y]]), (600, 450))
            for values in (sample.image, sample.get_matte("person"))
        )
        image = cv2.blendLinear(layer, image, alpha, 1 - alpha)
    observation = create_observation(decode_photo(encode_image(image, ".png"), "group.png"), models=MODELS)
    return tuple(
        fit_visit(MODELS, Visit((replace(observation, detection=detection),), age=AgeSettings(present=30)))
        for detection in observation.detections
    )


def compute_face_mask(visit):
    observation = visit.selected_observation
    return PersonRegions.from_detection(observation.detection).rasterise_face(Crop.from_image(observation.photo.image))


@pytest.mark.parametrize("index", [0, 1])
def test_render_image_leaves_a_touching_bystander_bit_exact(index):
    visit = load_visits()[index]
    observation, evaluator = visit.selected_observation, ProjectEvaluator(MODELS, Project.from_visit(visit))
    changes = [{"age": AgeSettings(age, 30)} for age in (7, 80)] + [{"pose": Pose(yaw)} for yaw in (-25, 25, 35, 80)]
    images = [evaluator.replace_visit(replace(visit, **change)).render_image() for change in changes]
    assert count_changed_bystander_pixels(observation, images) == 0
    for image in images:
        assert cv2.absdiff(image, observation.photo.image)[compute_face_mask(visit)].mean() > 3


def test_count_changed_bystander_pixels_counts_a_change_of_one_level():
    near, far = load_visits()
    image = near.selected_observation.photo.image.copy()
    for visit in (near, far):
        image[tuple(visit.selected_observation.detection.keypoints[2, ::-1].astype(int))] ^= 1
    assert count_changed_bystander_pixels(near.selected_observation, [image]) == 1


@pytest.mark.parametrize("index", [0, 1])
def test_changed_subject_does_not_depend_on_the_settings_of_its_neighbour(index):
    fixed, varied = load_visits()[index], load_visits()[1 - index]
    project = Project.from_visit(replace(fixed, age=AgeSettings(80, 30))).add_subject(Subject((varied,)))
    evaluator = ProjectEvaluator(MODELS, project)
    images = [
        evaluator.replace_visit(replace(varied, age=AgeSettings(age, 30), pose=pose)).render_image(max_side=600)
        for age, pose in ((70, None), (7, Pose(20)))
    ]
    difference = cv2.absdiff(*images)
    assert not difference[compute_face_mask(fixed)].any()
    assert difference[compute_face_mask(varied)].mean() > 3


@pytest.mark.parametrize("is_detected", [True, False])
def test_compute_mattes_assigns_a_touching_head_to_others(is_detected):
    near, far = load_visits()
    (fit_input,) = create_fit_inputs(near.observations, near.reconstruction.parsings)
    fit_input = fit_input if is_detected else replace(fit_input, other_detections=())
    mattes = compute_mattes(MODELS.head, near.reconstruction.fit, fit_input)
    person, other_heads = (
        mattes.crop.resample_map(matte, Crop.from_image(fit_input.image))
        for matte in (mattes.person, mattes.other_heads)
    )
    assert person[compute_face_mask(near)].min() > 0.99
    assert person[compute_face_mask(far)].max() < 0.01
    assert (person + other_heads)[:, : mattes.crop.box[2]][
        compute_face_mask(far)[:, : mattes.crop.box[2]]
    ].mean() > 0.95
