"""A test of whether two views of one fit show the same person, from markings and shape but not from overall colour."""

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.fitting.basis import FINE_BLUR_TEXELS
from faceage_gui.core.fitting.face_samples import FaceSamples, correlate_columns, subtract_trend
from faceage_gui.core.fitting.problem import FitProblem
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.render.lighting import evaluate_harmonics

_YAW_DIFFERENCES_DEGREES, _MIN_SIMILARITIES = (30, 70), (0.34, 0.26)
"""Views that differ in yaw have less skin in common, and so a lower similarity."""
_SHAPE_EVIDENCE_WEIGHT = 0.01
_PHOTO_SHAPE_VARIANCE = 0.1
"""The variance of shape between photos of one person, as a fraction of that between people."""
_MIN_VIEW_COSINE, _VIEW_COSINE_TRANSITION = 0.25, 0.25
_MAX_VERTEX_AREA_MM2 = 12
_MIN_COMMON_AREA_MM2 = 1500
_EXPRESSION_TOLERANCE_MM = 3
_EYE_WEIGHT_REDUCTION = 0.7
_TREND_LENGTH_MM = 100
_SATURATION_STDS = 2


def find_mismatched_views(problem: FitProblem) -> list[int]:
    """Return the indices of the views that seem to show another person than view 0.

    Call this before the deformation, which absorbs differences of shape. A view with too little skin in common with
    view 0, such as the opposite profile, is not tested.
    """
    if len(problem.view_terms) == 1 or (first := FaceSamples.from_problem(problem, 0)) is None:
        return []
    first_likelihood, view_indices = _compute_shape_likelihood(problem, 0), []
    for view_index in range(1, len(problem.view_terms)):
        second = FaceSamples.from_problem(problem, view_index)
        if second is None or (correlation := _correlate_markings(first, second)) is None:
            continue
        likelihood = _compute_shape_likelihood(problem, view_index)
        log_ratio = _compute_log_likelihood_ratio(problem.shape_prior.precision, first_likelihood, likelihood)
        yaw_difference = abs(first.geometry.camera.pose.yaw - second.geometry.camera.pose.yaw)
        min_similarity = np.interp(yaw_difference, _YAW_DIFFERENCES_DEGREES, _MIN_SIMILARITIES)
        if correlation + _SHAPE_EVIDENCE_WEIGHT * log_ratio < min_similarity:
            view_indices.append(view_index)
    return view_indices


def _correlate_markings(first: FaceSamples, second: FaceSamples) -> float | None:
    """Return the correlation of two views' deviations from the mean face, or None if they share too little skin.

    Each channel is regressed on smooth shading and on the mean albedo, to remove exposure, colour cast and contrast.
    """
    basis = first.geometry.basis
    indices = basis.face_indices
    view_cosine = np.minimum(first.view_cosine, second.view_cosine)
    weights = np.clip((view_cosine - _MIN_VIEW_COSINE) / _VIEW_COSINE_TRANSITION, 0, 1)
    weights *= np.minimum(first.surface_areas, _MAX_VERTEX_AREA_MM2)
    for samples in first, second:
        weights *= samples.is_in_photo * samples.sum_probabilities(FaceClass.SKIN, FaceClass.BEARD)
    if weights.sum() < _MIN_COMMON_AREA_MM2:
        return None
    expression_mm = np.linalg.norm((first.geometry.vertices - second.geometry.vertices)[indices], axis=1)
    weights *= 1 - _EYE_WEIGHT_REDUCTION * basis.model.mesh.regions["eyes"][indices]
    weights /= 1 + (expression_mm / _EXPRESSION_TOLERANCE_MM) ** 2
    weights /= weights.sum()

    positions, mean_albedo = first.positions / _TREND_LENGTH_MM, basis.get_albedo_basis(FINE_BLUR_TEXELS)[indices, :, 0]
    harmonics = evaluate_harmonics(basis.normals[indices])
    design = np.column_stack([harmonics, positions, positions**2, mean_albedo, basis.ambient_shading[indices]])
    deviations = subtract_trend(np.hstack([first.observed, second.observed]), design, weights)
    # Saturation limits the influence of highlights and cast shadows.
    deviations = np.tanh(deviations / (_SATURATION_STDS * np.sqrt(weights @ deviations**2) + 1e-6))
    correlations = correlate_columns(deviations[:, :3], deviations[:, 3:], weights)
    return float(correlations.mean() if first.has_chroma and second.has_chroma else correlations[0])


def _compute_shape_likelihood(problem: FitProblem, view_index: int) -> tuple[FloatArray, FloatArray]:
    """Return one view's Gaussian likelihood of the person's shape, about the prior's mean: (K, K) and (K,) information.

    Colour, expression, camera and light are marginalised.
    """
    parameters, prior = problem.parameters, problem.shape_prior
    shape, columns = parameters.shape_columns, parameters.view_columns[view_index]
    active_expressions = columns.expression[parameters.values[columns.expression] > 1e-6]
    nuisance = np.concatenate([parameters.colour_columns, active_expressions, columns.camera, columns.light])
    equations = problem.build_equations([view_index])
    hessian = equations.compute_damped_hessian()
    gain = np.linalg.solve(hessian[np.ix_(nuisance, nuisance)], hessian[np.ix_(nuisance, shape)]).T
    matrix = hessian[np.ix_(shape, shape)] - gain @ hessian[np.ix_(nuisance, shape)]
    vector = equations.rhs[shape] - gain @ equations.rhs[nuisance] + matrix @ (parameters.values[shape] - prior.mean)
    inflation = np.eye(len(shape)) + _PHOTO_SHAPE_VARIANCE * matrix @ np.linalg.inv(prior.precision)
    return np.linalg.solve(inflation, matrix), np.linalg.solve(inflation, vector)


def _compute_log_likelihood_ratio(
    precision: FloatArray, first: tuple[FloatArray, FloatArray], second: tuple[FloatArray, FloatArray]
) -> float:
    """Return the log odds that two likelihoods have one shape, and not two independent ones, under the prior."""

    def compute_log_evidence(matrix: FloatArray, vector: FloatArray) -> float:
        log_determinant = np.linalg.slogdet(matrix + precision)[1] - np.linalg.slogdet(precision)[1]
        return float(vector @ np.linalg.solve(matrix + precision, vector) - log_determinant) / 2

    joint = compute_log_evidence(first[0] + second[0], first[1] + second[1])
    return joint - compute_log_evidence(*first) - compute_log_evidence(*second)
