import json

import numpy as np
import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.evaluation.ageing.prediction import run_trial, tabulate_explained_variance, tabulate_prediction_errors
from faceage_gui.evaluation.ageing.stimuli import write_stimuli
from faceage_gui.models.bundled import load_head_model
from faceage_gui.workflows.ratings import Rating, Stimulus, append_rating, read_ratings, read_stimuli
from support.cohorts import create_cohort
from support.faces import read_rgb_image


def test_run_trial_favours_individual_method_on_heterogeneous_cohort():
    rows = {row["method"]: row for row in tabulate_prediction_errors(run_trial(create_cohort(12), (5, 8)))}
    assert rows["individual"]["error"] < 0.3 * rows["prototype"]["error"] < 0.3 * rows["no ageing"]["error"]
    assert rows["individual"]["rank"] == 0
    assert rows["mean adult"]["rank"] > 0.4


def test_run_trial_excludes_held_out_subject_from_training():
    cohort, perturbed_cohort = create_cohort(6), create_cohort(6)
    perturbed_cohort.parameters[(perturbed_cohort.subject_ids == 0) & (perturbed_cohort.ages > 8)] += 5
    before, after = (run_trial(candidate, (5, 8)).predictions for candidate in (cohort, perturbed_cohort))
    for method in before:
        np.testing.assert_allclose(before[method][0], after[method][0])


def test_tabulate_explained_variance_attributes_age_to_first_latent_vector():
    rows = tabulate_explained_variance(create_cohort())
    assert len(rows) == 6
    assert 0.7 < rows[0]["age"] < rows[-1]["age_so_far"] <= 1


def test_write_stimuli_renders_on_black_and_rejects_rated_directory(tmp_path):
    cohort = create_cohort(4, dimension_count=80)
    cohort.parameters[:] *= 0.3
    trial = run_trial(cohort, (5, 8))
    write_stimuli(load_head_model(), trial, tmp_path)
    stimuli = read_stimuli(tmp_path / "stimuli.csv")
    image = read_rgb_image(tmp_path / stimuli[0].file_name)
    assert len(stimuli) == 24
    assert image[:20].max() == 0
    assert image[200:280, 160:240].mean() > 60
    append_rating(tmp_path / "ratings.csv", Rating("=ann", stimuli[0], 9))
    assert read_ratings(tmp_path / "ratings.csv") == [Rating("=ann", stimuli[0], 9)]
    with pytest.raises(FaceAgeError, match="rated"):
        write_stimuli(load_head_model(), trial, tmp_path)


def test_evaluate_ageing_summarises_ratings(faceage, tmp_path):
    for age, perceived_age in ((20, 16), (22, 20)):
        append_rating(tmp_path / "r.csv", Rating("ann", Stimulus("a.png", "pls", age), perceived_age))
    (row,) = json.loads(faceage("evaluate", "ageing", "--ratings", tmp_path / "r.csv", "--json").stdout)[
        "Perceived age"
    ]
    assert (row["count"], row["age"], row["error"]) == (2, 18, -3)
    assert row["age_deviation"] == pytest.approx(8**0.5)
