"""Gaussian-process deformation for detail outside the PCA basis, such as a dorsal hump."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.fitting.basis import FitBasis
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.normal_equations import Correspondences
from faceage_gui.core.fitting.parameters import ViewGeometry, pack_camera_parameters
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.fitting.terms.landmark import build_manual_term

KernelScales = tuple[tuple[float, float], ...]
"""(length scale, amplitude) in mm of each squared-exponential kernel in a sum."""

SHAPE_OFFSET_SCALES: KernelScales = ((7.0, 1.0), (20.0, 1.5))
VIEW_OFFSET_SCALES: KernelScales = ((6.0, 0.7), (16.0, 0.8))
"""For the deformation that is specific to one view."""
_MIN_EXPONENT = -30
"""Keeps distant pairs out of the slow subnormal range."""


def solve_deformation(
    constraints: Sequence[tuple[ViewGeometry, Correspondences]], current_offset: FloatArray, scales: KernelScales
) -> FloatArray:
    """Return the (V, 3) mm posterior mean of a Gaussian process conditioned on `constraints`.

    It replaces `current_offset`, which the view geometries in `constraints` already include.
    """
    blocks = []
    for geometry, correspondences in constraints:
        points, pixels_per_mm = correspondences.points, geometry.pixels_per_mm
        point_jacobian, _ = geometry.compute_projection_jacobian(
            points.interpolate_values(geometry.vertices), correspondences.directions
        )
        directions = point_jacobian / pixels_per_mm
        current_mm = (directions * points.interpolate_values(current_offset)).sum(axis=1)
        targets_mm = correspondences.residuals / pixels_per_mm + current_mm
        positions = points.interpolate_values(geometry.basis.open_aperture_vertices)
        blocks.append((positions, directions, targets_mm, correspondences.sigma))
    if not any(len(correspondences.points) for _, correspondences in constraints):
        return current_offset
    positions, directions, targets_mm, sigma = map(np.concatenate, zip(*blocks, strict=True))
    covariance = _compute_kernel_matrix(positions, positions, scales) * (directions @ directions.T) + np.diag(sigma**2)
    dual_weights = np.linalg.solve(covariance, targets_mm)
    cross_covariance = _compute_kernel_matrix(constraints[0][0].basis.open_aperture_vertices, positions, scales)
    return cross_covariance @ (dual_weights[:, None] * directions).astype(np.float32)


def deform_to_manual_landmarks(basis: FitBasis, fit_inputs: Sequence[FitInput], initial_fit: Fit) -> Fit:
    """Deform `initial_fit` to the manual landmarks of `fit_inputs` with its parameters fixed, at interactive speed."""
    fit = initial_fit.rescale_head(1.0)
    constraints = []
    for view_index, fit_input in enumerate(fit_inputs):
        if term := build_manual_term(basis, fit_input.landmarks):
            camera_parameters = pack_camera_parameters(fit.views[view_index].camera)
            view_geometry = ViewGeometry(basis, fit.compute_vertices(view_index), camera_parameters)
            constraints.append((view_geometry, term.find_correspondences(view_geometry)))
    offset = solve_deformation(constraints, np.zeros_like(fit.neutral_vertices), SHAPE_OFFSET_SCALES)
    return replace(fit, neutral_vertices=fit.neutral_vertices + offset)


def _compute_kernel_matrix(a: FloatArray, b: FloatArray, scales: KernelScales) -> FloatArray:
    a, b = a.astype(np.float32), b.astype(np.float32)
    squared_distances = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    kernels = (
        amplitude**2 * np.exp(np.maximum(squared_distances * (-0.5 / length_scale**2), _MIN_EXPONENT))
        for length_scale, amplitude in scales
    )
    return reduce(np.add, kernels)
