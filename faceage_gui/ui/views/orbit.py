"""The transparent widget over the 3D view, which handles mouse input and draws the overlays."""

from dataclasses import replace
from typing import override

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.ui.session import Session
from faceage_gui.ui.viewport_model import PointerEvent, ViewportTool
from faceage_gui.ui.views.overlays import draw_label, draw_overlays

CAMERA_DISTANCE_MM = 1000.0
FRAME_SIZE_MM = np.array([275.0, 345.0])
"""The width and height that an adult's head and neck need, from any side."""
ORBIT_CENTRE_MM = np.array([0.0, -8.0, 18.0])
DEGREES_PER_PIXEL = 0.35
MAX_ANGLE_DEGREES = 90.0
_ZOOM_STEP, _ZOOM_RANGE = 1.15, (0.5, 8)


class OrbitControl(QWidget):
    """A drag rotates the head (with Ctrl, rolls it); a right drag pans; the wheel zooms; a double click resets."""

    view_changed = Signal()

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, mouseTracking=True)
        self._session = session
        self._zoom, self._pan = 1.0, np.zeros(2)
        self._last_position: QPointF | None = None
        self._active_tool: ViewportTool | None = None
        self._is_rotating = False
        session.document_opened.connect(self.reset_view)

    def reset_view(self) -> None:
        self._zoom, self._pan = 1.0, np.zeros(2)
        self._last_position, self._active_tool, self._is_rotating = None, None, False
        self.view_changed.emit()

    @property
    def _pane_size(self) -> FloatArray:
        """(2,) size in pixels of the pane that shows one head."""
        return np.maximum([self.width() / (1 + self._session.viewport_model.is_side_by_side), self.height()], 1.0)

    @property
    def _pixels_per_mm(self) -> float:
        return self._zoom * float(min(self._pane_size / FRAME_SIZE_MM))

    def compute_camera(self, for_original: bool = False) -> Camera:
        """Return the camera in widget pixels. The pose is the visit's, so rotation waits for no evaluation."""
        rotation = self._session.visit.effective_pose.rotation
        centre = (self._pane_size - 1) / 2 + (0 if for_original else self.width() - self._pane_size[0], 0)
        translation = np.array([*self._pan, -CAMERA_DISTANCE_MM]) - rotation @ ORBIT_CENTRE_MM
        return Camera(rotation, translation, self._pixels_per_mm * CAMERA_DISTANCE_MM, centre)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        model, evaluator = self._session.viewport_model, self._session.evaluator
        if evaluator is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for is_before in (True, False) if model.is_side_by_side else (False,):
                camera, width = self.compute_camera(is_before), round(self._pane_size[0])
                painter.setClipRect(0 if is_before else self.width() - width, 0, width, self.height())
                overlays = [
                    overlay
                    for (_, is_on_before_pane), overlay in model.overlays.items()
                    if is_on_before_pane == is_before
                ]
                draw_overlays(
                    painter,
                    overlays,
                    camera,
                    evaluator.fitted_vertices if is_before else evaluator.edited_vertices,
                    evaluator.mesh.triangles,
                )
                if model.is_side_by_side:
                    draw_label(painter, QPointF(camera.principal_point[0], 20), "Before" if is_before else "After")

    def _create_pointer_event(self, event: QMouseEvent) -> PointerEvent:
        position = np.array([event.position().x(), event.position().y()]) - 0.5
        return PointerEvent(position, self.compute_camera(), event.modifiers())

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._session.evaluator is None or self._last_position is not None:
            return
        self._last_position, tool = event.position(), self._session.viewport_model.tool
        if event.button() == Qt.MouseButton.LeftButton and tool and tool.on_press(self._create_pointer_event(event)):
            self._active_tool = tool

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._session.evaluator is None:
            return
        if self._active_tool:
            self._active_tool.on_drag(self._create_pointer_event(event))
        elif self._last_position is not None:
            delta, self._last_position = event.position() - self._last_position, event.position()
            if event.buttons() & Qt.MouseButton.LeftButton:
                self._rotate_head(delta, is_rolling=bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier))
            else:
                self._pan = self._pan + np.array([delta.x(), -delta.y()]) / self._pixels_per_mm
                self.view_changed.emit()
        elif tool := self._session.viewport_model.tool:
            tool.on_hover(self._create_pointer_event(event))

    def _rotate_head(self, delta: QPointF, is_rolling: bool) -> None:
        change = (0, 0, delta.x()) if is_rolling else (delta.x(), -delta.y(), 0)
        pose = self._session.visit.effective_pose
        angles = np.array([pose.yaw, pose.pitch, pose.roll]) + DEGREES_PER_PIXEL * np.array(change)
        self._is_rotating = True
        self._session.preview_visit(
            replace(self._session.visit, pose=Pose(*angles.clip(-MAX_ANGLE_DEGREES, MAX_ANGLE_DEGREES).tolist()))
        )

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        tool, was_rotating = self._active_tool, self._is_rotating
        self._last_position, self._active_tool, self._is_rotating = None, None, False
        if tool and self._session.evaluator:
            tool.on_release(self._create_pointer_event(event))
        elif was_rotating:
            self._session.commit_visit("Turn", self._session.visit)

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._session.viewport_model.tool:
            self.mousePressEvent(event)
        else:
            self.reset_view()

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zoom about the cursor."""
        centre = self.compute_camera(
            for_original=event.position().x() < self.width() - self._pane_size[0]
        ).principal_point
        offset = np.array([event.position().x() - centre[0], centre[1] - event.position().y()])
        anchor_mm = offset / self._pixels_per_mm - self._pan
        self._zoom = float(np.clip(self._zoom * _ZOOM_STEP ** (event.angleDelta().y() / 120), *_ZOOM_RANGE))
        self._pan = offset / self._pixels_per_mm - anchor_mm
        self.view_changed.emit()
