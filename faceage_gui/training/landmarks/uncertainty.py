"""Training of the uncertainty model and the error covariance from the delineator's out-of-fold residuals."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.core.landmarks.cascade import Symmetry
from faceage_gui.core.landmarks.uncertainty import UncertaintyModel

FLAGGED_FRACTION = 0.06
COUPLING_RANK = 96
_RIDGE_PENALTY = 1.5
_MIRROR_DISTANCE_OFFSET = 0.25  # in pupil distances
_TAPER_LENGTH = 0.8  # in pupil distances


def compute_symmetric_distances(mean_shape: FloatArray, symmetry: Symmetry) -> FloatArray:
    """Return (N, N) distances in which a landmark is only slightly farther than its mirror counterpart."""
    distances = cdist(mean_shape, mean_shape)
    return np.minimum(distances, distances[symmetry.mirror_indices] + _MIRROR_DISTANCE_OFFSET)


def train_uncertainty_model(
    features: FloatArray, displacements: FloatArray, residuals: FloatArray, symmetry: Symmetry, folds: IndexArray
) -> UncertaintyModel:
    """Train a predictor of `residuals` (P, N, 2), scaled so that `FLAGGED_FRACTION` of the landmarks exceed 1.

    `features` (P, 2, H, F) are sampled at the final landmarks, `displacements` (P, N, 2) are from the initial shape,
    and `folds` (P,) holds each photo's fold.
    """
    errors = np.linalg.norm(residuals, axis=2)
    mean_error = (errors + errors[:, symmetry.mirror_indices]).mean(axis=0) / 2
    feature_mean = features.mean(axis=(0, 1))
    samples = (features - feature_mean).reshape(-1, *feature_mean.shape).transpose(1, 0, 2)
    side_indices = np.stack([symmetry.half_indices, symmetry.mirror_indices[symmetry.half_indices]])
    relative_excess = (errors / mean_error - 1)[:, side_indices].reshape(-1, len(feature_mean)).T

    def fit_error_coefficients(sample_mask: BoolArray) -> FloatArray:
        x = samples[:, sample_mask]
        dual = np.linalg.solve(x @ x.mT + _RIDGE_PENALTY * np.eye(x.shape[1]), relative_excess[:, sample_mask, None])
        return (x.mT @ dual)[..., 0].astype(np.float32)

    predicted_error = np.empty(features.shape[:3])
    for fold in set(folds):
        fold_coefficients = fit_error_coefficients(folds.repeat(2) != fold)
        predicted_error[folds == fold] = ((features[folds == fold] - feature_mean) * fold_coefficients).sum(axis=-1)
    mean_feature_distance = np.linalg.norm(samples, axis=2).mean(axis=1)
    error_coefficients = fit_error_coefficients(np.ones(2 * len(folds), bool))
    model = UncertaintyModel(mean_error, feature_mean, mean_feature_distance, error_coefficients, np.empty(0))
    predictors = model.compute_predictors(symmetry, features, predicted_error, displacements)
    weights = np.linalg.lstsq(predictors.reshape(errors.size, -1), (errors / mean_error).ravel())[0]
    uncertainty = replace(model, predictor_weights=weights).combine_predictors(predictors)
    threshold = np.quantile(uncertainty, 1 - FLAGGED_FRACTION)
    return replace(model, predictor_weights=weights / threshold)


def estimate_error_coupling(residuals: FloatArray, mean_shape: FloatArray, symmetry: Symmetry) -> FloatArray:
    """Return a low-rank factor (N, 2, `COUPLING_RANK`) of the covariance of `residuals` (P, N, 2).

    Correlations are tapered with distance, since a small sample has spurious ones between distant landmarks.
    """
    samples = symmetry.stack_with_mirror(residuals).reshape(2 * len(residuals), -1)
    distances = compute_symmetric_distances(mean_shape, symmetry)
    taper = np.exp(-distances / _TAPER_LENGTH).repeat(2, axis=0).repeat(2, axis=1)
    std = samples.std(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(np.corrcoef(samples.T) * taper)
    factor = std[:, None] * eigenvectors[:, -COUPLING_RANK:] * np.sqrt(eigenvalues[-COUPLING_RANK:])
    return factor.reshape(len(mean_shape), 2, -1).astype(np.float32)
