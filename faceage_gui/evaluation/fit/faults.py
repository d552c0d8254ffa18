"""Synthetic faults of a photo, for measuring the fit's warnings."""

from typing import Literal, get_args

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.imaging.colour import to_uint8

OccluderKind = Literal["colour", "texture", "skin", "photo", "mask"]
OCCLUDER_KINDS: tuple[OccluderKind, ...] = get_args(OccluderKind)
FAULT_FRACTION = 1 / 3
"""Of the area of the face mesh's convex hull."""
_PATCH_MARGIN = 0.08  # in face sizes
_MASK_INDICES = [197, 116, 93, 58, 172, 150, 152, 379, 397, 288, 323, 345]
_MASK_COLOURS = ((150, 190, 225), (235, 235, 235), (30, 30, 35))
_CHEEK_INDICES = [50, 280, 205, 425]
_NOISE_STD_LEVELS = 2.0
_SAMPLE_COUNT = 48


def cover_face(image: Image, points: FloatArray, kind: OccluderKind, donor: Image, rng: np.random.Generator) -> Image:
    """Cover a third of the face, whose mesh is `points` (478, 3), with a rectangle; a `mask` covers nose to chin.

    The rectangle is a band at any of the face's four sides or across its middle. A `photo` is a part of `donor`.
    """
    region = np.zeros(image.shape[:2], np.uint8)
    if kind == "mask":
        cv2.fillConvexPoly(region, cv2.convexHull(points[_MASK_INDICES, :2].astype(np.int32)), 1)
    else:
        samples = _sample_face_area(points)
        margin = _PATCH_MARGIN * np.ptp(samples, axis=0).max()
        corners = np.array([samples.min(axis=0) - margin, samples.max(axis=0) + margin])
        axis, band_index = ((0, 0), (0, 2), (1, 0), (1, 1), (1, 2))[rng.integers(5)]
        edges = np.quantile(samples[:, axis], [FAULT_FRACTION, 1 - FAULT_FRACTION])
        corners[:, axis] = [corners[0, axis], *edges, corners[1, axis]][band_index : band_index + 2]
        cv2.rectangle(region, *corners.astype(int).tolist(), 1, cv2.FILLED)
    left, top, width, height = cv2.boundingRect(region)
    patch = _create_patch(image, points, kind, donor, rng, (width, height))
    covered, window = image.copy(), np.s_[top : top + height, left : left + width]
    np.copyto(covered[window], patch, where=region[window][..., None] > 0)
    return covered


def cut_off_face(image: Image, points: FloatArray, rng: np.random.Generator) -> Image:
    """Crop `image` at a random side, so that a third of the face, whose mesh is `points` (478, 3), is lost."""
    axis, is_far_side = rng.integers(2, size=2)
    quantile = 1 - FAULT_FRACTION if is_far_side else FAULT_FRACTION
    edge = int(np.clip(np.quantile(_sample_face_area(points)[:, axis], quantile), 1, image.shape[1 - axis] - 1))
    return np.ascontiguousarray(np.split(image, [edge], axis=1 - axis)[1 - is_far_side])


def change_lighting(image: Image, rng: np.random.Generator) -> Image:
    """Apply a random exposure, horizontal gradient, colour cast, gamma and saturation, as of another camera."""
    gradient = rng.normal(0, 0.2) * np.linspace(-3, 3, image.shape[1])[:, None]
    gain = np.exp(gradient + rng.normal(-0.1, 0.25) + rng.normal(0, 0.1, 3)).astype(np.float32)
    colours = (image * gain / 255) ** np.float32(np.exp(rng.normal(0, 0.15)))
    grey = colours.mean(axis=2, keepdims=True)
    return to_uint8(255 * (grey + (colours - grey) * np.exp(rng.normal(0, 0.2))))


def _sample_face_area(points: FloatArray) -> FloatArray:
    """Return (N, 2) grid points that cover the convex hull of the face mesh uniformly."""
    outline = points[[*face_mesh_indices.FACE_OVAL, face_mesh_indices.NOSE_TIP], :2]
    origin, spacing = outline.min(axis=0), np.ptp(outline, axis=0) / _SAMPLE_COUNT
    mask = np.zeros((_SAMPLE_COUNT + 1,) * 2, np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull(np.rint((outline - origin) / spacing).astype(np.int32)), 1)
    return origin + np.argwhere(mask)[:, ::-1] * spacing


def _create_patch(
    image: Image, points: FloatArray, kind: OccluderKind, donor: Image, rng: np.random.Generator, size: tuple[int, int]
) -> Image:
    if kind == "photo":
        side = min(donor.shape[:2]) // 3
        top, left = rng.integers(np.array(donor.shape[:2]) - side)
        return cv2.resize(donor[top : top + side, left : left + side], (max(size),) * 2)[: size[1], : size[0]]
    if kind == "texture":
        cell_count = rng.integers(4, 40)
        cells = rng.uniform(0, 255, 3) + rng.normal(0, 50, (cell_count, cell_count, rng.choice([1, 3])))
        return cv2.resize(to_uint8(cells), (max(size),) * 2, interpolation=cv2.INTER_CUBIC)[: size[1], : size[0]]
    columns, rows = np.clip(points[_CHEEK_INDICES, :2], 0, np.array(image.shape[1::-1]) - 1).astype(int).T
    colours = {
        "colour": rng.uniform(0, 255, 3),
        "skin": np.median(image[rows, columns], axis=0),
        "mask": rng.choice(_MASK_COLOURS),
    }
    return to_uint8(colours[kind] + rng.normal(0, _NOISE_STD_LEVELS, (size[1], size[0], 1)))
