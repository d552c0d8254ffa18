"""Error of automatic delineation against published landmarks, on held-out subjects."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.geometry.transforms import apply_affine
from faceage_gui.core.landmarks.correction import move_points
from faceage_gui.core.landmarks.delineator import Delineator
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.models.landmark_schemes import get_mirror_indices, load_landmark_scheme
from faceage_gui.models.model_set import ModelSet
from faceage_gui.training.landmarks.cascade import train_delineator
from faceage_gui.training.landmarks.examples import TrainingExample, degrade_image, read_examples

_MODELS = ModelSet()

FOLD_COUNT = 5
CORRECTION_COUNT = 10
REGION_INDICES = {
    "irises and lids": range(34),
    "nose": [*range(50, 71), *range(179, 183)],
    "brows": range(71, 87),
    "lips": range(87, 109),
    "ears": [*range(109, 125), *range(185, 189)],
    "jaw": range(125, 134),
    "hairline": range(134, 145),
    "head oval and neck": [*range(145, 158), 183, 184],
}
# Points that FRL-189 and FG-NET both define: pupils, corners and middles of the lids and lips, nose base, chin.
FRL189_TO_FGNET_INDICES = {0: 31, 1: 36, 18: 27, 20: 28, 22: 29, 29: 30, 27: 32, 25: 33, 23: 34, 32: 35, 55: 41}
FRL189_TO_FGNET_INDICES |= {87: 48, 90: 51, 93: 54, 106: 57, 96: 64, 101: 61, 129: 7}


def evaluate_delineation(data_directory: Path, progress: Progress = ignore_progress) -> dict[str, dict[str, float]]:
    """Cross-validate the delineator; return tables of mean errors, in per cent of the interpupillary distance."""
    examples = list(read_examples(data_directory, "london"))
    rng, scheme = np.random.default_rng(1), load_landmark_scheme("frl189")
    errors: dict[str, list[FloatArray]] = defaultdict(list)
    for fold in range(FOLD_COUNT):
        progress(fold / FOLD_COUNT, f"Fold {fold + 1} of {FOLD_COUNT}")
        model = train_delineator(
            [example for example in examples if int(example.subject) % FOLD_COUNT != fold], get_mirror_indices("frl189")
        )
        for example in (example for example in examples if int(example.subject) % FOLD_COUNT == fold):
            for name, values in _evaluate_example(model, scheme, example, rng).items():
                errors[name].append(values)
    table = {name: np.array(values) for name, values in errors.items()}
    refined_errors, is_uncertain, is_automatic = (
        table["refined"],
        table["is_uncertain"].astype(bool),
        table["is_automatic"].astype(bool),
    )
    mean_point_errors = np.broadcast_to(refined_errors.mean(axis=0), refined_errors.shape)
    condition_labels = {"initial": "network alone", "refined": "with image evidence", "degraded": "spoiled photos"}
    return {
        "points 0-108": {label: table[name][:, :109].mean() for name, label in condition_labels.items()},
        "all 189 points": {label: table[name].mean() for name, label in condition_labels.items()},
        "by part": {region: refined_errors[:, list(points)].mean() for region, points in REGION_INDICES.items()},
        "doubt": {
            "per cent of points marked": 100 * is_uncertain.mean(),
            "marked points": refined_errors[is_uncertain].mean(),
            "the same points' usual error": mean_point_errors[is_uncertain].mean(),
            "other points": refined_errors[~is_uncertain].mean(),
        },
        f"the rest, as the worst point is corrected {CORRECTION_COUNT} times": {
            "before": refined_errors[is_automatic].mean(),
            "after": table["corrected"][is_automatic].mean(),
        },
        f"FG-NET, {len(FRL189_TO_FGNET_INDICES)} shared points": _evaluate_fgnet(data_directory),
    }


def _compute_errors(points: FloatArray, ground_truth: FloatArray) -> FloatArray:
    """Return (N,) errors in per cent of the interpupillary distance; points 0 and 1 are the pupils."""
    return 100 * np.linalg.norm(points - ground_truth, axis=1) / np.linalg.norm(ground_truth[0] - ground_truth[1])


def _predict_initial_landmarks(model: Delineator, example: TrainingExample) -> FloatArray:
    assert example.detection.points is not None
    aligned_detection = model.initialiser.align_detection(example.detection.points)
    return apply_affine(
        model.initialiser.predict_landmarks(aligned_detection) + model.lateral_bias, aligned_detection.to_photo
    )


def _evaluate_example(
    model: Delineator, scheme: LandmarkScheme, example: TrainingExample, rng: np.random.Generator
) -> dict[str, FloatArray]:
    points, uncertainty = model(example.image, example.detection)
    scheme = replace(scheme, error_covariance_factor=model.error_covariance_factor)
    landmarks = Landmarks(scheme, points, np.zeros(len(points), bool), automatic_points=points, uncertainty=uncertainty)
    for _ in range(CORRECTION_COUNT):
        worst_indices = [int(_compute_errors(landmarks.points, example.points).argmax())]
        landmarks = move_points(landmarks, worst_indices, example.points[worst_indices])
    degraded_image = degrade_image(example, rng)
    return {
        "initial": _compute_errors(_predict_initial_landmarks(model, example), example.points),
        "refined": _compute_errors(points, example.points),
        "degraded": _compute_errors(
            model(degraded_image, _MODELS.detector.detect_faces(degraded_image)[0])[0], example.points
        ),
        "is_uncertain": (uncertainty >= 1).astype(float),
        "corrected": _compute_errors(landmarks.points, example.points),
        "is_automatic": landmarks.is_automatic.astype(float),
    }


def _evaluate_fgnet(data_directory: Path) -> dict[str, float]:
    """Evaluate on FG-NET, whose children, smiles, poses and old prints are outside the training set."""
    model, frl189_indices, fgnet_indices = (
        _MODELS.delineator,
        list(FRL189_TO_FGNET_INDICES),
        list(FRL189_TO_FGNET_INDICES.values()),
    )
    initial_errors, refined_errors = [], []
    for example in read_examples(data_directory, "fgnet"):
        initial_errors.append(
            _compute_errors(_predict_initial_landmarks(model, example)[frl189_indices], example.points[fgnet_indices])
        )
        refined_errors.append(
            _compute_errors(model(example.image, example.detection)[0][frl189_indices], example.points[fgnet_indices])
        )
    return {"network alone": float(np.mean(initial_errors)), "with image evidence": float(np.mean(refined_errors))}
