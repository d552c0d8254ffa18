"""Hunter and Tiddeman's three ageing transforms, between two age strata and chained over all ages."""

from dataclasses import dataclass, replace

import numpy as np

from faceage_gui.core.ageing.method_table import SlopeMethod
from faceage_gui.core.ageing.shape.pls import PlsModel
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.fitting.result import Fit

COMPONENT_COUNT = 40
"""The number of shape components, and of colour components."""
Stratum = tuple[int, int]
"""An inclusive range of ages in years."""
STRATA: tuple[Stratum, ...] = ((0, 3), (5, 8), (9, 12), (17, 23), (24, 34), (35, 49), (50, 69), (70, 90))
STRATUM_MID_AGES = np.mean(STRATA, axis=1)
"""The inner ones are the boundaries between trajectory segments."""


def get_face_parameters(fit: Fit) -> FloatArray:
    """Return the paper's p (80,): shape, then colour coefficients, in standard deviations."""
    blocks = [np.pad(coefficients, (0, COMPONENT_COUNT))[:COMPONENT_COUNT] for coefficients in (fit.shape, fit.colour)]
    return np.concatenate(blocks).astype(float)


@dataclass(frozen=True, eq=False)
class TrajectorySegment:
    """The linear change of face parameters between two strata. All slopes are per year.

    prototype_slope: (D,) equation 3.
    slopes, intercepts: (N, D) equation 6, for each subject or pool of subjects. N is 0 for cross-sectional data.
    subject_counts: (N,) the number of subjects in each row.
    bandwidths: (2,) multiples of σ in equation 8, for the individual method and for PLS. The paper's are 1.
    """

    prototype_slope: FloatArray
    slopes: FloatArray
    intercepts: FloatArray
    subject_counts: FloatArray
    bandwidths: FloatArray

    @property
    def is_longitudinal(self) -> bool:
        return len(self.subject_counts) > 0

    def reset_bandwidths(self) -> TrajectorySegment:
        return replace(self, bandwidths=np.ones(2))

    def compute_slope(self, method: SlopeMethod, pls: PlsModel, parameters: FloatArray, age: float) -> FloatArray:
        """Return the slope (D,) of the face with `parameters` (D,) at `age`."""
        if method == "prototype" or not self.is_longitudinal:
            return self.prototype_slope
        training_parameters = self.intercepts + age * self.slopes
        if method == "individual":
            return self._average_slopes((training_parameters - parameters) / self.bandwidths[0])
        score_differences = pls.compute_scores(training_parameters) - pls.compute_scores(parameters)
        slope = self._average_slopes(score_differences / pls.score_std / self.bandwidths[1])
        return pls.project_to_latent_subspace(slope)

    def compute_individual_slope(self, pls: PlsModel, parameters: FloatArray, age: float) -> FloatArray:
        """Return the PLS slope (D,) of the face with `parameters` at `age`, minus the population's."""
        if not self.is_longitudinal:
            return np.zeros_like(parameters)
        mean_slope = pls.project_to_latent_subspace(np.average(self.slopes, 0, self.subject_counts))
        return self.compute_slope("pls", pls, parameters, age) - mean_slope

    def _average_slopes(self, differences: FloatArray) -> FloatArray:
        """Evaluate equations 7 and 8 in the log domain, because the weights underflow in 80 dimensions."""
        log_weights = np.log(self.subject_counts) - (differences**2).sum(axis=1) / 2
        return np.average(self.slopes, 0, np.exp(log_weights - log_weights.max()))


@dataclass(frozen=True, eq=False)
class AgeTrajectory:
    """A piecewise-linear curve through `parameters` (N, D) at `ages` (N,)."""

    ages: FloatArray
    parameters: FloatArray

    def interpolate_parameters(self, age: float) -> FloatArray:
        return interpolate_knots(age, self.ages, self.parameters)


def interpolate_knots(position: float, knots: FloatArray, values: FloatArray) -> FloatArray:
    """Interpolate `values` (N, ...), given at increasing `knots` (N,), linearly at `position`, clamped to the ends."""
    upper = int(np.clip(np.searchsorted(knots, position), 1, len(knots) - 1))
    weight = float(np.clip((position - knots[upper - 1]) / (knots[upper] - knots[upper - 1]), 0, 1))
    return (1 - weight) * values[upper - 1] + weight * values[upper]


def integrate_trajectory(
    segments: tuple[TrajectorySegment, ...], pls: PlsModel, method: SlopeMethod, parameters: FloatArray, age: float
) -> AgeTrajectory:
    """Integrate the slopes in both directions from `parameters` (D,) at `age`, with one Euler step per segment."""
    ages = np.unique([0, *STRATUM_MID_AGES[1:-1], age, STRATA[-1][1]])
    values = np.tile(parameters, (len(ages), 1))
    for start, end, segment in _list_integration_steps(segments, ages, age):
        slope = segment.compute_slope(method, pls, values[start], ages[start])
        values[end] = values[start] + (ages[end] - ages[start]) * slope
    return AgeTrajectory(ages, values)


def integrate_individual_trajectory(
    segments: tuple[TrajectorySegment, ...], pls: PlsModel, parameters: FloatArray, age: float
) -> AgeTrajectory:
    """Integrate only the deviation from the population's slope, along the PLS trajectory of `parameters` at `age`."""
    trajectory = integrate_trajectory(segments, pls, "pls", parameters, age)
    ages, values = trajectory.ages, np.tile(parameters, (len(trajectory.ages), 1))
    for start, end, segment in _list_integration_steps(segments, ages, age):
        slope = segment.compute_individual_slope(pls, trajectory.parameters[start], ages[start])
        values[end] = values[start] + (ages[end] - ages[start]) * slope
    return AgeTrajectory(ages, values)


def _list_integration_steps(
    segments: tuple[TrajectorySegment, ...], ages: FloatArray, initial_age: float
) -> list[tuple[int, int, TrajectorySegment]]:
    """Return each step's start and end index into `ages`, and its segment, in order outwards from `initial_age`."""
    initial_index = int(np.searchsorted(ages, initial_age))
    forwards = [(index, index + 1) for index in range(initial_index, len(ages) - 1)]
    backwards = [(index, index - 1) for index in range(initial_index, 0, -1)]
    return [
        (start, end, segments[find_segment_index(ages[start] + (ages[end] - ages[start]) / 2)])
        for start, end in forwards + backwards
    ]


def find_segment_index(age: float) -> int:
    return int(np.searchsorted(STRATUM_MID_AGES[1:-1], age))
