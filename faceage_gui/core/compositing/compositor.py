"""Rendering of one reshaped and rotated head into its photo."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image
from faceage_gui.core.compositing.clean_plates import CleanPlates
from faceage_gui.core.compositing.disocclusion import DisocclusionFiller
from faceage_gui.core.compositing.expression import repaint_apertures
from faceage_gui.core.compositing.layer_stack import build_layer_stack, compute_face_weights
from faceage_gui.core.compositing.layers import Layer, composite_over
from faceage_gui.core.compositing.neighbours import NeighbourConstraint
from faceage_gui.core.compositing.pose_change import PoseChange
from faceage_gui.core.compositing.relighting import relight_image
from faceage_gui.core.compositing.render_target import RenderTarget
from faceage_gui.core.compositing.warp_grid import BORDER_SLICES
from faceage_gui.core.compositing.warps import BodyWarp, FaceWarp, HeadWarp
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.crop import Box, Crop
from faceage_gui.core.imaging.filters import smoothstep
from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.render.draw import draw_geometry
from faceage_gui.core.render.head_geometry import HeadGeometry, HeadPart, TextureSource

CROSSFADE_RANGE_DEGREES = (33.0, 37.0)
"""Rotation from the photographed pose over which the rendered mesh replaces the warped photo."""
_MIN_DISPLACEMENT_MM = 1e-3
_MAX_RENDER_SIDE_PX, _MAX_CACHED_SIDE_PX = 2400, 1200
_MIN_ROTATION_RADIANS = 1e-5
_SUPERSAMPLING_FACTOR = 1.5
_PERSON_FLOW_SCALE, _BODY_FLOW_SCALE, _FACE_FLOW_SCALE = 0.7, 0.5, 1.0
_NAPE_MIN_NECK_WEIGHT, _NAPE_MAX_Z_MM, _NAPE_VERTEX_COUNT = 0.9, -20, 40
_SHOULDER_RANGE_MM = (20, 60)
"""Extent of the frame below the chin over which the shoulders become visible."""
_NECK_DROP_WEIGHT, _CROPPED_NECK_DROP_WEIGHT = 0.9, 0.5
_MAX_UNCROPPED_BORDER_FRACTION = 0.1
_HEAD_REMOVAL_RANGE_MM = (-35, -5)
"""Height above the chin over which the rendered mesh replaces the photographed head, in a group photo."""


class HeadCompositor:
    """The layers of one head in one photo. Pixels outside `box` are unchanged unless `is_head_only`."""

    def __init__(self, model: HeadModel, fit: Fit, fit_input: FitInput, mattes: Mattes, view_index: int = 0) -> None:
        head = self._head = ProjectedHead.from_fit(model, fit, view_index, mattes.crop)
        self._fit_scale, self._photo_box = fit.scale, Crop.from_image(fit_input.image).box
        self._mattes, self._is_group_photo = mattes, mattes.neighbour_count > 0
        self.box: Box = mattes.crop.box
        face = head.interpolate_values(compute_face_weights(model.mesh)) > 0.5
        self._neighbours = NeighbourConstraint(mattes, head.pixels_per_mm)
        image = mattes.crop.extract_image(fit_input.image)
        self._layer_stack = build_layer_stack(image, head, mattes, face, self._neighbours.margin_weight)
        is_at_border = np.equal(self.box, self._photo_box)[[0, 2, 1, 3]]
        self._body_warp = BodyWarp(head, mattes, face, is_at_border)
        self._face_warp = FaceWarp(head, mattes, face, is_at_border)
        self._disocclusion_filler = DisocclusionFiller(head, mattes, self._layer_stack)
        self._plates: CleanPlates | None = None
        self._head_warp = HeadWarp(head, self._face_warp.boundary_weights[: len(head.vertices)])
        # When the neck shortens, as a child's does, the head comes down to the shoulders if the frame leaves room.
        neck = np.flatnonzero(
            (model.mesh.regions["neck"] > _NAPE_MIN_NECK_WEIGHT) & (model.shape.mean[:, 2] < _NAPE_MAX_Z_MM)
        )
        self._nape_indices = neck[np.argsort(model.shape.mean[neck, 1])[:_NAPE_VERTEX_COUNT]]
        shoulder_weight = float(smoothstep(head.chin_height_mm - head.height_map_mm.min(), *_SHOULDER_RANGE_MM))
        top_border = max(BORDER_SLICES, key=lambda border: head.height_map_mm[border].mean())
        is_cropped = (mattes.person[top_border] > 0.5).mean() > _MAX_UNCROPPED_BORDER_FRACTION
        self._neck_drop_weight = shoulder_weight * (_CROPPED_NECK_DROP_WEIGHT if is_cropped else _NECK_DROP_WEIGHT)
        self._background_colour = tuple(self._layer_stack.body.background.mean(axis=(0, 1)).tolist())

    def is_crossfade_started(self, pose: Pose | None) -> bool:
        """Return whether, at `pose`, the rendered mesh has begun to replace the warped head."""
        return pose is not None and PoseChange(self._head.camera, pose).angle_degrees > CROSSFADE_RANGE_DEGREES[0]

    def is_head_only(self, pose: Pose | None) -> bool:
        """Return whether, at `pose`, a plain background has begun to replace the photo. It never does in a group."""
        return self.is_crossfade_started(pose) and not self._is_group_photo

    def compute_protected_mask(self, crop: Crop, pose: Pose | None) -> BoolArray | None:
        """Return the pixels of `crop` that belong to other heads and must be restored after rendering, if any."""
        if self.is_head_only(pose):
            return None
        return self._neighbours.compute_protected_mask(crop, include_surroundings=not self.is_crossfade_started(pose))

    def render_image(
        self,
        image: Image,
        vertices: FloatArray,
        pose: Pose | None = None,
        texture: TextureSource = None,
        box: Box | None = None,
        relight_offsets: FloatArray | None = None,
    ) -> Image:
        """Call `render_geometry` on the morphable model's mesh alone."""
        geometry = HeadGeometry.from_mesh(self._head.model.mesh, vertices, texture)
        return self.render_geometry(image, geometry, pose, box, relight_offsets)

    def render_geometry(
        self,
        image: Image,
        geometry: HeadGeometry,
        pose: Pose | None = None,
        box: Box | None = None,
        relight_offsets: FloatArray | None = None,
    ) -> Image:
        """Warp the head in `image`, the photo (or `box` of it) at any size, to `geometry` and `pose`.

        The skin drives the warp, and its texture is read only to fill disocclusions; once the cross-fade starts, every
        part is drawn. `relight_offsets` (V, 3) mm is the part of the displacement whose shading `image` lacks.
        If nothing moves, `image` itself is returned.
        """
        head, skin = self._head, geometry.skin
        vertices = skin.vertices / self._fit_scale
        displacements = vertices - head.vertices
        displacements[:, 1] -= self._neck_drop_weight * displacements[self._nape_indices, 1].mean()
        displacements[np.abs(displacements) < _MIN_DISPLACEMENT_MM] = 0
        pose_change = None
        if pose is not None and np.abs(pose.rotation - head.camera.rotation).max() > _MIN_ROTATION_RADIANS:
            pose_change = PoseChange(head.camera, pose)
        if (pose_change is None and not displacements.any()) or min(image.shape[:2]) < 2:
            return image
        render_target = RenderTarget(head, Crop(box or self._photo_box, (image.shape[1], image.shape[0])))
        if relight_offsets is not None and relight_offsets.any():
            image = relight_image(image, render_target, self._mattes, relight_offsets / self._fit_scale)
        if pose_change is None or not self.is_crossfade_started(pose):
            return self._warp_layers(image, render_target, displacements, pose_change, skin)
        rendered_mesh = self._render_mesh(image, render_target, geometry, pose_change.pose)
        if pose_change.angle_degrees >= CROSSFADE_RANGE_DEGREES[1]:
            return rendered_mesh
        crossfade_weight = float(smoothstep(pose_change.angle_degrees, *CROSSFADE_RANGE_DEGREES))
        return cv2.addWeighted(
            self._warp_layers(image, render_target, displacements, pose_change, skin),
            1 - crossfade_weight,
            rendered_mesh,
            crossfade_weight,
            0,
        )

    def _warp_layers(
        self,
        image: Image,
        render_target: RenderTarget,
        displacements: FloatArray,
        pose_change: PoseChange | None,
        skin: HeadPart,
    ) -> Image:
        source, layers = np.ascontiguousarray(image), self._layer_stack
        head = self._neighbours.constrain_warp(self._head_warp.compute_warp_mesh(displacements, pose_change))
        body = self._neighbours.constrain_warp(self._body_warp.compute_warp_mesh(displacements, pose_change))
        body_flow = None
        if pose_change is None:
            output, person = source.copy(), head.merge_in_front(body, self._face_warp.triangles)
            if person.displacements.any():
                flow = render_target.compute_flow(person, layers.person, person.get_swept_points(), _PERSON_FLOW_SCALE)
                layers.person.remove_from_image(output, flow.box, render_target.to_layer)
                layers.person.warp_layer(source, flow, output, render_target.to_layer, render_target.is_full_resolution)
        else:
            plates = self._get_clean_plates(source, render_target)
            output = plates.background_plate.copy()
            body_flow = render_target.compute_flow(body, layers.body, body.points, _BODY_FLOW_SCALE)
            layers.body.warp_layer(
                plates.body_plate, body_flow, output, render_target.to_layer, render_target.is_full_resolution
            )
            face = self._neighbours.constrain_warp(self._face_warp.compute_warp_mesh(displacements, pose_change))
            extent_points = (face.points + face.displacements)[self._face_warp.extent_indices]
            flow = render_target.compute_flow(face, layers.face, extent_points, _FACE_FLOW_SCALE)
            plates.face_layer.warp_layer(source, flow, output, render_target.to_layer, render_target.is_full_resolution)
        vertices = self._head.vertices + displacements
        if skin.texture_source is not None:
            self._disocclusion_filler.fill_disocclusions(
                output, render_target, lambda: np.asarray(skin.texture), head, vertices, pose_change, body_flow
            )
        repaint_apertures(output, source, render_target, head, vertices)
        return output

    def _get_clean_plates(self, source: Image, render_target: RenderTarget) -> CleanPlates:
        """Return the clean plates of `source`. The last preview's are cached, since they do not depend on pose."""
        plates = self._plates
        if plates is None or not plates.is_valid_for(source, render_target):
            plates = CleanPlates.from_layer_stack(source, render_target, self._layer_stack)
            if max(render_target.output_crop.size) <= _MAX_CACHED_SIDE_PX:
                self._plates = plates
        return plates

    @cached_property
    def _head_layer(self) -> Layer:
        person = self._layer_stack.person
        weight = smoothstep(self._head.height_map_mm - self._head.chin_height_mm, *_HEAD_REMOVAL_RANGE_MM)
        return Layer(person.opacity * weight, person.hole_matte * weight, person.background)

    def _render_mesh(self, image: Image, render_target: RenderTarget, geometry: HeadGeometry, pose: Pose) -> Image:
        parts = tuple(replace(part, vertices=part.vertices / self._fit_scale) for part in geometry.merged_parts)
        vertices = np.vstack([part.vertices for part in parts])
        camera = render_target.layer_crop.transform_camera(self._head.camera.replace_pose(pose))
        left, top, right, bottom = box = render_target.output_crop.compute_bounding_box(camera.project_points(vertices))
        render_crop = Crop.from_box(
            box, min(round(_SUPERSAMPLING_FACTOR * max(right - left, bottom - top)), _MAX_RENDER_SIDE_PX)
        )
        if self._is_group_photo:
            output = image.copy()
            self._head_layer.remove_from_image(output, render_target.box, render_target.to_layer)
        else:
            output = np.empty((*render_target.output_crop.shape, 3), np.uint8)
            cv2.rectangle(output, (0, 0), render_target.output_crop.size, self._background_colour, cv2.FILLED)
        head_image = draw_geometry(HeadGeometry(parts), render_crop.transform_camera(camera), render_crop.size)
        composite_over(head_image, output, box)
        return output
