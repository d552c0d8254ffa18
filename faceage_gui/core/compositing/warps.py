"""Warp meshes of the body, face and head layers for a change of shape or pose."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.core.compositing.layer_stack import compute_face_weights, find_face_triangles
from faceage_gui.core.compositing.pose_change import PoseChange
from faceage_gui.core.compositing.warp_grid import (
    SurfaceBinding,
    WarpGrid,
    compute_boundary_weights,
    constrain_displacements,
)
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    compute_distance_transform,
    inpaint_push_pull,
    lerp,
    sample_bilinear,
    smoothstep,
)
from faceage_gui.core.matting.mattes import Mattes

_SKULL_CENTRE_MM = np.array([0.0, 30.0, -5.0])
_BACK_MESH_OFFSET_MM = 400.0
_SKULL_RADIUS_MM, _FAR_EAR_DEPTH_MM = 90.0, 34.0
_NECK_LENGTH_MM = 75  # below the chin; no rotation beyond it
_MAX_RELIEF_MM = 25
_RELIEF_SIGMA_MM = 3
_JAW_STRETCH_RANGE_MM = (32, 2)
_FACE_INFLUENCE_RANGE_MM = (55, 25)
_ATTACHMENT_RANGE_MM = (10, 1)
_DEPTH_BIAS_SLOPE = 10  # mm of depth per mm outside the layer
_CROWN_WIDTH_MM = 22
_LOOSE_HAIR_RANGE_MM = (6, 35)
_RESHAPE_RANGE_MM = (130, 10)
_EXPOSED_EAR_HAIR_RANGE = (0.6, 0.2)
_EAR_YAW_SINE_RANGE = (0.5, 0.25)
_EAR_DISTANCE_RANGE_MM = (50, 20)
_EAR_LATERAL_MM = 60
_UNATTACHED_DEPTH_BIAS_MM = 200
_RIM_COSINE_RANGE = (0.6, 0.4)
_RIM_OCCLUSION_RANGE = (-0.1, -0.25)
_JAW_INFLUENCE_MM = 30


@dataclass(frozen=True, eq=False)
class WarpMesh:
    """A mesh over the crop: source `points` (N, 2) and `displacements` (N, 2) in pixels, and target `depth` (N,).

    `occlusion` (N,) is 1 for points that have rotated out of view.
    """

    points: FloatArray
    displacements: FloatArray
    depth: FloatArray
    triangles: IndexArray
    occlusion: FloatArray | float = 0.0

    def merge_in_front(self, back_mesh: WarpMesh, triangles: IndexArray) -> WarpMesh:
        """Return a mesh of these points with `triangles`, placed in front of `back_mesh`."""
        return WarpMesh(
            np.vstack([self.points, back_mesh.points]),
            np.vstack([self.displacements, back_mesh.displacements]),
            np.concatenate([self.depth, back_mesh.depth + _BACK_MESH_OFFSET_MM]),
            np.vstack([triangles, back_mesh.triangles + len(self.points)]),
        )

    def get_swept_points(self) -> FloatArray:
        """Return (N, 2) the source and target positions of the points that move."""
        is_moving = (self.displacements[:, 0] != 0) | (self.displacements[:, 1] != 0)
        return np.vstack([self.points[is_moving], (self.points + self.displacements)[is_moving]])


def _compute_rotation_weight(height_mm: FloatArray, projected_head: ProjectedHead) -> FloatArray:
    """Return the fraction of the head's rotation that the neck and hair follow at `height_mm`."""
    return smoothstep(height_mm, projected_head.chin_height_mm - _NECK_LENGTH_MM, projected_head.mouth_height_mm + 5)


def _estimate_relief(
    projected_head: ProjectedHead, face_mask: BoolArray, inset_mm: FloatArray, background_mask: BoolArray
) -> FloatArray:
    """Return (h, w) depth in mm behind the ear plane: the head's, under a dome of hair that spans the matte."""
    head_mask = projected_head.raster.mask
    jaw_mask = face_mask & (projected_head.height_map_mm < projected_head.mouth_height_mm + 25)
    valid_mask = head_mask & ~jaw_mask | background_mask
    head_relief = np.minimum(projected_head.raster.depth - projected_head.distance_mm, _MAX_RELIEF_MM)
    relief = inpaint_push_pull(np.where(head_mask, head_relief, 0), valid_mask)
    inset_mm = np.minimum(inset_mm, _SKULL_RADIUS_MM)
    dome = -np.sqrt(inset_mm * (2 * _SKULL_RADIUS_MM - inset_mm))
    above_brow = smoothstep(
        projected_head.height_map_mm, projected_head.brow_height_mm - 30, projected_head.brow_height_mm + 30
    )
    dome_weight = above_brow * smoothstep(compute_distance_transform(face_mask) / projected_head.pixels_per_mm, 0, 15)
    return blur_gaussian(
        lerp(relief, np.minimum(relief, dome), dome_weight), _RELIEF_SIGMA_MM * projected_head.pixels_per_mm
    )


