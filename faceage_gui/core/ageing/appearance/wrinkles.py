"""Procedural wrinkles along the skin's tension lines, and age spots, for the neck and for fine detail."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.filters import blur_gaussian, resize_array, sample_bilinear, smoothstep
from faceage_gui.core.render.atlas import interpolate_to_atlas

RELIEF_MAP_SIZE = 1024
_FIELD_SIZE = 256
TEXELS_PER_MM = 2.7
"""The nominal resolution of the relief map."""
_UNROLL_RADIUS_MM, _HEAD_AXIS_Z_MM, _NECK_AXIS_SETBACK_MM, _NECK_Y_RANGE_MM = 85, 5, 35, (-90, -125)
_MIN_WEIGHT = 0.01
_STRENGTH_NOISE_RANGE, _PROFILE_CUTOFF_RANGE = (-0.7, 1.3), (0.5, 0.35)
_GROOVE_WEIGHT, _FOLD_WEIGHT = 0.65, 0.35
# Noise octaves: amplitude, and cell size in texels.
_COARSE_JITTER, _MEDIUM_JITTER, _FINE_JITTER_MM = (0.22, 42), (0.06, 13), (0.08, 4)
_SPOT_EDGE_NOISE = (0.3, 4)
_SPOT_OCTAVES = ((0.8, 15, (2.7, 3.4)), (0.6, 6, (2.8, 3.6)))  # darkness, cell size, smoothstep edges
_MOTTLING_AMPLITUDE, _MOTTLING_CELL_TEXELS = 0.12, (11, 24)
_BASE_SUN_EXPOSURE, _TEMPLE_SUN_EXPOSURE, _TEMPLE_CENTRE_MM, _TEMPLE_RADII_MM = 0.3, 0.7, (58, 25), (30, 55)
_MAX_OVERSAMPLING = 1.2
_SLOPE_SIGMA_MM, _MIN_SLOPE_SIGMA_TEXELS, _SLOPE_GAIN = 0.37, 0.6, 0.1
_AMBIENT_SIGMA_MM, _AMBIENT_WEIGHT = 3.3, 0.85


@dataclass(frozen=True, eq=False)
class _WrinkleFamily:
    """Creases on the level sets of the field `normal_coordinate`, with amplitude `weight`.

    `spacing`, `length` and `width` are in the units of the two coordinate fields, about mm.
    """

    normal_coordinate: FloatArray
    tangent_coordinate: FloatArray
    weight: FloatArray
    spacing: float
    length: float
    width: float
    is_late: bool
    jitter: float = 1.0


@lru_cache(maxsize=4)
def generate_relief_map(head: HeadModel, seed: int) -> FloatArray:
    """Return an (S, S, 3) atlas image: the depth of early wrinkles, the depth of late wrinkles, and spot darkness."""
    rng = np.random.default_rng(seed)
    relief = np.zeros((3, RELIEF_MAP_SIZE, RELIEF_MAP_SIZE), np.float32)
    for family in _build_wrinkle_families(head):
        _add_wrinkles(relief[int(family.is_late)], family, rng)
    relief[2] = _generate_spots(head, rng)
    return cv2.merge(list(relief))


def _generate_noise(shape: tuple[int, ...], cell_size: float, rng: np.random.Generator) -> FloatArray:
    """Return bicubic value noise of about unit variance, with cells of `cell_size` pixels."""
    coarse = rng.standard_normal([max(2, round(arc / cell_size)) for arc in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _add_wrinkles(depth: FloatArray, family: _WrinkleFamily, rng: np.random.Generator) -> None:
    left, top, width, height = cv2.boundingRect((family.weight > _MIN_WEIGHT).view(np.uint8))
    scale = RELIEF_MAP_SIZE // _FIELD_SIZE
    region = depth[scale * top : scale * (top + height), scale * left : scale * (left + width)]
    coordinates = family.normal_coordinate / family.spacing, family.tangent_coordinate / family.length
    fields = np.dstack([*coordinates, family.weight]).astype(np.float32)
    phase, tangent_coordinate, weight = cv2.split(
        resize_array(fields[top : top + height, left : left + width], region.shape)
    )
    coarse_jitter, medium_jitter = (
        amplitude * _generate_noise(region.shape, cell_size, rng)
        for amplitude, cell_size in (_COARSE_JITTER, _MEDIUM_JITTER)
    )
    phase += family.jitter * (coarse_jitter + medium_jitter)
    amplitude_mm, cell_size = _FINE_JITTER_MM
    phase += amplitude_mm / family.spacing * _generate_noise(region.shape, cell_size, rng)
    crease_index = np.rint(phase)
    # Each crease is modulated along its length by its own row of a noise table.
    table = cv2.resize(rng.standard_normal((64, 64), np.float32), (512, 64), interpolation=cv2.INTER_CUBIC)
    strength = cv2.remap(table, 8 * tangent_coordinate + 256, crease_index, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
    phase_offset = np.abs(phase - crease_index)
    profile = (
        _GROOVE_WEIGHT * np.exp(-phase_offset * (family.spacing / family.width))
        + _FOLD_WEIGHT * (1 - 2 * phase_offset) ** 2
    )
    modulation = smoothstep(strength, *_STRENGTH_NOISE_RANGE)
    region += weight * modulation * profile * smoothstep(phase_offset, *_PROFILE_CUTOFF_RANGE)


def _evaluate_gaussian(
    x: FloatArray, y: FloatArray, centre: tuple[float, float], radii: tuple[float, float]
) -> FloatArray:
    return np.exp(-(((x - centre[0]) / radii[0]) ** 2) - ((y - centre[1]) / radii[1]) ** 2)


def _compute_axis_z(y: FloatArray) -> FloatArray:
    """Return the z of the central axis of the head and neck at height `y`, in mm."""
    return _HEAD_AXIS_Z_MM - _NECK_AXIS_SETBACK_MM * smoothstep(y, *_NECK_Y_RANGE_MM)


def _unroll_surface(head: HeadModel) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each coarse texel's position on the mean head in mm: signed arc length from the midline, y and z."""
    x, y, z = cv2.split(blur_gaussian(interpolate_to_atlas(head.shape.mean, head.mesh, _FIELD_SIZE), 1.0))
    return np.arctan2(x, z - _compute_axis_z(y)) * _UNROLL_RADIUS_MM, y, z


