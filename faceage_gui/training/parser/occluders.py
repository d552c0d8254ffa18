"""Procedural objects that cover a face: patches, face masks and hands. All are labelled as clothes."""

import torch
from torch import Tensor

from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.crop import FACE_SIZE
from faceage_gui.training.parser.dataset import RGB, Dataset, create_layers, get_class_mask
from faceage_gui.training.parser.random_fields import (
    apply_box_blur,
    compute_masked_mean,
    mirror_coordinates,
    rotate_coordinates,
    sample_bernoulli,
    sample_colours,
    sample_log_uniform,
    sample_normal,
    sample_smooth_noise,
    sample_uniform,
)

_FINGERS = (
    (-0.15, -0.16, -0.10, 0.38),
    (-0.05, -0.20, -0.03, 0.43),
    (0.05, -0.19, 0.04, 0.40),
    (0.15, -0.14, 0.12, 0.32),
    (-0.15, 0.14, -0.75, 0.36),
)
"""The base (x, y), angle in radians and length of each finger and the thumb, in face sizes from the palm's centre."""


def add_patches(dataset: Dataset, layers: Tensor, coordinates: Tensor) -> Tensor:
    """Cover part of the face at the origin of `coordinates` (B, 2, H, W) with a rectangle or an ellipse."""
    count = len(layers)
    angles = sample_uniform(count, -1.6, 1.6) * sample_bernoulli(count, 0.55)
    local = rotate_coordinates(coordinates - sample_uniform(count, -0.45, 0.45, 2), angles)
    radii = sample_log_uniform(count, 0.11, 0.65, 2)
    corner_radius = radii.amin(1, keepdim=True) * sample_uniform(count, -0.9, 1.3).clamp(0, 1)
    alpha = _compute_alpha(_compute_box_distance(local, radii, corner_radius))
    flat = torch.where(sample_bernoulli(count, 0.25), sample_bernoulli(count, 0.4).float(), sample_colours(count))
    rgb = torch.where(sample_bernoulli(count, 0.45), flat, _sample_material(dataset, count))
    rgb = torch.where(sample_bernoulli(count, 0.15), dataset.render_textures(count, FaceClass.BACKGROUND), rgb)
    return _composite_occluder(layers, rgb, alpha)


def add_face_masks(dataset: Dataset, layers: Tensor, coordinates: Tensor) -> Tensor:
    """Cover the nose, mouth and chin with pleated cloth that follows the outline of the face."""
    count = len(layers)
    x, y = coordinates.split(1, dim=1)
    top = sample_uniform(count, -0.1, 0.1) + sample_uniform(count, 0, 0.35) * x.abs()
    bottom = sample_uniform(count, 0.48, 0.62) - sample_uniform(count, 0.4, 1.2) * x.square()
    face = (apply_box_blur(get_class_mask(layers, FaceClass.SKIN, FaceClass.BEARD), 7) * 4).clamp(0, 1)
    alpha = _compute_alpha(torch.maximum(top - y, y - bottom)) * face
    pleats = (y + 0.4 * x.square()).mul(sample_uniform(count, 30, 70)).sin() * sample_uniform(count, 0, 0.08)
    surgical = torch.tensor([0.62, 0.78, 0.9]).view(1, 3, 1, 1) + sample_normal(count, 0.05, 3)
    rgb = torch.where(sample_bernoulli(count, 0.35), surgical, _sample_material(dataset, count))
    return _composite_occluder(layers, rgb * (1 + pleats - sample_uniform(count, 0, 1.2) * x.square()), alpha)


def add_hands(_: Dataset, layers: Tensor, coordinates: Tensor) -> Tensor:
    """Cover part of the face with a shaded hand of the subject's skin colour."""
    count = len(layers)
    centres = sample_uniform(count, -0.45, 0.45, 2)
    centres[:, 1] += 0.25
    local = rotate_coordinates(coordinates - centres, sample_normal(count, 0.8)) / sample_uniform(count, 0.9, 1.35)
    local = mirror_coordinates(local, sample_bernoulli(count, 0.5)) + 0.01 * sample_smooth_noise(count, 16, 2)
    depth = _compute_capsule_depth(local, (0.0, -0.05), torch.full((count, 1, 1, 1), 3.14), 0.12, 0.2)
    depth = depth.maximum(_compute_capsule_depth(local, (0.0, 0.1), 3.14 + sample_normal(count, 0.25), 0.9, 0.145))
    spread, curl = sample_uniform(count, -0.1, 2.0), sample_uniform(count, 0.6, 1.6).clamp(max=1.1)
    for x, y, angle, length in _FINGERS:
        angles = angle * (spread if abs(angle) < 0.5 else 1) + sample_normal(count, 0.04)
        depth = depth.maximum(_compute_capsule_depth(local, (x, y), angles, length * curl, 0.055))
    height = (depth / 0.06).clamp(0, 1).sqrt()
    gradient = (height - height.roll((1, 1), (2, 3))) * sample_normal(count, 0.3)
    shading = 1 - sample_uniform(count, 0.2, 0.65) * (1 - height) + gradient
    shading = shading + 0.07 * sample_smooth_noise(count, 14) + 0.025 * sample_smooth_noise(count, 90)
    skin_colour = compute_masked_mean(layers[:, RGB], get_class_mask(layers, FaceClass.SKIN))
    skin_colour = skin_colour * sample_uniform(count, 0.9, 1.3) * (1 + sample_normal(count, 0.025, 3))
    rgb = apply_box_blur(skin_colour * shading.clamp(min=0.05) ** torch.tensor([0.8, 1.1, 1.2]).view(1, 3, 1, 1), 3)
    return _composite_occluder(layers, rgb, _compute_alpha(-depth))


def _sample_material(dataset: Dataset, count: int) -> Tensor:
    shaded = sample_colours(count) * (1 + 0.12 * sample_smooth_noise(count, 10))
    return torch.where(sample_bernoulli(count, 0.55), dataset.render_textures(count, FaceClass.CLOTHES), shaded)


def _compute_box_distance(coordinates: Tensor, radii: Tensor, corner_radius: Tensor) -> Tensor:
    """Return the signed distance to a rounded rectangle with half-sides `radii`."""
    excess = coordinates.abs() - radii + corner_radius
    return excess.clamp(min=0).norm(dim=1, keepdim=True) + excess.amax(1, keepdim=True).clamp(max=0) - corner_radius


def _compute_capsule_depth(
    coordinates: Tensor, base: tuple[float, float], angles: Tensor, length: Tensor | float, radius: float
) -> Tensor:
    """Return the distance inside a capsule that points up from `base`, rotated clockwise by `angles`."""
    x, y = rotate_coordinates(coordinates - torch.tensor(base).view(1, 2, 1, 1), -angles).split(1, dim=1)
    return radius - torch.hypot(x, y.clamp(min=0) + (y + length).clamp(max=0))


def _compute_alpha(signed_distance: Tensor) -> Tensor:
    return (0.5 - signed_distance * FACE_SIZE).clamp(0, 1)


def _composite_occluder(layers: Tensor, rgb: Tensor, alpha: Tensor) -> Tensor:
    shadow = apply_box_blur(alpha, 9).roll(2, 2) * sample_uniform(len(layers), -0.3, 0.6).clamp(min=0)
    layers[:, RGB] *= 1 - shadow
    return torch.lerp(layers, create_layers(rgb.clamp(0, 1), FaceClass.CLOTHES), alpha)
