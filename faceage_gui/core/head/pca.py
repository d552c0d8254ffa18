"""Principal components of shapes or colours in correspondence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceage_gui.core.arrays import FloatArray

_MIN_RELATIVE_EIGENVALUE = 1e-6


@dataclass(frozen=True, eq=False)
class Pca:
    """`mean` of any shape S, and `basis` (K, *S), each component one standard deviation long.

    The components are orthogonal once multiplied by `feature_weights`, which broadcasts to S.
    """

    mean: FloatArray
    basis: FloatArray
    feature_weights: FloatArray | None = None

    def __len__(self) -> int:
        return len(self.basis)

    @cached_property
    def component_std(self) -> FloatArray:
        """(K,) the weighted norm of each component."""
        return np.array([np.linalg.norm(self._apply_feature_weights(component)) for component in self.basis])

    @property
    def _flat_basis(self) -> FloatArray:
        return self.basis.reshape(len(self), -1)

    def _apply_feature_weights(self, values: FloatArray) -> FloatArray:
        return values if self.feature_weights is None else values * self.feature_weights

    def compute_offset(self, coefficients: FloatArray) -> FloatArray:
        """Return the offset from `mean` for the leading `coefficients`, in standard deviations."""
        weights = np.asarray(coefficients, self.basis.dtype)
        return (weights @ self._flat_basis[: len(weights)]).reshape(self.mean.shape)

    def synthesise(self, coefficients: FloatArray) -> FloatArray:
        return self.mean + self.compute_offset(coefficients)

    def project_sample(self, sample: FloatArray) -> FloatArray:
        """Return the (K,) coefficients of the weighted least-squares projection of `sample`."""
        offset = self._apply_feature_weights(self._apply_feature_weights(sample - self.mean))
        return self._flat_basis @ offset.astype(self.basis.dtype).ravel() / self.component_std**2


def build_pca(
    samples: FloatArray, component_count: int, feature_weights: FloatArray | None = None
) -> tuple[Pca, FloatArray]:
    """Return the PCA of `samples` (N, *S), and their coefficients (N, K). K is at most the samples' rank."""
    sample_count = len(samples)
    mean = samples.mean(axis=0, dtype=np.float64)
    centred = np.subtract(samples, mean, dtype=np.float32)
    weighted = centred if feature_weights is None else centred * feature_weights.astype(np.float32)
    rows = weighted.reshape(sample_count, -1)
    eigenvalues, eigenvectors = np.linalg.eigh((rows @ rows.T).astype(np.float64))
    retained_count = min(component_count, int((eigenvalues > _MIN_RELATIVE_EIGENVALUE * eigenvalues[-1]).sum()))
    eigenvectors = eigenvectors[:, ::-1][:, :retained_count]
    eigenvectors = eigenvectors * np.sign((eigenvectors**3).sum(axis=0) + 1e-12)  # resolve the sign ambiguity
    basis = np.tensordot((eigenvectors.T / np.sqrt(sample_count - 1)).astype(np.float32), centred, 1)
    return Pca(mean, basis, feature_weights), eigenvectors * np.sqrt(sample_count - 1)
