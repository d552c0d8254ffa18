"""Estimation of ageing trajectories from fitted faces of known age. Equation numbers are Hunter and Tiddeman's."""

from dataclasses import dataclass, replace

import numpy as np

from faceage_gui.core.ageing.age_scale import AGE_KNOTS, age_to_stage
from faceage_gui.core.ageing.method_table import SlopeMethod
from faceage_gui.core.ageing.shape.pls import PlsModel
from faceage_gui.core.ageing.shape.trajectory import AgeTrajectory, Stratum, TrajectorySegment
from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray

BANDWIDTHS = (1.0, 1.5, 2.0, 3.0, 5.0, 10.0)
POOL_SIZE = 3
_FIRST_DIFFERENCE_WEIGHT = 0.05  # relative to the second difference
_MEAN_CURVE_SMOOTHNESS = 30.0
# Weights of a covariance matrix and of its diagonal.
_WITHIN_FULL_WEIGHT, _WITHIN_DIAGONAL_WEIGHT = 0.8, 0.2
_BETWEEN_FULL_WEIGHT, _BETWEEN_DIAGONAL_WEIGHT = 0.6, 0.4
_MIN_WITHIN_VARIANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Cohort:
    """parameters: (N, D), one row for each face. ages: (N,) years. subject_ids: (N,)."""

    parameters: FloatArray
    ages: FloatArray
    subject_ids: IndexArray

    def select_rows(self, mask: BoolArray) -> Cohort:
        return Cohort(self.parameters[mask], self.ages[mask], self.subject_ids[mask])

    def select_stratum(self, stratum: Stratum) -> Cohort:
        return self.select_rows((self.ages >= stratum[0]) & (self.ages < stratum[1] + 1))

    def average_by_subject(self, subject_ids: IndexArray) -> Cohort:
        """Return one row for each of `subject_ids`, with that subject's mean parameters and mean age."""
        weights = (subject_ids[:, None] == self.subject_ids).astype(float)
        weights /= weights.sum(axis=1, keepdims=True)
        return Cohort(weights @ self.parameters, weights @ self.ages, subject_ids)


def find_subjects_in_both_strata(cohort: Cohort, start: Stratum, end: Stratum) -> IndexArray:
    """Return the ids of the subjects who have a face in both `start` and `end`."""
    return np.intersect1d(cohort.select_stratum(start).subject_ids, cohort.select_stratum(end).subject_ids)


def fit_prototype_segment(cohort: Cohort, start: Stratum, end: Stratum) -> TrajectorySegment:
    """Fit the prototype slope (equations 2 and 3), for which cross-sectional data suffices."""
    young, old = (
        subset.average_by_subject(np.unique(subset.subject_ids))
        for subset in (cohort.select_stratum(start), cohort.select_stratum(end))
    )
    slope = (old.parameters.mean(axis=0) - young.parameters.mean(axis=0)) / (old.ages.mean() - young.ages.mean())
    empty_rows = np.empty((0, len(slope)))
    return TrajectorySegment(slope, empty_rows, empty_rows, np.empty(0), np.ones(2))


def fit_longitudinal_segment(cohort: Cohort, pls: PlsModel, start: Stratum, end: Stratum) -> TrajectorySegment:
    """Fit equation 6 to each subject in both strata, and select the bandwidths by leave-one-out cross-validation."""
    subject_ids = find_subjects_in_both_strata(cohort, start, end)
    young = cohort.select_stratum(start).average_by_subject(subject_ids)
    old = cohort.select_stratum(end).average_by_subject(subject_ids)
    slopes = (old.parameters - young.parameters) / (old.ages - young.ages)[:, None]
    intercepts, counts = young.parameters - young.ages[:, None] * slopes, np.ones(len(subject_ids))
    prototype_slope = fit_prototype_segment(cohort, start, end).prototype_slope

    def compute_validation_error(method: SlopeMethod, bandwidth: float) -> float:
        error = 0.0
        for index, (parameters, age) in enumerate(zip(young.parameters, young.ages, strict=True)):
            is_training = np.arange(len(subject_ids)) != index
            fold = TrajectorySegment(
                prototype_slope,
                slopes[is_training],
                intercepts[is_training],
                counts[is_training],
                np.full(2, bandwidth),
            )
            prediction = parameters + (old.ages[index] - age) * fold.compute_slope(method, pls, parameters, age)
            error += float(np.linalg.norm(prediction - old.parameters[index]))
        return error

    def select_bandwidth(method: SlopeMethod) -> float:
        return BANDWIDTHS[np.argmin([compute_validation_error(method, bandwidth) for bandwidth in BANDWIDTHS])]

    bandwidths = np.array([select_bandwidth("individual"), select_bandwidth("pls")])
    return TrajectorySegment(prototype_slope, slopes, intercepts, counts, bandwidths)


