"""Composes training scenes: geometry, recolouring by class, backgrounds, hats, second people and occluders."""

import torch
from torch import Tensor

from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.training.parser.dataset import CLASSES, RGB, Dataset, create_layers, get_class_mask
from faceage_gui.training.parser.occluders import add_face_masks, add_hands, add_patches
from faceage_gui.training.parser.random_fields import (
    apply_box_blur,
    compute_input_coordinates,
    compute_luminance,
    compute_masked_mean,
    mirror_coordinates,
    rotate_coordinates,
    sample_bernoulli,
    sample_colours,
    sample_log_uniform,
    sample_normal,
    sample_smooth_noise,
    sample_subset,
    sample_uniform,
)

_HAT_CANDIDATE_COUNT = 6


def compose_scenes(dataset: Dataset, count: int) -> tuple[Tensor, Tensor]:
    """Return `count` random layers, and their coverage (count, 1, H, W): 1 in the photo and 0 in the padding."""
    indices = dataset.sample_indices(count)
    coordinates = _sample_coordinates(count, sample_normal(count, 0.09, 2))
    layers, is_inside = dataset.render_layers(indices, coordinates)

    if len(subset := sample_subset(count, 0.42)):
        if len(wearers := subset[: len(subset) // 4]):
            layers[wearers] = _add_hats(dataset, layers[wearers], indices[wearers], coordinates[wearers])
        layers[subset] = _replace_backgrounds(dataset, layers[subset])
    if len(subset := sample_subset(count, 0.2)):
        layers[subset] = _add_second_people(dataset, layers[subset])
    _recolour_classes(dataset, layers)
    for add_occluders, fraction in ((add_patches, 0.11), (add_face_masks, 0.03), (add_hands, 0.06)):
        if len(subset := sample_subset(count, fraction)):
            layers[subset] = add_occluders(dataset, layers[subset], coordinates[subset])

    coverage = torch.where(sample_bernoulli(count, 0.5), is_inside, 1.0) * _sample_photo_bounds(count)
    if len(subset := sample_subset(count, 0.08)):  # a border within the photo, as on a print or a screenshot
        colours = torch.where(sample_bernoulli(len(subset), 0.5), 0.0, sample_colours(len(subset)).sqrt().sqrt())
        layers[subset] = torch.lerp(create_layers(colours, FaceClass.BACKGROUND), layers[subset], coverage[subset])
        coverage[subset] = _sample_photo_bounds(len(subset))
    return layers, coverage


def _sample_coordinates(count: int, offsets: Tensor) -> Tensor:
    """Return the coordinates (count, 2, H, W) of faces at `offsets` (count, 2, 1, 1) from the input's centre."""
    angles = sample_normal(count, 0.12) * torch.where(sample_bernoulli(count, 0.2), 4.5, 1.0)
    zoom = sample_normal(count, 0.14).exp() * torch.where(sample_bernoulli(count, 0.08), 0.7, 1.0)
    coordinates = rotate_coordinates(compute_input_coordinates() - offsets, angles)
    return mirror_coordinates(coordinates / (zoom * sample_normal(count, 0.04, 2).exp()), sample_bernoulli(count, 0.5))


def _sample_photo_bounds(count: int) -> Tensor:
    """Return the coverage of rectangles, a few of which are tight or cut through the face."""
    coordinates = compute_input_coordinates()
    low, high = sample_uniform(count, 0.5, 2.0, 2), sample_uniform(count, 0.5, 2.2, 2)
    is_tight = sample_bernoulli(count, 0.35)
    low, high = (torch.where(is_tight, 0.4 + 0.25 * extent, extent) for extent in (low, high))
    cuts = torch.rand(count, 4, 1, 1) < 0.04
    low, high = torch.where(cuts[:, :2], low * 0.2, low), torch.where(cuts[:, 2:], high * 0.2, high)
    is_inside = ((coordinates > -low) & (coordinates < high)).all(dim=1, keepdim=True)
    return (is_inside | sample_bernoulli(count, 0.8)).float()


def _add_hats(dataset: Dataset, layers: Tensor, indices: Tensor, coordinates: Tensor) -> Tensor:
    """Paste the headwear of photos of similar yaw. The head above the brim is relabelled as background."""
    count = len(layers)
    if not len(dataset.hat_indices):
        return layers
    candidates = dataset.hat_indices[torch.randint(len(dataset.hat_indices), (count, _HAT_CANDIDATE_COUNT))]
    yaws = dataset.yaws.flatten().abs()
    donors = candidates.gather(1, (yaws[candidates] - yaws[indices, None]).abs().argmin(1, keepdim=True))[:, 0]
    upright = rotate_coordinates(coordinates, -dataset.rolls[indices])
    mirrored = mirror_coordinates(upright, dataset.yaws[donors] * dataset.yaws[indices] < 0)
    jittered = mirrored * sample_uniform(count, 0.88, 1.04) + sample_normal(count, 0.025, 2)
    donor_layers, is_inside = dataset.render_layers(donors, rotate_coordinates(jittered, dataset.rolls[donors]))
    alpha = get_class_mask(donor_layers, FaceClass.HEADWEAR) * is_inside

    y = upright[:, 1:]
    is_above_brim = y < (compute_masked_mean(y, alpha) + 0.1).clamp(max=-0.35)
    background = create_layers(layers[:, RGB], FaceClass.BACKGROUND)
    pasted = torch.where(is_above_brim, background, layers)
    pasted[:, RGB] *= 1 - sample_uniform(count, 0, 0.7) * apply_box_blur(alpha, 13).roll(5, 2)
    pasted = torch.lerp(pasted, create_layers(donor_layers[:, RGB], FaceClass.HEADWEAR), alpha)
    has_hat = get_class_mask(layers, FaceClass.HEADWEAR).mean((2, 3), keepdim=True) > 0.003
    return torch.where(has_hat, layers, pasted)


def _replace_backgrounds(dataset: Dataset, layers: Tensor) -> Tensor:
    """Replace backgrounds with collages of textures, or with walls, some of them close to the hair's colour."""
    count = len(layers)
    collage = dataset.render_textures(count, FaceClass.BACKGROUND)
    for face_class in (FaceClass.BACKGROUND, FaceClass.BACKGROUND, None):
        angles = sample_uniform(count, -1.6, 1.6) * sample_bernoulli(count, 0.5)
        local = rotate_coordinates(compute_input_coordinates() - sample_uniform(count, -1.6, 1.6, 2), angles)
        is_box = (local.abs() < sample_log_uniform(count, 0.05, 3.0, 2)).all(dim=1, keepdim=True)
        shape = torch.where(sample_bernoulli(count, 0.25), sample_smooth_noise(count, 14) > 0.6, is_box)
        fill = sample_colours(count) if face_class is None else dataset.render_textures(count, face_class)
        collage = torch.lerp(collage, fill.expand_as(collage), apply_box_blur(shape.float(), 3))

    hair_colour = compute_masked_mean(layers[:, RGB], get_class_mask(layers, FaceClass.HAIR, FaceClass.HEADWEAR))
    wall = torch.where(sample_bernoulli(count, 0.4), hair_colour + sample_normal(count, 0.08), sample_colours(count))
    wall = wall * (1 + 0.06 * sample_smooth_noise(count, 4))
    flash_shadow = apply_box_blur(1 - get_class_mask(layers, FaceClass.BACKGROUND), 5).roll((4, 8), (2, 3))
    rgb = torch.where(sample_bernoulli(count, 0.25), wall, collage)
    rgb = rgb * (1 - flash_shadow * sample_uniform(count, 0.2, 0.7) * sample_bernoulli(count, 0.15))
    background = get_class_mask(layers, FaceClass.BACKGROUND)
    alpha = torch.maximum(background, apply_box_blur(background, 3))
    layers[:, RGB] = torch.lerp(layers[:, RGB], rgb.clamp(0, 1), alpha)
    return layers


def _add_second_people(dataset: Dataset, layers: Tensor) -> Tensor:
    """Paste another person beside the subject, mostly behind."""
    count = len(layers)
    offsets = torch.cat([sample_uniform(count, 0.8, 1.7), sample_normal(count, 0.5)], dim=1)
    offsets = mirror_coordinates(offsets, sample_bernoulli(count, 0.5))
    coordinates = _sample_coordinates(count, offsets) * sample_log_uniform(count, 0.9, 1.5)
    others, _ = dataset.render_layers(dataset.sample_indices(count), coordinates)
    alpha = others[:, CLASSES].sum(1, keepdim=True) - get_class_mask(others, FaceClass.BACKGROUND)
    alpha = alpha * (coordinates[:, :1].abs() < 1.4) * (coordinates[:, 1:] > -1.4)
    is_in_front = sample_bernoulli(count, 0.2) & (offsets[:, :1].abs() > 1.05)
    return torch.lerp(
        layers, others, torch.where(is_in_front, alpha, alpha * get_class_mask(layers, FaceClass.BACKGROUND))
    )


def _recolour_classes(dataset: Dataset, layers: Tensor) -> None:
    """Recolour `layers` in place, so that colour alone does not separate hair, headwear and clothes."""

    def recolour_subset(subset: Tensor, colours: Tensor, *classes: FaceClass) -> None:
        selected = layers[subset]
        mask = apply_box_blur(get_class_mask(selected, *classes), 3)
        luminance = compute_luminance(selected[:, RGB]) + 0.03
        shading = luminance / compute_masked_mean(luminance, mask).clamp(min=0.03)
        # Light materials have less relative contrast than dark ones.
        contrast = sample_uniform(len(subset), 0.6, 1.1) * (1 - 0.55 * colours.mean((1, 2, 3), keepdim=True))
        layers[subset, RGB] = torch.lerp(selected[:, RGB], (colours * shading**contrast).clamp(0, 1), mask)

    total = len(layers)
    if count := len(subset := sample_subset(total, 0.22)):
        blond = torch.tensor([0.0, 0.2, 0.55]).view(1, 3, 1, 1) * sample_uniform(count, -0.7, 1.3).clamp(min=0)
        colours = sample_uniform(count, 0.05, 0.9) * (1 - blond)
        colours = torch.where(sample_bernoulli(count, 0.1), sample_colours(count), colours)
        recolour_subset(subset, colours, FaceClass.HAIR, FaceClass.BEARD)
    for face_class, fraction in ((FaceClass.HEADWEAR, 0.5), (FaceClass.CLOTHES, 0.25)):
        if count := len(subset := sample_subset(total, fraction)):
            near_black = sample_uniform(count, 0.03, 0.18) * sample_uniform(count, 0.8, 1.2, 3)
            textures = dataset.render_textures(count, FaceClass.CLOTHES)
            colours = torch.where(sample_bernoulli(count, 0.5), textures, sample_colours(count))
            recolour_subset(subset, torch.where(sample_bernoulli(count, 0.45), near_black, colours), face_class)
    if count := len(subset := sample_subset(total, 0.12)):
        selected = layers[subset]
        gain = sample_log_uniform(count, 0.5, 1.25) ** torch.tensor([0.9, 1.0, 1.05]).view(1, 3, 1, 1)
        skin = apply_box_blur(get_class_mask(selected, FaceClass.SKIN, FaceClass.EYEWEAR), 3)
        layers[subset, RGB] = (selected[:, RGB] * (1 + (gain - 1) * skin)).clamp(0, 1)
