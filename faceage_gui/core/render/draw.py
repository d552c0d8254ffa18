"""Mesh drawing, visibility tests and ray casting, without OpenGL."""

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image, IndexArray
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.head.mesh import HeadMesh, SurfacePoints
from faceage_gui.core.render.head_geometry import HeadGeometry, HeadPart
from faceage_gui.core.render.rasteriser import Raster, rasterise_triangles

CLAY_COLOUR = (214, 200, 188)
_KEY_LIGHT_DIRECTION = np.array([-0.35, 0.45, 0.82])
_AMBIENT_INTENSITY, _KEY_INTENSITY, _HEADLIGHT_INTENSITY = 0.28, 0.54, 0.2
_TEXTURE_SHADING_GAIN = 1.12
_VISIBILITY_RASTER_SIDE_PX = 256
_RAY_CAST_RASTER_SIDE_PX = 768


def rasterise_view(vertices: FloatArray, triangles: IndexArray, camera: Camera, size: tuple[int, int]) -> Raster:
    return rasterise_triangles(*camera.project_with_depth(vertices), triangles, size)


def compute_studio_shading(vertices: FloatArray, triangles: IndexArray, camera: Camera) -> FloatArray:
    """Return (V,) brightness in 0..1 under a soft light above and to the left of the camera."""
    normals = compute_vertex_normals(vertices, triangles) @ camera.rotation.T
    diffuse = np.maximum(normals @ _KEY_LIGHT_DIRECTION, 0)
    return _AMBIENT_INTENSITY + _KEY_INTENSITY * diffuse + _HEADLIGHT_INTENSITY * np.abs(normals[:, 2])


def draw_mesh(
    vertices: FloatArray,
    triangles: IndexArray,
    camera: Camera,
    size: tuple[int, int],
    colours: FloatArray | None = None,
) -> Image:
    """Draw a shaded mesh as (H, W, 4) RGBA, in `CLAY_COLOUR` or in `colours` (V, 3) of 0..255."""
    return _shade_raster(rasterise_view(vertices, triangles, camera, size), vertices, triangles, camera, colours)


def _shade_raster(
    raster: Raster, vertices: FloatArray, triangles: IndexArray, camera: Camera, colours: FloatArray | None = None
) -> Image:
    albedo = np.array(CLAY_COLOUR) if colours is None else colours
    shaded_colours = compute_studio_shading(vertices, triangles, camera)[:, None] * albedo
    return _append_alpha(raster.interpolate_values(shaded_colours, triangles), raster)


def draw_head(
    vertices: FloatArray,
    mesh: HeadMesh,
    camera: Camera,
    size: tuple[int, int],
    texture: Image | None = None,
    light_strength: float = 0.0,
) -> Image:
    """Call `draw_geometry` on the morphable model's `mesh` alone."""
    return draw_geometry(HeadGeometry.from_mesh(mesh, vertices, texture), camera, size, light_strength)


def draw_geometry(geometry: HeadGeometry, camera: Camera, size: tuple[int, int], light_strength: float = 0.0) -> Image:
    """Draw every part, depth-tested, as (H, W, 4) RGBA. `light_strength` (0..1) shades the textured parts."""
    layers = (_draw_part(part, camera, size, light_strength) for part in geometry.merged_parts)
    image, depth = next(layers)
    for part_image, part_depth in layers:
        is_in_front = (part_image[..., 3] > 0) & ((image[..., 3] == 0) | (part_depth < depth))
        image[is_in_front], depth[is_in_front] = part_image[is_in_front], part_depth[is_in_front]
    return image


def _draw_part(
    part: HeadPart, camera: Camera, size: tuple[int, int], light_strength: float
) -> tuple[Image, FloatArray]:
    """Return the (H, W, 4) RGBA image of `part`, in clay if it has no texture, and its (H, W) depth."""
    vertices, triangles, texture = part.vertices, part.triangles, part.texture
    raster = rasterise_view(vertices, triangles, camera, size)
    if texture is None:
        return _shade_raster(raster, vertices, triangles, camera), raster.depth
    texels = raster.interpolate_values(part.mesh.uv * texture.shape[1::-1] - 0.5, part.uv_triangles)
    image = cv2.remap(texture, texels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    if light_strength:
        brightness = _TEXTURE_SHADING_GAIN * compute_studio_shading(vertices, triangles, camera)
        shading = 1 + light_strength * (brightness - 1)
        image = image * raster.interpolate_values(shading, triangles)[..., None]
    return _append_alpha(image, raster), raster.depth


def composite_on_background(image: Image, background: Image | tuple[int, int, int]) -> Image:
    """Composite the RGBA `image`, whose alpha is binary, over an image of its size or a constant colour."""
    return np.where(image[..., 3:] > 0, image[..., :3], np.asarray(background, np.uint8))


def _append_alpha(colour: FloatArray, raster: Raster) -> Image:
    return np.dstack([np.clip(colour, 0, 255).astype(np.uint8), raster.mask * np.uint8(255)])


def _rasterise_bounding_box(
    vertices: FloatArray, triangles: IndexArray, camera: Camera, side: int
) -> tuple[Raster, FloatArray, float]:
    """Rasterise the mesh to fill `side` pixels. Image point p maps to `(p - corner) * scale`; both are returned."""
    points, depth = camera.project_with_depth(vertices)
    corner = points.min(axis=0)
    scale = (side - 1) / float(np.ptp(points, axis=0).max())
    return rasterise_triangles((points - corner) * scale, depth, triangles, (side, side)), corner, scale


def compute_visibility(
    points: FloatArray, vertices: FloatArray, triangles: IndexArray, camera: Camera, margin_mm: float = 2.0
) -> BoolArray:
    """Return (N,) whether each of the surface `points` (N, 3) passes a depth test against the mesh."""
    side = _VISIBILITY_RASTER_SIDE_PX
    raster, corner, scale = _rasterise_bounding_box(vertices, triangles, camera, side)
    image_points, depth = camera.project_with_depth(points)
    x, y = np.clip(np.nan_to_num((image_points - corner) * scale), 0, side - 2).astype(int).T
    # Use the largest depth of the four neighbouring pixels, since depth changes quickly at grazing angles.
    max_depth = np.maximum.reduce([raster.depth[y + dy, x + dx] for dy in (0, 1) for dx in (0, 1)])
    return depth < max_depth + margin_mm


def cast_rays(image_points: FloatArray, vertices: FloatArray, triangles: IndexArray, camera: Camera) -> SurfacePoints:
    """Return the first intersections with the mesh of the rays through `image_points` (N, 2); NaN weights for none."""
    side = _RAY_CAST_RASTER_SIDE_PX
    raster, corner, scale = _rasterise_bounding_box(vertices, triangles, camera, side)
    x, y = np.rint(np.nan_to_num((image_points - corner) * scale, nan=-1)).astype(int).T
    is_inside = (x >= 0) & (x < side) & (y >= 0) & (y < side)
    x, y = x * is_inside, y * is_inside
    is_hit = is_inside & (raster.triangle_indices[y, x] >= 0)
    weights = np.where(is_hit[:, None], raster.weights[y, x].astype(float), np.nan)
    return SurfacePoints(triangles[raster.triangle_indices[y, x]], weights)
