"""Lazy evaluation of one visit's head: fit -> edits -> age -> pose."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from faceage_gui.core.ageing.methods import AgeTransform, AgeTransformer
from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.compositing.compositor import HeadCompositor
from faceage_gui.core.compositing.expression import repaint_expression
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.editing.creases import CREASE_FADE_FIELDS
from faceage_gui.core.editing.editor import ShapeEditor
from faceage_gui.core.editing.expression import compute_expression_offset
from faceage_gui.core.editing.measures import compute_calibrated_size, describe_implausible_distance
from faceage_gui.core.editing.plan import Planning
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.downscale import downscale_image
from faceage_gui.core.render.head_geometry import HeadGeometry, HeadPart, TextureSource
from faceage_gui.core.texturing.bake import refresh_texture
from faceage_gui.document.photo import ProjectPhoto
from faceage_gui.document.state import FaceObservation, Reconstruction, Visit
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.cache import StageCache
from faceage_gui.pipeline.fitting import refit_to_landmarks
from faceage_gui.pipeline.retouching import retouch_texture


class HeadEvaluator:
    """Vertices are (V, 3) mm in the head's frame. Safe to use from any thread.

    While landmarks are being dragged, only the 3D head follows them: the slower stages keep to the last full fit.
    """

    def __init__(self, models: ModelSet, visit: Visit, cache: StageCache | None = None) -> None:
        if visit.reconstruction is None:
            raise FaceAgeError(
                f"{visit.selected_observation.photo.name}: no face found" if visit.observations else "no photo is open"
            )
        self.models, self.model = models, models.head
        self.visit, self.reconstruction, self.mesh = visit, visit.reconstruction, visit.reconstruction.mesh
        self._cache = cache or StageCache()
        self.has_albedo = False

    def replace_visit(self, visit: Visit) -> HeadEvaluator:
        """Return an evaluator of `visit`, which shares this one's cache if it has the same reconstruction."""
        return HeadEvaluator(self.models, visit, self._cache if visit.reconstruction is self.reconstruction else None)

    def get_or_compute[T](self, stage: Callable[..., T], *arguments: Any, partition: Hashable = None) -> T:
        """Return `stage(*arguments)`, cached. `stage` is part of the key, so it must not be a lambda.

        Per-view stages pass the view index as `partition`, so that photos do not evict each other. Stages that return
        an image do not, which bounds the memory.
        """
        return self._cache.get_or_compute(stage, *arguments, partition=partition)

    def clear_cache(self) -> None:
        self._cache.clear_cache()

    def precompute_stages(self, include_albedo: bool = False) -> HeadEvaluator:
        """Compute every stage that the 3D view needs, and return `self`."""
        if include_albedo:
            _, self.has_albedo = self.albedo, True
        for part in (*self.get_fitted_geometry().merged_parts, *self.get_edited_geometry().merged_parts):
            self.get_normals(part)
        _ = (
            self.neutral_vertices,
            self.texture,
            self.camera,
            self.get_age_transformer(),
        )
        return self

    @property
    def view_index(self) -> int:
        return self.visit.view_index

    @property
    def present_age(self) -> float:
        return self.visit.age.present or self.reconstruction.age_estimate.age

    @cached_property
    def head_scale(self) -> float:
        """The head's scale against an adult's: from a known distance, or else from the present age."""
        calibration = Planning(rulers=self.visit.edits.rulers, known=self.visit.edits.known)
        calibrated_scale = self.get_or_compute(
            compute_calibrated_size, self.model, self.reconstruction.fit, calibration
        )
        return calibrated_scale or self.model.growth.interpolate_scale(self.present_age)

    @property
    def calibration_warning(self) -> str | None:
        """A message if the known distance is implausible for a head of the present age."""
        if (distance := self.visit.edits.known) is None:
            return None
        expected_mm = distance.mm * self.model.growth.interpolate_scale(self.present_age) / self.head_scale
        message = describe_implausible_distance(distance, expected_mm)
        return message and f"{message} Check the known distance and the present age."

    @property
    def warning_messages(self) -> tuple[str, ...]:
        return *self.fit.warning_messages, *filter(None, [self.calibration_warning])

    @cached_property
    def fit(self) -> Fit:
        """At the person's own size."""
        live_fit = (
            self.get_or_compute(refit_to_landmarks, self.model, self.reconstruction, self.visit.observations)
            if self.visit.is_stale
            else self.reconstruction.fit
        )
        return self.get_or_compute(Fit.rescale_head, live_fit, self.head_scale)

    @property
    def editor(self) -> ShapeEditor:
        return self.get_or_compute(
            ShapeEditor,
            self.model,
            self.get_or_compute(Fit.rescale_head, self.reconstruction.fit, self.head_scale).neutral_vertices,
        )

    @cached_property
    def plan_offset(self) -> FloatArray:
        if not self.visit.edits.plan.has_enabled_steps:
            return self.get_or_compute(np.zeros_like, self.reconstruction.fit.neutral_vertices)
        return self.get_or_compute(ShapeEditor.compute_displacement, self.editor, self.visit.edits.plan)

    @cached_property
    def edit_offset(self) -> FloatArray:
        """The plan and the change of expression."""
        return self.get_edit_offset(self.view_index)

    def get_edit_offset(self, view_index: int) -> FloatArray:
        arguments = self.model.expressions, self.visit.edits.expression, self.fit, view_index
        expression_offset = self.get_or_compute(compute_expression_offset, *arguments, partition=view_index)
        return self.get_or_compute(np.add, self.plan_offset, expression_offset, partition=view_index)

    @cached_property
    def relighting_offset(self) -> FloatArray:
        """The part of `plan_offset` that changes a photo's shading.

        The fitted head has no eye bags, so flattening them makes a concavity in it that the person would not have.
        """
        plan = self.visit.edits.plan
        changes = tuple(change for change in plan.changes if not (change.control == "eyes.bags" and change.value < 0))
        if changes == plan.changes:
            return self.plan_offset
        return self.editor.compute_displacement(replace(plan, changes=changes))

    @cached_property
    def crease_fade_weights(self) -> FloatArray | None:
        """(V,) weights, or None if the plan fades no creases."""
        changes = tuple(c for c in self.visit.edits.plan.changes if c.enabled and c.control in CREASE_FADE_FIELDS)
        if not changes:
            return None
        weights = self.get_or_compute(ShapeEditor.compute_crease_fade_weights, self.editor, changes)
        return weights if weights.any() else None

    def get_age_transformer(self, view_index: int = 0) -> AgeTransformer:
        image = self.visit.observations[view_index].photo.image
        arguments = self.models, self.reconstruction, image, view_index, self.visit.age.model
        return self.get_or_compute(_create_age_transformer, *arguments, partition=view_index)

    @cached_property
    def age_transform(self) -> AgeTransform | None:
        """None if the target age is unset or is the present age."""
        age = self.visit.age
        return (
            None
            if age.target in (None, self.present_age)
            else self.get_or_compute(AgeTransformer.compute_transform, self.get_age_transformer(), age)
        )

    @cached_property
    def age_offset(self) -> FloatArray:
        """The change of shape, at an unchanged overall size."""
        if self.age_transform is None:
            return self.get_or_compute(np.zeros_like, self.reconstruction.fit.neutral_vertices)
        return self.get_or_compute(np.multiply, self.age_transform.displacement, self.head_scale)

    @property
    def growth_scale(self) -> float:
        """How much larger the head is at the target age."""
        return self.age_transform.scale if self.age_transform else 1.0

    @cached_property
    def fitted_vertices(self) -> FloatArray:
        """As photographed."""
        return self.get_or_compute(Fit.compute_vertices, self.fit, self.view_index)

    @cached_property
    def edited_vertices(self) -> FloatArray:
        """Edited and aged. It is the same array for as long as the shape is the same."""
        return self.get_or_compute(
            _apply_offsets, self.fitted_vertices, self.edit_offset, self.age_offset, self.growth_scale
        )

    @cached_property
    def neutral_vertices(self) -> FloatArray:
        """Edited and aged, with a neutral expression."""
        return (self.fit.neutral_vertices + self.plan_offset + self.age_offset) * self.growth_scale

    def create_geometry(self, vertices: FloatArray, texture: TextureSource) -> HeadGeometry:
        """Assemble every part of this head for the skin's `vertices` (V, 3) mm and `texture`."""
        return HeadGeometry.from_mesh(self.mesh, vertices, texture)

    def get_fitted_geometry(self, use_albedo: bool = False) -> HeadGeometry:
        """Return the head as photographed."""
        texture = self.reconstruction.texture
        return self.create_geometry(self.fitted_vertices, texture.albedo if use_albedo else texture.lit)

    def get_edited_geometry(self, use_albedo: bool = False) -> HeadGeometry:
        """Return the edited and aged head."""
        return self.create_geometry(self.edited_vertices, self.albedo if use_albedo else self.texture)

    def get_neutral_geometry(self) -> HeadGeometry:
        """Return the edited and aged head with a neutral expression, as it is exported."""
        return self.create_geometry(self.neutral_vertices, lambda: self.neutral_texture)

    def get_normals(self, part: HeadPart) -> FloatArray:
        """Return the cached (V, 3) vertex normals of `part`."""
        return self.get_or_compute(compute_vertex_normals, part.vertices, part.mesh.triangles, partition=part.name)

    @cached_property
    def texture(self) -> Image:
        """The aged atlas, in the main photo's light, with eyes and a mouth that match `edited_vertices`."""
        return self._repaint_expression(self._skin_texture)

    @cached_property
    def neutral_texture(self) -> Image:
        """`texture`, for `neutral_vertices`."""
        return repaint_expression(
            self._skin_texture, self.model, self.fit, self.fit.neutral_vertices + self.plan_offset
        )

    def _repaint_expression(self, atlas: Image) -> Image:
        edited = self.get_or_compute(np.add, self.fitted_vertices, self.edit_offset)
        return self.get_or_compute(repaint_expression, atlas, self.model, self.fit, edited)

    @cached_property
    def _skin_texture(self) -> Image:
        if self.age_transform:
            lit = self.get_or_compute(AgeTransformer.age_texture, self.get_age_transformer(), self.age_transform)
        elif self.visit.is_stale:
            lit = self.get_or_compute(
                _compute_drag_texture, self.model, self.reconstruction, self.fit, self.visit.observations[0]
            )
        else:
            lit = self.reconstruction.texture.lit
        return self._retouch_texture(lit)

    def _retouch_texture(self, texture: Image) -> Image:
        weights, vertices = self.crease_fade_weights, self.reconstruction.fit.neutral_vertices
        if weights is None:
            return texture
        return self.get_or_compute(retouch_texture, texture, weights, self.mesh, vertices)

    @cached_property
    def albedo(self) -> Image:
        """The aged atlas, with the light divided out."""
        albedo = (
            self.get_or_compute(AgeTransformer.age_texture, self.get_age_transformer(), self.age_transform, True)
            if self.age_transform
            else self.reconstruction.texture.albedo
        )
        return self._repaint_expression(self._retouch_texture(albedo))

    @property
    def pose(self) -> Pose:
        return self.visit.effective_pose

    @cached_property
    def camera(self) -> Camera:
        """The selected photo's camera, with the head rotated to `pose`."""
        return self.fit.views[self.view_index].camera.replace_pose(self.pose)

    def get_compositor(self, view_index: int) -> HeadCompositor:
        observation = self.visit.observations[view_index]
        arguments = self.model, self.reconstruction, observation.photo, observation.detection, view_index
        return self.get_or_compute(_create_head_compositor, *arguments, partition=view_index)

    def get_source_image(self, view_index: int | None = None, max_side: int | None = None) -> Image:
        """Return the unedited photo of a view, downscaled so that no side is over `max_side` pixels."""
        image = self.visit.observations[self.view_index if view_index is None else view_index].photo.image
        return self.get_or_compute(downscale_image, image, max_side) if max_side else image


