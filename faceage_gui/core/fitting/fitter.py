"""The fitting schedule: landmarks, then silhouette and photometric terms from coarse to fine, then deformation."""

from collections.abc import Sequence

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.fitting.basis import ADULT_AGE_YEARS, get_fit_basis
from faceage_gui.core.fitting.deformation import deform_to_manual_landmarks
from faceage_gui.core.fitting.finalisation import build_fit, solve_offsets
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.focal_length import enable_focal_length_priors
from faceage_gui.core.fitting.identity import find_mismatched_views
from faceage_gui.core.fitting.initialisation import initialise_view
from faceage_gui.core.fitting.parameters import FitParameters
from faceage_gui.core.fitting.priors import ShapePrior
from faceage_gui.core.fitting.problem import FitProblem
from faceage_gui.core.fitting.profile_search import initialise_profile_view
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.fitting.terms.ear import build_ear_term
from faceage_gui.core.fitting.terms.photometric import PhotometricTerm, propagate_albedo_detail
from faceage_gui.core.fitting.terms.silhouette import SilhouetteTerm
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.head.model import HeadModel

GEOMETRY_BLOCKS = ("shape", "expression", "camera")
APPEARANCE_BLOCKS = ("colour", "light")
_SINGLE_VIEW_LEVELS = ((2.5, 3), (1.2, 3))
_MULTI_VIEW_LEVELS = ((2.5, 3), (1.2, 3), (1.2, 3))
"""(blur in mm, iteration count) of each pyramid level."""
_FOCAL_LENGTH_ITERATION_COUNT = 3
_PROFILE_TOLERANCES_MM = (4.0, 3.0, 2.0)
_CAMERA_TOLERANCES_MM = (4.0, 3.0, 2.0, 2.0)
"""Annealing schedules of `FitProblem.tolerance_mm`."""


def fit_landmarks(
    model: HeadModel, fit_inputs: Sequence[FitInput], age: float | None = None, initial_fit: Fit | None = None
) -> Fit:
    """Fit without the photometric term. With `initial_fit`, only deform that fit to the manual landmarks."""
    if (
        initial_fit is not None
        and len(initial_fit.views) == len(fit_inputs)
        and all(fit_input.detection for fit_input in fit_inputs)
    ):
        return deform_to_manual_landmarks(get_fit_basis(model), fit_inputs, initial_fit)
    problem = solve_geometry(model, fit_inputs, age)
    _refine_with_focal_length(problem, *GEOMETRY_BLOCKS)
    solve_offsets(problem)
    return build_fit(problem)


def fit_head(
    model: HeadModel, fit_inputs: Sequence[FitInput], age: float | None = None, progress: Progress = ignore_progress
) -> Fit:
    """Fit one person to `fit_inputs`. If `age` (years) is None, the shape prior uses the posterior over ages."""
    progress(0.0, "Fitting the landmarks")
    problem = solve_geometry(model, fit_inputs, age)
    solve_photometric(problem, progress)
    progress(0.9, "Fitting the details")
    mismatched_view_indices = find_mismatched_views(problem)
    solve_offsets(problem)
    return build_fit(problem, mismatched_view_indices)


def fit_camera(model: HeadModel, fit_input: FitInput, vertices: FloatArray) -> Camera:
    """Fit only the camera of `fit_input`, to the fixed `vertices` (V, 3)."""
    parameters = FitParameters(get_fit_basis(model), 1)
    parameters.shape_offset = vertices - parameters.basis.mean
    problem = FitProblem(
        parameters, [initialise_view(parameters, 0, fit_input)], ShapePrior.from_all_ages(model.growth)
    )
    if problem.view_terms[0].is_profile:
        initialise_profile_view(problem, 0)
    for problem.tolerance_mm in _CAMERA_TOLERANCES_MM:
        problem.run_iterations(1, "camera")
    _refine_with_focal_length(problem, "camera")
    return parameters.compute_view_geometry(0).camera


def solve_geometry(model: HeadModel, fit_inputs: Sequence[FitInput], age: float | None) -> FitProblem:
    """Build the problem, and fit shape, expression and cameras to the landmarks and profile silhouettes."""
    parameters, growth = FitParameters(get_fit_basis(model), len(fit_inputs)), model.growth
    parameters.values[parameters.shape_columns] = growth.interpolate_coefficients(age or ADULT_AGE_YEARS)
    views = [initialise_view(parameters, view_index, fit_input) for view_index, fit_input in enumerate(fit_inputs)]
    frontal_indices = [view_index for view_index, view in enumerate(views) if not view.is_profile]
    should_estimate_age = age is None and any(views[view_index].fit_input.detection for view_index in frontal_indices)
    prior = (
        ShapePrior.from_all_ages(growth) if should_estimate_age else ShapePrior.from_age(growth, age or ADULT_AGE_YEARS)
    )
    problem = FitProblem(parameters, views, prior)
    if frontal_indices:
        problem.run_iterations(2, *GEOMETRY_BLOCKS, view_indices=frontal_indices)
        problem.run_iterations(2, *GEOMETRY_BLOCKS, view_indices=frontal_indices, estimate_age=should_estimate_age)
    if len(frontal_indices) < len(views):
        for view_index in sorted(set(range(len(views))) - set(frontal_indices)):
            initialise_profile_view(problem, view_index)
        for problem.tolerance_mm in _PROFILE_TOLERANCES_MM:
            problem.run_iterations(1, *GEOMETRY_BLOCKS)
    return problem


def solve_photometric(problem: FitProblem, progress: Progress = ignore_progress) -> None:
    """Add the silhouette, ear and photometric terms to `problem`, and refine all parameters from coarse to fine."""
    parameters, views = problem.parameters, problem.view_terms
    for view_index, view in enumerate(views):
        image, detection, parsing = view.fit_input.image, view.fit_input.detection, view.fit_input.parsing
        if detection and parsing and not view.silhouette_term:
            view.add_term(SilhouetteTerm.from_parsing(image, detection, parsing, is_profile=False))
        if ear_term := build_ear_term(image, parameters.compute_view_geometry(view_index), parsing):
            view.add_term(ear_term)
    if any(view.get_landmark_term("ear") for view in views):
        problem.run_iterations(1, *GEOMETRY_BLOCKS)
    levels = _SINGLE_VIEW_LEVELS if len(views) == 1 else _MULTI_VIEW_LEVELS
    for level, (blur_mm, iteration_count) in enumerate(levels):
        terms = [
            PhotometricTerm.from_photo(
                view.fit_input.image, parameters.compute_view_geometry(view_index), blur_mm, view.fit_input.parsing
            )
            for view_index, view in enumerate(views)
        ]
        for iteration in range(iteration_count):
            progress(0.1 + 0.8 * (level + iteration / iteration_count) / len(levels), "Fitting the pixels")
            for view, term in zip(views, propagate_albedo_detail(terms, parameters) if level else terms, strict=True):
                view.photometric_term = term
            if level == iteration == 0:
                problem.run_iterations(2, *APPEARANCE_BLOCKS)
            if iteration == 1:
                problem.update_term_weights()
            problem.run_iterations(1, *GEOMETRY_BLOCKS, *APPEARANCE_BLOCKS)
    _refine_with_focal_length(problem, *GEOMETRY_BLOCKS, *APPEARANCE_BLOCKS)


def _refine_with_focal_length(problem: FitProblem, *block_names: str) -> None:
    """Continue a converged fit with the EXIF focal lengths that are consistent with it, if any."""
    if enable_focal_length_priors(problem):
        problem.run_iterations(_FOCAL_LENGTH_ITERATION_COUNT, *block_names)
