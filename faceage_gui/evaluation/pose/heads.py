"""Section 4: accuracy and generalisation on rendered heads, PPLS against one linear model."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.ppls import gabor
from faceage_gui.core.ppls.head import learn_views
from faceage_gui.core.ppls.model import PoseModel
from faceage_gui.core.ppls.pose_sampling import PoseSampling, build_grid_sampling, build_paper_sampling
from faceage_gui.core.ppls.settings import DEFAULT, PAPER
from faceage_gui.core.ppls.views import ViewRenderer, Views
from faceage_gui.evaluation.pose.trials import (
    TEST_POSE_COUNT,
    PoseErrors,
    compute_pose_errors,
    sample_cube_poses,
    sample_near_poses,
    sample_training_indices,
    summarise_errors,
)

COMPONENT_COUNTS = (2, 3, 4, 6, 8, 12)
LARGE_ANGLE_POSES = np.array([[48, 4, -3], [-47, -5, 4], [5, 46, 3], [-4, -45, -5], [3, 5, 49], [-5, -3, -48]], float)
INTERMEDIATE_POSES = np.array(
    [[24, 22, 3], [-25, 2, 23], [3, -23, -24], [-22, -24, 20], [28, -20, 25], [-30, 25, -28]], float
)
_CURVE_POSE_STRIDE = 5
"""Stride over the test poses for the curves of error against component count."""


@dataclass(eq=False)
class HeadExperimentResults:
    """Each list has one entry per head.

    errors: by system and pose set.
    errors_by_component_count: by system, pose set and shape component count.
    occluded_fractions: the fraction of occluded landmarks, by pose set.
    """

    errors: dict[tuple[str, str], list[PoseErrors]] = field(default_factory=lambda: defaultdict(list))
    errors_by_component_count: dict[tuple[str, str, int], list[PoseErrors]] = field(
        default_factory=lambda: defaultdict(list)
    )
    occluded_fractions: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "system": system,
                "poses": poses,
                "heads": len(errors),
                "hidden": round(float(np.mean(self.occluded_fractions[poses])), 3),
            }
            | summarise_errors(errors)
            for (system, poses), errors in self.errors.items()
        ]


def run_head_experiment(
    subject_factories: Sequence[Callable[[], ViewRenderer]],
    pose_count: int = TEST_POSE_COUNT,
    progress: Progress = ignore_progress,
) -> HeadExperimentResults:
    """Evaluate each subject, created lazily. Test landmarks are rounded to pixels and subject to occlusion."""
    results = HeadExperimentResults()
    for index, create_subject in enumerate(subject_factories):
        progress(index / len(subject_factories), f"Head {index + 1} of {len(subject_factories)}")
        _evaluate_subject(create_subject(), pose_count, results)
    return results


def train_pose_models(subject: ViewRenderer) -> tuple[dict[str, PoseModel], Views]:
    """Return the three models by system name, and the training views of the paper's two."""
    training_views, grid = subject.render_views(build_paper_sampling().angles), build_grid_sampling()
    models = {
        system: learn_views(sampling, training_views, PAPER) for system, sampling in _build_paper_samplings().items()
    }
    return models | {
        "default": learn_views(grid, subject.render_views(grid.angles, is_exact=True), DEFAULT)
    }, training_views


def _build_paper_samplings() -> dict[str, PoseSampling]:
    return {"paper": build_paper_sampling(), "LPCMAP": build_paper_sampling().merge_sets()}


def _evaluate_subject(subject: ViewRenderer, pose_count: int, results: HeadExperimentResults) -> None:
    paper_sampling = build_paper_sampling()
    models, training_views = train_pose_models(subject)
    training_indices = sample_training_indices(paper_sampling, pose_count)
    test_sets: dict[str, tuple[FloatArray, Views]] = {
        "training": (paper_sampling.angles[training_indices], training_views[training_indices])
    }
    for name, poses in (("near", sample_near_poses(pose_count)), ("cube", sample_cube_poses(pose_count))):
        test_sets[name] = poses, subject.render_views(poses)
    for name, (poses, views) in test_sets.items():
        results.occluded_fractions[name].append(float(views.is_occluded.mean()))
        for system, model in models.items():
            results.errors[system, name].append(compute_pose_errors(model, poses, views))
    for system, sampling in _build_paper_samplings().items():
        for component_count in COMPONENT_COUNTS:
            model = learn_views(
                sampling, replace(training_views, jets=None), replace(PAPER, shape_component_count=component_count)
            )
            for name in ("training", "near"):
                poses, views = test_sets[name]
                results.errors_by_component_count[system, name, component_count].append(
                    compute_pose_errors(model, poses[::_CURVE_POSE_STRIDE], views[::_CURVE_POSE_STRIDE])
                )


def reconstruct_sample_views(subject: ViewRenderer, models: dict[str, PoseModel]) -> dict[str, list[Image]]:
    """Return rows of images by caption: the ground truth, and each model's analysis-synthesis result.

    Columns are `LARGE_ANGLE_POSES`, then `INTERMEDIATE_POSES`.
    """
    poses = np.vstack([LARGE_ANGLE_POSES, INTERMEDIATE_POSES])
    views = subject.render_views(poses)
    assert views.jets is not None
    samples = {
        "Test view": [subject.render_image(pose) for pose in poses],
        "Its own jets": [gabor.reconstruct_image(*graph) for graph in zip(views.landmarks, views.jets, strict=True)],
    }
    for system, model in models.items():
        samples[system] = [model.reconstruct(model.shape.analyse(landmarks)) for landmarks in views.landmarks]
    return samples
