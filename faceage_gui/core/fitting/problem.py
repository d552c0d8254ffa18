"""The least-squares problem over all views of one person, and its Gauss-Newton iterations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.normal_equations import NormalEquations
from faceage_gui.core.fitting.parameters import FitParameters
from faceage_gui.core.fitting.priors import MAX_EXPRESSION_WEIGHT, ShapePrior, ViewPrior, add_colour_prior
from faceage_gui.core.fitting.terms.landmark import LandmarkSource, LandmarkTerm
from faceage_gui.core.fitting.terms.photometric import PhotometricTerm
from faceage_gui.core.fitting.terms.protocol import Term, TermContext
from faceage_gui.core.fitting.terms.silhouette import SilhouetteTerm

_MIN_DISTANCE_MM = 200.0
_MAX_CAMERA_STEP = 0.4
"""In radians, log scale and log distance: the linearisation is poor over longer steps."""
_NOISE_SCALE_RANGE, _ERROR_MODE_SCALE_RANGE = (1.0, 1.5), (1.7, 0.4)
"""Linear map from a view's photometric noise scale to `LandmarkTerm.error_mode_scale`."""


@dataclass(eq=False)
class ViewTerms:
    """The `prior` and cost `terms` of one view, in order of accumulation. A profile has no face-mesh term."""

    fit_input: FitInput
    prior: ViewPrior
    terms: tuple[Term, ...]
    is_profile: bool = False

    def add_term(self, term: Term) -> None:
        """Append `term`. Landmark terms stay first, so that rounding does not depend on when they are added."""
        self.terms = tuple(sorted((*self.terms, term), key=lambda other: not isinstance(other, LandmarkTerm)))

    def replace_term(self, old_term: Term, new_term: Term) -> None:
        self.terms = tuple(new_term if term is old_term else term for term in self.terms)

    def get_term[T](self, term_type: type[T]) -> T | None:
        return next((term for term in self.terms if isinstance(term, term_type)), None)

    def get_landmark_term(self, source: LandmarkSource) -> LandmarkTerm | None:
        return next((term for term in self.terms if isinstance(term, LandmarkTerm) and term.source == source), None)

    @property
    def silhouette_term(self) -> SilhouetteTerm | None:
        return self.get_term(SilhouetteTerm)

    @property
    def photometric_term(self) -> PhotometricTerm | None:
        return self.get_term(PhotometricTerm)

    @photometric_term.setter
    def photometric_term(self, term: PhotometricTerm) -> None:
        if old_term := self.photometric_term:
            self.replace_term(old_term, term)
        else:
            self.add_term(term)


@dataclass(eq=False)
class FitProblem:
    parameters: FitParameters
    view_terms: list[ViewTerms]
    shape_prior: ShapePrior
    tolerance_mm: float = 2.0
    """The scale of the silhouette term's robust loss."""

    def make_context(self, view_index: int) -> TermContext:
        geometry, is_profile = self.parameters.compute_view_geometry(view_index), self.view_terms[view_index].is_profile
        return TermContext(self.parameters, view_index, geometry, self.tolerance_mm, is_profile)

    def build_equations(self, view_indices: Sequence[int]) -> NormalEquations:
        """Accumulate the terms of the views at `view_indices`, and every prior except the shape prior."""
        equations = NormalEquations(len(self.parameters.values))
        add_colour_prior(equations, self.parameters)
        for view_index in view_indices:
            view, context = self.view_terms[view_index], self.make_context(view_index)
            view.prior.add_to_equations(equations, self.parameters, view_index)
            for term in view.terms:
                term.add_to_equations(equations, context)
        return equations

    def update_term_weights(self) -> None:
        """Update each view's expression prior, and downweight its face mesh if its photometric noise is low."""
        parameters = self.parameters
        for view_index, view in enumerate(self.view_terms):
            expression = parameters.values[parameters.view_columns[view_index].expression]
            view.prior = view.prior.condition_on_expression(expression)
            landmark_term, photometric_term = view.get_landmark_term("automatic"), view.photometric_term
            if landmark_term and photometric_term:
                geometry = parameters.compute_view_geometry(view_index)
                residuals, _ = photometric_term.compute_residuals(parameters, view_index, geometry)
                normalised_error = photometric_term.compute_normalised_error(residuals)
                noise_scale = photometric_term.estimate_noise_scale(normalised_error)
                error_mode_scale = float(np.interp(noise_scale, _NOISE_SCALE_RANGE, _ERROR_MODE_SCALE_RANGE))
                view.replace_term(landmark_term, replace(landmark_term, error_mode_scale=error_mode_scale))

    def run_iterations(
        self,
        iteration_count: int,
        *block_names: str,
        view_indices: Sequence[int] | None = None,
        estimate_age: bool = False,
    ) -> None:
        """Take Gauss-Newton steps in the parameter blocks `block_names`: shape, colour, expression, camera or light.

        With `estimate_age`, first replace `shape_prior` by that of the age posterior.
        """
        parameters = self.parameters
        view_indices = range(len(self.view_terms)) if view_indices is None else view_indices
        blocks = [
            {"shape": parameters.shape_columns, "colour": parameters.colour_columns},
            *(vars(parameters.view_columns[view_index]) for view_index in view_indices),
        ]
        free_indices = np.concatenate([block[name] for block in blocks for name in block_names if name in block])
        for iteration in range(iteration_count):
            equations = self.build_equations(view_indices)
            if estimate_age and iteration == 0:
                self.shape_prior = ShapePrior.from_age_posterior(parameters.basis.model.growth, parameters, equations)
            self.shape_prior.add_to_equations(equations, parameters)
            parameters.values += equations.solve_step(free_indices, *self._compute_step_bounds())

    def _compute_step_bounds(self) -> tuple[FloatArray, FloatArray]:
        values = self.parameters.values
        lower_bounds, upper_bounds = np.full((2, len(values)), [[-np.inf], [np.inf]])
        for columns in self.parameters.view_columns:
            lower_bounds[columns.expression] = -values[columns.expression]
            upper_bounds[columns.expression] = MAX_EXPRESSION_WEIGHT - values[columns.expression]
            nonlinear_columns, distance_column = columns.camera[[0, 1, 2, 5, 6]], columns.camera[6]
            lower_bounds[nonlinear_columns], upper_bounds[nonlinear_columns] = -_MAX_CAMERA_STEP, _MAX_CAMERA_STEP
            step_to_min_distance = np.log(_MIN_DISTANCE_MM) - values[distance_column]
            lower_bounds[distance_column] = max(-_MAX_CAMERA_STEP, step_to_min_distance) - 1e-9
        return lower_bounds, upper_bounds
