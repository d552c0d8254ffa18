"""Landmark schemes, and the landmarks of one photo."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.core.head.mesh import SurfacePoints

Curves = tuple[tuple[int, ...], ...]
_REVIEW_THRESHOLD = 1


@dataclass(frozen=True, eq=False)
class LandmarkScheme:
    """N named points, the curves through them and their (N,) `mirror_indices`.

    anchors: the points' positions on the head mesh, if known.
    is_silhouette: (N,) points that mark the silhouette, and so slide over the surface with pose.
    mean_shape: (N, 2) the points on a mean upright face, in interpupillary distances, y down.
    guided_indices: the points that guided placement asks for.
    error_covariance_factor: (N, 2, R) factor of the automatic points' error covariance, in `mean_shape` units.
    hints: a plain-language description of each point, or empty.
    """

    name: str
    point_names: tuple[str, ...]
    curves: Curves
    mirror_indices: IndexArray
    anchors: SurfacePoints | None
    is_silhouette: BoolArray
    mean_shape: FloatArray | None = None
    guided_indices: tuple[int, ...] = ()
    title: str = ""
    error_covariance_factor: FloatArray | None = None
    hints: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.point_names)

    def __bool__(self) -> bool:
        """Return True, even for a scheme with no points."""
        return True

    def describe_point(self, index: int) -> str:
        hint = self.hints[index] if self.hints else ""
        return self.point_names[index].replace("_", " ") + (f" ({hint})" if hint else "")

    def get_point_index(self, point_name: str) -> int:
        return self.point_names.index(point_name)


@dataclass(frozen=True, eq=False)
class Landmarks:
    """One photo's points in `scheme`.

    points: (N, 2) pixels, NaN where missing. is_manual: (N,) set by the user, or read from their file.
    occlusion_mask: (N,) occluded points, which keep a position but are never manual.
    automatic_points: (N, 2) the delineator's output, before any correction.
    uncertainty: (N,) normalised predicted error of each automatic point; from 1 up it is flagged for review.
    """

    scheme: LandmarkScheme
    points: FloatArray
    is_manual: BoolArray
    occlusion_mask: BoolArray | None = None
    automatic_points: FloatArray | None = None
    uncertainty: FloatArray | None = None

    @property
    def is_missing(self) -> BoolArray:
        return np.asarray(np.isnan(self.points).any(axis=1))

    @property
    def is_occluded(self) -> BoolArray:
        """(N,) `occlusion_mask`, or all False if that is None."""
        return np.zeros(len(self.points), bool) if self.occlusion_mask is None else self.occlusion_mask

    @property
    def is_automatic(self) -> BoolArray:
        """(N,) points that are not manual, occluded or missing."""
        return ~(self.is_manual | self.is_occluded | self.is_missing)

    @property
    def uncertain_indices(self) -> IndexArray:
        """Indices of the automatic points flagged for review, by descending `uncertainty`."""
        if self.uncertainty is None:
            return np.empty(0, int)
        order = np.argsort(-self.uncertainty, kind="stable")
        return order[(self.is_automatic & (self.uncertainty >= _REVIEW_THRESHOLD))[order]]
