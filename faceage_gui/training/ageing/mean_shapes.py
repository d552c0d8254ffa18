"""The mean head of each sex at each age, by regression on cross-sectional fits."""

from collections.abc import Sequence

import numpy as np

from faceage_gui.core.ageing.age_scale import AGE_KNOTS, age_to_stage
from faceage_gui.core.ageing.shape.cohort import build_smoothness_penalty, compute_knot_weights
from faceage_gui.core.arrays import FloatArray
from faceage_gui.models.bundled import load_head_model
from faceage_gui.workflows.training.cohort_fitting import FittedRecords
from faceage_gui.workflows.training.datasets import PhotoRecord

_MAX_RECORDS_PER_GROUP = 45
_MAX_YAW_DEGREES = 25.0
_MEAN_SMOOTHNESS, _SEX_DIFFERENCE_SMOOTHNESS = 15.0, 60.0


def sample_balanced_records(records: Sequence[PhotoRecord]) -> list[PhotoRecord]:
    """Draw a seeded sample of `records`, stratified by sex and life stage."""
    groups = np.array([2 * round(float(age_to_stage(record.age or 0))) + (record.sex == "m") for record in records])
    order = np.random.default_rng(0).permutation(len(records))
    return [
        records[index]
        for group in np.unique(groups)
        for index in order[groups[order] == group][:_MAX_RECORDS_PER_GROUP]
    ]


def fit_mean_shape_offsets(fitted_records: FittedRecords) -> FloatArray:
    """Fit `AgeingModel.mean_shape_offsets`. Each fit's age-specific prior supplies the skull, ears and neck."""
    head = load_head_model()
    fitted_records = [
        (record, features) for record, features in fitted_records if abs(features["yaw"]) < _MAX_YAW_DEGREES
    ]
    knot_weights = compute_knot_weights(np.array([record.age for record, _ in fitted_records]))
    sex_contrast = np.array([record.sex == "m" for record, _ in fitted_records]) - 0.5
    design = np.hstack([knot_weights, knot_weights * sex_contrast[:, None], _build_nuisance_regressors(fitted_records)])
    penalty, knot_count = np.eye(design.shape[1]), len(AGE_KNOTS)
    penalty[:knot_count, :knot_count] = build_smoothness_penalty(_MEAN_SMOOTHNESS)
    penalty[knot_count : 2 * knot_count, knot_count : 2 * knot_count] = build_smoothness_penalty(
        _SEX_DIFFERENCE_SMOOTHNESS
    )
    offsets = np.stack([features["offset"].ravel() for _, features in fitted_records]).astype(np.float32)
    coefficients = np.linalg.solve(design.T @ design + penalty, design.T.astype(np.float32) @ offsets)
    mean, sex_difference = coefficients[: 2 * knot_count].reshape(2, knot_count, -1, 3)
    shapes = np.stack([mean - sex_difference / 2, mean + sex_difference / 2])
    return ((shapes + shapes[:, :, head.mesh.mirror_indices] * (-1, 1, 1)) / 2).astype(np.float32)


def _build_nuisance_regressors(fitted_records: FittedRecords) -> FloatArray:
    """Return centred (N, C) regressors for the confounders of age: ethnic group, smile and jaw opening."""
    names = load_head_model().expressions.names
    _, group = np.unique([record.columns.get("race", "") for record, _ in fitted_records], return_inverse=True)
    selection = np.array([[name.startswith(prefix) for prefix in ("mouthSmile", "jawOpen")] for name in names])
    expressions = np.stack([features["expression"] for _, features in fitted_records])
    columns = np.hstack([np.eye(group.max() + 1)[group], expressions @ selection])
    return columns - columns.mean(axis=0)
