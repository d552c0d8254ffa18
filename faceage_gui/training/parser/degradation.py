"""Photometric augmentation: lighting, colour, blur, noise and compression. Images are (B, 3, H, W) in 0..1."""

import torch
from torch import Tensor
from torch.nn import functional

from faceage_gui.training.parser.random_fields import (
    apply_box_blur,
    compute_luminance,
    rotate_coordinates,
    sample_bernoulli,
    sample_log_uniform,
    sample_normal,
    sample_smooth_noise,
    sample_subset,
    sample_uniform,
)

_KERNEL_RADIUS = 5
_BLOCK_SIZE = 8


def degrade_images(images: Tensor) -> Tensor:
    """Return a randomly degraded copy of `images`."""
    images = _jitter_colours(images)
    operations = (
        (_add_shadows, 0.2),
        (_convert_to_monochrome, 0.14),
        (_sharpen_images, 0.15),
        (_blur_images, 0.2),
        (_add_noise, 0.3),
        (_quantise_blocks, 0.25),
    )
    for operation, fraction in operations:
        if len(subset := sample_subset(len(images), fraction)):
            images[subset] = operation(images[subset]).clamp(0, 1)
    for factor in (1.5, 2.2, 3.5):  # faces of 70, 47 and 30 pixels
        if len(subset := sample_subset(len(images), 0.05)):
            small = functional.interpolate(images[subset], scale_factor=1 / factor, mode="area")
            images[subset] = functional.interpolate(_add_noise(small, 0.02), size=images.shape[2:], mode="bilinear")
    return images.clamp(0, 1)


def _jitter_colours(images: Tensor) -> Tensor:
    count = len(images)
    strength = sample_uniform(count, 0.0, 1.3)
    luminance = compute_luminance(images)
    images = luminance + (images - luminance) * (sample_normal(count, 0.3) * strength).exp()
    gain = ((sample_normal(count, 0.22) + sample_normal(count, 0.08, 3)) * strength).exp()
    images = (images * gain).clamp(1e-4, 1) ** (sample_normal(count, 0.25) * strength).exp()
    black_level = (sample_normal(count, 0.06) + sample_normal(count, 0.015, 3)) * strength
    return (black_level + images * (1 - black_level)).clamp(0, 1)


def _add_shadows(images: Tensor) -> Tensor:
    count = len(images)
    field = (sample_smooth_noise(count, 5, size=images.shape[2:]) * sample_log_uniform(count, 1, 25)).sigmoid()
    return images * torch.lerp(sample_uniform(count, 0.4, 1), sample_uniform(count, 1, 1.4), field)


def _convert_to_monochrome(images: Tensor) -> Tensor:
    count = len(images)
    weights = sample_uniform(count, 0.1, 1, 3)
    sepia = torch.tensor([0.12, 0.0, -0.2]).view(1, 3, 1, 1) * sample_uniform(count, -1.5, 1.2).clamp(min=0)
    return (images * weights / weights.sum(1, keepdim=True)).sum(1, keepdim=True) * (1 + sepia)


def _sharpen_images(images: Tensor) -> Tensor:
    return images + (images - apply_box_blur(images, 3)) * sample_uniform(len(images), 0.3, 1.5)


def _blur_images(images: Tensor) -> Tensor:
    """Convolve with Gaussians; the elongated ones are motion blur."""
    count = len(images)
    offsets = torch.arange(-_KERNEL_RADIUS, _KERNEL_RADIUS + 1.0)
    grid = torch.stack(torch.meshgrid(offsets, offsets, indexing="xy"))[None]
    sigma = sample_log_uniform(count, 0.5, 2.5, 2)
    sigma = torch.where(sample_bernoulli(count, 0.6), sigma[:, :1], sigma)
    kernels = (rotate_coordinates(grid, sample_uniform(count, 0, 3.2)) / sigma).square().sum(1, keepdim=True)
    kernels = (-kernels / 2).flatten(1).softmax(1).view_as(kernels)
    padded = functional.pad(images, (_KERNEL_RADIUS,) * 4, mode="replicate")
    # One convolution an image: the number of images varies, and a grouped convolution is tuned for each shape.
    return torch.stack(
        [functional.conv2d(image[:, None], kernel[None])[:, 0] for image, kernel in zip(padded, kernels, strict=True)]
    )


def _add_noise(images: Tensor, max_std: float = 0.06) -> Tensor:
    count = len(images)
    noise = torch.randn_like(images[:, :1]) + torch.randn_like(images) * sample_uniform(count, 0, 0.8)
    return images + noise * sample_log_uniform(count, 0.005, max_std)


def _quantise_blocks(images: Tensor) -> Tensor:
    """Approximate JPEG by quantising the DCT of each block, more coarsely in chroma and at high frequencies."""
    count, _, height, width = images.shape
    index = torch.arange(float(_BLOCK_SIZE))
    basis = functional.normalize((torch.pi * index[:, None] * (index + 0.5) / _BLOCK_SIZE).cos(), dim=1)
    luminance = compute_luminance(images)
    planes = torch.cat([luminance, (images - luminance) / 2], dim=1)
    blocks = planes.view(count, 4, height // _BLOCK_SIZE, _BLOCK_SIZE, width // _BLOCK_SIZE, _BLOCK_SIZE)
    steps = sample_log_uniform(count, 0.01, 0.07)[..., None, None] * (1 + 0.5 * (index[:, None, None] + index))
    coefficients = (torch.einsum("ui,bcyixj,vj->bcyuxv", basis, blocks, basis) / steps).round() * steps
    planes = torch.einsum("ui,bcyuxv,vj->bcyixj", basis, coefficients, basis).reshape_as(planes)
    return planes[:, :1] + 2 * planes[:, 1:]
