"""Filling of disoccluded regions from the texture."""

from collections.abc import Callable

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.compositing.layer_stack import LayerStack, compute_face_weights
from faceage_gui.core.compositing.layers import FlowField, composite_over
from faceage_gui.core.compositing.pose_change import PoseChange, compress_depth
from faceage_gui.core.compositing.render_target import RenderTarget
from faceage_gui.core.compositing.warps import WarpMesh
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.imaging.filters import blur_gaussian, sample_bilinear, smoothstep
from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.render.atlas import compute_view_cosine
from faceage_gui.core.render.rasteriser import rasterise_triangles

_FIT_ERROR_MM = 2.5
_SILHOUETTE_DARKENING, _JAW_DARKENING = 0.17, 0.2
"""Darkening towards the silhouette and under the jaw, which baking removed from the texture."""

_SHADOW_WIDTH_MM = 14
_HOLE_SIGMA_MM = 2
_UNDER_JAW_NORMAL_RANGE = (-0.35, -0.8)
_FACE_WEIGHT_RANGE = (0.3, 0.9)
_OCCLUSION_DEPTH_RANGE_MM = (7, 12)
_OBLIQUE_SINE_RANGE = (0.2, 0.3)
_MIN_TEXTURE_WEIGHT = 0.02
_CROP_MARGIN_MM = 6
_PREVIEW_SCALE = 0.75
_PARALLAX_RANGE_MM = (0.8, 2.5)
_STRETCH_RATIO = 1.7
_NECK_ANGLE_RANGE_DEGREES = (2, 15)
_BACK_FACE_COSINE_RANGE = (-0.3, -0.1)
_FALLOFF_COSINE_RANGE = (0.85, 0.2)


