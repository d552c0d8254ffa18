"""Figures for assessing a fit, after Hunter and Tiddeman's Figure 1."""

from dataclasses import dataclass
from typing import Literal

import cv2

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.imaging.colour import convert_to_grey, from_log
from faceage_gui.core.imaging.crop import Box, Crop
from faceage_gui.core.render.atlas import interpolate_to_atlas
from faceage_gui.core.render.draw import draw_geometry
from faceage_gui.core.render.lighting import compute_log_shading
from faceage_gui.pipeline.evaluator import HeadEvaluator

SurfaceStyle = Literal["model", "photo", "clay"]
"""The texture: the colour model alone, as in the paper; the photo's own; or none."""
TURNTABLE_YAWS_DEGREES = (-90, -45, 45, 90)
_FRAME_HEIGHT_MM = 330.0
_STUDIO_LIGHT_STRENGTH = 0.7


@dataclass(frozen=True, eq=False)
class FitFigure:
    """(H, W, 4) RGBA renderings of the head.

    lit_overlay, neutral_overlay: for `box` of the photo, in its light and in a neutral one.
    turntable_views: in the neutral light, at each of `TURNTABLE_YAWS_DEGREES`.
    """

    box: Box
    lit_overlay: Image
    neutral_overlay: Image
    turntable_views: tuple[Image, ...]


def render_fit_figure(
    evaluator: HeadEvaluator, surface_style: SurfaceStyle = "model", max_side: int = 720
) -> FitFigure:
    view, vertices = evaluator.fit.views[evaluator.view_index], evaluator.fitted_vertices
    box = Crop.from_image(evaluator.get_source_image()).compute_bounding_box(view.camera.project_points(vertices))
    crop = Crop.from_box(box, 2 * max_side)
    lit_texture, albedo = _get_textures(evaluator, surface_style, vertices)

    def render_view(camera: Camera, size: tuple[int, int], texture: Image | None, light_strength: float) -> Image:
        """Render at `size` and downsample by two, for antialiasing."""
        supersampled = draw_geometry(evaluator.create_geometry(vertices, texture), camera, size, light_strength)
        premultiplied = cv2.resize(
            supersampled * (supersampled[..., 3:] > 0), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
        )
        return cv2.cvtColor(premultiplied, cv2.COLOR_mRGBA2RGBA)

    camera, view_size = crop.transform_camera(view.camera), (max_side, max_side)
    lit_overlay = render_view(camera, crop.size, lit_texture, 0.0)
    neutral_overlay = lit_overlay if albedo is None else render_view(camera, crop.size, albedo, _STUDIO_LIGHT_STRENGTH)
    cameras = (
        Camera.from_framing(view_size, Pose(yaw), _FRAME_HEIGHT_MM * evaluator.head_scale)
        for yaw in TURNTABLE_YAWS_DEGREES
    )
    return FitFigure(
        box,
        lit_overlay,
        neutral_overlay,
        tuple(render_view(camera, view_size, albedo, _STUDIO_LIGHT_STRENGTH) for camera in cameras),
    )


def _get_textures(
    evaluator: HeadEvaluator, surface_style: SurfaceStyle, vertices: FloatArray
) -> tuple[Image | None, Image | None]:
    if surface_style == "clay":
        return None, None
    if surface_style == "photo":
        return evaluator.reconstruction.texture.lit, evaluator.reconstruction.texture.albedo
    colour = evaluator.model.colour.synthesise(evaluator.fit.colour)
    shading = compute_log_shading(
        compute_vertex_normals(vertices, evaluator.mesh.triangles), evaluator.fit.views[evaluator.view_index].light
    )
    exposure = float(shading[evaluator.mesh.regions["face"] > 0.5].mean())
    lit, albedo = (
        from_log(colour + interpolate_to_atlas(shading, evaluator.mesh, len(colour))),
        from_log(colour + exposure),
    )
    return (
        (convert_to_grey(lit), convert_to_grey(albedo)) if evaluator.reconstruction.texture.is_grey else (lit, albedo)
    )
