"""Partial least squares of age on the face's parameters (Hunter and Tiddeman, section 5.3)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceage_gui.core.arrays import FloatArray

LATENT_VECTOR_COUNT = 6


@dataclass(frozen=True, eq=False)
class PlsModel:
    """mean, std: (D,) of the training parameters. loadings: (D, L), P in the paper.

    score_std: (L,) standard deviation of the training scores.
    explained_variance_ratio: (L, 2) for each latent vector, of the parameters and of age.
    """

    mean: FloatArray
    std: FloatArray
    loadings: FloatArray
    score_std: FloatArray
    explained_variance_ratio: FloatArray

    @cached_property
    def _projection(self) -> FloatArray:
        return np.linalg.pinv(self.loadings).T

    def compute_scores(self, parameters: FloatArray) -> FloatArray:
        """Return the scores (..., L) of `parameters` by equation 9: the least-squares g with z-scores ≈ g Pᵀ."""
        return (parameters - self.mean) / self.std @ self._projection

    def project_to_latent_subspace(self, change: FloatArray) -> FloatArray:
        """Project `change` (..., D) onto the span of the loadings, so that adding it preserves a face's residual."""
        return change / self.std @ self._projection @ self.loadings.T * self.std


def fit_pls(parameters: FloatArray, ages: FloatArray, latent_vector_count: int = LATENT_VECTOR_COUNT) -> PlsModel:
    """Run NIPALS on the z-scores of `parameters` (N, D). With one response, each latent vector takes one iteration."""
    mean, std = parameters.mean(axis=0), np.maximum(parameters.std(axis=0, ddof=1), 1e-6)
    x, y = (parameters - mean) / std, (ages - ages.mean()) / ages.std(ddof=1)
    total_squares = np.array([(x**2).sum(), y @ y])
    loadings, variance_ratios = [], []
    for _ in range(min(latent_vector_count, len(parameters) - 1, parameters.shape[1])):
        weights = x.T @ y
        if np.linalg.norm(weights) < 1e-9:
            break
        latent = x @ weights / np.linalg.norm(weights)
        loading, slope = x.T @ latent / (latent @ latent), y @ latent / (latent @ latent)
        x, y = x - np.outer(latent, loading), y - slope * latent
        loadings.append(loading)
        variance_ratios.append(latent @ latent * np.array([loading @ loading, slope**2]) / total_squares)
    basis = np.column_stack(loadings)
    scores = (parameters - mean) / std @ np.linalg.pinv(basis).T
    return PlsModel(mean, std, basis, scores.std(axis=0, ddof=1), np.array(variance_ratios))
