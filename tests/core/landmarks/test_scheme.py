import numpy as np
import pytest

from faceage_gui.core.geometry.transforms import apply_affine
from faceage_gui.core.landmarks.recognition import recognise_scheme
from faceage_gui.models.landmark_schemes import SCHEME_NAMES, load_landmark_scheme


def make_random_similarity(rng):
    complex_scale = rng.uniform(50, 200) * np.exp(1j * rng.uniform(-3, 3))
    return np.column_stack(
        [[[complex_scale.real, -complex_scale.imag], [complex_scale.imag, complex_scale.real]], rng.uniform(0, 500, 2)]
    )


@pytest.mark.parametrize("name", SCHEME_NAMES)
def test_bundled_scheme_has_consistent_fields(name):
    scheme = load_landmark_scheme(name)
    assert len(set(scheme.point_names)) == len(scheme) == len(scheme.anchors) > max(map(max, scheme.curves))
    np.testing.assert_array_equal(scheme.mirror_indices[scheme.mirror_indices], np.arange(len(scheme)))
    assert np.isfinite(scheme.anchors.weights[list(scheme.guided_indices)]).all()
    if not name.startswith("profile"):
        np.testing.assert_allclose(scheme.mean_shape[scheme.mirror_indices] * (-1, 1), scheme.mean_shape, atol=0.02)


@pytest.mark.parametrize("name", SCHEME_NAMES)
def test_recognise_scheme_matches_shape_and_rejects_permuted_points(name):
    rng, candidates = np.random.default_rng(0), [load_landmark_scheme(name) for name in SCHEME_NAMES]
    mean_shape = load_landmark_scheme(name).mean_shape
    points = apply_affine(mean_shape + rng.normal(0, 0.05, mean_shape.shape), make_random_similarity(rng))
    assert recognise_scheme(points, (), candidates).name == name
    assert recognise_scheme(rng.permutation(points), (), candidates) is None
