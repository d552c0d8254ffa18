"""The samples as tensors on torch's default device, and their resampling into the network's input."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from faceage_gui.core.parsing.classes import CLASS_COUNT, UNKNOWN_LABEL, FaceClass
from faceage_gui.core.parsing.crop import compute_face_size, compute_head_centre, compute_roll_degrees
from faceage_gui.training.parser.random_fields import (
    compute_input_coordinates,
    rotate_coordinates,
    sample_log_uniform,
    sample_uniform,
)
from faceage_gui.training.parser.samples import MAX_SAMPLE_SIZE, Sample

RGB = slice(0, 3)
CLASSES = slice(3, 3 + CLASS_COUNT)
"""A layer is (B, 3 + CLASS_COUNT, H, W): RGB in 0..1, then each class's fraction, which sum to 0 where unknown."""

_TILE_SIZE = 96
_REAL_PHOTO_WEIGHTS = {"fairface": 2.5, "congress": 1.2, "london": 0.6}
"""Most samples are synthetic; ordinary photos are the target domain, and studio photos are repetitive."""


def get_class_mask(layers: Tensor, *classes: FaceClass) -> Tensor:
    """Return the summed fraction (B, 1, H, W) of `classes` in `layers`."""
    return sum(layers[:, CLASSES.start + face_class, None] for face_class in classes)


def create_layers(rgb: Tensor, face_class: FaceClass) -> Tensor:
    """Return layers that show `rgb` (B, 3, H, W) and are entirely `face_class`."""
    layers = functional.pad(rgb, (0, 0, 0, 0, 0, CLASS_COUNT))
    layers[:, CLASSES.start + face_class] = 1
    return layers


