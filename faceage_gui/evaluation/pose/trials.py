"""Test poses, and the errors of a model at them."""

from dataclasses import dataclass, replace

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.ppls.gabor import compute_jet_similarity
from faceage_gui.core.ppls.model import PoseModel
from faceage_gui.core.ppls.pose_sampling import PAPER_CENTRES, PoseSampling
from faceage_gui.core.ppls.views import Views

TEST_POSE_COUNT = 804


def sample_near_poses(pose_count: int = TEST_POSE_COUNT) -> FloatArray:
    """Return (pose_count, 3) angles, alternately 20-80% between adjacent centres and within 10 degrees of one."""
    rng = np.random.default_rng(1)
    distances = np.linalg.norm(PAPER_CENTRES - PAPER_CENTRES[:, None], axis=2)
    neighbours = np.argwhere((distances > 0) & (distances < distances.max()))
    start, end = PAPER_CENTRES[rng.choice(neighbours, pose_count).T]
    poses = start + rng.uniform(0.2, 0.8, (pose_count, 1)) * (end - start)
    poses[1::2] = (rng.choice(PAPER_CENTRES, pose_count) + rng.uniform(-10, 10, (pose_count, 3)))[1::2]
    return poses


def sample_cube_poses(pose_count: int = TEST_POSE_COUNT) -> FloatArray:
    """Return (pose_count, 3) angles, uniform within ±50 degrees on each axis."""
    return np.random.default_rng(2).uniform(-50, 50, (pose_count, 3))


def sample_training_indices(sampling: PoseSampling, pose_count: int = TEST_POSE_COUNT) -> IndexArray:
    """Return (pose_count,) indices into `sampling.angles`, for the paper's accuracy test."""
    return np.random.default_rng(3).permutation(len(sampling.angles))[:pose_count]


@dataclass(frozen=True, eq=False)
class PoseErrors:
    """For each test view (M,): mean degrees over the axes; mean pixels and jet similarity over visible landmarks."""

    estimated_angles: FloatArray
    pose: FloatArray
    shape: FloatArray
    similarity: FloatArray | None = None


def compute_pose_errors(model: PoseModel, poses: FloatArray, views: Views, skip_iteration: bool = False) -> PoseErrors:
    """Run analysis and synthesis on each view. With `skip_iteration`, both get the true pose, as in the paper."""
    shape, landmarks = model.shape, views.landmarks
    if skip_iteration:
        estimated_angles = np.array(
            [shape.analyse_single_pass(points, pose) for points, pose in zip(landmarks, poses, strict=True)]
        )
    else:
        estimated_angles = np.array([shape.analyse(points) for points in landmarks])
    synthesised = np.array([shape.synthesise(angles) for angles in (poses if skip_iteration else estimated_angles)])
    shape_errors = np.nanmean(np.linalg.norm(synthesised - landmarks, axis=2), axis=1)
    errors = PoseErrors(estimated_angles, np.abs(estimated_angles - poses).mean(axis=1), shape_errors)
    if model.texture is None or views.jets is None:
        return errors
    similarities = compute_jet_similarity(np.array([model.jets(angles) for angles in estimated_angles]), views.jets)
    return replace(errors, similarity=np.nanmean(similarities, axis=1))


def summarise_errors(errors: list[PoseErrors]) -> dict[str, float]:
    """Return means and standard deviations over all views of all subjects."""
    statistics: dict[str, float] = {}
    for name, unit in (("pose", "_deg"), ("shape", "_px"), ("similarity", "")):
        if getattr(errors[0], name) is not None:
            values = np.concatenate([getattr(subject_errors, name) for subject_errors in errors])
            statistics |= {name + unit: round(float(values.mean()), 4), f"{name}_sd": round(float(values.std()), 4)}
    return statistics
