"""The user's brush corrections of a parsing."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.parsing.classes import FaceClass

MAX_STROKE_COUNT = 5_000
"""For one face in one photo."""
MAX_STROKE_POINT_COUNT = 20_000
MAX_STROKE_RADIUS_PX = 4_000.0

_SUBPIXEL_BITS = 4
_MAX_THICKNESS_PX = 32_767  # OpenCV's limit
_MAX_COORDINATE_PX = 30_000


@dataclass(frozen=True, eq=False)
class MaskStroke:
    """Labels as the subject's `face_class` all pixels within `radius` of the polyline `points` (N, 2).

    Both are in photo pixels. `points` is copied and made read-only.
    """

    face_class: FaceClass
    radius: float
    points: FloatArray

    def __post_init__(self) -> None:
        points = np.array(self.points, np.float64)
        points.flags.writeable = False
        object.__setattr__(self, "points", points)

    def rasterise_coverage(self, crop: Crop) -> tuple[tuple[slice, slice], FloatArray]:
        """Return the rows and columns of the stroke's bounding box in `crop`, and its coverage there, 0..1."""
        points = crop.from_photo(self.points).clip(-_MAX_COORDINATE_PX, _MAX_COORDINATE_PX)
        radius = self.radius * float(crop.scale.mean())
        left, top, right, bottom = crop.compute_bounding_box(np.vstack([points - radius - 1, points + radius + 1]))
        coverage = np.zeros((bottom - top, right - left), np.uint8)
        # The repeated point makes a single click a disc. Anti-aliasing widens a line by one pixel.
        polyline = np.rint((np.vstack([points, points[-1]]) - (left, top)) * 2**_SUBPIXEL_BITS).astype(np.int32)
        thickness = int(np.clip(round(2 * radius - 1), 1, _MAX_THICKNESS_PX))
        cv2.polylines(coverage, [polyline], False, 255, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        return np.s_[top:bottom, left:right], coverage / np.float32(255)


def paint_strokes(probabilities: FloatArray, crop: Crop, strokes: tuple[MaskStroke, ...]) -> FloatArray:
    """Paint `strokes` in order into `probabilities` (h, w, CLASS_COUNT) of `crop`. Return their coverage (h, w)."""
    total_coverage = np.zeros(crop.shape, np.float32)
    for stroke in strokes:
        region, coverage = stroke.rasterise_coverage(crop)
        probabilities[region] *= 1 - coverage[..., None]
        probabilities[region][..., stroke.face_class] += coverage
        total_coverage[region] += coverage * (1 - total_coverage[region])
    return total_coverage
