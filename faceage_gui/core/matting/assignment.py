"""Assignment of the parsing's foreground to the subject or to other people, by geodesic distance from seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image, IndexArray
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.imaging.filters import (
    compute_distance_transform,
    find_nearest_indices,
    select_seeded_components,
)
from faceage_gui.core.matting.regions import PersonRegions
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.parser import FaceParsing

_FACE_CLASSES = FaceClass.SKIN, FaceClass.BEARD, FaceClass.EYEWEAR
_MAX_BACKGROUND_PROBABILITY = 0.6
_MIN_SCALP_PROBABILITY = 0.25
_GAP_RADIUS_MM = 6
"""Regions that are closer than twice this are connected."""
_NEARER_SIZE_RATIO = 1.2
"""A face that is this much larger than another is in front of it."""
_OCCLUDER_MIN_SIZE_RATIO = 0.6
_SIZE_RATIO_LIMITS = (0.25, 2.0)
_DETACHED_HEAD_MIN_RADIUS_MM = 14
_TOUCHING_HEAD_RADII_MM = (45, 56, 68)
_MAX_HEADWEAR_FRACTION = 0.5
_SHOULDER_SLOPE = 0.3
_FOREIGN_MIN_DISTANCE_MM = 45
_FACE_CORE_RADIUS_MM, _HEAD_RADIUS_MM = 33, 70
"""Skin off the fitted head that contains a circle of the first radius is a face; its head is within the second."""
_COLOUR_EDGE_COST_MM = 0.5  # per grey level
_COLOUR_NOISE_LEVELS = 6
_CLASS_EDGE_COST_MM = 90
_BACKGROUND_COST_RATIO = 6


class Owner(IntEnum):
    SUBJECT = 0
    OCCLUDER = 1
    """A person who may be in front of the subject."""
    BYSTANDER = 2
    """A person behind the subject."""
    UNKNOWN = 3
    """Foreground with no head of its own."""


@dataclass(frozen=True, eq=False)
class _Seeds:
    """`size_ratio` is the person's face size over the subject's, by which distances from `mask` are divided."""

    mask: BoolArray
    owner: Owner
    size_ratio: float = 1.0


def classify_neighbour(neighbour: PersonRegions, subject: PersonRegions) -> Owner:
    return Owner.OCCLUDER if neighbour.face_size > _OCCLUDER_MIN_SIZE_RATIO * subject.face_size else Owner.BYSTANDER


def assign_owners(
    parsing: FaceParsing, photo: Image, head: ProjectedHead, subject: PersonRegions, neighbours: Sequence[PersonRegions]
) -> Image:
    """Return the `Owner` (h, w) of each pixel of `parsing`; background takes that of the nearest foreground.

    `head` is the subject's, projected into `parsing.crop`. `neighbours` are the other detected people.
    """
    labels = parsing.probabilities[..., 1:].argmax(axis=2) + 1
    is_foreground = parsing.probabilities[..., FaceClass.BACKGROUND] < _MAX_BACKGROUND_PROBABILITY
    labels[~is_foreground] = FaceClass.BACKGROUND
    if not is_foreground.any():
        return np.zeros(labels.shape, np.uint8)
    subject_seeds, *other_seeds = _seed_detected_people(labels, head, [subject, *neighbours])
    painted_mask = np.zeros(labels.shape, bool)
    for stroke in parsing.strokes:
        region, coverage = stroke.rasterise_coverage(parsing.crop)
        painted_mask[region][coverage > 0.5] = stroke.face_class != FaceClass.BACKGROUND
    subject_mask = (
        subject_seeds.mask | painted_mask | subject.rasterise_face(head.crop) & (not subject_seeds.mask.any())
    )
    cover_mask = _find_face_cover(parsing, head, subject)
    other_seeds += _seed_undetected_people(labels, head, subject_mask, cover_mask, other_seeds)
    other_seeds = [seeds for seeds in other_seeds if (seeds.mask & ~subject_mask).any()]

    passable_mask = _dilate_mask(is_foreground, head) | subject_mask
    if other_seeds:
        all_seeds = [_Seeds(subject_mask, Owner.SUBJECT), *other_seeds]
        distances = _compute_geodesic_distances(parsing, photo, head.pixels_per_mm, passable_mask, all_seeds)
        owners = np.array([seeds.owner for seeds in all_seeds])[distances.argmin(axis=0)]
        owners[np.isinf(distances.min(axis=0))] = Owner.UNKNOWN
    else:
        owners = np.where(select_seeded_components(passable_mask, subject_mask), Owner.SUBJECT, Owner.UNKNOWN)
    return owners[find_nearest_indices(is_foreground | subject_mask)].astype(np.uint8)


def relabel_detached_hair(
    parsing: FaceParsing, head: ProjectedHead, subject: PersonRegions, owners: Image
) -> FloatArray:
    """Return the automatic probabilities, with the subject's detached hair and headwear as clothes, which never grey.

    Strokes, and an object in front of the face, can connect them to `head`.
    """
    classes = FaceClass.HAIR, FaceClass.HEADWEAR
    is_scalp = parsing.probabilities[..., classes].sum(axis=2) > _MIN_SCALP_PROBABILITY
    head_mask = head.raster.mask | _find_face_cover(parsing, head, subject)
    is_attached = select_seeded_components(_dilate_mask(is_scalp, head), head_mask)
    is_detached = (owners == Owner.SUBJECT) & ~is_attached & is_scalp
    probabilities = parsing.automatic_probabilities.copy()
    probabilities[is_detached, FaceClass.CLOTHES] += probabilities[is_detached][:, classes].sum(axis=1)
    probabilities[is_detached, FaceClass.HAIR] = probabilities[is_detached, FaceClass.HEADWEAR] = 0
    return probabilities


def _find_face_cover(parsing: FaceParsing, head: ProjectedHead, subject: PersonRegions) -> BoolArray:
    """Return the part near `head` of any object in front of the face. The subject's hair continues behind it."""
    is_object = (parsing.probabilities[..., FaceClass.CLOTHES] > 0.5) & (head.height_map_mm > head.chin_height_mm)
    is_object &= compute_distance_transform(head.raster.mask) <= _FOREIGN_MIN_DISTANCE_MM * head.pixels_per_mm
    return select_seeded_components(is_object, subject.rasterise_face(head.crop))