# Cached stages take only what they depend on, since their arguments are the cache key.


def _apply_offsets(
    fitted_vertices: FloatArray, edit_offset: FloatArray, age_offset: FloatArray, growth_scale: float
) -> FloatArray:
    return (fitted_vertices + edit_offset + age_offset) * growth_scale


def _compute_drag_texture(
    model: HeadModel, reconstruction: Reconstruction, live_fit: Fit, main_observation: FaceObservation
) -> Image:
    """Resample the texture for `live_fit`, so that its features stay registered during a landmark drag."""
    fit_inputs = [main_observation.fit_input]
    return refresh_texture(reconstruction.texture, model, live_fit, fit_inputs, reconstruction.mattes).lit


def _create_age_transformer(
    models: ModelSet, reconstruction: Reconstruction, image: Image, view_index: int, model_path: str | None
) -> AgeTransformer:
    return AgeTransformer(
        models.resolve_ageing_model(model_path),
        models.skin,
        models.head,
        reconstruction.fit,
        image,
        reconstruction.texture,
        reconstruction.mattes[view_index],
        reconstruction.age_estimate,
        view_index,
    )


def _create_head_compositor(
    model: HeadModel, reconstruction: Reconstruction, photo: ProjectPhoto, detection: Detection | None, view_index: int
) -> HeadCompositor:
    fit_input = FaceObservation(photo, detection).fit_input
    return HeadCompositor(model, reconstruction.fit, fit_input, reconstruction.mattes[view_index], view_index)
