from itertools import pairwise

import numpy as np

from faceage_gui.core.ageing.model import compute_head_signature
from faceage_gui.core.ageing.shape.trajectory import (
    STRATA,
)
from faceage_gui.models.ageing_models import load_ageing_model
from faceage_gui.models.bundled import load_head_model


def test_bundled_model_is_pooled_and_matches_bundled_head():
    model = load_ageing_model()
    assert len(model.segments) == len(list(pairwise(STRATA)))
    assert all(
        segment.subject_counts.min() >= 3 and segment.subject_counts.sum() >= 10
        for segment in model.segments
        if segment.is_longitudinal
    )
    assert model.find_cross_sectional_age_ranges()[-1][1] == 90
    np.testing.assert_allclose(
        model.head_signature, compute_head_signature(load_head_model()), rtol=1e-4, err_msg="run `faceage train ageing`"
    )
