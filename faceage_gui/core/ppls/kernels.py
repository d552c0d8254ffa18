"""Compiled kernels for the blend of local models and the two pose solvers, which evaluate it many times.

`maps` (K, 1 + T, 2N) holds each local model's synthesis (eq. 6): a constant row and a row for each pose term.
Angles are in degrees. `visibility` (2N,) is 1 for a visible coordinate and 0 for an occluded one.
"""

from math import cos, exp, log, radians, sin

import numpy as np
from numba import njit

from faceage_gui.core.arrays import FloatArray

SINE_TERMS = slice(3, 6)
COSINE_TERMS = slice(0, 3)
MIN_BLEND_WEIGHT = 1e-5
"""A local model with a lower weight is omitted from a blend."""
_FINITE_DIFFERENCE_DEGREES = 0.01
_MAX_STEP_DEGREES = 20.0
_MAX_NEWTON_ITERATIONS = 12
_CONVERGENCE_DEGREES = 0.002
_GAUSS_SEIDEL_SWEEPS = 20

ShapeTarget = tuple[FloatArray, FloatArray, bool]
"""The `target`, `visibility` and `fit_scale_and_translation` arguments of `compute_residual`."""
LocalModels = tuple[FloatArray, FloatArray, FloatArray]
"""Centres, widths and maps."""

jit_kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "arcp"})


@jit_kernel
def _fill_terms(angles: FloatArray, centre: FloatArray, terms: FloatArray) -> None:
    for axis in range(3):
        angle = radians(angles[axis] - centre[axis])
        terms[axis], terms[3 + axis] = cos(angle), sin(angle)
    term_index = 6
    if len(terms) > term_index:
        for first in range(6):
            for second in range(first):
                if first - second != 3:
                    terms[term_index] = terms[first] * terms[second]
                    term_index += 1


@jit_kernel
def compute_pose_terms(angles: FloatArray, centres: FloatArray, pairwise: bool) -> FloatArray:
    """Compute the pose vectors (the paper's K) of `angles` (K, m, 3) about `centres` (K, 3).

    Each has three cosines, three sines and, if `pairwise`, their 12 cross-axis products.
    """
    terms = np.empty((angles.shape[0], angles.shape[1], 18 if pairwise else 6))
    for k in range(angles.shape[0]):
        for row in range(angles.shape[1]):
            _fill_terms(angles[k, row], centres[k], terms[k, row])
    return terms


@jit_kernel
def compute_blend_weights(angles: FloatArray, centres: FloatArray, widths: FloatArray) -> FloatArray:
    """Compute normalised Gaussian weights (K,) by eq. 11, in the log domain to avoid underflow."""
    weights = np.empty(len(centres))
    max_log_weight = -np.inf
    for k in range(len(centres)):
        squared_distance = 0.0
        for axis in range(3):
            squared_distance += (angles[axis] - centres[k, axis]) ** 2
        weights[k] = -squared_distance / (2 * widths[k] ** 2) - log(widths[k])
        max_log_weight = max(max_log_weight, weights[k])
    total = 0.0
    for k in range(len(centres)):
        weights[k] = exp(weights[k] - max_log_weight)
        total += weights[k]
    for k in range(len(centres)):
        weights[k] /= total
    return weights


@jit_kernel
def blend_shapes(angles: FloatArray, weights: FloatArray, centres: FloatArray, maps: FloatArray) -> FloatArray:
    """Synthesise the shape vector (2N,) at `angles` as the weighted sum of the local models (eq. 10)."""
    shape = np.zeros(maps.shape[2])
    terms = np.ones(maps.shape[1])
    total = 0.0
    for k in range(len(centres)):
        if weights[k] > MIN_BLEND_WEIGHT:
            total += weights[k]
            _fill_terms(angles, centres[k], terms[1:])
            for term in range(len(terms)):
                coefficient = weights[k] * terms[term]
                for i in range(len(shape)):
                    shape[i] += coefficient * maps[k, term, i]
    for i in range(len(shape)):
        shape[i] /= total
    return shape


