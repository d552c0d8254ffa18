"""Manual landmark corrections, propagated to automatic points with correlated errors."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.core.geometry.transforms import align_points_2d, compute_affine_scale, estimate_similarity_2d
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme

_CORRECTION_LENGTH_SCALE = 0.35
"""Kernel length scale, in interpupillary distances, for a scheme without a measured error covariance."""
_NOISE_RATIO = 0.15
"""A point's independent error variance, as a fraction of its correlated variance."""

_IMPUTATION_LENGTH_SCALE = 1.0
_IMPUTATION_NOISE_RATIO = 1e-3


def move_points(
    landmarks: Landmarks, indices: IndexArray | list[int], points: FloatArray, propagate: bool = True
) -> Landmarks:
    """Move the landmarks at `indices` to `points` (M, 2). With `propagate`, automatic points follow."""
    positions, is_manual = landmarks.points.copy(), landmarks.is_manual.copy()
    positions[indices], is_manual[indices] = points, ~landmarks.is_occluded[indices]
    moved = replace(landmarks, points=positions, is_manual=is_manual)
    if not propagate or landmarks.automatic_points is None:
        return moved
    displacements = _infer_errors(moved) - _infer_errors(landmarks)
    return replace(moved, points=np.where(moved.is_automatic[:, None], positions + displacements, positions))


def set_occluded(landmarks: Landmarks, indices: IndexArray, is_occluded: bool) -> Landmarks:
    occlusion_mask, is_manual = landmarks.is_occluded.copy(), landmarks.is_manual.copy()
    occlusion_mask[indices], is_manual[indices] = is_occluded, (not is_occluded) & ~landmarks.is_missing[indices]
    return replace(landmarks, occlusion_mask=occlusion_mask, is_manual=is_manual)


def set_points_missing(landmarks: Landmarks, indices: IndexArray) -> Landmarks:
    points = landmarks.points.copy()
    is_manual = landmarks.is_manual.copy()
    occlusion_mask = landmarks.is_occluded.copy()
    points[indices], is_manual[indices], occlusion_mask[indices] = np.nan, False, False
    return replace(landmarks, points=points, is_manual=is_manual, occlusion_mask=occlusion_mask)


def reset_to_automatic(landmarks: Landmarks, indices: IndexArray) -> Landmarks:
    """Make the points at `indices` automatic again, at the positions that the others predict."""
    if landmarks.automatic_points is None:
        remaining = set_points_missing(landmarks, indices)
        if (~remaining.is_missing).sum() < 2 or landmarks.scheme.mean_shape is None:
            return landmarks
        automatic = impute_missing_points(landmarks.scheme.mean_shape, remaining.points)
        predicted = automatic
    else:
        remaining, automatic = set_points_missing(landmarks, indices), landmarks.automatic_points
        predicted = automatic + _infer_errors(remaining)
    points = remaining.points.copy()
    points[indices] = predicted[indices]
    return replace(remaining, points=points, automatic_points=automatic)


def transfer_corrections(redetected: Landmarks, previous: Landmarks) -> Landmarks:
    """Return `redetected` with the manual, occluded and missing points of `previous`."""
    merged = replace(redetected, points=np.where(previous.is_automatic[:, None], redetected.points, previous.points))
    merged = replace(merged, is_manual=previous.is_manual, occlusion_mask=previous.occlusion_mask)
    return replace(
        merged, points=np.where(merged.is_automatic[:, None], merged.points + _infer_errors(merged), merged.points)
    )


def initialise_from_points(scheme: LandmarkScheme, indices: IndexArray | list[int], points: FloatArray) -> Landmarks:
    """Fit the mean shape of `scheme` through two or more `points` at `indices`; only those are manual."""
    assert scheme.mean_shape is not None
    sparse_points = np.full((len(scheme), 2), np.nan)
    sparse_points[indices] = points
    estimate = impute_missing_points(scheme.mean_shape, sparse_points)
    return Landmarks(scheme, estimate, ~np.isnan(sparse_points[:, 0]), automatic_points=estimate)


def impute_missing_points(mean_shape: FloatArray, points: FloatArray) -> FloatArray:
    """Fill the NaN rows of `points` from `mean_shape`, aligned and deformed to interpolate the rest."""
    estimate = align_points_2d(mean_shape, points)
    is_observed = np.isfinite(points + estimate).all(axis=1)
    covariance = _compute_exponential_kernel(mean_shape, _IMPUTATION_LENGTH_SCALE)
    deformation = _compute_conditional_mean(
        covariance, is_observed, (points - estimate)[is_observed], _IMPUTATION_NOISE_RATIO
    )
    return np.where(np.isnan(points), estimate + deformation, points)


def _compute_exponential_kernel(mean_shape: FloatArray, length_scale: float) -> FloatArray:
    return np.nan_to_num(np.exp(-np.linalg.norm(mean_shape[:, None] - mean_shape, axis=2) / length_scale))


def _compute_conditional_mean(
    covariance: FloatArray, is_observed: BoolArray, values: FloatArray, noise_ratio: float
) -> FloatArray:
    """Return the Gaussian conditional mean at all points, given `values` where `is_observed`."""
    observed_covariance = covariance[np.ix_(is_observed, is_observed)]
    noise_covariance = noise_ratio * np.diag(observed_covariance.diagonal() + 1e-9)
    return covariance[:, is_observed] @ np.linalg.solve(observed_covariance + noise_covariance, values)


@lru_cache(maxsize=4)  # every step of a drag starts from the same landmarks
def _infer_errors(landmarks: Landmarks) -> FloatArray:
    """Estimate the automatic points' errors (N, 2) from those of the manual points."""
    scheme, automatic = landmarks.scheme, landmarks.automatic_points
    if automatic is None or scheme.mean_shape is None or not np.nanstd(automatic):
        return np.zeros_like(landmarks.points)
    is_observed = landmarks.is_manual & np.isfinite(automatic[:, 0])
    errors = (landmarks.points - automatic)[is_observed]
    if scheme.error_covariance_factor is None or landmarks.uncertainty is None:
        return _compute_conditional_mean(
            _compute_exponential_kernel(scheme.mean_shape, _CORRECTION_LENGTH_SCALE), is_observed, errors, _NOISE_RATIO
        )
    similarity = estimate_similarity_2d(scheme.mean_shape, automatic)
    rotation = similarity[:, :2] / compute_affine_scale(similarity)
    factor = scheme.error_covariance_factor.astype(float)
    rows = factor[is_observed].reshape(-1, factor.shape[2])
    observed_covariance = rows @ rows.T
    scores = rows.T @ np.linalg.solve(
        observed_covariance + _NOISE_RATIO * np.diag(observed_covariance.diagonal()), (errors @ rotation).ravel()
    )
    inferred = factor @ scores @ rotation.T
    # A precise point strongly predicts an imprecise one, so cap the inferred error at the largest observed.
    max_error = np.linalg.norm(errors, axis=1).max(initial=0)
    return inferred * np.minimum(1, max_error / (np.linalg.norm(inferred, axis=1, keepdims=True) + 1e-12))
