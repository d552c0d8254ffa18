import numpy as np

from faceage_gui.core.ageing.shape.cohort import (
    fit_identity_model,
    fit_longitudinal_segment,
    fit_prototype_segment,
    pool_subjects,
)
from faceage_gui.core.ageing.shape.pls import fit_pls
from support.cohorts import create_cohort

COHORT = create_cohort()
PLS = fit_pls(COHORT.parameters, COHORT.ages)
CHILD, ADULT = (5, 8), (17, 23)
SEGMENT = fit_longitudinal_segment(COHORT, PLS, CHILD, ADULT)


def test_prototype_slope_equals_difference_of_means_per_year():
    difference = COHORT.parameters[COHORT.ages == 20].mean(axis=0) - COHORT.parameters[COHORT.ages == 6].mean(axis=0)
    np.testing.assert_allclose(fit_prototype_segment(COHORT, CHILD, ADULT).prototype_slope, difference / 14)


def test_pool_subjects_enforces_pool_size_and_preserves_mean():
    pools = pool_subjects(SEGMENT, 6)
    assert pools.subject_counts.min() >= 3
    assert pools.subject_counts.sum() == 24
    np.testing.assert_allclose(np.average(pools.slopes, 0, pools.subject_counts), SEGMENT.slopes.mean(axis=0))


def test_identity_model_shrinks_more_with_within_subject_noise():
    low_noise, high_noise = (
        np.diag(fit_identity_model(create_cohort(60, noise)).shrinkage_matrix)[3:].mean() for noise in (0.05, 2.0)
    )
    assert low_noise > 0.9
    assert high_noise < 0.2