@jit_kernel
def compute_residual(
    target: FloatArray, shape: FloatArray, visibility: FloatArray, fit_scale_and_translation: bool
) -> FloatArray:
    """Compute `target` minus `shape` (2N,) in the units of `target`, with 0 for occluded coordinates.

    With `fit_scale_and_translation`, `shape` is first aligned to `target` by least squares.
    """
    x = y = 0.0
    scale = 1.0
    if fit_scale_and_translation:
        count = covariance = variance = 0.0
        sums = np.zeros(4)
        for i in range(len(shape)):
            count += visibility[i] / 2
            sums[i % 2] += visibility[i] * target[i]
            sums[2 + i % 2] += visibility[i] * shape[i]
            covariance += visibility[i] * target[i] * shape[i]
            variance += visibility[i] * shape[i] ** 2
        covariance -= (sums[0] * sums[2] + sums[1] * sums[3]) / count
        variance -= (sums[2] ** 2 + sums[3] ** 2) / count
        scale = max(covariance, 0.0) / max(variance, 1e-12)
        x, y = (sums[0] - scale * sums[2]) / count, (sums[1] - scale * sums[3]) / count
    residual = np.empty(len(shape))
    for i in range(len(shape)):
        residual[i] = visibility[i] * (target[i] - scale * shape[i] - (y if i % 2 else x))
    return residual


@jit_kernel
def _compute_dot_product(first: FloatArray, second: FloatArray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@jit_kernel
def find_nearest_shape(
    target: FloatArray, visibility: FloatArray, fit_scale_and_translation: bool, shapes: FloatArray
) -> int:
    """Return the index of the row of `shapes` (K, 2N) with the smallest residual from `target` (eq. 13)."""
    nearest_index, min_cost = 0, np.inf
    for k in range(len(shapes)):
        residual = compute_residual(target, shapes[k], visibility, fit_scale_and_translation)
        if _compute_dot_product(residual, residual) < min_cost:
            nearest_index, min_cost = k, _compute_dot_product(residual, residual)
    return nearest_index


@jit_kernel
def run_gradient_descent(
    angles: FloatArray,
    target: ShapeTarget,
    models: LocalModels,
    gradients: FloatArray,
    step_count: int,
    learning_rate: float,
) -> None:
    """Update `angles` in place by eq. 14 to 17. `gradients` (K, 3, 2N) is each model's A', in degrees per pixel."""
    centres, widths, maps = models
    for _ in range(step_count):
        weights = compute_blend_weights(angles, centres, widths)
        residual = compute_residual(target[0], blend_shapes(angles, weights, centres, maps), target[1], target[2])
        for k in range(len(centres)):
            if weights[k] > MIN_BLEND_WEIGHT:
                for axis in range(3):
                    angles[axis] += learning_rate * weights[k] * _compute_dot_product(gradients[k, axis], residual)


@jit_kernel
def run_gauss_newton(angles: FloatArray, target: ShapeTarget, models: LocalModels, axis_mask: FloatArray) -> None:
    """Minimise the residual from `target` in place, over the `angles` (3,) whose `axis_mask` is 1."""
    centres, widths, maps = models
    # Rows 0 to 2 become the forward-difference Jacobian; row 3 is the residual at `angles`.
    system = np.zeros((4, maps.shape[2]))
    step = np.zeros(3)
    for _ in range(_MAX_NEWTON_ITERATIONS):
        for probe in range(4):
            probe_angles = angles.copy()
            if probe < 3:
                probe_angles[probe] += _FINITE_DIFFERENCE_DEGREES * axis_mask[probe]
            shape = blend_shapes(probe_angles, compute_blend_weights(probe_angles, centres, widths), centres, maps)
            residual = compute_residual(target[0], shape, target[1], target[2])
            for i in range(len(shape)):
                system[probe, i] = residual[i]
        for axis in range(3):
            step[axis] = 0.0
            for i in range(system.shape[1]):
                system[axis, i] = (system[3, i] - system[axis, i]) / _FINITE_DIFFERENCE_DEGREES
        # Gauss-Seidel on the 3 x 3 normal equations: an axis with a zero Jacobian gets a zero step.
        for _sweep in range(_GAUSS_SEIDEL_SWEEPS):
            for axis in range(3):
                diagonal = _compute_dot_product(system[axis], system[axis]) + 1e-9
                increment = _compute_dot_product(system[axis], system[3]) / diagonal
                step[axis] += increment
                for i in range(system.shape[1]):
                    system[3, i] -= increment * system[axis, i]
        step_norm = _compute_dot_product(step, step) ** 0.5
        for axis in range(3):
            angles[axis] += step[axis] * _MAX_STEP_DEGREES / max(step_norm, _MAX_STEP_DEGREES)
        if step_norm < _CONVERGENCE_DEGREES:
            break
