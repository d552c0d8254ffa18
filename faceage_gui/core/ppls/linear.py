"""Batched PCA and ridge regression for the local linear (LPCMAP) models."""

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray

_EPSILON = 1e-10
_MIN_RIDGE = 1e-7  # relative to the largest singular value


def centre_local_sets(samples: FloatArray, set_indices: IndexArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean (K, ...) and the centred samples (K, m, ...) of each set in `set_indices` (K, m).

    A missing (NaN) value is imputed with its set's mean, or the mean of all `samples` if the whole set lacks it.
    """
    set_samples = samples[set_indices]
    is_finite = np.isfinite(set_samples)
    if is_finite.all():
        means = set_samples.mean(axis=1)
        return means, set_samples - means[:, None]
    counts = is_finite.sum(axis=1, dtype=samples.dtype)
    means = np.where(counts > 0, np.nansum(set_samples, axis=1) / np.maximum(counts, 1), np.nanmean(samples, axis=0))
    return means, np.where(is_finite, set_samples - means[:, None], 0)


def compute_principal_axes(deviations: FloatArray, component_count: int) -> FloatArray:
    """Compute the principal axes of `deviations` (..., m, D), as unit rows (..., `component_count`, D).

    An axis without variance is a row of zeros.
    """
    use_gram_matrix = deviations.shape[-2] < deviations.shape[-1]
    rows = deviations.astype(np.float64)
    variances, eigenvectors = np.linalg.eigh(rows @ rows.mT if use_gram_matrix else rows.mT @ rows)
    variances = variances[..., ::-1][..., :component_count, None]
    axes = eigenvectors.mT[..., ::-1, :][..., :component_count, :]
    has_variance = variances > _EPSILON * variances[..., :1, :] + _EPSILON
    if use_gram_matrix:
        axes = axes @ rows / np.sqrt(np.where(has_variance, variances, 1))
    return (axes * has_variance).astype(deviations.dtype)


def compute_ridge_pseudoinverse(inputs: FloatArray, ridge: float = 0.0) -> FloatArray:
    """Compute the ridge-regularised pseudoinverse (..., A, m) of centred `inputs` (..., m, A).

    `ridge` damps directions whose singular value is below that fraction of the largest.
    """
    u, singular_values, vt = np.linalg.svd(inputs, full_matrices=False)
    largest = singular_values[..., :1]
    damping = (ridge * largest) ** 2 + (_MIN_RIDGE * largest) ** 2 + _EPSILON**2
    return vt.mT * (singular_values / (singular_values**2 + damping))[..., None, :] @ u.mT
