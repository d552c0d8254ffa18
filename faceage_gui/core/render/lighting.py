"""Illumination as spherical harmonics of the surface normal, additive in log colour."""

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.render.draw import compute_visibility

_LIGHT_COUNT = 12
_MAX_ELEVATION_SINE, _ELEVATION_SINE_RANGE = 0.7, 1.65
_SHADOW_BIAS_MM = 0.5
_MIN_IRRADIANCE, _IRRADIANCE_GAIN = 0.08, 0.92


def evaluate_harmonics(normals: FloatArray) -> FloatArray:
    """Return the (..., 9) basis functions at unit `normals` (..., 3); all but the first are zero at +z."""
    x, y, z = np.moveaxis(normals, -1, 0)
    return np.stack([np.ones_like(x), x, y, z - 1, x * y, x * z, y * z, x * x - y * y, z * z - 1], axis=-1)


def compute_log_shading(normals: FloatArray, light: FloatArray) -> FloatArray:
    """Return the (..., 3) term that `light` (9, 3) adds to log colour at `normals` (..., 3)."""
    return evaluate_harmonics(normals) @ light


def compute_ambient_shading(vertices: FloatArray, mesh: HeadMesh) -> FloatArray:
    """Return the (V,) log ambient occlusion of a symmetric head, which shows the folds of the ears."""
    normals, irradiance = compute_vertex_normals(vertices, mesh.triangles), np.zeros(len(vertices))
    for index in range(_LIGHT_COUNT):  # a Fibonacci lattice over one side of the head
        elevation = np.arcsin(_MAX_ELEVATION_SINE - _ELEVATION_SINE_RANGE * (index + 0.5) / _LIGHT_COUNT)
        camera = Camera.from_framing((64, 64), Pose(180 * ((index * 0.618 + 0.3) % 1), np.degrees(elevation)))
        is_lit = compute_visibility(vertices, vertices, mesh.triangles, camera, _SHADOW_BIAS_MM)
        irradiance += np.maximum(normals @ camera.rotation[2], 0) * is_lit
    irradiance += irradiance[mesh.mirror_indices]
    return 0.5 * np.log(_MIN_IRRADIANCE + _IRRADIANCE_GAIN * irradiance / np.median(irradiance))


def compute_shading_gradient(normals: FloatArray, light: FloatArray) -> FloatArray:
    """Return the (N, 3) derivative of `evaluate_harmonics(normals) @ light`, for one channel's `light` (9,)."""
    _, x, y, z, xy, xz, yz, xx_minus_yy, zz = light
    return normals @ np.array([[2 * xx_minus_yy, xy, xz], [xy, -2 * xx_minus_yy, yz], [xz, yz, 2 * zz]]) + (x, y, z)
