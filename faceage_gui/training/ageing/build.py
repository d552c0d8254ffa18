"""`faceage train ageing`: the bundled model, from the public data sets."""

from itertools import pairwise
from pathlib import Path

from faceage_gui.core.ageing.model import AgeingModel, compute_head_signature
from faceage_gui.core.ageing.shape.cohort import (
    find_subjects_in_both_strata,
    fit_identity_model,
    fit_longitudinal_segment,
    fit_prototype_segment,
    pool_subjects,
)
from faceage_gui.core.ageing.shape.pls import fit_pls
from faceage_gui.core.ageing.shape.trajectory import STRATA, STRATUM_MID_AGES
from faceage_gui.models.ageing_models import AGEING_MODEL
from faceage_gui.models.bundled import load_head_model
from faceage_gui.training.ageing.examples import read_cross_sectional_records
from faceage_gui.training.ageing.mean_shapes import fit_mean_shape_offsets, sample_balanced_records
from faceage_gui.workflows.training.cohort_fitting import build_cohort, fit_photos, read_ageing_manifest
from faceage_gui.workflows.training.dataset_processor import DatasetProcessor
from faceage_gui.workflows.training.datasets import is_tight_crop

MIN_LONGITUDINAL_SUBJECT_COUNT = 10


def train_bundled_model_to_file(data_directory: Path, output_path: Path, processor: DatasetProcessor) -> AgeingModel:
    """Run `train_bundled_model` and write the result to `output_path`."""
    model = train_bundled_model(data_directory, processor)
    AGEING_MODEL.write(output_path, model, is_private=False)
    return model


def train_bundled_model(data_directory: Path, processor: DatasetProcessor) -> AgeingModel:
    """Fit pooled trajectories to FG-NET, and mean shapes and sparse segments' prototypes to cross-sectional data."""
    fgnet_records = read_ageing_manifest(data_directory / "fgnet" / "manifest.csv", use_landmarks=False)
    longitudinal = build_cohort(fit_photos(fgnet_records, processor, "Fitting FG-NET"))
    # A single data set, so that age is not confounded with the camera.
    records = sample_balanced_records(list(filter(is_tight_crop, read_cross_sectional_records(data_directory))))
    fitted_records = fit_photos(records, processor, "Fitting the cross-section")
    pls, cross_sectional = fit_pls(longitudinal.parameters, longitudinal.ages), build_cohort(fitted_records)
    sparse_pairs = [
        pair
        for pair in pairwise(STRATA)
        if len(find_subjects_in_both_strata(longitudinal, *pair)) < MIN_LONGITUDINAL_SUBJECT_COUNT
    ]
    segments = tuple(
        fit_prototype_segment(cross_sectional, *pair)
        if pair in sparse_pairs
        else pool_subjects(fit_longitudinal_segment(longitudinal, pls, *pair), age)
        for pair, age in zip(pairwise(STRATA), STRATUM_MID_AGES, strict=False)
    )
    return AgeingModel(
        pls,
        segments,
        fit_identity_model(longitudinal),
        fit_mean_shape_offsets(fitted_records),
        compute_head_signature(load_head_model()),
    )