def _compute_face_boundary_weights(
    projected_head: ProjectedHead, mattes: Mattes, face_mask: BoolArray, is_photo_edge: BoolArray
) -> FloatArray:
    upper_head_mask = (mattes.person > 0.5) & (projected_head.height_map_mm > projected_head.mouth_height_mm + 20)
    return compute_boundary_weights(face_mask | upper_head_mask, projected_head, is_photo_edge)


class BodyWarp:
    """Warps the body layer: hair and ears follow the skull, the neck deforms, and the shoulders do not rotate."""

    def __init__(
        self, projected_head: ProjectedHead, mattes: Mattes, face_mask: BoolArray, is_photo_edge: BoolArray
    ) -> None:
        grid, head_mask = WarpGrid.from_projected_head(projected_head), projected_head.raster.mask
        pixels_per_mm, height_map_mm = projected_head.pixels_per_mm, projected_head.height_map_mm
        mouth_mm, brow_mm = projected_head.mouth_height_mm, projected_head.brow_height_mm
        self._camera, self._triangles, self._nodes = projected_head.camera, grid.triangles, grid.nodes.reshape(-1, 2)
        # The grid is attached to the jaw. An advancing jaw occludes the neck; a retreating one stretches a wider band.
        self._binding = SurfaceBinding.from_mask(head_mask & ~face_mask, projected_head, grid)
        self._face_binding = SurfaceBinding.from_mask(face_mask, projected_head, grid)
        face_distance_mm = compute_distance_transform(face_mask) / pixels_per_mm
        below_mouth = smoothstep(height_map_mm, mouth_mm + 30, mouth_mm)
        stretch = smoothstep(face_distance_mm, *_JAW_STRETCH_RANGE_MM) * below_mouth
        body_distance_mm = compute_distance_transform(head_mask & ~face_mask) / pixels_per_mm
        face_influence = smoothstep(face_distance_mm, *_FACE_INFLUENCE_RANGE_MM)
        face_proximity = smoothstep(body_distance_mm - face_distance_mm, 0, 15) * face_influence
        attachment = np.maximum(smoothstep(face_distance_mm, *_ATTACHMENT_RANGE_MM), face_proximity)
        self._stretch, self._attachment = (
            grid.sample_at_nodes(weight).reshape(-1, 1) for weight in (stretch, attachment)
        )
        gradient_y, gradient_x = (gradient.ravel() for gradient in np.gradient(grid.sample_at_nodes(face_distance_mm)))
        outward = np.column_stack([gradient_x, -gradient_y]) @ projected_head.camera.rotation[:2]
        self._outward = outward / (np.linalg.norm(outward, axis=1, keepdims=True) + 1e-6)

        head_distance_mm = compute_distance_transform(head_mask) / pixels_per_mm
        inset_mm = compute_distance_transform(blur_gaussian(mattes.person, 4 * pixels_per_mm) < 0.5) / pixels_per_mm
        relief = _estimate_relief(projected_head, face_mask, inset_mm, (head_distance_mm > 20) & (inset_mm == 0))
        depth = projected_head.distance_mm + grid.sample_at_nodes(relief)
        self._points = projected_head.camera.unproject_points(grid.nodes, depth).reshape(-1, 3)
        self._source_points = projected_head.camera.project_points(self._points)
        person_distance_px = grid.sample_at_nodes(compute_distance_transform(mattes.person > 0.1)).ravel()
        self._depth_bias = person_distance_px * _DEPTH_BIAS_SLOPE / pixels_per_mm

        height_mm = grid.sample_at_nodes(projected_head.height_map_mm).reshape(-1, 1)
        self._rotation_weight = _compute_rotation_weight(height_mm, projected_head)
        crown = smoothstep(height_map_mm, brow_mm - 25, brow_mm + 5) * smoothstep(inset_mm, _CROWN_WIDTH_MM, 0)
        crown *= smoothstep(face_distance_mm, 0, 14)
        silhouette_weight = np.maximum(crown, 0.8 * smoothstep(head_distance_mm, *_LOOSE_HAIR_RANGE_MM))
        smooth_silhouette_weight = blur_gaussian(silhouette_weight, 3 * pixels_per_mm)
        self._silhouette_weight = grid.sample_at_nodes(smooth_silhouette_weight).reshape(-1, 1)
        self._reshape_weight = grid.sample_at_nodes(smoothstep(head_distance_mm, *_RESHAPE_RANGE_MM)).reshape(-1, 1)
        self._reshape_weight = np.maximum(self._reshape_weight, self._rotation_weight)
        body_boundary_weights = compute_boundary_weights(mattes.person > 0.5, projected_head, is_photo_edge)
        face_boundary_weights = _compute_face_boundary_weights(projected_head, mattes, face_mask, is_photo_edge)
        boundary_weights = lerp(body_boundary_weights, face_boundary_weights, stretch)
        self._boundary_weights = grid.sample_at_nodes(boundary_weights).reshape(-1, 4)
        side_hair = blur_gaussian((mattes.hair + mattes.headwear) * (height_map_mm < brow_mm - 20), 8 * pixels_per_mm)
        ear_exposure = smoothstep(side_hair, *_EXPOSED_EAR_HAIR_RANGE)
        ear_weight = smoothstep(height_map_mm, projected_head.chin_height_mm, mouth_mm + 10)
        ear_weight = ear_weight * smoothstep(height_map_mm, brow_mm + 90, brow_mm - 10)
        frontal_weight = smoothstep(abs(projected_head.camera.rotation[2, 0]), *_EAR_YAW_SINE_RANGE)
        ear_weight *= ear_exposure * frontal_weight * smoothstep(head_distance_mm, *_EAR_DISTANCE_RANGE_MM)
        side = np.clip(projected_head.lateral_map_mm / _EAR_LATERAL_MM, -1, 1)
        self._signed_ear_weight = grid.sample_at_nodes(ear_weight * side).reshape(-1, 1)

    def compute_warp_mesh(self, vertex_offsets: FloatArray, pose_change: PoseChange | None) -> WarpMesh:
        """Return the warp for `vertex_offsets` (V, 3) in mm and an optional `pose_change`."""
        body_offsets, face_offsets = (
            binding.interpolate_values(vertex_offsets).reshape(-1, 3) for binding in (self._binding, self._face_binding)
        )
        retreat = (
            self._outward * np.minimum(np.einsum("nk,nk->n", face_offsets - body_offsets, self._outward), 0)[:, None]
        )
        stretch_offsets = retreat * np.maximum(self._stretch - self._attachment, 0)
        offsets = body_offsets + (face_offsets - body_offsets) * self._attachment + stretch_offsets
        points = self._points + offsets * self._reshape_weight
        image_points, depth = self._camera.project_with_depth(points)
        if pose_change is not None:
            # Restore the far ear's depth, which `compress_depth` reduces, so that the cheek occludes it.
            yaw_weight = np.clip(5 * pose_change.camera.rotation[0] @ self._camera.rotation[2], -1, 1)
            far_ear_weight = np.maximum(self._signed_ear_weight * yaw_weight, 0)
            rays = points - self._camera.position
            ear_offsets = rays * (far_ear_weight * _FAR_EAR_DEPTH_MM / depth[:, None])
            rotated_points, rotated_depth = pose_change.project_with_depth(points + ear_offsets)
            silhouette_points = pose_change.transform_silhouette(image_points, _SKULL_CENTRE_MM)
            rotated_points += (silhouette_points - rotated_points) * self._silhouette_weight
            image_points = image_points + (rotated_points - image_points) * self._rotation_weight
            depth = depth + (rotated_depth - depth) * self._rotation_weight[:, 0]
        else:
            depth = depth + _UNATTACHED_DEPTH_BIAS_MM * (1 - self._attachment[:, 0])
        displacements = constrain_displacements(image_points - self._source_points, self._boundary_weights)
        return WarpMesh(self._nodes, displacements, depth + self._depth_bias, self._triangles)


