"""Viewport tools: the brush, profile dragging and rulers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import override

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.editing.anatomy import bind_to_nearest_vertices
from faceage_gui.core.editing.sculpt import Brush, StrokeBuilder
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.render.draw import cast_rays
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.measurement import compute_profile_line
from faceage_gui.ui.planning.edits import apply_plan
from faceage_gui.ui.session import Session
from faceage_gui.ui.viewport_model import LineOverlay, PointerEvent, PointOverlay, ViewportTool

_HIT_RADIUS_PX = 18
_MAX_INTERPOLATED_DAB_COUNT = 12
_RADIUS_TO_DEPTH_RATIO = 20
_MIN_RULER_SEGMENT_MM = 0.5
_DAB_SPACING = 0.2
"""As a fraction of the brush's radius."""


@dataclass(frozen=True)
class BrushSettings:
    """`strength` is in 0..1."""

    radius_mm: float
    strength: float
    is_mirrored: bool


def _cast_pointer_ray(pointer: PointerEvent, evaluator: HeadEvaluator) -> SurfacePoints | None:
    hit = cast_rays(pointer.position[None], evaluator.edited_vertices, evaluator.mesh.triangles, pointer.camera)
    return hit if np.isfinite(hit.weights).all() else None


class HeadTool(ViewportTool):
    def __init__(self, session: Session) -> None:
        self._session = session

    def update_overlay(self) -> None:
        """Redraw the tool's overlay after the head has changed."""

    def remove_overlay(self) -> None:
        self._session.viewport_model.remove_overlay("tool")


class _StrokeTool(HeadTool):
    """Previews one stroke during a drag, and commits it as one undo step."""

    def __init__(self, session: Session, get_settings: Callable[[], BrushSettings]) -> None:
        super().__init__(session)
        self._get_settings = get_settings
        self._stroke_builder: StrokeBuilder | None = None

    def _begin_stroke(self, evaluator: HeadEvaluator, tool: str) -> None:
        current = evaluator.replace_visit(self._session.visit)
        self._plan, self._initial_vertices = (
            current.visit.edits.plan,
            current.fit.neutral_vertices + current.plan_offset,
        )
        self._stroke_builder = StrokeBuilder(self._initial_vertices, evaluator.mesh, tool)

    def _apply_stroke(self, is_final: bool) -> None:
        stroke = self._stroke_builder.stroke if self._stroke_builder else None
        if stroke and (stroke.max_displacement_mm or self._session.document.is_previewing):
            plan = (
                replace(self._plan, strokes=(*self._plan.strokes, stroke)) if stroke.max_displacement_mm else self._plan
            )
            apply_plan(self._session, stroke.title if is_final else None, plan)

    @override
    def on_release(self, pointer: PointerEvent) -> None:
        self._apply_stroke(is_final=True)
        self._stroke_builder = None


class BrushTool(_StrokeTool):
    def __init__(self, session: Session, get_settings: Callable[[], BrushSettings], brush: Brush) -> None:
        super().__init__(session, get_settings)
        self._brush = brush
        self._last_centre: FloatArray | None = None

    @override
    def on_press(self, pointer: PointerEvent) -> bool:
        evaluator = self._session.evaluator
        if evaluator is None or _cast_pointer_ray(pointer, evaluator) is None:
            return False
        self._begin_stroke(evaluator, self._brush)
        self._last_centre = None
        self.on_drag(pointer)
        return True

    @override
    def on_drag(self, pointer: PointerEvent) -> None:
        hit, settings = self._update_brush_cursor(pointer), self._get_settings()
        if hit is None or self._stroke_builder is None:
            return
        centre, spacing = hit.interpolate_values(self._initial_vertices)[0], _DAB_SPACING * settings.radius_mm
        dab_count = 1 if self._last_centre is None else int(np.linalg.norm(centre - self._last_centre) / spacing)
        if dab_count == 0:
            return
        depth = settings.strength * (1.0 if self._brush == "smooth" else settings.radius_mm / _RADIUS_TO_DEPTH_RATIO)
        # Interpolate dabs so that their spacing is independent of pointer speed, except across a discontinuity.
        dab_centres = (
            [centre]
            if self._last_centre is None or dab_count > _MAX_INTERPOLATED_DAB_COUNT
            else np.linspace(self._last_centre, centre, dab_count + 1)[1:]
        )
        for dab_centre in dab_centres:
            self._stroke_builder.apply_brush(self._brush, dab_centre, settings.radius_mm, depth, settings.is_mirrored)
        self._last_centre = centre
        self._apply_stroke(is_final=False)

    @override
    def on_hover(self, pointer: PointerEvent) -> None:
        self._update_brush_cursor(pointer)

    def _update_brush_cursor(self, pointer: PointerEvent) -> SurfacePoints | None:
        """Return the surface point under `pointer`, and draw a circle of the brush's radius there."""
        evaluator = self._session.evaluator
        hit = _cast_pointer_ray(pointer, evaluator) if evaluator else None
        if evaluator is None or hit is None:
            self.remove_overlay()
            return None
        angles = np.linspace(0, 2 * np.pi, 41)
        ring = np.column_stack([np.cos(angles), np.sin(angles)]) @ pointer.camera.rotation[:2]
        self._session.viewport_model.set_overlay(
            "tool",
            LineOverlay(
                [hit.interpolate_values(evaluator.edited_vertices) + ring * self._get_settings().radius_mm],
                width_px=1.5,
            ),
        )
        return hit


