import numpy as np
import pytest
from sklearn.decomposition import PCA

from faceage_gui.core.head.pca import build_pca


def test_build_pca_matches_scikit_learn():
    samples = np.random.default_rng(0).normal(size=(30, 20, 3)) * np.linspace(3, 0.2, 20)[:, None]
    pca, _ = build_pca(samples, 8)
    reference = PCA(8).fit(samples.reshape(30, -1))
    assert pca.component_std**2 == pytest.approx(reference.explained_variance_, rel=1e-4)
    cosines = (pca.basis.reshape(8, -1) * reference.components_).sum(axis=1) / pca.component_std
    assert abs(cosines) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_project_sample_recovers_coefficients_with_feature_weights(seed):
    rng = np.random.default_rng(seed)
    samples = rng.normal(size=(6, 40, 3))
    pca, coefficients = build_pca(samples, 40, rng.uniform(0.1, 2, (40, 1)))
    assert len(pca) == 5
    assert pca.project_sample(samples[2]) == pytest.approx(coefficients[2], abs=1e-3)
    assert pca.synthesise(coefficients[2]) == pytest.approx(samples[2], abs=1e-3)
