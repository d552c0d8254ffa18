"""Training of the two networks of `core.ageing.networks`. Needs PyTorch, and takes minutes on a GPU."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from faceage_gui.core.ageing import networks
from faceage_gui.core.ageing.age_scale import AGE_KNOTS, stage_to_age
from faceage_gui.core.errors import Progress
from faceage_gui.training.ageing.batches import BatchSampler, apply_random_erasing, apply_random_warp, to_device_tensor
from faceage_gui.training.ageing.teacher import predict_teacher_gains, train_teacher
from faceage_gui.training.ageing.torch_backend import (
    COMPUTE_DTYPE,
    DEVICE,
    TorchBackend,
    apply_channels_first,
    minimise_loss,
    sample_uniform,
)

_STAGE_COUNT = len(AGE_KNOTS) - 1
_TARGET_COUNT = 4
_STAGE_MARGIN = 0.3  # oversamples the two ends of the age scale
_ESTIMATOR_STEP_COUNT, _ESTIMATOR_BATCH_SIZE, _ESTIMATOR_LEARNING_RATE = 6000, 96, 1.5e-3
_TEACHER_STEP_COUNT, _TEACHER_BATCH_SIZE = 25351, 48
_DISTILLATION_BATCH_COUNT, _DISTILLATION_BATCH_SIZE = 110, 64
_GENERATOR_STEP_COUNT, _GENERATOR_BATCH_SIZE, _GENERATOR_LEARNING_RATE = 17343, 32, 1.2e-3
_LABEL_FLOOR, _LABEL_SCALE, _SEX_LOSS_WEIGHT = 0.005, 0.99, 0.25
_CHARBONNIER_EPSILON, _GENERATOR_LOSS_SCALE = 0.03, 10
# Augmentation. A negative saturation gives a greyscale image; a sharpness above 1 sharpens.
_ESTIMATOR_SATURATION_RANGE, _ESTIMATOR_CONTRAST_RANGE, _SHARPNESS_RANGE = (-0.3, 1.5), (0.65, 1.4), (0.0, 1.7)
_ESTIMATOR_WARP_MAGNITUDE, _ESTIMATOR_ERASING_PROBABILITIES, _MAX_NOISE_STD = 0.02, (0.8, 0.5), 0.08
_GENERATOR_SQUARED_SATURATION_RANGE, _GENERATOR_CONTRAST_RANGE = (-0.1, 1.4), (0.85, 1.15)
_GENERATOR_WARP_MAGNITUDE, _GENERATOR_ERASING_PROBABILITY = 0.01, 0.15

DistillationPairs = tuple[Tensor, Tensor, Tensor]
"""Faces (N, H, W, 4), age codes (N, 4, 23) and the teacher's log gain for each (N, 4, H, W, 3)."""


def train_networks(
    sampler: BatchSampler, schedule_scale: float, progress: Progress
) -> tuple[TorchBackend, TorchBackend]:
    """Return the estimator and the generator. `schedule_scale` multiplies the step count of every stage."""

    def scale_count(count: int) -> int:
        return max(1, round(schedule_scale * count))

    estimator = train_estimator(sampler, scale_count(_ESTIMATOR_STEP_COUNT), _ESTIMATOR_BATCH_SIZE, progress)
    teacher = train_teacher(sampler, scale_count(_TEACHER_STEP_COUNT), _TEACHER_BATCH_SIZE, progress)
    batch_count = scale_count(_DISTILLATION_BATCH_COUNT)
    pairs = generate_distillation_pairs(teacher, sampler, batch_count, _DISTILLATION_BATCH_SIZE, progress)
    del teacher  # frees GPU memory
    return estimator, train_generator(pairs, scale_count(_GENERATOR_STEP_COUNT), _GENERATOR_BATCH_SIZE, progress)


def _adjust_colours(colours: Tensor, saturation: Tensor, contrast: Tensor) -> Tensor:
    return torch.lerp(colours.mean(3, keepdim=True), colours, saturation) * contrast


