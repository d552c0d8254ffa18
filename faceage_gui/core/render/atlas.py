"""Resampling between images, vertices and the UV atlas."""

from functools import lru_cache

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.imaging.filters import sample_bilinear
from faceage_gui.core.render.draw import compute_visibility
from faceage_gui.core.render.rasteriser import Raster, rasterise_triangles

_ATLAS_TO_HEAD_WIDTH_RATIO = 1.7
_MAX_PIXELS_PER_TEXEL = 1.4
"""A denser image is downsampled first, to prevent aliasing."""


@lru_cache(maxsize=6)
def rasterise_atlas(mesh: HeadMesh, size: int) -> Raster:
    """Rasterise `mesh` in UV space, giving the surface point of each texel of a `size`² atlas."""
    return rasterise_triangles(mesh.uv * size - 0.5, np.ones(len(mesh.uv)), mesh.uv_triangles, (size, size))


def interpolate_to_atlas(values: FloatArray, mesh: HeadMesh, size: int, fill_value: float = 0.0) -> FloatArray:
    """Interpolate per-vertex `values` (V,) or (V, C) to a float32 atlas, with `fill_value` outside the chart."""
    return rasterise_atlas(mesh, size).interpolate_values(values, mesh.triangles, fill_value)


def sample_at_vertices(atlas: FloatArray, mesh: HeadMesh) -> FloatArray:
    """Sample `atlas` (S, S) or (S, S, C) at each vertex."""
    return sample_bilinear(np.asarray(atlas, np.float32), mesh.vertex_uv * len(atlas) - 0.5)


def compute_view_cosine(vertices: FloatArray, normals: FloatArray, camera: Camera) -> FloatArray:
    """Return the (V,) cosine between each of `normals` and the direction to the camera centre."""
    view_rays = camera.position - vertices
    return np.einsum("vk,vk->v", normals, view_rays) / np.sqrt(np.einsum("vk,vk->v", view_rays, view_rays))


def unwrap_image(
    image: Image, vertices: FloatArray, mesh: HeadMesh, camera: Camera, size: int
) -> tuple[FloatArray, FloatArray]:
    """Resample `image` to an atlas of its own dtype. Also returns each texel's (S, S) view cosine, 0 if occluded."""
    points = camera.project_points(vertices)
    visibility = np.clip(compute_view_cosine(vertices, compute_vertex_normals(vertices, mesh.triangles), camera), 0, 1)
    visibility *= compute_visibility(vertices, vertices, mesh.triangles, camera)
    max_coordinates = np.array(image.shape[1::-1]) - 1
    visibility *= ((points >= 0) & (points <= max_coordinates)).all(axis=1)

    left, top = np.clip(points.min(axis=0), 0, max_coordinates).astype(int)
    right, bottom = np.clip(points.max(axis=0), 0, max_coordinates).astype(int) + 2
    region, points = image[top:bottom, left:right], points - (left, top)
    pixels_per_mm = camera.focal_length / -camera.translation[2]
    pixels_per_texel = pixels_per_mm * np.ptp(vertices[:, 0]) * _ATLAS_TO_HEAD_WIDTH_RATIO / size
    if pixels_per_texel > _MAX_PIXELS_PER_TEXEL:
        reduced_size = np.maximum(np.rint(np.array(region.shape[1::-1]) / pixels_per_texel), 1).astype(int)
        points = (points + 0.5) * reduced_size / region.shape[1::-1] - 0.5
        region = cv2.resize(region, tuple(reduced_size), interpolation=cv2.INTER_AREA)
    sample_coordinates = interpolate_to_atlas(points, mesh, size)
    atlas = cv2.remap(
        region, sample_coordinates[..., 0], sample_coordinates[..., 1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return atlas, interpolate_to_atlas(visibility, mesh, size)
