"""Subject-independent maps in UV space, used to synthesise skin and hair."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    compute_distance_transform,
    inpaint_push_pull,
    resize_array,
    sample_bilinear,
    smoothstep,
)
from faceage_gui.core.render.atlas import rasterise_atlas
from faceage_gui.core.render.lighting import compute_ambient_shading
from faceage_gui.core.render.rasteriser import Raster

COARSE_SIZE = 256
"""Side, in texels, of the low-frequency maps."""

_FACE_SIDE_RANGE_MM = (52, 42)  # the inner face, relative to the pupil midpoint
_FACE_TOP_RANGE_MM = (32, 22)
_FACE_BOTTOM_RANGE_MM = (-98, -86)
_FACE_DEPTH_RANGE_MM = (-35, -22)
_PLAIN_SKIN_MIN_HEIGHT_MM = -45
_SEAM_LATERAL_RANGE_MM = (45, 5)
_SEAM_DEPTH_RANGE_MM = (30, 10)
_JAW_SHADOW_RANGE_TEXELS = (22, 2)
_JAW_LOG_DARKENING = 0.2
_NOISE_TILE_SIZE = 256
_BEARD_LINE_Z_MM = [-75, -55, -25, 0]  # the upper edge of a beard, in profile
_BEARD_LINE_Y_MM = [-15, -42, -62, -70]


@dataclass(frozen=True, eq=False)
class AtlasMaps:
    """Lazily computed maps, (COARSE_SIZE, COARSE_SIZE) unless stated otherwise."""

    model: HeadModel
    size: int

    @cached_property
    def coarse_raster(self) -> Raster:
        return rasterise_atlas(self.model.mesh, COARSE_SIZE)

    @cached_property
    def fine_raster(self) -> Raster:
        return rasterise_atlas(self.model.mesh, self.size)

    def interpolate_values(self, values: FloatArray) -> FloatArray:
        """Rasterise per-vertex `values` in UV space; 0 outside the UV chart."""
        return self.coarse_raster.interpolate_values(values, self.model.mesh.triangles)

    def extrapolate_values(self, values: FloatArray) -> FloatArray:
        """Rasterise per-vertex `values` in UV space and inpaint outside the UV chart."""
        return inpaint_push_pull(self.interpolate_values(values), self.coarse_raster.mask)

    def upsample_map(self, values: FloatArray) -> FloatArray:
        return resize_array(np.asarray(values, np.float32), (self.size, self.size))

    @cached_property
    def regions(self) -> dict[str, FloatArray]:
        return {name: self.extrapolate_values(weights) for name, weights in self.model.mesh.regions.items()}

    @cached_property
    def positions(self) -> FloatArray:
        """(COARSE_SIZE, COARSE_SIZE, 3) positions in mm on the mean head."""
        return self.extrapolate_values(self.model.shape.mean)

    @cached_property
    def pupil_midpoint(self) -> FloatArray:
        """(3,) mm, midway between the mean head's pupils."""
        pupils = self.model.landmark_embedding[face_mesh_indices.PUPILS]
        return pupils.interpolate_values(self.model.shape.mean).mean(axis=0)

    @cached_property
    def height_above_eyes_mm(self) -> FloatArray:
        return self.positions[..., 1] - np.float32(self.pupil_midpoint[1])

    @cached_property
    def inner_face_weight(self) -> FloatArray:
        """The eyes, nose and mouth and the skin between them."""
        x, y, z = np.moveaxis(self.positions - self.pupil_midpoint, -1, 0).astype(np.float32)
        weight = smoothstep(np.abs(x), *_FACE_SIDE_RANGE_MM) * smoothstep(y, *_FACE_TOP_RANGE_MM)
        return weight * smoothstep(y, *_FACE_BOTTOM_RANGE_MM) * smoothstep(z, *_FACE_DEPTH_RANGE_MM)

    @cached_property
    def plain_skin_mask(self) -> BoolArray:
        """The forehead and the cheeks above any beard."""
        features = np.maximum.reduce([self.regions[name] for name in ("eyes", "brows", "lips", "mouth")])
        return (
            (self.regions["face"] > 0.9)
            & (blur_gaussian(features, 2) < 0.05)
            & (self.height_above_eyes_mm > _PLAIN_SKIN_MIN_HEIGHT_MM)
        )

    @cached_property
    def beard_weight(self) -> FloatArray:
        """Where a full beard grows, beside the mouth and under the jaw."""
        x, y, z = np.moveaxis(self.positions - self.pupil_midpoint, -1, 0)
        below_cheek = smoothstep(y - np.interp(z, _BEARD_LINE_Z_MM, _BEARD_LINE_Y_MM), 8, -8)
        jaw = smoothstep(compute_distance_transform(self.regions["face"] > 0.5), 12, 2) * smoothstep(z, -82, -68)
        return np.asarray(
            below_cheek * jaw * np.maximum(smoothstep(np.abs(x), 24, 34), smoothstep(y, -100, -112)), np.float32
        )

    @cached_property
    def seam_weight(self) -> FloatArray:
        """Proximity to the UV seam down the back of the head, where the atlas's two edges must match."""
        midline_weight = smoothstep(np.abs(self.positions[..., 0]), *_SEAM_LATERAL_RANGE_MM)
        return midline_weight * smoothstep(self.positions[..., 2], *_SEAM_DEPTH_RANGE_MM)

    @cached_property
    def ambient_shading(self) -> FloatArray:
        """Log ambient shading, darkened below the jaw to define the jawline."""
        under_jaw = self.regions["neck"] * smoothstep(
            compute_distance_transform(self.regions["face"] > 0.5), *_JAW_SHADOW_RANGE_TEXELS
        )
        shading = self.extrapolate_values(compute_ambient_shading(self.model.shape.mean, self.model.mesh))
        return blur_gaussian(shading - _JAW_LOG_DARKENING * under_jaw, 0.7)

    @cached_property
    def skin_noise(self) -> FloatArray:
        """(size, size) unit-variance noise that simulates pores."""
        noise = _generate_noise((_NOISE_TILE_SIZE, _NOISE_TILE_SIZE), 0.7, 0.7, 1) + 0.5 * _generate_noise(
            (_NOISE_TILE_SIZE, _NOISE_TILE_SIZE), 2.0, 2.0, 2
        )
        tile_count = -(-self.size // _NOISE_TILE_SIZE)
        return np.tile(noise / noise.std(), (tile_count, tile_count))[: self.size, : self.size]

    @cached_property
    def strand_noise(self) -> FloatArray:
        """(size, size) unit-variance noise that simulates strands running from the forehead to the nape."""
        x, y, z = np.moveaxis(self.positions, -1, 0)
        axial, radial = 0.72 * y + 0.69 * z, 0.69 * y - 0.72 * z + 25
        waviness = _generate_noise(x.shape, 5, 5, 3)
        azimuth = (
            np.arctan2(x, radial) * 300 + 1024 + 1.8 * (waviness + waviness[:, ::-1])
        )  # continuous across the seam
        sample_coordinates = self.upsample_map(np.dstack([azimuth, np.arctan2(np.hypot(x, radial), axial) * 75]))
        shape = (256, 2048)
        strands = (
            _generate_noise(shape, 0.6, 6, 4)
            + 0.6 * _generate_noise(shape, 1.8, 9, 5)
            + 0.4 * _generate_noise(shape, 7, 14, 6)
        )
        return sample_bilinear(strands / strands.std(), sample_coordinates)


@lru_cache(maxsize=2)
def get_atlas_maps(model: HeadModel, size: int) -> AtlasMaps:
    return AtlasMaps(model, size)


def _generate_noise(shape: tuple[int, ...], sigma_x: float, sigma_y: float, seed: int) -> FloatArray:
    white_noise = np.random.default_rng(seed).standard_normal(shape, np.float32)
    filtered = cv2.GaussianBlur(white_noise, (0, 0), sigma_x, sigmaY=sigma_y)
    return filtered / filtered.std()