def train_estimator(sampler: BatchSampler, step_count: int, batch_size: int, progress: Progress) -> TorchBackend:
    """Train the age and sex estimator by ordinal regression with smoothed labels."""
    backend = TorchBackend()

    def compute_loss() -> Tensor:
        indices = sampler.sample_indices(batch_size)
        colours, visibility = sampler.load_batch(indices)[0].split(3, 3)
        saturation = sample_uniform(batch_size, *_ESTIMATOR_SATURATION_RANGE).relu()
        colours = _adjust_colours(colours, saturation, sample_uniform(batch_size, *_ESTIMATOR_CONTRAST_RANGE))
        blurred = apply_channels_first(lambda x: functional.avg_pool2d(x, 5, 1, 2), colours)
        noise = torch.randn_like(visibility) * sample_uniform(batch_size) ** 3 * _MAX_NOISE_STD
        colours = torch.lerp(blurred, colours, sample_uniform(batch_size, *_SHARPNESS_RANGE)) + noise
        faces = apply_random_warp(torch.cat([colours * visibility, visibility], 3), _ESTIMATOR_WARP_MAGNITUDE)
        for probability in _ESTIMATOR_ERASING_PROBABILITIES:
            faces = apply_random_erasing(faces, probability)
        logits = networks.predict_age_logits(backend, faces).float()
        labels = torch.cat([sampler.age_codes[indices, :_STAGE_COUNT], sampler.age_codes[indices, -1:]], 1) + 0.5
        losses = functional.binary_cross_entropy_with_logits(
            logits, _LABEL_FLOOR + _LABEL_SCALE * labels, reduction="none"
        )
        return losses[:, :-1].mean() + _SEX_LOSS_WEIGHT * losses[:, -1].mean()

    minimise_loss(compute_loss, backend, step_count, _ESTIMATOR_LEARNING_RATE, "Training the estimator", progress)
    return backend


def generate_distillation_pairs(
    teacher: TorchBackend, sampler: BatchSampler, batch_count: int, batch_size: int, progress: Progress
) -> DistillationPairs:
    """Run `teacher` on `batch_count` batches, each face with a random target in each quarter of the age scale."""
    rng, batches = np.random.default_rng(0), []
    for batch_index in range(batch_count):
        progress(batch_index / batch_count, "Ageing the examples")
        indices = sampler.sample_indices(batch_size)
        faces, attributes = sampler.load_batch(indices)
        quantiles = (np.arange(_TARGET_COUNT)[:, None] + rng.random((_TARGET_COUNT, batch_size))) / _TARGET_COUNT
        stages = quantiles * (_STAGE_COUNT + 2 * _STAGE_MARGIN) - _STAGE_MARGIN
        ages, is_male = stage_to_age(stages), sampler.examples.is_male[indices.tolist()]
        target_codes = [to_device_tensor(networks.encode_age_and_sex(target_ages, is_male)) for target_ages in ages]
        gains = predict_teacher_gains(teacher, faces, attributes, sampler.age_codes[indices], target_codes)
        gains = [sampler.normalise_skin_tone(gain, faces[..., 3:]).half() for gain in gains]
        batches.append((faces.half(), torch.stack(target_codes, 1), torch.stack(gains, 1)))
    faces, codes, gains = (torch.cat(tensors) for tensors in zip(*batches, strict=True))
    return faces, codes, gains


def train_generator(
    distillation_pairs: DistillationPairs, step_count: int, batch_size: int, progress: Progress
) -> TorchBackend:
    """Distil the multi-step teacher into the one-pass generator, with a Charbonnier loss on gains and gradients."""
    backend = TorchBackend()
    faces, codes, gains = distillation_pairs

    def compute_loss() -> Tensor:
        indices, target_indices = (torch.randint(count, (batch_size,), device=DEVICE) for count in codes.shape[:2])
        stacked = torch.cat([faces[indices], gains[indices, target_indices]], 3).float()
        stacked = torch.where(sample_uniform(batch_size) < 0.5, stacked.flip(2), stacked)
        is_warped = sample_uniform(batch_size) < 0.5
        stacked = torch.where(is_warped, apply_random_warp(stacked, _GENERATOR_WARP_MAGNITUDE), stacked)
        stacked = apply_random_erasing(stacked, _GENERATOR_ERASING_PROBABILITY)
        visibility = (stacked[..., 3:4] > 0.9).float()
        saturation = sample_uniform(batch_size, *_GENERATOR_SQUARED_SATURATION_RANGE).relu() ** 0.5
        contrast = sample_uniform(batch_size, *_GENERATOR_CONTRAST_RANGE)
        face, target_gain = (
            _adjust_colours(tensors, saturation, contrast) * visibility
            for tensors in (stacked[..., :3], stacked[..., 4:])
        )
        features = networks.encode_face(backend, torch.cat([face, visibility], 3))
        prediction = networks.decode_skin_gain(
            backend, features, codes[indices, target_indices].to(COMPUTE_DTYPE)
        ).float()
        residual = prediction * visibility - target_gain
        terms = residual, residual.diff(dim=1), residual.diff(dim=2)
        losses = [((term**2 + _CHARBONNIER_EPSILON**2).sqrt() - _CHARBONNIER_EPSILON).mean() for term in terms]
        return _GENERATOR_LOSS_SCALE * sum(losses)

    minimise_loss(compute_loss, backend, step_count, _GENERATOR_LEARNING_RATE, "Training the generator", progress)
    return backend
