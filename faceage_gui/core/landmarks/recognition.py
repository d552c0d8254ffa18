"""Recognition of a point set's landmark scheme, and creation of custom schemes."""

from collections.abc import Iterable, Sequence

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.geometry.transforms import align_points_2d, compute_centroid_size
from faceage_gui.core.landmarks.scheme import Curves, LandmarkScheme

_MAX_PROCRUSTES_ERROR = 0.45
_RMS_RADIUS = 0.8
"""Typical RMS distance of a face's points from their centroid, in interpupillary distances."""

_MAX_MIRROR_POINT_COUNT = 1000  # the search is quadratic


def recognise_scheme(points: FloatArray, curves: Curves, candidates: Iterable[LandmarkScheme]) -> LandmarkScheme | None:
    """Return the candidate with the same point count and least Procrustes error; two schemes have 68 points."""
    is_present = ~np.isnan(points[:, 0])
    same_size_schemes = [
        scheme for scheme in candidates if len(scheme) == len(points) and scheme.mean_shape is not None
    ]
    if is_present.sum() < 3 or not compute_centroid_size(points):
        return next((scheme for scheme in same_size_schemes if scheme.curves == curves), None)

    def compute_error(scheme: LandmarkScheme) -> float:
        assert scheme.mean_shape is not None
        residuals = align_points_2d(scheme.mean_shape, points) - points
        return float(np.sqrt(np.nansum(residuals**2))) / compute_centroid_size(points)

    return min(
        (scheme for scheme in same_size_schemes if compute_error(scheme) < _MAX_PROCRUSTES_ERROR),
        key=compute_error,
        default=None,
    )


def create_custom_scheme(
    title: str, points: FloatArray, curves: Curves = (), names: Sequence[str] = ()
) -> LandmarkScheme:
    """Create a scheme without anchors, whose mean shape is the normalised `points` (N, 2)."""
    is_present = ~np.isnan(points[:, 0])
    names = tuple((names[i] if i < len(names) else "") or f"Point {i}" for i in range(len(points)))
    guided_indices: tuple[int, ...] = ()
    mirror_indices: IndexArray = np.arange(len(points))
    mean_shape = None
    if is_present.sum() >= 2 and compute_centroid_size(points):
        centred = points - np.nanmean(points, axis=0)
        mean_shape = centred * _RMS_RADIUS * np.sqrt(is_present.sum()) / compute_centroid_size(points)
        mirror_indices, guided_indices = _find_mirror_indices(mean_shape), _find_extreme_points(mean_shape)
    return LandmarkScheme(
        "custom", names, curves, mirror_indices, None, np.zeros(len(points), bool), mean_shape, guided_indices, title
    )


def _find_mirror_indices(mean_shape: FloatArray) -> IndexArray:
    """Pair the points that are mutual nearest neighbours under reflection; the rest map to themselves."""
    if len(mean_shape) > _MAX_MIRROR_POINT_COUNT:
        return np.arange(len(mean_shape))
    distances = np.linalg.norm(mean_shape[:, None] * (-1, 1) - mean_shape, axis=2)
    nearest = np.nan_to_num(distances, nan=np.inf).argmin(axis=1)
    indices = np.arange(len(mean_shape))
    return np.where(nearest[nearest] == indices, nearest, indices)


def _find_extreme_points(mean_shape: FloatArray) -> tuple[int, ...]:
    """Return the indices of the leftmost, rightmost and lowest points."""
    directions = (-mean_shape[:, 0], mean_shape[:, 0], mean_shape[:, 1])
    return tuple(dict.fromkeys(int(np.nanargmax(coordinates)) for coordinates in directions))
