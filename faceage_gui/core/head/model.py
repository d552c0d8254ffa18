"""The morphable model of Hunter and Tiddeman's section 4, with expression and age added."""

from dataclasses import dataclass, field

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.head.mesh import HeadMesh, SurfacePoints
from faceage_gui.core.head.pca import Pca


@dataclass(frozen=True, eq=False)
class GrowthModel:
    """The mean head as a function of `ages` (A,), in years.

    scales: (A,) size relative to an adult head.
    mean_coefficients: (A, K) mean shape coefficients.
    covariance: (K, K) covariance of the coefficients within one age.
    """

    ages: FloatArray
    scales: FloatArray
    mean_coefficients: FloatArray
    covariance: FloatArray

    def interpolate_scale(self, age: float) -> float:
        return float(np.interp(age, self.ages, self.scales))

    def interpolate_coefficients(self, age: float) -> FloatArray:
        """Return the (K,) mean shape coefficients at `age`, by linear interpolation."""
        fractional_index = np.interp(age, self.ages, np.arange(len(self.ages)))
        return np.maximum(1 - abs(np.arange(len(self.ages)) - fractional_index), 0) @ self.mean_coefficients


@dataclass(frozen=True, eq=False)
class ExpressionBasis:
    """Named blend shapes: `basis` (E, V, 3) is the displacement in mm at the full weight of 1."""

    names: tuple[str, ...]
    basis: FloatArray

    def compute_offset(self, weights: FloatArray) -> FloatArray:
        """Return the (V, 3) mm displacement for `weights` (E,)."""
        return np.tensordot(np.asarray(weights, self.basis.dtype), self.basis, 1)


@dataclass(frozen=True, eq=False)
class HeadModel:
    """Heads are in mm at adult size: x to the image's right, y up, z out of the face, origin between the ears.

    shape: PCA of the (V, 3) vertices.
    colour: PCA of an (S, S, 3) albedo atlas, in the natural log of sRGB / 255.
    landmark_embedding: the surface points of the 478 face-mesh landmarks.
    landmark_bias: (478, 3) mm, the mean displacement of the network's landmarks from those points.
    landmark_noise_std: (478,) mm, each landmark's independent error.
    landmark_pose_bias: (4, 478, 2) mm per unit of `compute_pose_features`; the network underestimates rotations.
    landmark_error_modes: (M, 478, 2) mm, the principal components of its errors, one standard deviation each.
    colour_noise_std: (V,) the photometric residual at each vertex, relative to the face's median.
    """

    mesh: HeadMesh
    shape: Pca
    expressions: ExpressionBasis
    growth: GrowthModel
    colour: Pca
    landmark_embedding: SurfacePoints
    landmark_bias: FloatArray
    landmark_noise_std: FloatArray
    landmark_pose_bias: FloatArray = field(default_factory=lambda: np.zeros((4, 478, 2)))
    landmark_error_modes: FloatArray = field(default_factory=lambda: np.zeros((0, 478, 2)))
    colour_noise_std: FloatArray = field(default_factory=lambda: np.ones(1))