def _dilate_mask(mask: BoolArray, head: ProjectedHead) -> BoolArray:
    return compute_distance_transform(mask) <= _GAP_RADIUS_MM * head.pixels_per_mm


def _seed_detected_people(labels: IndexArray, head: ProjectedHead, people: Sequence[PersonRegions]) -> Iterator[_Seeds]:
    """Seed each of `people`, of whom the first is the subject, where a region has its expected class.

    Where regions of several people overlap, only a person who is clearly in front is seeded.
    """
    crop, sizes = head.crop, np.array([person.face_size for person in people])
    faces = np.array([person.rasterise_face(crop) for person in people])
    skulls = np.array([person.rasterise_skull(crop) for person in people])
    torsos = np.array([person.rasterise_torso(crop) for person in people])
    is_face = np.isin(labels, _FACE_CLASSES)
    is_scalp = np.isin(labels, (FaceClass.HAIR, FaceClass.HEADWEAR))
    for index, person in enumerate(people):
        is_rival = (sizes * _NEARER_SIZE_RATIO > sizes[index]) & (np.arange(len(people)) != index)
        mask = faces[index] & is_face & ~faces[is_rival].any(axis=0)
        mask |= skulls[index] & is_scalp & ~skulls[is_rival].any(axis=0)
        mask |= torsos[index] & (labels == FaceClass.CLOTHES) & ~torsos[is_rival].any(axis=0)
        owner = classify_neighbour(person, people[0]) if index else Owner.SUBJECT
        yield _Seeds(mask, owner, float(np.clip(sizes[index] / sizes[0], *_SIZE_RATIO_LIMITS)))


