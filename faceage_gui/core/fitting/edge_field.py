"""The signed distance to the boundary of some parsing classes, refined to the photo's edge."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image
from faceage_gui.core.fitting.parsing_samples import sum_probabilities
from faceage_gui.core.imaging.alpha import compute_channel_dot, estimate_two_colour_alpha
from faceage_gui.core.imaging.crop import OrientedCrop
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    compute_signed_distance,
    sample_bilinear,
    select_seeded_components,
)
from faceage_gui.core.imaging.gradients import stack_gradients
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.parser import FaceParsing

_BAND_RADII_PX = (14, 5)
"""The furthest that each pass moves the boundary, in crop pixels."""
_CONTRAST_FLOOR = 15.0**2  # in squared 8-bit levels
_BACKGROUND_VARIANCE_PENALTY = 2.0
_EDGE_ALPHA, _MAX_EDGE_DISTANCE_LEVELS = 0.5, 35.0
"""The edge is at this alpha, or at this distance from the background if less: skin at a grazing angle reflects it."""
_COLOUR_GAIN = 3.0
_STATISTICS_STRIDE = 2


@dataclass(frozen=True, eq=False)
class EdgeField:
    """`values` (S, S, 3) is the signed distance outside a region, in pixels of `crop`, and its gradient."""

    crop: OrientedCrop
    values: FloatArray

    @staticmethod
    def from_parsing(
        parsing: FaceParsing, classes: tuple[FaceClass, ...], crop: OrientedCrop, photo: Image | None
    ) -> EdgeField:
        """Return the field of the union of `classes`. With `photo`, the boundary is refined to its colours."""
        mask = crop.warp_map(sum_probabilities(parsing.probabilities, classes), parsing.to_photo) > 0.5
        if photo is not None:
            colours = crop.extract_image(photo).astype(np.float32)
            for band_radius_px in _BAND_RADII_PX:
                mask = _refine_boundary(colours, compute_signed_distance(mask), band_radius_px)
        return EdgeField(crop, stack_gradients(blur_gaussian(-compute_signed_distance(mask), 1.0)))

    def sample_distance(self, points: FloatArray) -> FloatArray:
        """Return the (...) distances in photo pixels by which `points` (N, 2) or (h, w, 2) lie outside the region."""
        return sample_bilinear(self.values, self.crop.from_photo(points))[..., 0] / self.crop.scale

    def sample_distance_and_normal(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the (N,) signed distances in photo pixels at `points` (N, 2), and the (N, 2) outward directions."""
        field = sample_bilinear(self.values, self.crop.from_photo(points))
        return field[:, 0] / self.crop.scale, field[:, 1:] / (np.hypot(field[:, 1:2], field[:, 2:]) + 1e-6)

    def find_edge_points(self) -> FloatArray:
        """Return the (N, 2) photo coordinates of the crop pixels on the boundary."""
        return self.crop.to_photo(np.argwhere(abs(self.values[..., 0]) < 0.5)[:, ::-1].astype(float))


def _refine_boundary(colours: FloatArray, inside_distance: FloatArray, band_radius_px: int) -> BoolArray:
    """Return the (S, S) mask of the region, after two-colour matting of a band about its boundary.

    The boundary stays where the two colours are alike, or the background is cluttered.
    """
    rows, columns = np.nonzero(abs(inside_distance) < band_radius_px)
    margin = np.clip(inside_distance / band_radius_px, -1, 1)
    if not len(rows):
        return margin > 0
    stride = _STATISTICS_STRIDE
    coarse_colours, coarse_distance = colours[::stride, ::stride], inside_distance[::stride, ::stride]
    moments = np.dstack([coarse_colours, compute_channel_dot(coarse_colours, coarse_colours)])
    kernel_size = (4 * band_radius_px // stride + 1,) * 2

    def average_ring(distance: FloatArray) -> tuple[FloatArray, FloatArray]:
        ring = ((distance > 0.7 * band_radius_px) & (distance < 2 * band_radius_px)).astype(np.float32)
        coarse_indices = rows // stride, columns // stride
        weight = cv2.blur(ring, kernel_size)[coarse_indices]
        return cv2.blur(moments * ring[..., None], kernel_size)[coarse_indices] / (weight[:, None] + 1e-6), weight

    (foreground, foreground_weight), (background, background_weight) = map(
        average_ring, (coarse_distance, -coarse_distance)
    )
    (alpha,), (contrast,) = estimate_two_colour_alpha(
        colours[None, rows, columns], foreground[None, :, :3], background[None, :, :3], epsilon=1.0
    )
    background_variance = np.maximum(background[:, 3] - (background[:, :3] ** 2).sum(axis=1), 0)
    confidence = contrast / (contrast + _CONTRAST_FLOOR + _BACKGROUND_VARIANCE_PENALTY * background_variance)
    confidence *= np.minimum(foreground_weight, background_weight) > 1e-3
    edge_alpha = np.minimum(_EDGE_ALPHA, _MAX_EDGE_DISTANCE_LEVELS / np.sqrt(contrast + 1))
    colour_margin = np.clip(alpha / edge_alpha - 1, -1, 1)
    margin[rows, columns] += confidence * (_COLOUR_GAIN * confidence * colour_margin - margin[rows, columns])
    mask = cv2.GaussianBlur(np.clip(margin, -1, 1), (0, 0), 0.8) > 0
    # Nostrils and lips can match the background, and would leave holes with edges of their own.
    return ~select_seeded_components(~mask, inside_distance <= -band_radius_px)
