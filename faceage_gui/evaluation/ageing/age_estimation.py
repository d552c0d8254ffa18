"""Error of age and sex estimation on held-out subjects."""

from pathlib import Path
from typing import Any

import numpy as np

from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_landmarks
from faceage_gui.io.images import read_photo
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.parsing import attach_parsing
from faceage_gui.workflows.training.dataset_processor import DatasetProcessor, PhotoFeatures
from faceage_gui.workflows.training.datasets import PhotoRecord, read_dataset

_ADULT_AGE_YEARS = 18


def evaluate_age_estimation(data_directory: Path, processor: DatasetProcessor) -> list[dict[str, Any]]:
    models = ModelSet()

    def evaluate_photo(record: PhotoRecord) -> PhotoFeatures:
        image = read_photo(record.path).image
        fit_input = attach_parsing(models, FitInput(image, processor.detect_face(record, image)))
        estimate = models.skin.estimate_age(models.head, fit_landmarks(models.head, [fit_input]), fit_input)
        return {"result": np.array([estimate.age - (record.age or 0), estimate.sex == record.sex])}

    fgnet = read_dataset(data_directory, "fgnet")
    datasets = {
        "FG-NET, under 18": [record for record in fgnet if (record.age or 0) < _ADULT_AGE_YEARS],
        "FG-NET, adults": [record for record in fgnet if (record.age or 0) >= _ADULT_AGE_YEARS],
        "London": [
            record
            for record in read_dataset(data_directory, "london")
            if record.is_test_split and record.age and record.columns["view"] == "front"
        ],
        "FairFace": [record for record in read_dataset(data_directory, "fairface") if record.is_test_split],
    }
    rows = []
    for name, records in datasets.items():
        age_errors, is_sex_correct = np.transpose(
            [features["result"] for _, features in processor.map_records(f"Estimating {name}", records, evaluate_photo)]
        )
        statistics = {
            "mean_error": np.abs(age_errors).mean(),
            "bias": age_errors.mean(),
            "sex_right": is_sex_correct.mean(),
        }
        rows.append({"set": name, "photos": len(age_errors), **statistics})
    return rows