class DisocclusionFiller:
    def __init__(self, projected_head: ProjectedHead, mattes: Mattes, layer_stack: LayerStack) -> None:
        mesh, raster = projected_head.model.mesh, projected_head.raster
        self._projected_head = projected_head
        covering_alpha = sample_bilinear(mattes.hair + mattes.headwear + mattes.others, projected_head.image_points)
        self._face_weight = smoothstep(compute_face_weights(mesh), *_FACE_WEIGHT_RANGE) * np.maximum(
            1 - covering_alpha, 0
        )
        self._neck_weight = (1 - self._face_weight) * (1 - mesh.regions["ears"])
        pixels_per_mm, mouth_mm = projected_head.pixels_per_mm, projected_head.mouth_height_mm
        # The face's hole, and the jaw's original shadow on the neck below it.
        shadow = smoothstep(layer_stack.face.hole_distance_px / pixels_per_mm, _SHADOW_WIDTH_MM, 0) * mattes.skin
        shadow = shadow * smoothstep(projected_head.height_map_mm, mouth_mm, mouth_mm - 15)
        self._hole_weight = np.maximum(
            blur_gaussian(layer_stack.face.hole_matte, _HOLE_SIGMA_MM * pixels_per_mm), shadow
        )
        self._hole_weight *= smoothstep(blur_gaussian(layer_stack.body.opacity, 1.5), 0.5, 1.0)
        below_mouth = smoothstep(
            projected_head.compute_height_mm(projected_head.image_points), mouth_mm - 10, mouth_mm - 20
        )
        downward_weight = smoothstep(projected_head.normals[:, 1], *_UNDER_JAW_NORMAL_RANGE)
        under_jaw = np.maximum(mesh.regions["neck"], downward_weight * below_mouth)
        self._brightness = 1 - _JAW_DARKENING * under_jaw

        # The nearest surface within the fit error of each vertex: the real nose may occlude more than the model's.
        radius_px = max(1, round(_FIT_ERROR_MM * pixels_per_mm))
        offsets = radius_px * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
        neighbours = np.rint(projected_head.image_points)[:, None] + offsets
        x, y = np.clip(neighbours, 0, np.subtract(projected_head.crop.size, 1)).astype(int).T
        nearest, vertex_indices = raster.depth[y, x].argmin(axis=0), np.arange(len(projected_head.vertices))
        x, y = x[nearest, vertex_indices], y[nearest, vertex_indices]
        depth_gap_mm = projected_head.camera.project_with_depth(projected_head.vertices)[1] - raster.depth[y, x]
        features = np.maximum.reduce([mesh.regions[name] for name in ("eyes", "lips", "mouth")])
        self._occlusion = smoothstep(depth_gap_mm, *_OCCLUSION_DEPTH_RANGE_MM) * (1 - features)
        self._occluder_indices = mesh.triangles[raster.triangle_indices[y, x], raster.weights[y, x].argmax(axis=1)]

        self._source_cosine = self._compute_view_cosine(projected_head.vertices, projected_head.camera)
        # Without a pose change, only the far cheek of an oblique face has significant disocclusion.
        oblique_weight = smoothstep(abs(projected_head.camera.rotation[2, 0]), *_OBLIQUE_SINE_RANGE)
        self._far_cheek_weight = oblique_weight * self._face_weight * smoothstep(self._source_cosine, 0.1, 0.3)

    def _compute_view_cosine(self, vertices: FloatArray, camera: Camera) -> FloatArray:
        compressed = compress_depth(vertices, self._projected_head.camera)
        return compute_view_cosine(
            compressed, compute_vertex_normals(compressed, self._projected_head.model.mesh.triangles), camera
        )

    def fill_disocclusions(
        self,
        image: Image,
        render_target: RenderTarget,
        get_texture: Callable[[], Image],
        head_warp: WarpMesh,
        vertices: FloatArray,
        pose_change: PoseChange | None,
        body_flow: FlowField | None,
    ) -> None:
        """Composite the texture over newly visible regions of `image`, in place.

        The face is filled wherever it is disoccluded; the neck only within the face's hole, warped by `body_flow`.
        """
        texture_weight, brightness = self._compute_texture_weights(head_warp.displacements, vertices, pose_change)
        if texture_weight.max() < _MIN_TEXTURE_WEIGHT:
            return
        mesh = self._projected_head.model.mesh
        output_points = render_target.to_output(head_warp.points + head_warp.displacements)
        crop = render_target.make_working_crop(
            output_points[texture_weight >= _MIN_TEXTURE_WEIGHT],
            margin_mm=_CROP_MARGIN_MM,
            resolution_scale=1.0 if render_target.is_full_resolution else _PREVIEW_SCALE,
        )
        raster = rasterise_triangles(
            crop.from_photo(output_points), head_warp.depth, mesh.triangles, crop.size, cull_back_faces=True
        )
        attributes = np.column_stack([texture_weight * self._face_weight, texture_weight, brightness])
        opacity, unmasked_opacity, brightness = cv2.split(raster.interpolate_values(attributes, mesh.triangles))
        if body_flow is not None:
            opacity = cv2.max(opacity, unmasked_opacity * render_target.warp_map(self._hole_weight, body_flow, crop))
        if not opacity.any():
            return
        atlas = get_texture()
        texel_coordinates = raster.interpolate_values(mesh.uv * atlas.shape[1::-1] - 0.5, mesh.uv_triangles)
        shading = cv2.cvtColor(cv2.convertScaleAbs(brightness, alpha=255), cv2.COLOR_GRAY2RGB)
        overlay = cv2.cvtColor(
            cv2.multiply(sample_bilinear(atlas, texel_coordinates), shading, scale=1 / 255), cv2.COLOR_RGB2RGBA
        )
        overlay[..., 3] = cv2.convertScaleAbs(np.clip(2 * cv2.blur(opacity, (3, 3)) - opacity, 0, opacity), alpha=255)
        composite_over(overlay, image, crop.box)

    def _compute_texture_weights(
        self, displacements: FloatArray, vertices: FloatArray, pose_change: PoseChange | None
    ) -> tuple[FloatArray, FloatArray]:
        """Return per-vertex texture weight and brightness (V,) for image `displacements` (V, 2) in pixels."""
        projected_head = self._projected_head
        parallax = displacements - displacements[self._occluder_indices]
        texture_weight = self._occlusion * smoothstep(
            np.hypot(parallax[:, 0], parallax[:, 1]) / projected_head.pixels_per_mm, *_PARALLAX_RANGE_MM
        )
        if pose_change is None:
            texture_weight, view_cosine = texture_weight * self._far_cheek_weight, self._source_cosine
        else:
            view_cosine = self._compute_view_cosine(vertices, pose_change.camera)
            stretch = smoothstep(view_cosine - _STRETCH_RATIO * self._source_cosine, -0.1, 0.25)
            unfolding = smoothstep(view_cosine - self._source_cosine, 0, 0.1) * stretch
            texture_weight = np.maximum(texture_weight, unfolding)
            twist = smoothstep(pose_change.angle_degrees, *_NECK_ANGLE_RANGE_DEGREES)
            texture_weight = np.maximum(texture_weight, projected_head.model.mesh.regions["neck"] * twist)
            fillable = (self._face_weight + self._neck_weight) * (projected_head.model.mesh.regions["mouth"] < 0.25)
            texture_weight *= fillable * smoothstep(view_cosine, *_BACK_FACE_COSINE_RANGE)
        brightness = np.minimum(
            1 - _SILHOUETTE_DARKENING * smoothstep(view_cosine, *_FALLOFF_COSINE_RANGE), self._brightness
        )
        return texture_weight, brightness
