"""Training a user's own ageing model from a manifest of longitudinal photos."""

from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from faceage_gui.core.ageing.model import AgeingModel
from faceage_gui.core.ageing.shape.cohort import (
    POOL_SIZE,
    find_subjects_in_both_strata,
    fit_identity_model,
    fit_longitudinal_segment,
)
from faceage_gui.core.ageing.shape.pls import fit_pls
from faceage_gui.core.ageing.shape.trajectory import STRATA
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.outputs import create_model_outputs
from faceage_gui.models.ageing_models import AGEING_MODEL
from faceage_gui.workflows.training.cohort_fitting import build_cohort, fit_photos, read_ageing_manifest
from faceage_gui.workflows.training.dataset_processor import DatasetProcessor

_MIN_COVARIANCE_SUBJECT_COUNT = 30
"""The number of subjects with several photos from which the identity model is refitted."""


def train_custom_model_to_file(manifest_path: Path, output_path: Path, processor: DatasetProcessor) -> AgeingModel:
    """Run `train_custom_model` and write the result to `output_path`, which must not be one of the input files."""
    input_paths = chain.from_iterable(
        (record.path, *map(Path, record.columns.values())) for record in read_ageing_manifest(manifest_path)
    )
    # The caller has confirmed any other replacement.
    create_model_outputs(output_path, ".model", [manifest_path, *input_paths]).check_paths(overwrite=True)
    model = train_custom_model(manifest_path, processor)
    AGEING_MODEL.write(output_path, model, is_private=True)  # a user's model contains individual faces
    return model


def train_custom_model(manifest_path: Path, processor: DatasetProcessor) -> AgeingModel:
    """Return the bundled model, refitting each segment that `POOL_SIZE` subjects of the manifest span."""
    cohort = build_cohort(fit_photos(read_ageing_manifest(manifest_path), processor))
    bundled_model = processor.models.ageing
    is_spanned = [len(find_subjects_in_both_strata(cohort, *pair)) >= POOL_SIZE for pair in pairwise(STRATA)]
    if not any(is_spanned):
        bands = ", ".join(f"{first}–{last}" for first, last in STRATA)
        failures = processor.failures
        detail = f"; {len(failures)} failed, the first: {failures[0]}" if failures else ""
        raise FaceAgeError(
            f"{manifest_path}: needs {POOL_SIZE} people with photos in two neighbouring age bands ({bands}){detail}"
        )
    pls = fit_pls(cohort.parameters, cohort.ages)
    segments = tuple(
        fit_longitudinal_segment(cohort, pls, *pair) if has_subjects else bundled_segment
        for pair, has_subjects, bundled_segment in zip(
            pairwise(STRATA), is_spanned, bundled_model.segments, strict=True
        )
    )
    can_fit_identity = (np.bincount(cohort.subject_ids) > 1).sum() >= _MIN_COVARIANCE_SUBJECT_COUNT
    identity_model = fit_identity_model(cohort) if can_fit_identity else bundled_model.identity_model
    return replace(bundled_model, pls=pls, segments=segments, identity_model=identity_model)
