"""The normal equations of one Gauss-Newton step."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.fitting.parameters import CAMERA_PARAMETER_COUNT, ViewGeometry
from faceage_gui.core.head.mesh import SurfacePoints

_RELATIVE_DAMPING, _ABSOLUTE_DAMPING = 2e-6, 1e-9
_MAX_ACTIVE_SET_ITERATIONS = 4


@dataclass(frozen=True, eq=False)
class Correspondences:
    """N constraints that a surface point move by `residuals` (N,) pixels along unit image `directions` (N, 2).

    `sigma` (N,) is each standard deviation in mm, including any robust reweighting.
    `error_modes` (N, M), in mm, is a low-rank factor of additional correlated noise.
    """

    points: SurfacePoints
    directions: FloatArray
    residuals: FloatArray
    sigma: FloatArray
    error_modes: FloatArray | None = None

    def compute_jacobian(self, view_geometry: ViewGeometry) -> FloatArray:
        """Return the (N, K + E + 7) derivatives, in pixels, with respect to shape, expression and camera."""
        point_jacobian, camera_jacobian = view_geometry.compute_projection_jacobian(
            self.points.interpolate_values(view_geometry.vertices), self.directions
        )
        row_count, modes = len(self.residuals), view_geometry.basis.modes
        jacobian = np.zeros((row_count, modes.shape[2] + CAMERA_PARAMETER_COUNT), np.float32)
        jacobian[:, -CAMERA_PARAMETER_COUNT:] = camera_jacobian
        gradients = (self.points.weights[:, :, None] * point_jacobian[:, None]).reshape(-1, 3)
        row_indices = np.repeat(np.arange(row_count), 3)
        accumulate_jacobian(row_indices, self.points.vertex_indices.ravel(), gradients, modes, jacobian)
        return jacobian


def make_vertex_points(indices: IndexArray) -> SurfacePoints:
    return SurfacePoints(np.repeat(indices[:, None], 3, axis=1), np.tile([1.0, 0, 0], (len(indices), 1)))


def apply_cauchy_loss(sigma: FloatArray | float, residuals: FloatArray, loss_scale: FloatArray | float) -> FloatArray:
    """Inflate `sigma` by the IRLS weight of a Cauchy loss, which suppresses `residuals` well above `loss_scale`."""
    return sigma * np.sqrt(1 + (residuals / loss_scale) ** 2)


def accumulate_jacobian(
    row_indices: IndexArray, vertex_indices: IndexArray, gradients: FloatArray, modes: FloatArray, jacobian: FloatArray
) -> None:
    """Apply the chain rule: add `gradients[i] @ modes[vertex_indices[i]]` to the start of row `row_indices[i]`."""
    _accumulate_jacobian_kernel(
        row_indices.astype(np.int32),
        vertex_indices.astype(np.int32),
        np.ascontiguousarray(gradients, np.float32),
        modes,
        jacobian,
    )


@njit(cache=True, nogil=True, fastmath=True)
def _accumulate_jacobian_kernel(
    row_indices: IndexArray, vertex_indices: IndexArray, gradients: FloatArray, modes: FloatArray, jacobian: FloatArray
) -> None:
    for i in range(len(row_indices)):
        row, vertex = jacobian[row_indices[i]], vertex_indices[i]
        x, y, z = modes[vertex, 0], modes[vertex, 1], modes[vertex, 2]
        a, b, c = gradients[i, 0], gradients[i, 1], gradients[i, 2]
        for k in range(len(x)):
            row[k] += a * x[k] + b * y[k] + c * z[k]


class NormalEquations:
    """JᵀWJ and JᵀWr at the current parameters. The Gauss-Newton step solves `hessian @ step = rhs`."""

    def __init__(self, parameter_count: int) -> None:
        self.hessian = np.zeros((parameter_count, parameter_count))
        self.rhs = np.zeros(parameter_count)

    def add_residuals(
        self, columns: IndexArray, jacobian: FloatArray, residuals: FloatArray, sigma: FloatArray
    ) -> None:
        """Accumulate `residuals` (N,), with standard deviations `sigma` (N,).

        `jacobian` (N, P) is with respect to the parameters at `columns` (P,), and is whitened in place.
        """
        jacobian /= sigma.astype(jacobian.dtype)[:, None]
        self.hessian[np.ix_(columns, columns)] += jacobian.T @ jacobian
        self.rhs[columns] += (residuals / sigma).astype(jacobian.dtype) @ jacobian

    def add_correspondences(
        self, columns: IndexArray, correspondences: Correspondences, view_geometry: ViewGeometry
    ) -> None:
        jacobian = correspondences.compute_jacobian(view_geometry)
        sigma = correspondences.sigma * view_geometry.pixels_per_mm
        residuals = correspondences.residuals / sigma
        jacobian /= sigma.astype(np.float32)[:, None]
        if correspondences.error_modes is not None:
            # Whitening: multiply by (I + M Mᵀ)^(-1/2), where M holds the standardised error modes.
            modes = (correspondences.error_modes / correspondences.sigma[:, None]).astype(np.float32)
            eigenvalues, eigenvectors = np.linalg.eigh(modes.T @ modes)
            root = np.sqrt(1 + eigenvalues)
            shrinkage = (eigenvectors / (root * (root + 1))) @ eigenvectors.T
            jacobian -= modes @ (shrinkage @ (modes.T @ jacobian))
            residuals = residuals - modes @ (shrinkage @ (modes.T @ residuals))
        self.add_residuals(columns, jacobian, residuals, np.ones(len(residuals)))

    def add_gaussian_prior(self, columns: IndexArray, precision: FloatArray, residuals: FloatArray) -> None:
        """Accumulate a Gaussian prior on the parameters at `columns`; `residuals` is its mean minus their values."""
        self.hessian[np.ix_(columns, columns)] += precision
        self.rhs[columns] += precision @ residuals

    def compute_damped_hessian(self) -> FloatArray:
        """Return a positive definite copy of `hessian`, which single-precision sums leave slightly indefinite."""
        return self.hessian + np.diag(_RELATIVE_DAMPING * np.diag(self.hessian) + _ABSOLUTE_DAMPING)

    def solve_step(self, free_indices: IndexArray, lower_bounds: FloatArray, upper_bounds: FloatArray) -> FloatArray:
        """Solve for the bounded step in the parameters at `free_indices`, by an active-set method."""
        step = np.zeros_like(self.rhs)
        is_free = np.zeros(len(step), bool)
        is_free[free_indices] = True
        is_free &= ~((lower_bounds >= 0) & (self.rhs <= 0))
        hessian = self.compute_damped_hessian()
        for _ in range(_MAX_ACTIVE_SET_ITERATIONS):
            step[is_free] = 0
            step[is_free] = np.linalg.solve(hessian[is_free][:, is_free], (self.rhs - hessian @ step)[is_free])
            is_out_of_bounds = (step < lower_bounds) | (step > upper_bounds)
            step = np.clip(step, lower_bounds, upper_bounds)
            if not is_out_of_bounds.any():
                break
            is_free &= ~is_out_of_bounds
        return step