class FaceWarp:
    """Warps the face layer: the mesh's face triangles, over a grid that carries face pixels just outside them."""

    def __init__(
        self, projected_head: ProjectedHead, mattes: Mattes, face_mask: BoolArray, is_photo_edge: BoolArray
    ) -> None:
        grid, mesh = WarpGrid.from_projected_head(projected_head), projected_head.model.mesh
        self._camera, self._binding = projected_head.camera, SurfaceBinding.from_mask(face_mask, projected_head, grid)
        face_triangles = self.triangles = mesh.triangles[find_face_triangles(mesh)]
        self.extent_indices = np.unique(face_triangles)[::4]
        """A subsample of the face's vertices, sufficient for its bounding box."""
        self._triangles = np.vstack([face_triangles, grid.triangles + len(projected_head.vertices)])
        _, anchor_depth = self._camera.project_with_depth(self._binding.interpolate_values(projected_head.vertices))
        grid_points = self._camera.unproject_points(grid.nodes, np.maximum(anchor_depth, 1.0))
        self._points = np.vstack([projected_head.vertices, grid_points.reshape(-1, 3)])
        self._source_points = projected_head.camera.project_points(self._points)
        face_distance_px = grid.sample_at_nodes(compute_distance_transform(face_mask)).ravel()
        grid_depth_bias = _BACK_MESH_OFFSET_MM + face_distance_px * _DEPTH_BIAS_SLOPE / projected_head.pixels_per_mm
        self._depth_bias = np.concatenate([np.zeros(len(projected_head.vertices)), grid_depth_bias])
        rim_normals = projected_head.normals * smoothstep(projected_head.view_cosine, *_RIM_COSINE_RANGE)[:, None]
        self._normals = np.vstack(
            [np.zeros_like(rim_normals), self._binding.interpolate_values(rim_normals).reshape(-1, 3)]
        )
        self.boundary_weights = sample_bilinear(
            _compute_face_boundary_weights(projected_head, mattes, face_mask, is_photo_edge), self._source_points
        )

    def compute_warp_mesh(self, vertex_offsets: FloatArray, pose_change: PoseChange) -> WarpMesh:
        points = self._points + np.vstack(
            [vertex_offsets, self._binding.interpolate_values(vertex_offsets).reshape(-1, 3)]
        )
        image_points, depth = pose_change.project_with_depth(points)
        # Hide the grid's far rim, which would otherwise protrude from behind the cheek.
        occlusion = smoothstep(
            self._normals @ (pose_change.camera.rotation[2] - self._camera.rotation[2]), *_RIM_OCCLUSION_RANGE
        )
        displacements = constrain_displacements(image_points - self._source_points, self.boundary_weights)
        return WarpMesh(self._source_points, displacements, depth + self._depth_bias, self._triangles, occlusion)


