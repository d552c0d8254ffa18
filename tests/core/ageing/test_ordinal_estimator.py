import numpy as np

from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.opening import open_photos
from faceage_gui.workflows.training.datasets import read_dataset


def test_estimate_age_is_accurate_on_held_out_subjects(shared_data):
    frontal_records = [
        r for r in read_dataset(shared_data, "london") if r.is_test_split and r.columns["view"] == "front"
    ]
    records = [*frontal_records[:12:4], *read_dataset(shared_data, "fgnet")[:2]]
    estimates = [
        open_photos(ModelSet(), [record.path], ignore_sidecars=True).reconstruction.age_estimate for record in records
    ]
    assert np.mean([abs(estimate.age - record.age) for estimate, record in zip(estimates, records, strict=True)]) < 9
    assert [estimate.sex for estimate in estimates[:3]] == [record.sex for record in records[:3]]