def _build_wrinkle_families(head: HeadModel) -> list[_WrinkleFamily]:
    """Build the table of wrinkle families. Its literals are anatomical positions and extents in mm."""
    arc, y, _ = _unroll_surface(head)
    x = np.abs(arc)
    landmarks = head.landmark_embedding.interpolate_values(head.shape.mean)

    def unroll_landmark(index: int) -> tuple[float, float]:
        angle = float(np.arctan2(landmarks[index, 0], landmarks[index, 2] - _HEAD_AXIS_Z_MM))
        return abs(angle) * _UNROLL_RADIUS_MM, float(landmarks[index, 1])

    corner_x, eye_y = unroll_landmark(face_mesh_indices.OUTER_EYE_CORNERS[0])
    pupil_x, _ = unroll_landmark(face_mesh_indices.PUPILS[0])
    _, mouth_y = unroll_landmark(face_mesh_indices.LIP_CENTRES[0])
    brow_y, chin_y = max(landmarks[face_mesh_indices.BROWS[0], 1]), landmarks[face_mesh_indices.CHIN, 1]
    side_offset = 40 * np.sign(arc) * smoothstep(x, 0, 10)  # decorrelates the two sides
    face = blur_gaussian(interpolate_to_atlas(head.mesh.regions["face"], head.mesh, _FIELD_SIZE), 2.0) * (
        y > chin_y - 5
    )

    forehead = smoothstep(y, brow_y + 2, brow_y + 11) * smoothstep(y, brow_y + 48, brow_y + 26) * smoothstep(x, 60, 36)
    forehead_lines = y + (x / 24) ** 2 - 1.6 * np.exp(-(((x - 27) / 15) ** 2))
    fan_degrees = np.degrees(
        np.arctan2(y - eye_y + 1 + np.maximum(x - corner_x, 0) ** 2 / 110, np.maximum(x - corner_x + 11, 1))
    )
    crows_feet = (
        smoothstep(x, corner_x + 1, corner_x + 6)
        * smoothstep(x, corner_x + 30, corner_x + 12)
        * smoothstep(np.abs(fan_degrees + 8), 58, 32)
    )
    orbit_radius = np.hypot((x - pupil_x + 2) * 0.72, y - eye_y - 6)
    under_eye = _evaluate_gaussian(x, y, (pupil_x + 4, eye_y - 13), (17, 8)) * smoothstep(y, eye_y - 4, eye_y - 8)
    mouth_radius = np.hypot(x, (y - mouth_y + 6) * 0.62)
    cheeks = _evaluate_gaussian(x, y, (50, mouth_y + 4), (17, 30)) * smoothstep(x, 28, 38) * face
    lip_lines = arc / (1 + np.abs(y - mouth_y) / 45)
    lip = (
        _evaluate_gaussian(x, y, (9, mouth_y + 10), (15, 6))
        + 0.5 * _evaluate_gaussian(x, y, (10, mouth_y - 13), (15, 5))
    ) * smoothstep(x, 1, 5)
    neck = (
        (1 - face)
        * smoothstep(y + 0.5 * x, chin_y + 22, chin_y - 2)
        * smoothstep(y, -149, -135)
        * smoothstep(x, 170, 110)
        * (y < chin_y + 30)
    )
    neck_lines = y + 16 * np.cos(arc / _UNROLL_RADIUS_MM)
    fine_lines = (
        face * (0.35 + 0.65 * smoothstep(y, eye_y, eye_y - 15)) * smoothstep(np.hypot(x, (y + 5) * 0.5), 14, 26) + neck
    )
    return [
        _WrinkleFamily(forehead_lines, arc, 0.85 * forehead, 8.0, 34, 0.9, False),
        _WrinkleFamily(forehead_lines + 2, arc, 0.4 * forehead, 3.1, 13, 0.4, True),
        _WrinkleFamily(
            arc / (1 + (y - brow_y) / 120) + 5,
            y,
            0.7 * _evaluate_gaussian(x, y, (5, brow_y - 6), (6, 10)),
            10,
            25,
            0.7,
            False,
        ),
        _WrinkleFamily(fan_degrees / 2.6, x + side_offset, 0.85 * crows_feet, 5.0, 16, 0.6, False),
        _WrinkleFamily(fan_degrees / 2.6, x + side_offset, 0.5 * crows_feet, 2.3, 10, 0.4, True),
        _WrinkleFamily(orbit_radius, x + side_offset, 0.5 * under_eye, 3.2, 12, 0.4, False),
        _WrinkleFamily(orbit_radius - 0.35 * x, x + side_offset, 0.45 * under_eye, 1.9, 7, 0.35, True),
        _WrinkleFamily(mouth_radius, y + side_offset, 0.6 * cheeks, 5.5, 17, 0.6, True),
        _WrinkleFamily(lip_lines, y, 0.6 * lip, 2.8, 9, 0.4, True),
        _WrinkleFamily(neck_lines, arc, 0.75 * neck, 13, 60, 1.0, False, 0.3),
        _WrinkleFamily(neck_lines - 0.1 * x, arc, 0.5 * neck, 4.2, 24, 0.6, True, 0.6),
        _WrinkleFamily(
            arc / (1 + (chin_y - y) / 200) + 11, y, 0.8 * neck * smoothstep(x, 55, 15), 22, 90, 6.0, True, 0.4
        ),
        _WrinkleFamily(x - 0.7 * y, y + 0.7 * x + side_offset, 0.22 * fine_lines, 1.9, 4.5, 0.35, True),
        _WrinkleFamily(x + 1.1 * y, y - x + side_offset, 0.18 * fine_lines, 2.3, 4.5, 0.35, True),
    ]


