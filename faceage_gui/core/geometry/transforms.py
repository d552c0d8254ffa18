"""Similarity and affine transforms, and Procrustes alignment."""

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError


def estimate_similarity_transform(
    source: FloatArray, target: FloatArray, weights: FloatArray | None = None
) -> tuple[float, FloatArray, FloatArray]:
    """Estimate the least-squares similarity from `source` to `target` (N, D) by Umeyama's method.

    Returns `(scale, rotation, translation)`, to be applied as `scale * source @ rotation.T + translation`.
    """
    weights = np.full(len(source), 1 / len(source)) if weights is None else weights / weights.sum()
    source_centre, target_centre = weights @ source, weights @ target
    centred_source, centred_target = source - source_centre, target - target_centre
    u, singular_values, vt = np.linalg.svd((centred_target * weights[:, None]).T @ centred_source)
    signs = np.ones(len(singular_values))
    signs[-1] = np.sign(np.linalg.det(u @ vt))
    rotation = (u * signs) @ vt
    scale = float(singular_values @ signs / (weights @ (centred_source**2).sum(axis=1)))
    return scale, rotation, target_centre - scale * rotation @ source_centre


def align_by_similarity(
    points: FloatArray, source: FloatArray, target: FloatArray, weights: FloatArray | None = None
) -> FloatArray:
    """Apply to `points` (M, D) the least-squares similarity from `source` to `target` (N, D)."""
    scale, rotation, translation = estimate_similarity_transform(source, target, weights)
    return scale * points @ rotation.T + translation


def estimate_similarity_2d(source: FloatArray, target: FloatArray) -> FloatArray:
    """Estimate the (2, 3) least-squares similarity from `source` to `target` (N, 2), ignoring NaN points.

    In the plane this is one complex linear regression, which needs no SVD.
    """
    is_valid = np.isfinite(source + target).all(axis=1)
    a, b = source[is_valid] @ (1, 1j), target[is_valid] @ (1, 1j)
    if len(a) < 2 or not a.var() or not b.var():
        raise FaceAgeError("at least two separate points are needed to align a shape")
    linear = np.vdot(a - a.mean(), b - b.mean()) / (len(a) * a.var())
    translation = b.mean() - linear * a.mean()
    return np.array([[linear.real, -linear.imag, translation.real], [linear.imag, linear.real, translation.imag]])


def apply_affine(points: FloatArray, matrix: FloatArray) -> FloatArray:
    """Transform `points` (..., 2) by the affine `matrix` (2, 3)."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def invert_affine(matrix: FloatArray) -> FloatArray:
    """Invert the affine `matrix` (2, 3)."""
    # `cv2.invertAffineTransform` differs in the last bit for 97% of random matrices, and saves only 8 µs.
    return np.linalg.inv(np.vstack([matrix, (0, 0, 1)]))[:2]


def compute_affine_scale(matrix: FloatArray) -> float:
    """Return the geometric mean of the scale factors of the affine `matrix` (2, 3)."""
    return float(np.sqrt(abs(np.linalg.det(matrix[:, :2]))))


def align_points_2d(source: FloatArray, target: FloatArray) -> FloatArray:
    """Superimpose `source` on `target` (N, 2) by a similarity, ignoring NaN points."""
    return apply_affine(source, estimate_similarity_2d(source, target))


def compute_centroid_size(shape: FloatArray) -> float:
    return float(np.sqrt(np.nansum((shape - np.nanmean(shape, axis=0)) ** 2)))


def compute_mean_shape(shapes: FloatArray) -> FloatArray:
    """Return the (N, 2) mean of `shapes` (S, N, 2); NaN where no shape has the point."""
    return np.ma.masked_invalid(shapes).mean(axis=0).filled(np.nan)


def align_generalised_procrustes(shapes: FloatArray, iteration_count: int = 5) -> tuple[FloatArray, FloatArray]:
    """Return `shapes` (S, N, 2) aligned by generalised Procrustes analysis, and their mean (N, 2).

    The mean keeps the shapes' own mean position, size and orientation, so it is still in pixels.
    """
    size = np.mean([compute_centroid_size(shape) for shape in shapes])
    centre = np.nanmean(shapes, axis=(0, 1))
    mean = compute_mean_shape(shapes - np.nanmean(shapes, axis=1, keepdims=True))
    for _ in range(iteration_count):
        mean = (mean - np.nanmean(mean, axis=0)) * size / compute_centroid_size(mean) + centre
        aligned_shapes = np.stack([align_points_2d(shape, mean) for shape in shapes])
        mean = compute_mean_shape(aligned_shapes)
    return aligned_shapes, mean
