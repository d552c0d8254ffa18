"""Local descriptors: oriented gradients, colour relative to the subject's skin, and the person mask.

Coordinates are in the face frame: upright, in interpupillary distances, with the origin between the pupils.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.geometry.transforms import apply_affine, compute_affine_scale, invert_affine
from faceage_gui.core.imaging.colour import LANDMARK_BLACK_LEVEL, LANDMARK_OPPONENT_MATRIX
from faceage_gui.core.imaging.crop import OrientedCrop

PYRAMID_LEVELS = ((0.025, 2.6), (0.05, 5.0), (0.1, 5.6), (0.2, 6.4))
"""Each level's cell size and extent, in interpupillary distances."""
PYRAMID_CENTRE = np.array([0.0, 0.25])
GRID_SIZE = 5
ORIENTATION_COUNT = 8
CHANNEL_COUNT = ORIENTATION_COUNT + 5
FEATURE_COUNT = GRID_SIZE * GRID_SIZE * CHANNEL_COUNT
_MIRRORED_CHANNELS = [
    *((ORIENTATION_COUNT // 2 - np.arange(ORIENTATION_COUNT)) % ORIENTATION_COUNT),
    *range(ORIENTATION_COUNT, CHANNEL_COUNT),
]
MIRRORED_FEATURE_INDICES = (
    np.arange(FEATURE_COUNT).reshape(GRID_SIZE, GRID_SIZE, CHANNEL_COUNT)[:, ::-1, _MIRRORED_CHANNELS].ravel()
)
"""The permutation of a descriptor under a horizontal flip of the image."""
_SKIN_POINT_INDICES = [50, 280, 101, 330, 205, 425, 118, 347, 6, 197, 151, 9]
_LOG_TABLE = np.log(np.arange(256, dtype=np.float32) + LANDMARK_BLACK_LEVEL)
_REFERENCE_LEVEL = 2  # where the skin colour is sampled
_CHANNEL_SIGMA_PX = 0.8
_LUMA_PRECISION = 3  # of the skin-likeness channel
_CHROMA_PRECISION = 10
_COLOUR_FEATURE_SCALE = 0.3
_MASK_FEATURE_SCALE = 0.15
_VARIANCE_FLOOR = 0.1


@dataclass(frozen=True, eq=False)
class FeaturePyramid:
    """One (S, S, CHANNEL_COUNT) feature map per level, with two samples per cell."""

    maps: tuple[FloatArray, ...]

    @staticmethod
    def from_image(image: Image, detection: Detection, to_photo: FloatArray) -> FeaturePyramid:
        """Compute the pyramid; `to_photo` (2, 3) maps the face frame to `image`."""
        assert detection.points is not None
        x, y = apply_affine(PYRAMID_CENTRE, to_photo)
        angle = float(np.arctan2(to_photo[1, 0], to_photo[0, 0]))
        crops = [
            OrientedCrop(x, y, side * compute_affine_scale(to_photo), 4 * round(side / cell), angle)
            for cell, side in PYRAMID_LEVELS
        ]
        images = [_convert_to_opponent(crop.extract_image(image)) for crop in crops]
        skin_points = crops[_REFERENCE_LEVEL].from_photo(detection.points[_SKIN_POINT_INDICES, :2]).round().astype(int)
        skin_colour = np.median(
            images[_REFERENCE_LEVEL][tuple(skin_points.clip(0, crops[_REFERENCE_LEVEL].size - 1).T[::-1])], axis=0
        )
        photo_to_mask = invert_affine(detection.mask_to_photo)
        maps = []
        for level_image, crop in zip(images, crops, strict=True):
            to_mask = photo_to_mask @ np.vstack([crop.to_photo_matrix, (0, 0, 1)])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            person_mask = cv2.warpAffine(
                detection.person_mask, to_mask, level_image.shape[:2], None, flags, cv2.BORDER_REPLICATE
            )
            maps.append(
                cv2.GaussianBlur(_compute_channels(level_image - skin_colour, person_mask), (5, 5), _CHANNEL_SIGMA_PX)
            )
        return FeaturePyramid(tuple(maps))

    def extract_descriptors(self, points: FloatArray, level: int) -> FloatArray:
        """Return (N, FEATURE_COUNT) descriptors at `points` (N, 2) in the face frame."""
        side = len(self.maps[level])
        return _sample_descriptors(
            self.maps[level], (points - PYRAMID_CENTRE) * side / PYRAMID_LEVELS[level][1] + (side - 1) / 2
        )


def _convert_to_opponent(image: Image) -> FloatArray:
    return cv2.transform(cv2.LUT(image, _LOG_TABLE), LANDMARK_OPPONENT_MATRIX)


@njit(cache=True, nogil=True, fastmath=True)
def _compute_channels(colour: FloatArray, person_mask: Image) -> FloatArray:
    """Return feature channels at half the resolution of `colour`, which is opponent colour minus the skin's."""
    size = len(colour)
    features = np.zeros((size // 2, size // 2, CHANNEL_COUNT), np.float32)
    for y in range(size):
        above, below = max(y - 1, 0), min(y + 1, size - 1)
        for x in range(size):
            cell = features[y // 2, x // 2]
            dx = colour[y, min(x + 1, size - 1), 0] - colour[y, max(x - 1, 0), 0]
            dy = colour[below, x, 0] - colour[above, x, 0]
            # Decompose the gradient into its two adjacent orientation bins.
            abs_dx, abs_dy = abs(dx), abs(dy)
            axial_bin = (0 if dx > 0 else 4) if abs_dx > abs_dy else (2 if dy > 0 else 6)
            diagonal_bin = (1 if dy > 0 else 7) if dx > 0 else (3 if dy > 0 else 5)
            cell[axial_bin] += abs(abs_dx - abs_dy)
            cell[diagonal_bin] += 1.4142 * min(abs_dx, abs_dy)
            luma, red, yellow = colour[y, x, 0], colour[y, x, 1], colour[y, x, 2]
            cell[ORIENTATION_COUNT] += luma / 4
            cell[ORIENTATION_COUNT + 1] += red / 4
            cell[ORIENTATION_COUNT + 2] += yellow / 4
            cell[ORIENTATION_COUNT + 3] += 0.25 / (
                1 + _LUMA_PRECISION * luma * luma + _CHROMA_PRECISION * (red * red + yellow * yellow)
            )
            cell[ORIENTATION_COUNT + 4] += person_mask[y, x] / 1020
    return features


@njit(cache=True, nogil=True, fastmath=True)
def _sample_descriptors(feature_map: FloatArray, points: FloatArray) -> FloatArray:
    features = np.empty((len(points), GRID_SIZE * GRID_SIZE, CHANNEL_COUNT), np.float32)
    max_coordinate = len(feature_map) - 1.001
    for n in range(len(points)):
        cells = features[n]
        for cell_index in range(GRID_SIZE * GRID_SIZE):
            x = min(max(points[n, 0] + 2 * (cell_index % GRID_SIZE - GRID_SIZE // 2), 0.0), max_coordinate)
            y = min(max(points[n, 1] + 2 * (cell_index // GRID_SIZE - GRID_SIZE // 2), 0.0), max_coordinate)
            left, top = int(x), int(y)
            u, v = np.float32(x - left), np.float32(y - top)
            for c in range(CHANNEL_COUNT):
                upper = feature_map[top, left, c] + u * (feature_map[top, left + 1, c] - feature_map[top, left, c])
                lower = feature_map[top + 1, left, c] + u * (
                    feature_map[top + 1, left + 1, c] - feature_map[top + 1, left, c]
                )
                cells[cell_index, c] = upper + v * (lower - upper)
        gradient_sum = np.float32(1.0)
        for cell_index in range(GRID_SIZE * GRID_SIZE):
            for c in range(ORIENTATION_COUNT):
                gradient_sum += cells[cell_index, c]
        for cell_index in range(GRID_SIZE * GRID_SIZE):
            for c in range(ORIENTATION_COUNT):
                cells[cell_index, c] = np.sqrt(max(cells[cell_index, c], 0) / gradient_sum)
        for c in range(ORIENTATION_COUNT, ORIENTATION_COUNT + 3):  # normalise colour contrast within the patch
            mean = cells[:, c].mean()
            norm = np.sqrt(((cells[:, c] - mean) ** 2).sum() + _VARIANCE_FLOOR)
            for cell_index in range(GRID_SIZE * GRID_SIZE):
                cells[cell_index, c] = _COLOUR_FEATURE_SCALE * (cells[cell_index, c] - mean) / norm
        for cell_index in range(GRID_SIZE * GRID_SIZE):
            cells[cell_index, ORIENTATION_COUNT + 3] *= _MASK_FEATURE_SCALE
            cells[cell_index, ORIENTATION_COUNT + 4] *= _MASK_FEATURE_SCALE
    return features.reshape(len(points), FEATURE_COUNT)