def pool_subjects(segment: TrajectorySegment, age: float) -> TrajectorySegment:
    """Microaggregate subjects who are similar at `age` in pools of at least `POOL_SIZE`, so that no row is one face."""
    if not segment.is_longitudinal:
        return segment
    parameters, remaining, pools = segment.intercepts + age * segment.slopes, np.arange(len(segment.subject_counts)), []
    while len(remaining) >= 2 * POOL_SIZE:
        candidates = parameters[remaining]
        outlier = candidates[np.linalg.norm(candidates - candidates.mean(axis=0), axis=1).argmax()]
        remaining = remaining[np.argsort(np.linalg.norm(candidates - outlier, axis=1))]
        pools.append(remaining[:POOL_SIZE])
        remaining = remaining[POOL_SIZE:]
    pools.append(remaining)
    return replace(
        segment,
        slopes=np.array([segment.slopes[pool].mean(axis=0) for pool in pools]),
        intercepts=np.array([segment.intercepts[pool].mean(axis=0) for pool in pools]),
        subject_counts=np.array([float(len(pool)) for pool in pools]),
    )


def compute_knot_weights(ages: FloatArray) -> FloatArray:
    """Return the (N, 12) linear interpolation weights of `ages` (N,) on `AGE_KNOTS`."""
    return np.maximum(1 - np.abs(age_to_stage(ages)[:, None] - np.arange(len(AGE_KNOTS))), 0)


def build_smoothness_penalty(weight: float) -> FloatArray:
    """Return the (12, 12) Tikhonov matrix that keeps a curve over `AGE_KNOTS` smooth, and constant without data."""
    identity = np.eye(len(AGE_KNOTS))
    first_difference, second_difference = np.diff(identity, 1, axis=0), np.diff(identity, 2, axis=0)
    return weight * (
        second_difference.T @ second_difference + _FIRST_DIFFERENCE_WEIGHT * first_difference.T @ first_difference
    )


@dataclass(frozen=True, eq=False)
class IdentityModel:
    """Splits face parameters into a between-subject (identity) and a within-subject (per-photo) component.

    mean_trajectory: the mean parameters by age.
    shrinkage_matrix: (D, D), B (B + W)⁻¹ for the between- and within-subject covariances B and W.
    """

    mean_trajectory: AgeTrajectory
    shrinkage_matrix: FloatArray

    def compute_within_subject_component(self, parameters: FloatArray, age: float) -> FloatArray:
        """Return the component of `parameters` (D,) that is not expected in another photo of the subject."""
        offset = parameters - self.mean_trajectory.interpolate_parameters(age)
        return offset - self.shrinkage_matrix @ offset

    def predict_parameters(self, parameters: FloatArray, age: float, target_age: float) -> FloatArray:
        """Return the expected parameters (D,) of the subject in a photo at `target_age`."""
        return (
            parameters
            + self.mean_trajectory.interpolate_parameters(target_age)
            - self.mean_trajectory.interpolate_parameters(age)
            - self.compute_within_subject_component(parameters, age)
        )


def fit_identity_model(cohort: Cohort) -> IdentityModel:
    """Fit the mean age curve, then the regularised between- and within-subject covariances of its residuals."""
    weights = compute_knot_weights(cohort.ages)
    hessian = weights.T @ weights + build_smoothness_penalty(_MEAN_CURVE_SMOOTHNESS)
    mean_curve = np.linalg.solve(hessian, weights.T @ cohort.parameters)
    residuals = replace(cohort, parameters=cohort.parameters - weights @ mean_curve)
    subject_ids, subject_indices, photo_counts = np.unique(cohort.subject_ids, return_inverse=True, return_counts=True)
    subject_means = residuals.average_by_subject(subject_ids).parameters
    deviations = residuals.parameters - subject_means[subject_indices]
    within = deviations.T @ deviations / max(len(deviations) - len(subject_ids), 1)
    within = _WITHIN_FULL_WEIGHT * within + np.diag(_WITHIN_DIAGONAL_WEIGHT * np.diag(within) + _MIN_WITHIN_VARIANCE)
    # The rank of B is at most the subject count, so it is shrunk towards its diagonal.
    between = subject_means.T @ subject_means / len(subject_ids) - within * np.mean(1 / photo_counts)
    between = _BETWEEN_FULL_WEIGHT * between + _BETWEEN_DIAGONAL_WEIGHT * np.diag(np.diag(between).clip(0))
    cholesky = np.linalg.cholesky(within)
    eigenvalues, eigenvectors = np.linalg.eigh(np.linalg.solve(cholesky, np.linalg.solve(cholesky, between).T))
    shrinkage = eigenvalues.clip(0) / (1 + eigenvalues.clip(0))
    shrinkage_matrix = cholesky @ (eigenvectors * shrinkage) @ eigenvectors.T @ np.linalg.inv(cholesky)
    return IdentityModel(AgeTrajectory(AGE_KNOTS.astype(float), mean_curve), shrinkage_matrix)
