"""Training poses, and their assignment to the local models."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.ppls.settings import PAPER, PplsSetting

AXES = ("yaw", "pitch", "roll")
PAPER_CENTRES = np.vstack([np.zeros(3), 40 * np.eye(3), -40 * np.eye(3)])
MIN_POSE_COUNT = 5
MIN_SPAN_DEGREES = 2.0
"""An axis with a smaller range is treated as constant."""
_NEIGHBOUR_OFFSETS = np.array(list(product((-1, 0, 1), repeat=3)))
_MIN_SET_SIZE = 20
_MAX_CENTRE_COUNT = 64
_SETS_PER_POSE = 3  # mean overlap of the clustered sets
_POSE_DECIMALS = 1  # poses that round to the same degrees are not distinct
_LINE_DIRECTIONS = _NEIGHBOUR_OFFSETS[14:]  # one of each pair of opposite offsets
_PAPER_RADIUS_DEGREES = 15


@dataclass(frozen=True, eq=False)
class PoseSampling:
    """angles: (M, 3) yaw, pitch and roll in degrees. set_indices: (K, m) each local model's rows of `angles`."""

    angles: FloatArray
    set_indices: IndexArray

    def merge_sets(self) -> PoseSampling:
        """Merge the local sets into one, which gives a single linear model (LPCMAP)."""
        return PoseSampling(self.angles, np.arange(len(self.angles))[None])


def build_sampling(setting: PplsSetting) -> PoseSampling:
    """Build the poses at which to render a 3D head under `setting`."""
    return build_paper_sampling() if setting.name == PAPER.name else build_grid_sampling()


def build_paper_sampling() -> PoseSampling:
    """Build the paper's seven sets, each of 13 lines of 31 one-degree steps through its centre."""
    lines = _LINE_DIRECTIONS[:, None] * np.arange(-_PAPER_RADIUS_DEGREES, _PAPER_RADIUS_DEGREES + 1)[:, None]
    angles = (PAPER_CENTRES[:, None] + lines.reshape(-1, 3)).reshape(-1, 3)
    return PoseSampling(angles, np.arange(len(angles)).reshape(len(PAPER_CENTRES), -1))


def build_grid_sampling(centres_per_axis: int = 6, max_angle_degrees: float = 60.0) -> PoseSampling:
    """Build `centres_per_axis`³ overlapping sets of 27 poses on a grid within ±`max_angle_degrees`."""
    side = 2 * centres_per_axis + 1
    angles = np.array(list(product(np.linspace(-max_angle_degrees, max_angle_degrees, side), repeat=3)))
    centre_indices = np.array(list(product(range(1, side, 2), repeat=3)))
    return PoseSampling(angles, (centre_indices[:, None] + _NEIGHBOUR_OFFSETS) @ (side**2, side, 1))


def find_varying_axes(angles: FloatArray) -> BoolArray:
    """Return a (3,) mask of the axes on which `angles` (M, 3) span at least `MIN_SPAN_DEGREES`."""
    return np.ptp(angles, axis=0) >= MIN_SPAN_DEGREES


def cluster_poses(angles: FloatArray) -> PoseSampling:
    """Cluster arbitrary `angles` (M, 3) into overlapping local sets, whose number grows with the pose count."""
    poses = np.unique(np.round(angles, _POSE_DECIMALS), axis=0)
    if len(angles) >= MIN_POSE_COUNT and not find_varying_axes(angles).any():
        raise FaceAgeError("no axis varies: the pictures must differ in yaw, pitch or roll")
    if len(poses) < MIN_POSE_COUNT:
        raise FaceAgeError(f"too few poses: {len(poses)} distinct; expected at least {MIN_POSE_COUNT}")
    if len(poses) <= _MIN_SET_SIZE:
        return PoseSampling(angles, np.empty(0, int)).merge_sets()
    centres = _compute_cluster_centres(poses, min(_MAX_CENTRE_COUNT, _SETS_PER_POSE * len(poses) // _MIN_SET_SIZE))
    set_size = round(max(_MIN_SET_SIZE / len(poses), _SETS_PER_POSE / len(centres)) * len(angles))
    distances = np.linalg.norm(angles - centres[:, None], axis=-1)
    return PoseSampling(angles, np.argsort(distances, axis=1, kind="stable")[:, :set_size])


def _compute_cluster_centres(poses: FloatArray, count: int) -> FloatArray:
    """Compute `count` k-means centres of `poses` (M, 3), with deterministic farthest-point initialisation."""
    from scipy.cluster.vq import kmeans2, vq

    initial_centres = poses[vq(poses.mean(axis=0)[None], poses)[0]]
    while len(initial_centres) < count:
        initial_centres = np.vstack([initial_centres, poses[vq(poses, initial_centres)[1].argmax()]])
    return kmeans2(poses, initial_centres, minit="matrix")[0]