class ProfileTool(_StrokeTool):
    def update_overlay(self) -> None:
        if self._session.evaluator:
            self._session.viewport_model.set_overlay(
                "tool", LineOverlay([compute_profile_line(self._session.evaluator)], width_px=3)
            )

    @override
    def on_press(self, pointer: PointerEvent) -> bool:
        evaluator = self._session.evaluator
        if evaluator is None:
            return False
        profile_line = compute_profile_line(evaluator)
        image_points, depths = pointer.camera.project_with_depth(profile_line)
        distances_px = np.linalg.norm(image_points - pointer.position, axis=1)
        nearest_index = distances_px.argmin()
        if distances_px[nearest_index] > _HIT_RADIUS_PX:
            return False
        self._begin_stroke(evaluator, "profile")
        self._anchor_point = (
            profile_line[nearest_index]
            + bind_to_nearest_vertices(profile_line[[nearest_index]], evaluator.edited_vertices).interpolate_values(
                self._initial_vertices - evaluator.edited_vertices
            )[0]
        )
        self._depth, self._growth_scale = depths[[nearest_index]], evaluator.growth_scale
        self._drag_origin = pointer.camera.unproject_points(pointer.position[None], self._depth)[0]
        return True

    @override
    def on_drag(self, pointer: PointerEvent) -> None:
        if self._stroke_builder:
            displacement = pointer.camera.unproject_points(pointer.position[None], self._depth)[0] - self._drag_origin
            self._stroke_builder.drag_profile(
                self._anchor_point, displacement / self._growth_scale, self._get_settings().radius_mm
            )
            self._apply_stroke(is_final=False)


class RulerTool(HeadTool):
    """Collects `point_count` clicks on the head. A drag that starts off the head still orbits."""

    def __init__(self, session: Session, point_count: int, on_complete: Callable[[SurfacePoints], None]) -> None:
        super().__init__(session)
        self._point_count, self._on_complete = point_count, on_complete
        self._hits: list[SurfacePoints] = []

    @override
    def on_press(self, pointer: PointerEvent) -> bool:
        evaluator = self._session.evaluator
        hit = _cast_pointer_ray(pointer, evaluator) if evaluator else None
        if evaluator is None or hit is None:
            return False
        if (
            not self._hits
            or np.linalg.norm(
                hit.interpolate_values(evaluator.edited_vertices)
                - self._hits[-1].interpolate_values(evaluator.edited_vertices)
            )
            > _MIN_RULER_SEGMENT_MM
        ):
            self._hits.append(hit)
        points = SurfacePoints(
            np.vstack([each.vertex_indices for each in self._hits]), np.vstack([each.weights for each in self._hits])
        )
        self._session.viewport_model.set_overlay(
            "tool", PointOverlay(points.interpolate_values(evaluator.edited_vertices))
        )
        if len(points) == self._point_count:
            self._on_complete(points)
        return True
