"""Training of the delineator by cascaded regression. Each stage trains on the previous one's out-of-fold output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.core.landmarks.cascade import CascadeStage, Symmetry, build_local_features, build_neighbour_features
from faceage_gui.core.landmarks.delineator import Delineator
from faceage_gui.core.landmarks.features import FeaturePyramid
from faceage_gui.core.landmarks.uncertainty import UNCERTAINTY_LEVELS
from faceage_gui.training.landmarks.examples import TrainingExample, degrade_image
from faceage_gui.training.landmarks.initialiser import train_shape_initialiser
from faceage_gui.training.landmarks.uncertainty import (
    compute_symmetric_distances,
    estimate_error_coupling,
    train_uncertainty_model,
)

FOLD_COUNT = 5


@dataclass(frozen=True)
class CascadeSettings:
    """Hyperparameters of the cascade.

    `stages` holds each stage's pyramid levels and ridge penalty. `perturbation_count` is the number of initial shapes
    for each photo.
    """

    stages: tuple[tuple[tuple[int, ...], float], ...] = (((2, 3), 0.001), ((1, 2), 0.0015), ((0, 2), 0.002))
    perturbation_count: int = 20
    perturbation_scale: float = 1.1
    neighbour_count: int = 24
    shared_ridge_penalty: float = 0.0015


def train_delineator(
    examples: Sequence[TrainingExample],
    mirror_indices: IndexArray,
    settings: CascadeSettings = CascadeSettings(),
    progress: Progress = ignore_progress,
) -> Delineator:
    """Train on `examples`, with folds by subject. `mirror_indices` (N,) pairs the left and right landmarks."""
    subjects = np.unique([example.subject for example in examples], return_inverse=True)[1]
    if len(set(subjects)) < 2 * FOLD_COUNT:
        raise FaceAgeError(f"the examples have {len(set(subjects))} subjects; expected at least {2 * FOLD_COUNT}")
    rng, symmetry = np.random.default_rng(0), Symmetry(mirror_indices)
    face_mesh_points = [points for example in examples if (points := example.detection.points) is not None]
    annotated_points = [example.points for example in examples]
    initialiser, annotation_bias = train_shape_initialiser(face_mesh_points, annotated_points, symmetry)
    aligned_detections = [initialiser.align_detection(points) for points in face_mesh_points]
    ground_truth = np.array(
        [
            aligned.map_from_photo(example.points) - annotation_bias
            for aligned, example in zip(aligned_detections, examples, strict=True)
        ]
    )
    initial_shapes = np.array([initialiser.predict_landmarks(aligned) for aligned in aligned_detections])
    shape_scores = [initialiser.compute_shape_scores(aligned) for aligned in aligned_detections]
    pyramids = [
        [
            FeaturePyramid.from_image(image, example.detection, aligned.to_photo)
            for image in (example.image, degrade_image(example, rng))
        ]
        for aligned, example in zip(aligned_detections, examples, strict=True)
    ]
    distances = compute_symmetric_distances(initialiser.mean_landmarks[:, :2], symmetry)
    neighbour_indices = distances[symmetry.half_indices].argsort(axis=1)[:, : settings.neighbour_count]
    folds = np.repeat(subjects % FOLD_COUNT, 2 * settings.perturbation_count)
    points, stages = initial_shapes, []
    for stage_index, (levels, penalty) in enumerate(settings.stages):
        progress(stage_index / len(settings.stages), f"Training stage {stage_index + 1}")
        # Other examples' residuals are the most realistic perturbations. Initial shape 0 is unperturbed.
        sampled_indices = rng.integers(len(ground_truth), size=(len(ground_truth), settings.perturbation_count))
        sampled_residuals = (ground_truth - points)[sampled_indices]
        signs = rng.choice([-1, 1], (*sampled_residuals.shape[:2], 1, 1))
        perturbations = settings.perturbation_scale * sampled_residuals * signs
        start_shapes = points[:, None] + perturbations * (np.arange(settings.perturbation_count) > 0)[:, None, None]
        features = np.array(
            [
                _build_perturbed_features(
                    pyramids[index], levels, symmetry, start_shapes[index], initial_shapes[index], shape_scores[index]
                )
                for index in range(len(ground_truth))
            ]
        )
        residuals = ground_truth[:, None] - start_shapes
        local_weights, local_updates = _fit_regressors(features, residuals, symmetry, folds, penalty)
        displacements = start_shapes - initial_shapes[:, None]
        features = build_neighbour_features(symmetry, neighbour_indices, local_updates, displacements)
        shared_weights, shared_updates = _fit_regressors(
            features, residuals - local_updates, symmetry, folds, settings.shared_ridge_penalty
        )
        stages.append(CascadeStage(levels, local_weights, neighbour_indices, shared_weights))
        points = points + local_updates[:, 0] + shared_updates[:, 0]
    final_features = [
        build_local_features(
            pyramids[index][0], UNCERTAINTY_LEVELS, symmetry, points[index], initial_shapes[index], shape_scores[index]
        )
        for index in range(len(ground_truth))
    ]
    uncertainty_model = train_uncertainty_model(
        np.array(final_features), points - initial_shapes, ground_truth - points, symmetry, subjects % FOLD_COUNT
    )
    coupling = estimate_error_coupling(ground_truth - points, initialiser.mean_landmarks[:, :2], symmetry)
    initialiser = replace(
        initialiser, basis=initialiser.basis.astype(np.float32), weights=initialiser.weights.astype(np.float32)
    )
    return Delineator(initialiser, mirror_indices, tuple(stages), annotation_bias, uncertainty_model, coupling)


def _build_perturbed_features(
    pyramids: Sequence[FeaturePyramid],
    levels: tuple[int, ...],
    symmetry: Symmetry,
    start_shapes: FloatArray,
    initial_shape: FloatArray,
    shape_scores: FloatArray,
) -> list[FloatArray]:
    """Return the features at each of `start_shapes` (J, N, 2); every fourth uses the degraded `pyramids[1]`."""
    return [
        build_local_features(pyramids[index % 4 == 3], levels, symmetry, shape, initial_shape, shape_scores)
        for index, shape in enumerate(start_shapes)
    ]


def _fit_regressors(
    features: FloatArray, residuals: FloatArray, symmetry: Symmetry, folds: IndexArray, penalty: float
) -> tuple[FloatArray, FloatArray]:
    """Fit a ridge regression for each landmark from `features` (P, J, 2, H, F) to `residuals` (P, J, N, 2).

    Return the weights (H, F, 2) and the out-of-fold predictions (P, J, N, 2).
    """
    targets = symmetry.stack_with_mirror(residuals)[..., symmetry.half_indices, :].astype(np.float32)
    weights, predictions = [], np.empty_like(targets)
    for point_index in range(len(symmetry.half_indices)):
        x, y = features[..., point_index, :].reshape(len(folds), -1), targets[..., point_index, :].reshape(-1, 2)
        point_weights, predicted = _fit_ridge(x, y, folds, penalty)
        weights.append(point_weights)
        predictions[..., point_index, :] = predicted.reshape(*targets.shape[:3], 2)
    return np.array(weights, np.float32), symmetry.merge_halves(predictions)


def _fit_ridge(x: FloatArray, y: FloatArray, folds: IndexArray, penalty: float) -> tuple[FloatArray, FloatArray]:
    """Return the ridge weights and the out-of-fold predictions of `y` from `x`.

    Large targets are down-weighted, because the objective is the mean distance, not the mean squared distance.
    """
    distances = np.linalg.norm(y, axis=1, keepdims=True)
    sqrt_weights = 1 / np.sqrt(1 + distances / (2 * distances.mean()))
    sqrt_weights /= np.sqrt((sqrt_weights**2).mean())
    fold_data = [((x * sqrt_weights)[folds == fold], (y * sqrt_weights)[folds == fold]) for fold in range(FOLD_COUNT)]
    grams, moments = [a.T @ a for a, _ in fold_data], [a.T @ b for a, b in fold_data]
    gram, moment = sum(grams) + penalty * len(x) * np.eye(x.shape[1], dtype=np.float32), sum(moments)
    predicted = np.empty_like(y)
    for fold in range(FOLD_COUNT):
        factor = cho_factor(gram - grams[fold], check_finite=False)
        predicted[folds == fold] = x[folds == fold] @ cho_solve(factor, moment - moments[fold])
    return cho_solve(cho_factor(gram), moment), predicted
