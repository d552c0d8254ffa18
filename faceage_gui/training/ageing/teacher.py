"""The teacher for distillation: a diffusion model of normalised faces, conditioned on age, sex and attributes.

It is too slow to ship. A face is aged by DDIM inversion under its own age code, then sampling under the target's. The
attributes (spectacles, smile, light, sharpness, group) are held fixed, so they are not confounded with age, and the
inverted noise preserves the face's own marks.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from faceage_gui.core.ageing.networks import apply_convolution, apply_dense
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import Progress
from faceage_gui.training.ageing.batches import BatchSampler, apply_random_warp
from faceage_gui.training.ageing.torch_backend import (
    COMPUTE_DTYPE,
    DEVICE,
    HAS_GPU,
    TorchBackend,
    apply_channels_first,
    convolve_3x3,
    minimise_loss,
    sample_uniform,
)

_WIDTHS = (64, 128, 192, 256)
_BLOCKS_PER_LEVEL = 2
_INPUT_SCALE = 3.0  # scales log colours to about unit variance
_STYLE_WIDTH, _FREQUENCY_COUNT = 256, 8
_LEARNING_RATE = 1e-3
_WARP_PROBABILITY, _WARP_MAGNITUDE, _CONTRAST_RANGE = 0.6, 0.008, (0.9, 1.1)
_LOG_NOISE_MEAN, _LOG_NOISE_STD, _MIN_NOISE_LEVEL = 0.3, 1.6, 0.04
_AGE_CODE_NOISE_STD, _ATTRIBUTE_NOISE_STD = 0.05, 0.3


@torch.compile(dynamic=False, disable=not HAS_GPU)
def _apply_residual_block(x: Tensor, kernel_a: Tensor, kernel_b: Tensor, style: Tensor) -> Tensor:
    gain, shift = style[:, None, None].chunk(2, 3)
    hidden = convolve_3x3(functional.silu(functional.rms_norm(x, x.shape[3:], eps=1e-3)), kernel_a)
    return x + convolve_3x3(functional.silu(hidden * (1 + gain) + shift), kernel_b)


def _predict_velocity(
    backend: TorchBackend, noisy: Tensor, visibility: Tensor, angle: Tensor, condition: Tensor
) -> Tensor:
    """Predict the derivative of `noisy` = cos(angle) face + sin(angle) noise by `angle` (N, 1, 1, 1), with a U-Net."""
    phases = angle[:, 0, 0].tan().log() * torch.arange(1, _FREQUENCY_COUNT + 1, device=DEVICE) / 4
    style = torch.cat([phases.sin(), phases.cos(), condition], 1).to(COMPUTE_DTYPE)
    for name in ("style0", "style1"):
        style = functional.silu(apply_dense(backend, name, style, _STYLE_WIDTH))

    def apply_blocks(name: str, x: Tensor) -> Tensor:
        width = x.shape[3]
        for index in range(_BLOCKS_PER_LEVEL):
            kernel_a, kernel_b = (
                backend.get_weight(f"{name}.{index}{suffix}", (3, 3, width, width), scale / (9 * width) ** 0.5)
                for suffix, scale in (("a", 1.4), ("b", 0.1))
            )
            x = _apply_residual_block(
                x.contiguous(), kernel_a, kernel_b, apply_dense(backend, f"{name}.{index}", style, 2 * width, 0.3)
            )
        return x

    x = torch.cat([noisy * visibility, visibility], 3)
    x = apply_channels_first(lambda x: functional.pixel_unshuffle(x, 2), x).contiguous()
    skips = []
    for level, width in enumerate(_WIDTHS):
        x = apply_convolution(backend, f"in{level}", backend.downsample_2x(x) if level else x, width, 1.0)
        if level:
            x = x + backend.get_weight(f"place{level}", tuple(x.shape[1:]), 0.05)
        x = apply_blocks(f"down{level}", x)
        skips.append(x)
    x = apply_blocks("middle", x + apply_dense(backend, "whole", x.mean((1, 2)), _WIDTHS[-1], 0.3)[:, None, None])
    for level in range(len(_WIDTHS) - 2, -1, -1):
        x = backend.upsample_2x(apply_convolution(backend, f"out{level}", x, _WIDTHS[level], 0.7))
        x = apply_blocks(f"up{level}", x + skips[level])
    x = apply_convolution(backend, "end", x, 16, 0.01)
    return apply_channels_first(lambda x: functional.pixel_shuffle(x, 2), x)[..., :3] * visibility


def train_teacher(sampler: BatchSampler, step_count: int, batch_size: int, progress: Progress) -> TorchBackend:
    torch._dynamo.config.recompile_limit = 32
    backend = TorchBackend()

    def compute_loss() -> Tensor:
        indices = sampler.sample_indices(batch_size)
        faces, attributes = sampler.load_batch(indices)
        is_warped = sample_uniform(batch_size) < _WARP_PROBABILITY
        faces = torch.where(is_warped, apply_random_warp(faces, _WARP_MAGNITUDE), faces)
        clean = _INPUT_SCALE * sample_uniform(batch_size, *_CONTRAST_RANGE) * faces[..., :3]
        visibility = (faces[..., 3:] > 0.9).float()
        angle = (_LOG_NOISE_MEAN + _LOG_NOISE_STD * torch.randn(batch_size, 1, 1, 1, device=DEVICE)).exp().atan()
        noise = torch.randn_like(clean)
        # Label noise prevents the model from identifying a photo by its labels.
        age_codes = sampler.age_codes[indices]
        age_codes = age_codes + _AGE_CODE_NOISE_STD * torch.randn_like(age_codes)
        condition = torch.cat([age_codes, attributes + _ATTRIBUTE_NOISE_STD * torch.randn_like(attributes)], 1)
        velocity = _predict_velocity(backend, angle.cos() * clean + angle.sin() * noise, visibility, angle, condition)
        return ((velocity - (angle.cos() * noise - angle.sin() * clean) * visibility) ** 2).mean()

    minimise_loss(compute_loss, backend, step_count, _LEARNING_RATE, "Training the teacher", progress)
    return backend


@torch.no_grad()
def predict_teacher_gains(
    backend: TorchBackend,
    faces: Tensor,
    attributes: Tensor,
    source_code: Tensor,
    target_codes: list[Tensor],
    max_noise_level: float = 20.0,
    guidance_scale: float = 1.2,
    step_count: int = 16,
) -> list[Tensor]:
    """Return the log gains (N, H, W, 3) that take `faces` (N, H, W, 4) from `source_code` to each of `target_codes`.

    Inversion stops at `max_noise_level`, which preserves low-frequency lighting and colour.
    """
    visibility, angles = faces[..., 3:], np.arctan(np.geomspace(_MIN_NOISE_LEVEL, max_noise_level, step_count + 1))

    def integrate_flow(x: Tensor, schedule: FloatArray, code: Tensor) -> Tensor:
        for start, end in pairwise(schedule):
            angle = torch.full((len(x), 1, 1, 1), start, device=DEVICE)
            velocity = _predict_velocity(backend, x, visibility, angle, torch.cat([code, attributes], 1)).float()
            if code is not source_code and guidance_scale:
                source_velocity = _predict_velocity(
                    backend, x, visibility, angle, torch.cat([source_code, attributes], 1)
                )
                velocity += guidance_scale * (velocity - source_velocity)
            x = np.cos(end - start) * x + np.sin(end - start) * velocity
        return x

    noise = integrate_flow(_INPUT_SCALE * faces[..., :3], angles, source_code)
    reconstruction = integrate_flow(noise, angles[::-1], source_code)  # its integration error cancels the targets'
    return [
        (integrate_flow(noise, angles[::-1], code) - reconstruction) * visibility / _INPUT_SCALE
        for code in target_codes
    ]
