import numpy as np
import pytest

from faceage_gui.core.imaging.gradients import StructureTensor


def test_coherence_separates_parallel_from_isotropic_gradients():
    dx, dy = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    parallel = StructureTensor.from_gradients(dx, -2 * dx).blur_components(8)
    isotropic = StructureTensor.from_gradients(dx, dy).blur_components(8)
    assert parallel.compute_coherence(epsilon=1e-9) == pytest.approx(1, abs=1e-4)
    assert np.median(isotropic.compute_coherence(epsilon=1e-9)) < 0.1
