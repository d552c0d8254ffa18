"""Batch sampling and augmentation of the training examples, as tensors."""

from typing import TYPE_CHECKING

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from faceage_gui.core.ageing.age_scale import age_to_stage
from faceage_gui.core.ageing.networks import encode_age_and_sex
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.colour import to_log
from faceage_gui.training.ageing.torch_backend import DEVICE, apply_channels_first, sample_uniform

if TYPE_CHECKING:
    from faceage_gui.training.ageing.examples import TrainingExamples

_STAGE_BALANCING_EXPONENT = 0.7  # 1 would sample all life stages equally
_SIGNED_ATTRIBUTE_COUNT = 2  # the leading attributes, which change sign under a horizontal flip
_WARP_GRID_SHAPE = (4, 4)
_ERASED_HALF_HEIGHT, _ERASED_HALF_WIDTH = 0.3, 0.35  # in coordinates that span -1..1


def to_device_tensor(values: FloatArray) -> Tensor:
    return torch.as_tensor(np.asarray(values, np.float32), device=DEVICE)


class BatchSampler:
    """Samples the life stages about equally often. `skin_tone_weights` (H, W) is the reference frame's."""

    def __init__(self, examples: TrainingExamples, skin_tone_weights: FloatArray) -> None:
        faces = np.stack([np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED)) for data in examples.encoded_images])
        self.examples = examples
        self.age_codes = to_device_tensor(encode_age_and_sex(examples.ages, examples.is_male))
        self._faces = torch.as_tensor(faces, device=DEVICE)[..., [2, 1, 0, 3]]
        self._attributes = to_device_tensor(examples.attributes)
        self._skin_tone_weights = to_device_tensor(skin_tone_weights)[..., None]
        is_signed = np.arange(examples.attributes.shape[1]) < _SIGNED_ATTRIBUTE_COUNT
        self._flip_signs = to_device_tensor(np.where(is_signed, -1, 1))
        self._log_lookup_table = to_device_tensor(to_log(np.arange(256, dtype=np.uint8)).ravel())
        stage = np.rint(age_to_stage(examples.ages)).astype(int)
        weights = examples.weights / np.bincount(stage, examples.weights)[stage] ** _STAGE_BALANCING_EXPONENT
        self._cumulative_probabilities = to_device_tensor(np.cumsum(weights) / weights.sum())

    def sample_indices(self, batch_size: int) -> Tensor:
        return torch.searchsorted(self._cumulative_probabilities[:-1], torch.rand(batch_size, device=DEVICE))

    def load_batch(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        """Return the normalised faces (N, H, W, 4) at `indices`, randomly flipped, and their attributes (N, T)."""
        is_flipped = sample_uniform(len(indices)) < 0.5
        faces = torch.where(is_flipped, self._faces[indices].flip(2), self._faces[indices])
        colours, visibility = self._log_lookup_table[faces[..., :3].int()], (faces[..., 3:] > 127).float()
        attributes = self._attributes[indices] * torch.where(is_flipped[:, 0, 0], self._flip_signs, 1)
        return torch.cat([self.normalise_skin_tone(colours, visibility), visibility], 3), attributes

    def normalise_skin_tone(self, colours: Tensor, visibility: Tensor) -> Tensor:
        weight = self._skin_tone_weights * visibility + 1e-6
        return (colours - (colours * weight).sum((1, 2), keepdim=True) / weight.sum((1, 2), keepdim=True)) * visibility


def apply_random_warp(x: Tensor, magnitude: float) -> Tensor:
    """Simulate landmark error by a smooth warp of `x` (N, H, W, C), with std `magnitude` in half-widths."""
    batch_size, height, width, _ = x.shape
    displacement = functional.interpolate(
        magnitude * torch.randn(batch_size, 2, *_WARP_GRID_SHAPE, device=DEVICE), (height, width), mode="bicubic"
    )
    rows, columns = (torch.linspace(-1 + 1 / side, 1 - 1 / side, side, device=DEVICE) for side in (height, width))
    grid = torch.stack([displacement[:, 0] + columns, displacement[:, 1] + rows[:, None]], 3)
    return apply_channels_first(lambda x: functional.grid_sample(x, grid, "bicubic", align_corners=False), x)


def apply_random_erasing(x: Tensor, probability: float) -> Tensor:
    """Zero a random rectangle in each image of `x` (N, H, W, C) with `probability`."""
    batch_size, height, width, _ = x.shape
    rows, columns = (torch.linspace(-1, 1, side, device=DEVICE) for side in (height, width))
    in_rows = (rows[:, None, None] - sample_uniform(batch_size, -1, 1)).abs() < _ERASED_HALF_HEIGHT
    is_selected = sample_uniform(batch_size) < probability
    in_columns = (columns[:, None] - sample_uniform(batch_size, -1, 1)).abs() < _ERASED_HALF_WIDTH
    return x * ~(in_rows & is_selected & in_columns)
