"""Prediction of which automatic landmarks have a larger error than usual."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.landmarks.cascade import Symmetry

UNCERTAINTY_LEVELS = (1, 2)
"""The pyramid levels whose features predict uncertainty."""

_MEAN_ERROR_EXPONENT = 0.12


@dataclass(frozen=True, eq=False)
class UncertaintyModel:
    """Predicts error from `build_local_features` (..., 2, H, F) at the final points.

    mean_error: (N,) each point's mean error.
    feature_mean, mean_feature_distance: (H, F) the features' mean, and (H,) their mean distance from it.
    error_coefficients: (H, F) regress the error on the features, as when hair occludes an ear.
    predictor_weights: (4,) on `compute_predictors`, scaled so that 1 is the review threshold.
    """

    mean_error: FloatArray
    feature_mean: FloatArray
    mean_feature_distance: FloatArray
    error_coefficients: FloatArray
    predictor_weights: FloatArray

    def compute_predictors(
        self, symmetry: Symmetry, features: FloatArray, predicted_error: FloatArray, displacements: FloatArray
    ) -> FloatArray:
        """Return (..., N, 4): `predicted_error` (..., 2, H), feature distance, relative displacement and a bias."""
        feature_distance: FloatArray = (
            np.linalg.norm(features - self.feature_mean, axis=-1) / self.mean_feature_distance
        )
        predicted_error, feature_distance = (
            symmetry.merge_halves(np.stack([half, half], axis=-1))[..., 1]
            for half in (predicted_error, feature_distance)
        )
        relative_displacement = np.linalg.norm(displacements, axis=-1) / self.mean_error
        return np.stack(
            [predicted_error, feature_distance, relative_displacement, np.ones_like(predicted_error)], axis=-1
        )

    def combine_predictors(self, predictors: FloatArray) -> FloatArray:
        # Mostly relative error; otherwise the ill-defined points of the head oval would always be flagged.
        return predictors @ self.predictor_weights * self.mean_error**_MEAN_ERROR_EXPONENT

    def predict_uncertainty(self, symmetry: Symmetry, features: FloatArray, displacements: FloatArray) -> FloatArray:
        predicted_error = ((features - self.feature_mean) * self.error_coefficients).sum(axis=-1)
        return self.combine_predictors(self.compute_predictors(symmetry, features, predicted_error, displacements))