class Dataset:
    """Photos padded to `MAX_SAMPLE_SIZE`. Geometry is (N, 1 or 2, 1, 1), in pixels from the top-left corner."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        images = np.zeros((len(samples), MAX_SAMPLE_SIZE, MAX_SAMPLE_SIZE, 3), np.uint8)
        labels = np.full(images.shape[:3], UNKNOWN_LABEL, np.uint8)
        for index, sample in enumerate(samples):
            height, width = sample.labels.shape
            images[index] = cv2.copyMakeBorder(
                sample.image, 0, MAX_SAMPLE_SIZE - height, 0, MAX_SAMPLE_SIZE - width, cv2.BORDER_REFLECT
            )
            labels[index, :height, :width] = sample.labels
        self.images = torch.as_tensor(images).permute(0, 3, 1, 2).contiguous()
        self.labels = torch.as_tensor(labels)[:, None]
        self.sizes = _stack_values([sample.labels.shape[::-1] for sample in samples])
        self.centres = _stack_values([compute_head_centre(sample.box, sample.keypoints) + 0.5 for sample in samples])
        self.face_sizes = _stack_values([compute_face_size(sample.box) for sample in samples])
        self.rolls = _stack_values([compute_roll_degrees(sample.keypoints) for sample in samples]).deg2rad()
        nose_offsets = [sample.keypoints[2, 0] - sample.keypoints[4:, 0].mean() for sample in samples]
        self.yaws = _stack_values(nose_offsets) / self.face_sizes  # 0 from the front, about ±0.7 in profile
        self.weights = torch.tensor([_compute_sampling_weight(sample) for sample in samples])
        self.has_mask = torch.tensor([bool((sample.labels != UNKNOWN_LABEL).any()) for sample in samples])
        self.hat_indices = torch.tensor([index for index, sample in enumerate(samples) if _has_whole_hat(sample)])
        self.tiles = {
            face_class: _extract_tiles(samples, face_class) for face_class in (FaceClass.BACKGROUND, FaceClass.CLOTHES)
        }

    def sample_indices(self, count: int) -> Tensor:
        """Draw `count` photos that have masks, favouring rare classes."""
        return torch.multinomial(self.weights * self.has_mask, count, replacement=True)

    def render_layers(self, indices: Tensor, coordinates: Tensor) -> tuple[Tensor, Tensor]:
        """Sample the photos at `indices` at `coordinates` (B, 2, H, W), in face sizes from the head's centre.

        Returns the layers, reflected at the photos' edges, and a mask (B, 1, H, W) of the pixels inside the photos.
        """
        sizes = self.sizes[indices]
        points = self.centres[indices] + self.face_sizes[indices] * coordinates
        is_inside = ((points >= 0) & (points <= sizes)).all(dim=1, keepdim=True)
        reflected = torch.minimum(sizes - (points.remainder(2 * sizes) - sizes).abs(), sizes - 0.5)
        one_hot = self.labels[indices] == torch.arange(CLASS_COUNT, dtype=torch.uint8)[:, None, None]
        source = torch.cat([self.images[indices] / 255, one_hot], dim=1)
        return _sample_grid(source, reflected * (2 / MAX_SAMPLE_SIZE) - 1, "border"), is_inside.float()

    def render_textures(self, count: int, face_class: FaceClass) -> Tensor:
        """Return RGB (count, 3, H, W) of mirrored tiles of `face_class`, at random scales and angles."""
        tiles = self.tiles[face_class]
        angles = sample_uniform(count, -3.2, 3.2) * (sample_uniform(count, 0, 1) < 0.4)
        coordinates = rotate_coordinates(compute_input_coordinates(), angles) * sample_log_uniform(count, 0.6, 2.4)
        source = tiles[torch.randint(len(tiles), (count,))] / 255
        return _sample_grid(source, coordinates + sample_uniform(count, -2, 2, 2), "reflection")


def _sample_grid(source: Tensor, grid: Tensor, padding_mode: str) -> Tensor:
    return functional.grid_sample(source, grid.permute(0, 2, 3, 1), padding_mode=padding_mode, align_corners=False)


def _stack_values(values: Sequence[object]) -> Tensor:
    return torch.tensor(np.array(values, np.float32)).view(len(values), -1, 1, 1)


def _compute_class_areas(sample: Sample) -> NDArray[np.float64]:
    """Return the area of each class, in squared face sizes."""
    return np.bincount(sample.labels.ravel(), minlength=CLASS_COUNT) / compute_face_size(sample.box) ** 2


def _compute_sampling_weight(sample: Sample) -> float:
    areas = _compute_class_areas(sample)
    has_hat = areas[FaceClass.HEADWEAR] > 0.05
    is_bald = areas[FaceClass.HAIR] < 0.12 and not has_hat
    rarity = 1 + 1.0 * has_hat + 1.0 * (areas[FaceClass.BEARD] > 0.02) + 0.6 * is_bald
    return float(rarity * _REAL_PHOTO_WEIGHTS.get(sample.name.partition("/")[0], 1.0))


def _has_whole_hat(sample: Sample) -> bool:
    edges = np.concatenate([sample.labels[0], sample.labels[:, 0], sample.labels[:, -1]])
    return bool(_compute_class_areas(sample)[FaceClass.HEADWEAR] > 0.2 and (edges == FaceClass.HEADWEAR).sum() < 40)


def _extract_tiles(samples: Sequence[Sample], face_class: FaceClass) -> Tensor:
    """Return (N, 3, S, S) uint8: each sample's largest square of `face_class`, repeated if it has fine detail."""
    tiles = [np.full((_TILE_SIZE, _TILE_SIZE, 3), 128, np.uint8)]
    for sample in samples:
        distances = cv2.distanceTransform(np.pad(sample.labels == face_class, 1).astype(np.uint8), cv2.DIST_C, 3)
        _, distance, _, (x, y) = cv2.minMaxLoc(distances[1:-1, 1:-1].copy())
        radius = int(distance) - 4  # hair extends a little beyond its mask
        if radius >= 24:
            square = sample.image[y - radius : y + radius, x - radius : x + radius]
            tile = cv2.resize(square, (_TILE_SIZE, _TILE_SIZE), interpolation=cv2.INTER_AREA)
            tiles += [tile] * (1 + min(7, int(np.abs(np.diff(tile.astype(np.float32), axis=1)).mean())))
    return torch.as_tensor(np.stack(tiles)).permute(0, 3, 1, 2).contiguous()
