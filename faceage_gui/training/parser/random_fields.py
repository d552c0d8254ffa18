"""Batched random values and image operations for augmentation, on torch's default device."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from faceage_gui.core.parsing.crop import FACE_CENTRE, FACE_SIZE, INPUT_HEIGHT, INPUT_WIDTH


def sample_uniform(count: int, low: float, high: float, channels: int = 1) -> Tensor:
    """Return uniform values (count, channels, 1, 1)."""
    return torch.rand(count, channels, 1, 1) * (high - low) + low


def sample_log_uniform(count: int, low: float, high: float, channels: int = 1) -> Tensor:
    """Return log-uniform values (count, channels, 1, 1)."""
    return sample_uniform(count, math.log(low), math.log(high), channels).exp()


def sample_normal(count: int, std: float, channels: int = 1) -> Tensor:
    """Return zero-mean normal values (count, channels, 1, 1)."""
    return torch.randn(count, channels, 1, 1) * std


def sample_bernoulli(count: int, probability: float) -> Tensor:
    """Return booleans (count, 1, 1, 1)."""
    return torch.rand(count, 1, 1, 1) < probability


def sample_subset(count: int, fraction: float) -> Tensor:
    """Return distinct indices below `count`. Their number is drawn on the CPU, so the device is not synchronised."""
    return torch.randperm(count)[: int(count * fraction + torch.rand((), device="cpu"))]


def sample_colours(count: int) -> Tensor:
    """Return RGB (count, 3, 1, 1) in 0..1, of any lightness and mostly of low saturation."""
    saturation = sample_uniform(count, 0, 1).square()
    return torch.lerp(sample_uniform(count, 0, 1).expand(-1, 3, 1, 1), sample_uniform(count, 0, 1, 3), saturation)


def sample_smooth_noise(
    count: int, cell_count: int, channels: int = 1, size: Sequence[int] = (INPUT_HEIGHT, INPUT_WIDTH)
) -> Tensor:
    """Return noise (count, channels, *size) of about unit variance, with `cell_count` cells a side."""
    coarse = torch.randn(count, channels, cell_count, cell_count)
    return functional.interpolate(coarse, size=tuple(size), mode="bicubic")


def compute_input_coordinates() -> Tensor:
    """Return (1, 2, H, W): the x and y of each input pixel from `FACE_CENTRE`, in face sizes."""
    x = (torch.arange(INPUT_WIDTH) + 0.5 - FACE_CENTRE[0]) / FACE_SIZE
    y = (torch.arange(INPUT_HEIGHT) + 0.5 - FACE_CENTRE[1]) / FACE_SIZE
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))[None]


def rotate_coordinates(coordinates: Tensor, radians: Tensor) -> Tensor:
    """Rotate `coordinates` (B, 2, H, W) clockwise by `radians` (B, 1, 1, 1)."""
    x, y = coordinates.split(1, dim=1)
    return torch.cat([x * radians.cos() - y * radians.sin(), x * radians.sin() + y * radians.cos()], dim=1)


def mirror_coordinates(coordinates: Tensor, is_mirrored: Tensor) -> Tensor:
    """Negate the x of `coordinates` (B, 2, H, W) where `is_mirrored` (B, 1, 1, 1)."""
    sign = 1 - 2 * is_mirrored.float()
    return coordinates * torch.cat([sign, torch.ones_like(sign)], dim=1)


def compute_luminance(rgb: Tensor) -> Tensor:
    """Return the luma (B, 1, H, W) of `rgb` (B, 3, H, W)."""
    return 0.299 * rgb[:, :1] + 0.587 * rgb[:, 1:2] + 0.114 * rgb[:, 2:3]


def compute_masked_mean(images: Tensor, mask: Tensor) -> Tensor:
    """Return the means (B, C, 1, 1) of `images` (B, C, H, W), weighted by `mask` (B, 1, H, W)."""
    return (images * mask).sum((2, 3), keepdim=True) / (mask.sum((2, 3), keepdim=True) + 1e-3)


def apply_box_blur(images: Tensor, size: int) -> Tensor:
    """Average `images` (B, C, H, W) over squares of odd `size`."""
    return functional.avg_pool2d(images, size, 1, size // 2, count_include_pad=False)
