import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from faceage_gui.core.ageing.shape.pls import fit_pls
from support.cohorts import create_cohort

COHORT = create_cohort()
PLS = fit_pls(COHORT.parameters, COHORT.ages)


def test_fit_pls_matches_scikit_learn():
    reference = PLSRegression(6).fit(COHORT.parameters, COHORT.ages)
    signs = np.sign((PLS.loadings * reference.x_loadings_).sum(axis=0))
    np.testing.assert_allclose(PLS.loadings * signs, reference.x_loadings_, atol=1e-8)
    assert PLS.explained_variance_ratio[:, 1].sum() == pytest.approx(reference.score(COHORT.parameters, COHORT.ages))