def _seed_undetected_people(
    labels: IndexArray,
    head: ProjectedHead,
    subject_mask: BoolArray,
    cover_mask: BoolArray,
    detected_seeds: Sequence[_Seeds],
) -> list[_Seeds]:
    """Seed faces, heads that are detached from the subject's or joined by a constriction, and clothes beside it."""
    is_head_part = (labels != FaceClass.BACKGROUND) & (labels != FaceClass.CLOTHES)
    inset_mm = compute_distance_transform(~is_head_part) / head.pixels_per_mm
    known_mask = np.any([subject_mask, *(seeds.mask for seeds in detected_seeds)], axis=0) & is_head_part
    # Lower down, such regions are the subject's own arms, chest and long hair.
    is_above_shoulders = head.height_map_mm > head.chin_height_mm
    head_mask = ~select_seeded_components(_dilate_mask(is_head_part | cover_mask, head), known_mask)
    head_mask &= (inset_mm > _DETACHED_HEAD_MIN_RADIUS_MM) & is_above_shoulders
    head_distance_mm = compute_distance_transform(head.raster.mask) / head.pixels_per_mm
    is_remote = head_distance_mm > _FOREIGN_MIN_DISTANCE_MM
    skin_inset_mm = compute_distance_transform(~np.isin(labels, _FACE_CLASSES) | head.raster.mask) / head.pixels_per_mm
    cores = [(inset_mm > radius_mm, radius_mm) for radius_mm in _TOUCHING_HEAD_RADII_MM]
    for core_mask, radius_mm in [*cores, (skin_inset_mm > _FACE_CORE_RADIUS_MM, _HEAD_RADIUS_MM)]:
        core_mask &= ~select_seeded_components(core_mask, known_mask | head.raster.mask) & is_above_shoulders
        if core_mask.any() and (labels[core_mask] == FaceClass.HEADWEAR).mean() < _MAX_HEADWEAR_FRACTION:
            is_near_core = compute_distance_transform(core_mask) < radius_mm * head.pixels_per_mm
            head_mask |= is_near_core & is_head_part & is_remote & ~known_mask

    # Unlike a hat, a neighbour's clothes reach down past the subject's chin.
    is_beside_head = head.height_map_mm > head.mouth_height_mm + _SHOULDER_SLOPE * np.abs(head.lateral_map_mm)
    clothes_mask = select_seeded_components((labels == FaceClass.CLOTHES) & is_remote, ~is_above_shoulders)
    clothes_mask &= is_beside_head
    return [
        _Seeds(head_mask & ~subject_mask, Owner.OCCLUDER),
        _Seeds(clothes_mask & ~subject_mask, Owner.UNKNOWN),
    ]


def _compute_geodesic_distances(
    parsing: FaceParsing, photo: Image, pixels_per_mm: float, passable_mask: BoolArray, all_seeds: Sequence[_Seeds]
) -> FloatArray:
    """Return (len(all_seeds), h, w) distances in mm within `passable_mask`, to which colour and class edges add."""
    from scipy.sparse import csr_array  # slow to import, and a portrait does not need it
    from scipy.sparse.csgraph import dijkstra

    colours = parsing.crop.extract_image(photo).reshape(-1, 3).astype(np.float32)
    probabilities = parsing.probabilities.reshape(len(colours), -1)
    indices = np.arange(len(colours)).reshape(passable_mask.shape)
    pairs = [
        (indices[:, :-1], indices[:, 1:]),
        (indices[:-1], indices[1:]),
        (indices[:-1, :-1], indices[1:, 1:]),
        (indices[:-1, 1:], indices[1:, :-1]),
    ]
    starts, ends = (np.concatenate([pair[side].ravel() for pair in pairs]) for side in (0, 1))
    lengths = np.repeat([1, 1, np.sqrt(2), np.sqrt(2)], [pair[0].size for pair in pairs])
    is_passable = passable_mask.ravel()[starts] & passable_mask.ravel()[ends]
    starts, ends, lengths = starts[is_passable], ends[is_passable], lengths[is_passable]
    colour_steps = np.linalg.norm(colours[starts] - colours[ends], axis=1)
    background = (probabilities[starts, FaceClass.BACKGROUND] + probabilities[ends, FaceClass.BACKGROUND]) / 2
    costs = (
        lengths / pixels_per_mm * (1 + _BACKGROUND_COST_RATIO * background)
        + _COLOUR_EDGE_COST_MM * np.maximum(colour_steps - _COLOUR_NOISE_LEVELS, 0)
        + _CLASS_EDGE_COST_MM / 2 * np.abs(probabilities[starts] - probabilities[ends]).sum(axis=1)
    )
    edges = np.concatenate([starts, ends]), np.concatenate([ends, starts])
    graph = csr_array((np.tile(costs, 2), edges), shape=(len(colours), len(colours)))
    distances = [dijkstra(graph, indices=indices[seeds.mask], min_only=True) / seeds.size_ratio for seeds in all_seeds]
    return np.reshape(distances, (len(all_seeds), *passable_mask.shape))
