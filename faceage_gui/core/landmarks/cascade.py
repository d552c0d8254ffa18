"""Cascaded shape regression, after Xiong and De la Torre's supervised descent method.

A point and its mirror partner share one regressor, so arrays have an axis of size 2: the face and its mirror image.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.landmarks.features import MIRRORED_FEATURE_INDICES, FeaturePyramid
from faceage_gui.core.landmarks.initialiser import FLIP_X

_DISPLACEMENT_FEATURE_SCALE = 6
_SHAPE_FEATURE_SCALE = 0.012
_NEIGHBOUR_BIAS_FEATURE = 0.1


@dataclass(frozen=True, eq=False)
class Symmetry:
    """Bilateral symmetry of N points. `half_indices` (H,) holds one point of each pair, and those on the midline."""

    mirror_indices: IndexArray

    @cached_property
    def half_indices(self) -> IndexArray:
        return np.flatnonzero(self.mirror_indices >= np.arange(len(self.mirror_indices)))

    def stack_with_mirror(self, vectors: FloatArray) -> FloatArray:
        """Stack `vectors` (..., N, 2) with their mirror image: (..., 2, N, 2)."""
        return np.stack([vectors, vectors[..., self.mirror_indices, :] * FLIP_X], axis=-3)

    def merge_halves(self, halves: FloatArray) -> FloatArray:
        """Scatter `halves` (..., 2, H, 2) to (..., N, 2), averaging on the midline."""
        merged = np.zeros((*halves.shape[:-3], len(self.mirror_indices), 2))
        merged[..., self.half_indices, :] += halves[..., 0, :, :]
        merged[..., self.mirror_indices[self.half_indices], :] += halves[..., 1, :, :] * FLIP_X
        return merged / np.where(self.mirror_indices == np.arange(len(self.mirror_indices)), 2, 1)[:, None]


@dataclass(frozen=True, eq=False)
class CascadeStage:
    """One stage: each point regresses an update from its patch, then refines it from its neighbours' updates.

    levels: the pyramid levels that the patches come from.
    local_weights: (H, F, 2) weights on `build_local_features`.
    neighbour_indices: (H, M). neighbour_weights: (H, 4 M + 1, 2) weights on `build_neighbour_features`.
    """

    levels: tuple[int, ...]
    local_weights: FloatArray
    neighbour_indices: IndexArray
    neighbour_weights: FloatArray


def build_local_features(
    pyramid: FeaturePyramid,
    levels: tuple[int, ...],
    symmetry: Symmetry,
    points: FloatArray,
    initial_points: FloatArray,
    shape_scores: FloatArray,
) -> FloatArray:
    """Return (2, H, F): descriptors at `points`, their offsets from `initial_points`, `shape_scores` and a bias."""
    half_indices, partner_indices = symmetry.half_indices, symmetry.mirror_indices[symmetry.half_indices]
    descriptors = [pyramid.extract_descriptors(points, level) for level in levels]
    return np.concatenate(
        [
            *(
                np.stack([descriptor[half_indices], descriptor[partner_indices][:, MIRRORED_FEATURE_INDICES]])
                for descriptor in descriptors
            ),
            _DISPLACEMENT_FEATURE_SCALE * symmetry.stack_with_mirror(points - initial_points)[:, half_indices],
            np.broadcast_to(
                _SHAPE_FEATURE_SCALE * shape_scores[:, None], (2, len(half_indices), shape_scores.shape[1])
            ),
            np.ones((2, len(half_indices), 1)),
        ],
        axis=2,
        dtype=np.float32,
    )


def build_neighbour_features(
    symmetry: Symmetry, neighbour_indices: IndexArray, proposals: FloatArray, displacements: FloatArray
) -> FloatArray:
    """Return (..., 2, H, 4 M + 1) from the neighbours' `proposals` and `displacements`, both (..., N, 2)."""
    point_features = np.concatenate(
        [symmetry.stack_with_mirror(proposals), symmetry.stack_with_mirror(displacements)], axis=-1, dtype=np.float32
    )
    neighbour_features = point_features[..., neighbour_indices, :].reshape(
        *point_features.shape[:-2], len(neighbour_indices), -1
    )
    return np.concatenate(
        [neighbour_features, np.full((*neighbour_features.shape[:-1], 1), _NEIGHBOUR_BIAS_FEATURE, np.float32)], axis=-1
    )


def run_cascade(
    stages: tuple[CascadeStage, ...],
    pyramid: FeaturePyramid,
    symmetry: Symmetry,
    initial_points: FloatArray,
    shape_scores: FloatArray,
    confidence: FloatArray,
) -> FloatArray:
    """Refine `initial_points` (N, 2) through `stages`; `confidence` (N, 1) scales each point's updates."""
    points = initial_points
    for stage in stages:
        features = build_local_features(pyramid, stage.levels, symmetry, points, initial_points, shape_scores)
        proposals = symmetry.merge_halves(np.einsum("shf,hfc->shc", features, stage.local_weights))
        displacements = points - initial_points
        features = build_neighbour_features(symmetry, stage.neighbour_indices, confidence * proposals, displacements)
        refinement = symmetry.merge_halves(np.einsum("shf,hfc->shc", features, stage.neighbour_weights))
        points = points + confidence * (proposals + refinement)
    return points
