"""Section 3: 25 landmarks on a rotating sphere."""

from dataclasses import replace
from typing import Any

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.ppls.gabor import VIEW_SIZE_PX
from faceage_gui.core.ppls.head import learn_views
from faceage_gui.core.ppls.pose_sampling import build_sampling
from faceage_gui.core.ppls.settings import DEFAULT, PAPER, PplsSetting
from faceage_gui.core.ppls.views import Views
from faceage_gui.evaluation.pose.trials import (
    TEST_POSE_COUNT,
    compute_pose_errors,
    sample_cube_poses,
    sample_near_poses,
    sample_training_indices,
    summarise_errors,
)

_RADIUS_PX = 60
_MIN_VISIBLE_Z = 0.1


def project_sphere_views(angles: FloatArray, round_to_pixels: bool = True, simulate_occlusion: bool = True) -> Views:
    """Project a 5 by 5 grid on the unit sphere orthographically, at `angles` (M, 3) in degrees."""
    x, y = np.mgrid[-0.5:0.5:5j, -0.5:0.5:5j].reshape(2, -1)
    grid = np.column_stack([x, y, np.sqrt(1 - x**2 - y**2)])
    rotated_grid = grid @ np.array([Pose(*pose).rotation for pose in angles.tolist()]).mT
    points = (VIEW_SIZE_PX - 1) / 2 + rotated_grid[..., :2] * (_RADIUS_PX, -_RADIUS_PX)
    return Views(
        np.rint(points) if round_to_pixels else points,
        (rotated_grid[..., 2] < _MIN_VISIBLE_Z) & simulate_occlusion,
        None,
    )


def run_sphere_experiment(pose_count: int = TEST_POSE_COUNT) -> list[dict[str, Any]]:
    """Return one row for each of the paper's conditions and each pose set."""
    ideal = replace(PAPER, has_pairwise_terms=True, shape_component_count=6)
    return [
        *_evaluate_condition(
            "one-shot, pairwise K, 6 components, exact points",
            ideal,
            pose_count,
            skip_iteration=True,
            round_to_pixels=False,
        ),
        *_evaluate_condition("one-shot, pairwise K, 6 components", ideal, pose_count, skip_iteration=True),
        *_evaluate_condition("one-shot", PAPER, pose_count, skip_iteration=True),
        *_evaluate_condition("one-shot, occlusion", PAPER, pose_count, skip_iteration=True, simulate_occlusion=True),
        *_evaluate_condition("paper, occlusion", PAPER, pose_count, simulate_occlusion=True),
        *_evaluate_condition("LPCMAP, occlusion", PAPER, pose_count, simulate_occlusion=True, use_single_model=True),
        *_evaluate_condition("default, occlusion", DEFAULT, pose_count, simulate_occlusion=True),
    ]


def _evaluate_condition(
    system: str,
    setting: PplsSetting,
    pose_count: int,
    *,
    skip_iteration: bool = False,
    round_to_pixels: bool = True,
    simulate_occlusion: bool = False,
    use_single_model: bool = False,
) -> list[dict[str, Any]]:
    sampling, degrade_training = build_sampling(setting), not setting.has_exact_views
    training_views = project_sphere_views(
        sampling.angles, round_to_pixels and degrade_training, simulate_occlusion and degrade_training
    )
    model = learn_views(sampling.merge_sets() if use_single_model else sampling, training_views, setting)
    test_sets = {
        "training": sampling.angles[sample_training_indices(sampling, pose_count)],
        "near": sample_near_poses(pose_count),
        "cube": sample_cube_poses(pose_count),
    }
    return [
        {"system": system, "poses": name}
        | summarise_errors(
            [
                compute_pose_errors(
                    model, poses, project_sphere_views(poses, round_to_pixels, simulate_occlusion), skip_iteration
                )
            ]
        )
        for name, poses in test_sets.items()
    ]