def _generate_spots(head: HeadModel, rng: np.random.Generator) -> FloatArray:
    """Return (S, S) spot darkness, densest on the temples and cheekbones, plus faint mottling."""
    arc, y, _ = _unroll_surface(head)
    shape = RELIEF_MAP_SIZE, RELIEF_MAP_SIZE
    temples = _evaluate_gaussian(np.abs(arc), y, _TEMPLE_CENTRE_MM, _TEMPLE_RADII_MM)
    sun_exposure = resize_array(_BASE_SUN_EXPOSURE + _TEMPLE_SUN_EXPOSURE * temples, shape)
    amplitude, cell_size = _SPOT_EDGE_NOISE
    edge_noise = amplitude * _generate_noise(shape, cell_size, rng)
    large_spots, small_spots = (
        darkness * smoothstep(_generate_noise(shape, cell_size, rng) + edge_noise + sun_exposure, *edges)
        for darkness, cell_size, edges in _SPOT_OCTAVES
    )
    fine_mottling, coarse_mottling = (_generate_noise(shape, cell_size, rng) for cell_size in _MOTTLING_CELL_TEXELS)
    return large_spots + small_spots + _MOTTLING_AMPLITUDE * sun_exposure * (fine_mottling + coarse_mottling)


def shade_relief(
    head: HeadModel, seed: int, uv: FloatArray, light_direction: FloatArray, pixels_per_mm: float
) -> FloatArray:
    """Sample the relief map at `uv` (h, w, 2), with its two wrinkle channels converted to log shading.

    `light_direction` (2,) has x to the right and y up.
    """
    relief = generate_relief_map(head, seed)
    oversampling = TEXELS_PER_MM / pixels_per_mm
    if oversampling > _MAX_OVERSAMPLING:  # band-limit to the image's resolution
        relief = resize_array(relief, (round(RELIEF_MAP_SIZE / oversampling),) * 2)
    texel_mm = RELIEF_MAP_SIZE / len(relief) / TEXELS_PER_MM
    creases = np.ascontiguousarray(relief[..., :2])
    blurred = blur_gaussian(creases, max(_SLOPE_SIGMA_MM / texel_mm, _MIN_SLOPE_SIGMA_TEXELS))
    scale = _SLOPE_GAIN / texel_mm
    slope_x = cv2.Sobel(blurred, -1, 1, 0, scale=light_direction[0] * scale)
    slope_y = cv2.Sobel(blurred, -1, 0, 1, scale=light_direction[1] * scale)
    shading = slope_x - slope_y - creases + _AMBIENT_WEIGHT * blur_gaussian(creases, _AMBIENT_SIGMA_MM / texel_mm)
    return sample_bilinear(np.dstack([shading, relief[..., 2]]), uv * len(relief) - 0.5)
