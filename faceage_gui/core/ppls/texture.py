"""The PPLS texture model: Gabor jets at the landmarks, regressed on the shape."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.core.ppls.gabor import JET_LENGTH, ComplexArray
from faceage_gui.core.ppls.kernels import MIN_BLEND_WEIGHT
from faceage_gui.core.ppls.linear import centre_local_sets, compute_principal_axes, compute_ridge_pseudoinverse
from faceage_gui.core.ppls.pose_sampling import PoseSampling
from faceage_gui.core.ppls.shape import ShapeModel, flatten_shapes


@dataclass(frozen=True, eq=False)
class TextureModel:
    """A jet is a row of L values: 40 real and imaginary pairs and, with `has_magnitudes`, 40 magnitudes.

    means: (K, N, L).
    shape_to_jets: (K, P, N, L) the paper's H followed by its B, from shape scores to each landmark's jet.
    """

    means: FloatArray
    shape_to_jets: FloatArray

    def synthesise(self, shape: ShapeModel, angles: FloatArray) -> ComplexArray:
        """Synthesise the complex jets (N, 40) at `angles` (eq. 7 and 10)."""
        weights = shape.compute_weights(angles).astype(np.float32)
        scores = (shape.compute_terms(angles)[:, None] @ shape.pose_to_shape)[:, 0].astype(np.float32)
        features = np.zeros(self.means[0].size, np.float32)
        for k in np.flatnonzero(weights > MIN_BLEND_WEIGHT):
            features += weights[k] * (
                self.means[k].ravel() + scores[k] @ self.shape_to_jets[k].reshape(-1, len(features))
            )
        features = features.reshape(self.means[0].shape)
        jets = features[:, : 2 * JET_LENGTH].copy().view(np.complex64)
        if shape.setting.has_magnitudes:
            jets *= np.maximum(features[:, 2 * JET_LENGTH :], 0) / np.maximum(np.abs(jets), 1e-12)
        return jets


def learn_texture(
    shape: ShapeModel,
    sampling: PoseSampling,
    landmarks: FloatArray,
    jets: ComplexArray,
    progress: Progress = ignore_progress,
) -> TextureModel:
    """Learn from the training `landmarks` (M, N, 2) of `shape` and their `jets` (M, N, 40), NaN where occluded."""
    setting = shape.setting
    has_jet = np.isfinite(jets).any(axis=0).all(axis=1)
    if not has_jet.all():
        raise FaceAgeError(f"landmark {has_jet.argmin()} lies outside every view")
    features = np.ascontiguousarray(jets, np.complex64).view(np.float32)
    if setting.has_magnitudes:
        features = np.concatenate([features, np.abs(jets)], axis=2, dtype=np.float32)
    scores = centre_local_sets(flatten_shapes(landmarks), sampling.set_indices)[1] @ shape.bases.mT
    scores_pseudoinverse = compute_ridge_pseudoinverse(scores, setting.ridge).astype(np.float32)
    means, transfers = [], []
    for landmark_index in range(features.shape[1]):
        progress(landmark_index / features.shape[1], "Learning the texture")
        mean, deviations = centre_local_sets(features[:, landmark_index], sampling.set_indices)
        basis = compute_principal_axes(deviations, setting.texture_component_count)
        means.append(mean)
        transfers.append(scores_pseudoinverse @ (deviations @ basis.mT) @ basis)
    return TextureModel(np.stack(means, axis=1), np.stack(transfers, axis=2))
