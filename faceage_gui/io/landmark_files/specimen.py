"""The content of a landmark file for one face, and the limits on a file's totals."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.landmarks.scheme import Curves
from faceage_gui.io.reading import check_limit
from faceage_gui.io.tables import MAX_TABLE_BYTES

MAX_FILE_BYTES = MAX_TABLE_BYTES
MAX_POINT_COUNT = 10_000  # for one face
MAX_TOTAL_POINT_COUNT = 2_000_000  # including missing points
MAX_FACE_COUNT = 250_000
MAX_LINE_COUNT = 2_000_000


class CoordinateSpace(Enum):
    PIXELS = auto()
    """Image coordinates."""
    BOTTOM_ORIGIN = auto()
    """Pixels, y down, from the bottom row. The image's height converts them."""
    FRACTIONS = auto()
    """Fractions of the image's width and height."""
    SHAPE = auto()
    """Aligned or physical coordinates, which refer to no image."""


@dataclass(frozen=True, eq=False)
class SemilandmarkCurve:
    """A TPS curve or outline, whose `points` (M, 2 or 3) are additional to the landmarks, and in their space."""

    points: FloatArray
    is_closed: bool


@dataclass(frozen=True, eq=False)
class Specimen:
    """One face.

    points: (N, 2), y down; in pixels, from the centre of the top-left pixel. NaN where missing.
    curves: point indices; a closed curve repeats its first.
    image_name: the photo, as the file names it.
    point_names: one for each point, or empty.
    depth: (N,) the third coordinate of a 3D file.
    extras: by format name, other content, which only that format's writer restores. Each has `list_contents()`.
    scale: mm per unit of `points`.
    image_path: the photo's location, for formats that store a path relative to the landmark file.
    is_keyed_by_name: the names identify the points, rather than describing numbered ones.
    is_y_negated: y was negated on reading a 3D file, and is restored on writing one.
    unread_columns: the headers of a table's columns whose values no field holds.
    """

    points: FloatArray
    curves: Curves = ()
    image_name: str = ""
    point_names: tuple[str, ...] = ()
    depth: FloatArray | None = None
    extras: dict[str, Any] = field(default_factory=dict)
    specimen_id: str = ""
    scale: float | None = None
    semilandmarks: tuple[SemilandmarkCurve, ...] = ()
    space: CoordinateSpace = CoordinateSpace.PIXELS
    image_path: Path | None = None
    is_keyed_by_name: bool = False
    is_y_negated: bool = False
    unread_columns: tuple[str, ...] = ()

    @property
    def is_present(self) -> BoolArray:
        return ~np.isnan(self.points[:, 0])

    @property
    def is_empty(self) -> bool:
        return not self.is_present.any() and not self.semilandmarks

    def get_points_3d(self) -> FloatArray:
        """Return (N, 3) coordinates on the source file's axes; z is 0 for 2D points."""
        depth = np.zeros(len(self.points)) if self.depth is None else self.depth
        return np.column_stack([self.points * (1, -1 if self.is_y_negated else 1), depth])

    def merge_semilandmarks(self) -> Specimen:
        """Append the semilandmarks to the points, as geomorph's `readcurves` does, each with a curve through it."""
        if not self.semilandmarks:
            return self
        curves, start = list(self.curves), len(self.points)
        for curve in self.semilandmarks:
            curves.append((*range(start, start + len(curve.points)), *[start] * curve.is_closed))
            start += len(curve.points)
        appended = np.concatenate([curve.points for curve in self.semilandmarks])
        return replace(
            self,
            points=np.concatenate([self.points, appended[:, :2]]),
            depth=None if self.depth is None else np.concatenate([self.depth, appended[:, 2]]),
            curves=tuple(curves),
            semilandmarks=(),
        )


def check_totals(path: Path, *, point_count: int = 0, face_count: int = 0, total_point_count: int = 0) -> None:
    """Raise `FaceAgeError` if a count exceeds its limit. Readers call this before they allocate."""
    check_limit(path, point_count, MAX_POINT_COUNT, "points for one face")
    check_limit(path, face_count, MAX_FACE_COUNT, "faces")
    check_limit(path, total_point_count, MAX_TOTAL_POINT_COUNT, "points in one file")
