"""Fading of the creases that a plan treats, in a photo or in the texture."""

import numpy as np

from faceage_gui.core.arrays import FloatArray, Image, IndexArray
from faceage_gui.core.editing.creases import fade_creases
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.head.mesh import HeadMesh


def retouch_photo(
    image: Image, weights: FloatArray, vertices: FloatArray, triangles: IndexArray, camera: Camera
) -> Image:
    """Fade creases by `weights` (V,) in `image`, which shows `vertices` (V, 3) mm through `camera`."""
    points, depth = camera.project_with_depth(vertices)
    pixels_per_mm = float(camera.focal_length / depth[weights > 0].mean())
    return fade_creases(image, points, depth, triangles, weights, pixels_per_mm)


def retouch_texture(texture: Image, weights: FloatArray, mesh: HeadMesh, neutral_vertices: FloatArray) -> Image:
    """Fade creases by `weights` (V,) in the atlas `texture`; `neutral_vertices` (V, 3) mm give its scale."""
    points, uv_weights = mesh.uv * texture.shape[1::-1] - 0.5, weights[mesh.uv_vertex_indices]
    is_faded = uv_weights > 0
    texels_per_mm = np.ptp(points[is_faded, 1]) / np.ptp(neutral_vertices[mesh.uv_vertex_indices[is_faded], 1])
    return fade_creases(texture, points, np.ones(len(points)), mesh.uv_triangles, uv_weights, float(texels_per_mm))
