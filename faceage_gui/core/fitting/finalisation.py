"""The deformation outside the PCA basis, and the conversion of a solved problem to a `Fit`."""

from collections.abc import Sequence

import numpy as np

from faceage_gui.core.fitting.deformation import SHAPE_OFFSET_SCALES, VIEW_OFFSET_SCALES, solve_deformation
from faceage_gui.core.fitting.normal_equations import Correspondences
from faceage_gui.core.fitting.parameters import ViewGeometry
from faceage_gui.core.fitting.problem import FitProblem
from faceage_gui.core.fitting.quality import collect_fit_warnings, compute_landmark_error
from faceage_gui.core.fitting.result import Fit, FittedView

_PROFILE_ITERATION_COUNT = 2


def solve_offsets(problem: FitProblem) -> None:
    """Solve for the shared `shape_offset`, then for the `view_offsets` that absorb disagreement between views."""
    parameters, view_indices = problem.parameters, range(len(problem.view_terms))
    has_profile = any(view.is_profile for view in problem.view_terms)
    for _ in range(_PROFILE_ITERATION_COUNT if has_profile else 1):
        constraints = [constraint for index in view_indices for constraint in _collect_constraints(problem, index)]
        parameters.shape_offset = solve_deformation(constraints, parameters.shape_offset, SHAPE_OFFSET_SCALES)
    if len(view_indices) > 1:
        parameters.view_offsets = [
            solve_deformation(_collect_constraints(problem, index), parameters.view_offsets[index], VIEW_OFFSET_SCALES)
            for index in view_indices
        ]


def _collect_constraints(problem: FitProblem, view_index: int) -> list[tuple[ViewGeometry, Correspondences]]:
    context = problem.make_context(view_index)
    return [
        (context.view_geometry, correspondences)
        for term in problem.view_terms[view_index].terms
        for correspondences in term.find_deformation_constraints(context)
    ]


def build_fit(problem: FitProblem, mismatched_view_indices: Sequence[int] = ()) -> Fit:
    parameters = problem.parameters
    shape, colour = parameters.values[parameters.shape_columns], parameters.values[parameters.colour_columns]
    neutral_vertices = parameters.basis.model.shape.synthesise(shape) + parameters.shape_offset
    views = []
    for view_index, view_terms in enumerate(problem.view_terms):
        geometry = parameters.compute_view_geometry(view_index)
        expression = parameters.values[parameters.view_columns[view_index].expression]
        offset = (geometry.vertices - neutral_vertices).astype(np.float32)
        landmark_error = compute_landmark_error(view_terms, geometry)
        views.append(FittedView(geometry.camera, expression, offset, parameters.get_light(view_index), landmark_error))
    warnings = collect_fit_warnings(problem, mismatched_view_indices)
    return Fit(shape, colour, neutral_vertices, tuple(views), warnings=warnings)
