"""Table 1: leave-one-subject-out error of each method's child-to-adult prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from faceage_gui.core.ageing.shape.cohort import (
    POOL_SIZE,
    Cohort,
    find_subjects_in_both_strata,
    fit_identity_model,
    fit_longitudinal_segment,
)
from faceage_gui.core.ageing.shape.pls import fit_pls
from faceage_gui.core.ageing.shape.trajectory import Stratum
from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.errors import Progress, ignore_progress

CHILD_STRATA: tuple[Stratum, ...] = ((5, 8), (8, 12))
ADULT_STRATUM: Stratum = (17, 23)
NO_AGEING, MEAN_ADULT = "no ageing", "mean adult"


@dataclass(frozen=True, eq=False)
class PredictionTrial:
    """One photo of each person as a child and as an adult, and the adult (N, D) that each method predicts."""

    children: Cohort
    adults: Cohort
    predictions: dict[str, FloatArray]


def _select_central_photos(cohort: Cohort, stratum: Stratum, subject_ids: IndexArray) -> Cohort:
    """Select each subject's photo that is nearest in age to the centre of `stratum`."""
    stratum_cohort = cohort.select_stratum(stratum)
    distances = np.where(
        subject_ids[:, None] == stratum_cohort.subject_ids, np.abs(stratum_cohort.ages - np.mean(stratum)), np.inf
    )
    indices = distances.argmin(axis=1)
    return Cohort(stratum_cohort.parameters[indices], stratum_cohort.ages[indices], stratum_cohort.subject_ids[indices])


def run_trial(cohort: Cohort, start_stratum: Stratum, progress: Progress = ignore_progress) -> PredictionTrial | None:
    """Predict each subject from the others; return None if too few subjects are in both strata."""
    subject_ids = find_subjects_in_both_strata(cohort, start_stratum, ADULT_STRATUM)
    if len(subject_ids) <= POOL_SIZE:
        return None
    children, adults = (
        _select_central_photos(cohort, start_stratum, subject_ids),
        _select_central_photos(cohort, ADULT_STRATUM, subject_ids),
    )
    rows: list[dict[str, FloatArray]] = []
    for subject_id, parameters, age, target_age in zip(
        subject_ids, children.parameters, children.ages, adults.ages, strict=True
    ):
        progress(
            len(rows) / len(subject_ids),
            f"Leaving out one person at a time, from {start_stratum[0]}–{start_stratum[1]}",
        )
        rows.append(
            _predict_adult(
                cohort.select_rows(cohort.subject_ids != subject_id), start_stratum, parameters, age, target_age
            )
        )
    return PredictionTrial(children, adults, {method: np.array([row[method] for row in rows]) for method in rows[0]})


def _predict_adult(
    training_cohort: Cohort, start_stratum: Stratum, parameters: FloatArray, age: float, target_age: float
) -> dict[str, FloatArray]:
    pls, identity_model = fit_pls(training_cohort.parameters, training_cohort.ages), fit_identity_model(training_cohort)
    segment = fit_longitudinal_segment(training_cohort, pls, start_stratum, ADULT_STRATUM)
    published_segment = segment.reset_bandwidths()
    years, adult_cohort = target_age - age, training_cohort.select_stratum(ADULT_STRATUM)
    return {
        NO_AGEING: parameters,
        "prototype": parameters + years * segment.prototype_slope,
        "individual": parameters + years * segment.compute_slope("individual", pls, parameters, age),
        "individual, bandwidth 1": parameters
        + years * published_segment.compute_slope("individual", pls, parameters, age),
        "pls": parameters + years * segment.compute_slope("pls", pls, parameters, age),
        "pls, bandwidth 1": parameters + years * published_segment.compute_slope("pls", pls, parameters, age),
        MEAN_ADULT: adult_cohort.average_by_subject(np.unique(adult_cohort.subject_ids)).parameters.mean(axis=0),
        "lifespan": identity_model.predict_parameters(parameters, age, target_age),
    }


def tabulate_prediction_errors(trial: PredictionTrial) -> list[dict[str, Any]]:
    """Tabulate Mahalanobis errors and ranks: the fraction of other adults ahead of the true one (0.5 is chance).

    By distance, a prediction shrunk towards the mean is nearest to the most average adults. The rank by direction
    from the mean adult is invariant to shrinkage.
    """
    adults, mean_adults = trial.adults.parameters, trial.predictions[MEAN_ADULT]
    directions = adults - mean_adults[:, None]
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    prototype_error = np.linalg.norm(trial.predictions["prototype"] - adults, axis=1).mean()
    rows = []
    for method, predictions in trial.predictions.items():
        distances = np.linalg.norm(predictions[:, None] - adults, axis=2)
        errors, direction_costs = distances.diagonal(), -np.einsum("nd,nad->na", predictions - mean_adults, directions)
        rows.append(
            {
                "method": method,
                "people": len(adults),
                "error": float(errors.mean()),
                "deviation": float(errors.std(ddof=1)),
                "of_prototype": float(errors.mean() / prototype_error),
                "rank": _compute_mean_rank(distances),
                "rank_by_direction": np.nan if method == MEAN_ADULT else _compute_mean_rank(direction_costs),
            }
        )
    return rows


def _compute_mean_rank(costs: FloatArray) -> float:
    return float((costs < costs.diagonal()[:, None]).sum(axis=1).mean() / (len(costs) - 1))


def tabulate_explained_variance(cohort: Cohort) -> list[dict[str, Any]]:
    variance_ratios = fit_pls(cohort.parameters, cohort.ages).explained_variance_ratio
    return [
        {
            "latent_vector": number,
            "faces": face_variance,
            "age": age,
            "faces_so_far": cumulative[0],
            "age_so_far": cumulative[1],
        }
        for number, ((face_variance, age), cumulative) in enumerate(
            zip(variance_ratios, variance_ratios.cumsum(axis=0), strict=True), 1
        )
    ]
