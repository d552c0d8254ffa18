from itertools import islice

import numpy as np

from faceage_gui.models.landmark_schemes import get_mirror_indices
from faceage_gui.training.landmarks.cascade import CascadeSettings, train_delineator
from faceage_gui.training.landmarks.examples import read_examples


def test_train_delineator_reduces_initialiser_error_on_held_out_subjects(shared_data):
    examples = list(islice(read_examples(shared_data, "london"), 22))
    delineator = train_delineator(
        examples[:16], get_mirror_indices("frl189"), CascadeSettings(stages=(((1,), 0.004),), perturbation_count=5)
    )
    initial_residuals, final_residuals = [], []
    for example in examples[16:]:
        aligned = delineator.initialiser.align_detection(example.detection.points)
        ground_truth = aligned.map_from_photo(example.points)
        initial_residuals.append(delineator.initialiser.predict_landmarks(aligned) - ground_truth)
        final_residuals.append(aligned.map_from_photo(delineator(example.image, example.detection)[0]) - ground_truth)
    assert np.linalg.norm(final_residuals, axis=2).mean() < 0.92 * np.linalg.norm(initial_residuals, axis=2).mean()
