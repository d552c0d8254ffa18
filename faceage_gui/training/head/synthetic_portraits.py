"""Synthetic portraits rendered from the head model, with ground-truth geometry."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.render.atlas import interpolate_to_atlas
from faceage_gui.core.render.draw import composite_on_background, draw_head, rasterise_view

_IMAGE_SIZE = 448
_SMILE_WEIGHTS = {"mouthSmile": 1.0, "cheekSquint": 0.4, "mouthUpperUp": 0.3, "mouthLowerDown": 0.3}
_AGE_RANGE_YEARS = (15, 65)
_SHAPE_STD_SCALE = 0.8
_SMILE_RANGE = (0, 0.7)
_SMILE_PROBABILITY = 0.3
_JAW_OPEN_RANGE = (0.05, 0.3)
_JAW_OPEN_PROBABILITY = 0.4
_POSE_STD_DEGREES = (20, 8, 4)
_MAX_ANGLE_DEGREES = 42
_FRAME_HEIGHT_MM = 360
_DISTANCE_RANGE_MM = (600, 1600)
_AMBIENT_WEIGHT = 0.25
_DIFFUSE_WEIGHT = 0.8
_SHADING_GAMMA = 0.55
_BLUR_SIGMA_PIXELS = 0.6
_TEXTURE_SIZE = 512
_IRIS_RADIUS_MM = 5.8
_PUPIL_RADIUS_MM = 2.2


@dataclass(frozen=True, eq=False)
class SyntheticPortrait:
    image: Image
    vertices: FloatArray
    expression: FloatArray
    camera: Camera


def generate_portrait(model: HeadModel, texture: Image, rng: np.random.Generator) -> SyntheticPortrait:
    """Render `texture` with a random shape, expression, pose, light and background."""
    age = rng.uniform(*_AGE_RANGE_YEARS)
    variation = _SHAPE_STD_SCALE * np.linalg.cholesky(model.growth.covariance) @ rng.normal(size=len(model.shape))
    coefficients = model.growth.interpolate_coefficients(age) + variation
    smile = rng.uniform(*_SMILE_RANGE) * (rng.random() < _SMILE_PROBABILITY)
    jaw_open = rng.uniform(*_JAW_OPEN_RANGE) * (rng.random() < _JAW_OPEN_PROBABILITY)
    unit_names = [name.partition("_")[0] for name in model.expressions.names]
    expression = np.array(
        [smile * _SMILE_WEIGHTS.get(unit_name, 0) + jaw_open * (unit_name == "jawOpen") for unit_name in unit_names]
    )
    vertices = model.shape.synthesise(coefficients) + model.expressions.compute_offset(expression)
    pose = Pose(*np.clip(rng.normal(0, _POSE_STD_DEGREES), -_MAX_ANGLE_DEGREES, _MAX_ANGLE_DEGREES))
    camera = Camera.from_framing((_IMAGE_SIZE, _IMAGE_SIZE), pose, _FRAME_HEIGHT_MM, rng.uniform(*_DISTANCE_RANGE_MM))
    light_direction = np.r_[rng.normal((0, 0.3), 0.3), 1] @ camera.rotation
    background_colour = tuple(int(level) for level in rng.integers(150, 240) + rng.integers(-15, 15, 3))
    image = render_portrait(vertices, model.mesh, camera, texture, light_direction, background_colour)
    return SyntheticPortrait(image, vertices, expression, camera)


def render_portrait(
    vertices: FloatArray,
    mesh: HeadMesh,
    camera: Camera,
    texture: Image,
    light_direction: FloatArray,
    background_colour: tuple[int, ...],
) -> Image:
    """Render the head with Lambertian shading from `light_direction` (3,), plus ambient light."""
    size = (_IMAGE_SIZE, _IMAGE_SIZE)
    normals = compute_vertex_normals(vertices, mesh.triangles)
    diffuse = np.maximum(normals @ (light_direction / np.linalg.norm(light_direction)), 0)
    raster = rasterise_view(vertices, mesh.triangles, camera, size)
    shading = raster.interpolate_values((_AMBIENT_WEIGHT + _DIFFUSE_WEIGHT * diffuse) ** _SHADING_GAMMA, mesh.triangles)
    image = draw_head(vertices, mesh, camera, size, texture)
    image[..., :3] = np.clip(image[..., :3] * shading[..., None], 0, 255)
    red, green, blue = background_colour
    return cv2.GaussianBlur(composite_on_background(image, (red, green, blue)), (0, 0), _BLUR_SIGMA_PIXELS)


def build_procedural_texture(mesh: HeadMesh, vertices: FloatArray, skin_colour: tuple[int, int, int]) -> Image:
    """Build a texture with enough facial features for the face-mesh network, before a colour model exists."""
    size, regions = _TEXTURE_SIZE, mesh.regions
    skin_tone = np.array(skin_colour, np.float32)
    colours = np.tile(skin_tone, (len(vertices), 1))
    region_colours = {"scalp": np.array([50, 38, 30]), "brows": skin_tone * 0.45, "lips": skin_tone * (0.88, 0.66, 0.7)}
    for name, colour in region_colours.items():
        colours += regions[name][:, None] * (colour - colours)
    texture = interpolate_to_atlas(colours, mesh, size)
    eyes, mouth = (interpolate_to_atlas(regions[name], mesh, size) for name in ("eyes", "mouth"))
    frontal_position = interpolate_to_atlas(np.column_stack([abs(vertices[:, 0]), vertices[:, 1]]), mesh, size)
    eye_centre = frontal_position[eyes > 0.5].mean(axis=0)
    pupil_distance_mm = np.linalg.norm(frontal_position - eye_centre - (0.3, 0.8), axis=2)
    texture[eyes > 0.2] = skin_tone * 0.3
    texture[eyes > 0.55] = (205, 198, 192)
    texture[(eyes > 0.55) & (pupil_distance_mm < _IRIS_RADIUS_MM)] = (80, 60, 45)
    texture[(eyes > 0.55) & (pupil_distance_mm < _PUPIL_RADIUS_MM)] = (15, 15, 15)
    texture[mouth > 0.45] = (60, 25, 25)
    return texture.astype(np.uint8)