class HeadWarp:
    """Warps the whole mesh, twisting the neck to match the body layer."""

    def __init__(self, projected_head: ProjectedHead, boundary_weights: FloatArray) -> None:
        self._projected_head, self._boundary_weights = projected_head, boundary_weights
        weight = compute_face_weights(projected_head.model.mesh)
        vertices, neck = projected_head.vertices, projected_head.model.mesh.regions["neck"]
        jawline = vertices[(weight > 0.3) & (weight < 0.7) & (neck > 0.2)][::3]
        squared_distances = (vertices**2).sum(axis=1)[:, None] - 2 * vertices @ jawline.T + (jawline**2).sum(axis=1)
        jaw_weight = np.maximum(
            smoothstep(np.sqrt(np.abs(squared_distances.min(axis=1))), _JAW_INFLUENCE_MM, 0), weight > 0.5
        )
        height_mm = projected_head.compute_height_mm(projected_head.image_points)
        self._rotation_weight = np.maximum(_compute_rotation_weight(height_mm, projected_head), jaw_weight)

    def compute_warp_mesh(self, vertex_offsets: FloatArray, pose_change: PoseChange | None) -> WarpMesh:
        projected_head = self._projected_head
        image_points, depth = projected_head.camera.project_with_depth(projected_head.vertices + vertex_offsets)
        if pose_change is not None:
            rotated_points, rotated_depth = pose_change.project_with_depth(projected_head.vertices + vertex_offsets)
            image_points += (rotated_points - image_points) * self._rotation_weight[:, None]
            depth += (rotated_depth - depth) * self._rotation_weight
        displacements = constrain_displacements(image_points - projected_head.image_points, self._boundary_weights)
        return WarpMesh(projected_head.image_points, displacements, depth, projected_head.model.mesh.triangles)
