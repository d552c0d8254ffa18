"""Regions of a photo, resampled to a given size, and their coordinate maps."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.geometry.transforms import apply_affine

Box = tuple[int, int, int, int]
"""Left, top, right and bottom in whole pixels; right and bottom are exclusive."""

_BORDER_MARGIN_PX = 1
_PREFILTER_ROUNDING = 0.4
"""Added to a reduction factor before it is rounded down to the width of the anti-aliasing box filter."""


@dataclass(frozen=True)
class Crop:
    """The axis-aligned `box` of a photo, resized to `size` (width, height)."""

    box: Box
    size: tuple[int, int]

    @staticmethod
    def from_box(box: Box, max_side: int | None = None) -> Crop:
        """Return the crop of `box` with `max_side` pixels on its longer side, or at the photo's resolution."""
        width, height = box[2] - box[0], box[3] - box[1]
        scale = 1.0 if max_side is None else max_side / max(width, height)
        return Crop(box, (max(1, round(width * scale)), max(1, round(height * scale))))

    @staticmethod
    def from_image(image: Image) -> Crop:
        return Crop.from_box((0, 0, image.shape[1], image.shape[0]))

    @property
    def shape(self) -> tuple[int, int]:
        return self.size[1], self.size[0]

    @property
    def scale(self) -> FloatArray:
        """(2,) crop pixels per photo pixel."""
        left, top, right, bottom = self.box
        return np.array(self.size) / (right - left, bottom - top)

    def compute_bounding_box(self, points: FloatArray) -> Box:
        """Return the bounding box of the crop `points` (N, 2), clipped to the crop and at least one pixel wide."""
        (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
        width, height = self.size
        x, y = min(max(floor(left), 0), width - 1), min(max(floor(top), 0), height - 1)
        return x, y, min(max(ceil(right) + 1, x + 1), width), min(max(ceil(bottom) + 1, y + 1), height)

    def from_photo(self, points: FloatArray) -> FloatArray:
        return (points - self.box[:2] + 0.5) * self.scale - 0.5

    def to_photo(self, points: FloatArray) -> FloatArray:
        return (points + 0.5) / self.scale + self.box[:2] - 0.5

    @property
    def from_photo_matrix(self) -> FloatArray:
        """`from_photo` as a (3, 3) matrix."""
        (sx, sy), (x, y) = self.scale, self.from_photo(np.zeros(2))
        return np.array([[sx, 0, x], [0, sy, y], [0, 0, 1]])

    def compute_affine_to(self, target: Crop) -> FloatArray:
        """Return the (2, 3) affine map from this crop's pixels to those of `target`."""
        return (target.from_photo_matrix @ np.linalg.inv(self.from_photo_matrix))[:2]

    def transform_camera(self, camera: Camera) -> Camera:
        """Convert `camera` from photo pixels to crop pixels."""
        return Camera(
            camera.rotation,
            camera.translation,
            float(camera.focal_length * self.scale.mean()),
            self.from_photo(camera.principal_point),
        )

    def extract_image(self, photo: Image, upscaling: int = cv2.INTER_CUBIC) -> Image:
        """Return this crop of the full-size `photo`. `upscaling` is OpenCV's interpolation flag."""
        left, top, right, bottom = self.box
        region = photo[top:bottom, left:right]
        # Halving is OpenCV's fast path; an area filter at any other ratio is several times slower.
        while region.shape[1] >= 4 * self.size[0] and region.shape[0] >= 4 * self.size[1]:
            region = cv2.resize(region, (region.shape[1] // 2, region.shape[0] // 2))
        is_downscaling = region.shape[1] > self.size[0]
        return cv2.resize(region, self.size, interpolation=cv2.INTER_AREA if is_downscaling else upscaling)

    def resample_map(self, values: FloatArray, target: Crop) -> FloatArray:
        """Resample `values` (h, w, ...) from this crop to `target`, with 0 outside `box`."""
        resampled = cv2.warpAffine(values, self.compute_affine_to(target), target.size, borderMode=cv2.BORDER_REPLICATE)
        corners = target.from_photo(np.reshape(self.box, (2, 2)) - 0.5) + 0.5
        left, top, right, bottom = np.maximum(np.rint(corners).astype(int).ravel(), 0)
        resampled[:top], resampled[bottom:], resampled[:, :left], resampled[:, right:] = 0, 0, 0, 0
        return resampled


@dataclass(frozen=True)
class OrientedCrop:
    """A square of `side` photo pixels centred on the subpixel position (`x`, `y`), warped to `size`² pixels.

    `angle` is its clockwise rotation in radians. Unlike a `Crop`, it may extend beyond the photo.
    """

    x: float
    y: float
    side: float
    size: int
    angle: float = 0.0
    is_mirrored: bool = False

    @staticmethod
    def from_centre(centre: FloatArray, side: float, size: int) -> OrientedCrop:
        """Return the unrotated crop about `centre` (2,)."""
        return OrientedCrop(float(centre[0]), float(centre[1]), side, size)

    @property
    def scale(self) -> float:
        """Crop pixels per photo pixel."""
        return self.size / self.side

    @cached_property
    def _axes(self) -> FloatArray:
        """(2, 2) whose columns are the crop's unit x and y axes in the photo."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return np.array([[cos, -sin], [sin, cos]]) * (-1 if self.is_mirrored else 1, 1)

    @cached_property
    def to_photo_matrix(self) -> FloatArray:
        """`to_photo` as a (2, 3) affine matrix."""
        linear = self._axes * self.side / self.size
        return np.column_stack([linear, (self.x, self.y) - linear.sum(axis=1) * (self.size - 1) / 2])

    def from_photo(self, points: FloatArray) -> FloatArray:
        return (points - self.to_photo_matrix[:, 2]) @ self._axes * self.scale

    def to_photo(self, points: FloatArray) -> FloatArray:
        return points / self.scale @ self._axes.T + self.to_photo_matrix[:, 2]

    def map_outputs_to_photo(self, outputs: FloatArray) -> FloatArray:
        """Convert a network's points (..., 2), whose origin is the crop's top-left corner, to photo pixels."""
        return apply_affine(outputs - 0.5, self.to_photo_matrix)

    def contains_points(self, points: FloatArray, photo_shape: tuple[int, ...]) -> BoolArray:
        """Return which photo `points` (N, 2) are inside both this crop and a photo of `photo_shape` (H, W, ...)."""
        crop_points, margin = self.from_photo(points), _BORDER_MARGIN_PX
        is_in_crop = (crop_points > margin) & (crop_points < self.size - 1 - margin)
        is_inside = is_in_crop & (points > margin) & (points < np.array(photo_shape[1::-1]) - 1 - margin)
        return is_inside[:, 0] & is_inside[:, 1]

    def extract_image(self, photo: Image, border_mode: int = cv2.BORDER_REPLICATE) -> Image:
        """Return this crop of the full-size `photo`, which is extended according to OpenCV's `border_mode`."""
        affine = self.to_photo_matrix.copy()
        step = int(self.side / self.size + _PREFILTER_ROUNDING)
        if step > 1:  # a box filter prevents aliasing of stubble and stripes
            radius = self.side / 2 * (abs(np.cos(self.angle)) + abs(np.sin(self.angle))) + step
            left, top = (max(0, int(coordinate - radius)) for coordinate in (self.x, self.y))
            region = photo[top : max(0, int(self.y + radius)), left : max(0, int(self.x + radius))]
            height, width = region.shape[0] // step, region.shape[1] // step
            if height and width:
                region = region[: height * step, : width * step]
                photo = cv2.resize(region, (width, height), interpolation=cv2.INTER_AREA)
                affine[:, 2] -= np.array([left, top]) + (step - 1) / 2
                affine /= step
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(photo, affine, (self.size, self.size), flags=flags, borderMode=border_mode)

    def warp_map(self, values: FloatArray, values_to_photo: FloatArray) -> FloatArray:
        """Warp `values` (h, w), which the affine `values_to_photo` (2, 3) positions in the photo, to this crop."""
        offset = np.column_stack([np.zeros((2, 2)), self.to_photo_matrix[:, 2]])
        affine = self._axes.T @ (values_to_photo - offset) * self.scale
        return cv2.warpAffine(values, affine, (self.size, self.size), borderMode=cv2.BORDER_REPLICATE)
