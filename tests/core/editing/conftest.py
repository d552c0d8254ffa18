import numpy as np
import pytest

from faceage_gui.core.editing.editor import ShapeEditor
from faceage_gui.models.bundled import load_head_model


@pytest.fixture(scope="module")
def model():
    return load_head_model()


@pytest.fixture(scope="module")
def sample_head(model):
    """Return a function that samples the vertices of a random head, at the scale of its age."""
    growth = model.growth

    def sample_vertices(age, seed):
        # The covariance has repeated eigenvalues, so the default SVD gives other samples with each BLAS kernel.
        # The Cholesky factor is unique.
        coefficients = np.random.default_rng(seed).multivariate_normal(
            growth.interpolate_coefficients(age), growth.covariance, method="cholesky"
        )
        return model.shape.synthesise(coefficients).astype(float) * growth.interpolate_scale(age)

    return sample_vertices


@pytest.fixture(scope="module")
def heads(sample_head):
    return [sample_head(age, age) for age in range(18, 78, 6)]


@pytest.fixture(scope="module")
def editor(model, heads):
    return ShapeEditor(model, heads[2])
