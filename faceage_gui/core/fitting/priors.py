"""Priors on shape, colour, expression, camera and light."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.fitting.normal_equations import NormalEquations, apply_cauchy_loss
from faceage_gui.core.fitting.parameters import FitParameters
from faceage_gui.core.head.model import GrowthModel

DEFAULT_DISTANCE_MM = 1100.0
_LOG_DISTANCE_STD = 0.25
_PROFILE_LOG_SCALE_STD = 0.04
_LOG_DISTANCE_DIFFERENCE_STD = 0.05
_LOG_FOCAL_LENGTH_STD = 0.04
_LOG_FOCAL_LENGTH_LOSS_SCALE = 0.2
_DISTANCE_TAIL_DIVISOR = 3
_ANGLE_STD_RADIANS = np.radians([25, 25, 25])
_MANUAL_ANGLE_STD_RADIANS = np.radians([5, 3, 25])
"""Three landmarks cannot distinguish a short face from a pitched one, and zero pitch is more probable."""
_PROFILE_ANGLE_STD_RADIANS = np.radians([1.0, 10, 1.0])
"""A silhouette barely constrains yaw and roll, which would otherwise compensate for errors in depth."""
_PARTIAL_PROFILE_ANGLE_STD_RADIANS = np.radians([2.0, 10, 4.0])
"""Short of a full profile, the far cheek and brow constrain them."""
_MIN_FULL_PROFILE_YAW_RADIANS = np.radians(80)
_LIGHT_STD = np.array([0.12, 0.4, 0.4, 0.5, 0.12, 0.15, 0.15, 0.12, 0.15, 0.05, 0.07])
_MEAN_LIGHT = np.array([0, 0, 0.08, 0.35, 0, 0, 0, 0, 0, 0, 0])

# Expression weights have an exponential (sparsity) prior, so that those of a neutral face are exactly zero.
_COMMON_EXPRESSIONS = ("mouthSmile", "jawOpen", "eyeBlink", "mouthUpperUp", "mouthLowerDown", "eyeSquint")
_COMMON_MEAN_WEIGHT, _RARE_MEAN_WEIGHT = 0.35, 0.035
_NEUTRAL_WEIGHT_SCALE, _NEUTRAL_SPARSITY_GAIN = 0.22, 4.0
_ASYMMETRY_STD = 0.1
_EXPRESSION_STD = 0.5
MAX_EXPRESSION_WEIGHT = 1.3

_AGE_GRID_YEARS = np.array([1, 2, 3, 5, 8, 11, 15, 20, 30, 45, 60, 75])
_AGE_PRIOR_WEIGHTS = np.array([0.5, 0.5, 0.7, 1, 1, 1.5, 2, 6, 12, 10, 6, 2])
_SHAPE_VARIANCE_FLOOR = 0.03


@dataclass(frozen=True, eq=False)
class ShapePrior:
    mean: FloatArray
    precision: FloatArray

    @staticmethod
    def from_age(growth: GrowthModel, age: float) -> ShapePrior:
        return ShapePrior(growth.interpolate_coefficients(age), _compute_within_age_precision(growth))

    @staticmethod
    def from_all_ages(growth: GrowthModel) -> ShapePrior:
        return ShapePrior(np.zeros(len(growth.covariance)), np.eye(len(growth.covariance)))

    @staticmethod
    def from_age_posterior(growth: GrowthModel, parameters: FitParameters, equations: NormalEquations) -> ShapePrior:
        """Average the per-age means over the age posterior of `equations`, which must not include a shape prior."""
        precision, shape = _compute_within_age_precision(growth), parameters.shape_columns
        hessian = equations.compute_damped_hessian()
        hessian[np.ix_(shape, shape)] += precision
        means = np.array([growth.interpolate_coefficients(age) for age in _AGE_GRID_YEARS])
        residuals = means - parameters.values[shape]
        rhs = np.tile(equations.rhs, (len(_AGE_GRID_YEARS), 1))
        rhs[:, shape] += residuals @ precision
        steps = np.linalg.solve(hessian, rhs.T).T
        costs = (residuals @ precision * residuals).sum(axis=1) - (steps * rhs).sum(axis=1)
        weights = _AGE_PRIOR_WEIGHTS * np.exp(-(costs - costs.min()) / 2)
        return ShapePrior(weights @ means / weights.sum(), precision)

    def add_to_equations(self, equations: NormalEquations, parameters: FitParameters) -> None:
        equations.add_gaussian_prior(
            parameters.shape_columns, self.precision, self.mean - parameters.values[parameters.shape_columns]
        )


@lru_cache(maxsize=2)
def _compute_within_age_precision(growth: GrowthModel) -> FloatArray:
    return np.linalg.inv(growth.covariance + _SHAPE_VARIANCE_FLOOR * np.eye(len(growth.covariance)))


@lru_cache(maxsize=2)
def _build_expression_prior(names: tuple[str, ...]) -> tuple[FloatArray, FloatArray]:
    """Return the (E, E) precision that couples left and right, and the (E,) rates of the exponential prior."""
    precision = np.eye(len(names)) / _EXPRESSION_STD**2
    for left, name in enumerate(names):
        if name.endswith("_L"):
            pair = [left, names.index(name[:-1] + "R")]
            precision[np.ix_(pair, pair)] += np.array([[1, -1], [-1, 1]]) / _ASYMMETRY_STD**2
    mean_weights = np.array(
        [_COMMON_MEAN_WEIGHT if name.startswith(_COMMON_EXPRESSIONS) else _RARE_MEAN_WEIGHT for name in names]
    )
    return precision, np.array([0.5 if name[-2] == "_" else 1 for name in names]) / mean_weights


@dataclass(frozen=True, eq=False)
class ViewPrior:
    """Priors on one view's expression, light and camera.

    `initial_camera_parameters` (7,) only regularise a fit with few landmarks.
    `focal_length` is in pixels, from EXIF, and is set by `enable_focal_length_priors`.
    """

    initial_camera_parameters: FloatArray
    focal_length: float | None = None
    is_profile: bool = False
    is_manual_only: bool = False
    neutral_weight: float = 0.0

    def condition_on_expression(self, expression: FloatArray) -> ViewPrior:
        """Strengthen the sparsity prior if `expression` (E,) is nearly neutral."""
        return replace(self, neutral_weight=float(np.exp(-((expression.max() / _NEUTRAL_WEIGHT_SCALE) ** 2))))

    def add_to_equations(self, equations: NormalEquations, parameters: FitParameters, view_index: int) -> None:
        columns, values = parameters.view_columns[view_index], parameters.values
        precision, sparsity_rates = _build_expression_prior(parameters.basis.model.expressions.names)
        equations.add_gaussian_prior(columns.expression, precision, -values[columns.expression])
        # A profile beside other views is there for its shape; a lone one is an ordinary photo, with any expression.
        is_assumed_neutral = self.is_profile and parameters.view_count > 1
        neutral_factor = 1 + _NEUTRAL_SPARSITY_GAIN * max(self.neutral_weight, is_assumed_neutral)
        equations.rhs[columns.expression] -= sparsity_rates * neutral_factor
        equations.add_gaussian_prior(columns.light, np.diag(_LIGHT_STD**-2.0), _MEAN_LIGHT - values[columns.light])
        self._add_camera_prior(equations, parameters, view_index)

    def _add_camera_prior(self, equations: NormalEquations, parameters: FitParameters, view_index: int) -> None:
        columns, values = parameters.view_columns[view_index].camera, parameters.values
        angle_columns, scale_column, distance_column = columns[:3], columns[5:6], columns[6:]
        angle_std = _MANUAL_ANGLE_STD_RADIANS if self.is_manual_only else _ANGLE_STD_RADIANS
        if self.is_profile:
            is_full = abs(self.initial_camera_parameters[0]) > _MIN_FULL_PROFILE_YAW_RADIANS
            angle_std = _PROFILE_ANGLE_STD_RADIANS if is_full else _PARTIAL_PROFILE_ANGLE_STD_RADIANS
        residuals = self.initial_camera_parameters - values[columns]
        equations.add_gaussian_prior(angle_columns, np.diag(angle_std**-2.0), residuals[:3])
        if self.is_profile:  # a head of zero size would fit any silhouette
            equations.add_gaussian_prior(scale_column, np.eye(1) / _PROFILE_LOG_SCALE_STD**2, residuals[5:6])

        # Heavy-tailed: most portraits are taken from about a metre, but selfies from much closer.
        residual = np.log(DEFAULT_DISTANCE_MM) - values[distance_column]
        variance = _LOG_DISTANCE_STD**2 + np.maximum(residual, 0) ** 2 / _DISTANCE_TAIL_DIVISOR
        equations.add_gaussian_prior(distance_column, np.eye(1) / variance, residual)
        if view_index:  # photos of one person are usually taken from one distance
            pair = np.array([parameters.view_columns[0].camera[-1], columns[-1]])
            residual = values[pair[1:]] - values[pair[:1]]
            sigma = np.hypot(_LOG_DISTANCE_DIFFERENCE_STD, residual / _DISTANCE_TAIL_DIVISOR)
            equations.add_residuals(pair, np.array([[1.0, -1.0]]), residual, sigma)
        if self.focal_length:
            residual = np.log(self.focal_length) - values[scale_column] - values[distance_column]
            sigma = apply_cauchy_loss(_LOG_FOCAL_LENGTH_STD, residual, _LOG_FOCAL_LENGTH_LOSS_SCALE)
            equations.add_residuals(columns[5:], np.ones((1, 2)), residual, sigma)


def add_colour_prior(equations: NormalEquations, parameters: FitParameters) -> None:
    columns = parameters.colour_columns
    equations.add_gaussian_prior(columns, np.eye(len(columns)), -parameters.values[columns])
