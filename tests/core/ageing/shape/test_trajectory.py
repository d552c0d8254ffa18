import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceage_gui.core.ageing.method_table import AGEING_METHODS, AgeingAlgorithm
from faceage_gui.core.ageing.shape.cohort import (
    fit_longitudinal_segment,
)
from faceage_gui.core.ageing.shape.pls import fit_pls
from faceage_gui.core.ageing.shape.trajectory import (
    TrajectorySegment,
    integrate_individual_trajectory,
    integrate_trajectory,
)
from faceage_gui.models.ageing_models import load_ageing_model
from support.cohorts import create_cohort

COHORT = create_cohort()
PLS = fit_pls(COHORT.parameters, COHORT.ages)
CHILD, ADULT = (5, 8), (17, 23)
SEGMENT = fit_longitudinal_segment(COHORT, PLS, CHILD, ADULT)


def test_pls_slope_preserves_residual():
    def compute_residual(parameters):
        return (parameters - PLS.mean) / PLS.std - PLS.compute_scores(parameters) @ PLS.loadings.T

    parameters = COHORT.parameters[1]
    aged = parameters + 14 * SEGMENT.compute_slope("pls", PLS, parameters, 6)
    assert np.abs(PLS.compute_scores(aged) - PLS.compute_scores(parameters)).max() > 0.5
    np.testing.assert_allclose(compute_residual(aged), compute_residual(parameters), atol=1e-9)


def test_individual_slope_weights_match_equation_8():
    segment = TrajectorySegment(np.zeros(1), np.array([[0.0], [1.0]]), np.array([[1.0], [2.0]]), np.ones(2), np.ones(2))
    near, far = np.exp(-0.5), np.exp(-2)
    assert segment.compute_slope("individual", PLS, np.zeros(1), 0)[0] == pytest.approx(far / (near + far))


def test_individual_slope_is_finite_for_outlier():
    assert np.isfinite(SEGMENT.compute_slope("individual", PLS, np.full(12, 500.0), 6)).all()


def test_individual_slope_of_held_out_subject_matches_its_cluster():
    held_out = create_cohort(subject_count=2, seed=9).select_stratum(CHILD).parameters
    slopes = [SEGMENT.compute_slope("individual", PLS, parameters, 6)[2] for parameters in held_out]
    np.testing.assert_allclose(slopes, [-0.15, 0.15], atol=0.02)


@given(st.sampled_from([*AGEING_METHODS]), st.floats(1, 90), st.floats(1, 89.99))
def test_trajectory_passes_through_input_and_is_continuous(method, present_age, age):
    model, parameters = load_ageing_model(), np.random.default_rng(1).standard_normal(80)
    if AGEING_METHODS[method].algorithm is AgeingAlgorithm.LIFESPAN:
        trajectory = integrate_individual_trajectory(model.segments, model.pls, parameters, present_age)
    else:
        trajectory = integrate_trajectory(
            model.segments, model.pls, AGEING_METHODS[method].slope_method, parameters, present_age
        )
    np.testing.assert_allclose(trajectory.interpolate_parameters(present_age), parameters, atol=1e-9)
    assert np.linalg.norm(trajectory.interpolate_parameters(age + 0.01) - trajectory.interpolate_parameters(age)) < 0.03
