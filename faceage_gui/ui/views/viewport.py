"""The 3D head, drawn by PyVista."""

from collections.abc import Iterator
from typing import override

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget
from pyvistaqt import QtInteractor

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.render.head_geometry import HeadGeometry
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.ui import theme
from faceage_gui.ui.session import Session
from faceage_gui.ui.viewport_model import RenderStyle
from faceage_gui.ui.views.head_actor import HeadActor
from faceage_gui.ui.views.orbit import OrbitControl

ANTIALIASING_DELAY_MS = 250
"""Multisampling halves the frame rate of software OpenGL, so it is enabled only after this long without change."""
_MULTISAMPLE_COUNT = 4


class _Plotter(QtInteractor):
    about_to_draw = Signal()

    @override
    def paintGL(self) -> None:
        self.about_to_draw.emit()
        super().paintGL()


class Viewport(QWidget):
    frame_drawn = Signal()
    """A frame that differs from the last is being drawn."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.plotter = _Plotter(self, shape=(1, 2), border=False, multi_samples=0, lighting="none", auto_update=False)
        self.plotter.setAcceptDrops(False)
        self.plotter.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plotter.set_background(theme.get_colours().image_background)
        self._before_actor, self._after_actor = (HeadActor(renderer) for renderer in self.plotter.renderers)
        self.orbit_control = OrbitControl(session, self)
        # A native window: otherwise Qt composites every 2D view of the main window through OpenGL too.
        # It must be requested once the plotter is inside, and before this widget has a parent.
        self.setAttribute(Qt.WidgetAttribute.WA_DontCreateNativeAncestors)
        self.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)
        self._antialiasing_timer = QTimer(self, singleShot=True, interval=ANTIALIASING_DELAY_MS)
        self._antialiasing_timer.timeout.connect(lambda: self._request_redraw(sample_count=_MULTISAMPLE_COUNT))

        self.plotter.about_to_draw.connect(self._update_actors)
        for signal in (
            session.visit_changed,
            session.evaluator_changed,
            session.viewport_model.changed,
            self.orbit_control.view_changed,
        ):
            signal.connect(self._on_change)
        self._drawn_frame_key: tuple[object, ...] = ()

    def precompile_shaders(self, mesh: HeadMesh, vertices: FloatArray) -> Iterator[None]:
        """Start OpenGL and compile each style's shaders, one at a time, so that no later frame stalls the window."""
        geometry = HeadGeometry.from_mesh(mesh, vertices, np.zeros((2, 2, 3), np.uint8))
        for style in RenderStyle:
            yield
            if (
                not self.plotter.isValid()
            ):  # drawing before Qt has made the context would create one that it cannot show
                continue
            self._after_actor.show_geometry(geometry, style, lambda part: part.vertices)
            self._after_actor.set_camera(self.orbit_control.compute_camera(), self.height())
            self.plotter.render()
        self.plotter.update()

    def _get_frame_key(self) -> tuple[object, ...]:
        """Identify what OpenGL draws: the first item by value, and the arrays after it by identity."""
        evaluator, model = self._session.evaluator, self._session.viewport_model
        camera = self.orbit_control.compute_camera()
        parts = self._get_edited_geometry(evaluator).parts if evaluator else ()
        view = camera.rotation.tobytes(), camera.translation.tobytes(), camera.focal_length
        settings = view, model.style, model.is_side_by_side, [part.name for part in parts]
        return settings, model.vertex_colours, *(array for part in parts for array in (part.vertices, part.texture))

    def _get_edited_geometry(self, evaluator: HeadEvaluator) -> HeadGeometry:
        is_relit = self._session.viewport_model.style is RenderStyle.RELIT
        return evaluator.get_edited_geometry(use_albedo=is_relit and evaluator.has_albedo)

    @property
    def _is_outdated(self) -> bool:
        current, drawn = self._get_frame_key(), self._drawn_frame_key
        return current[:1] != drawn[:1] or any(a is not b for a, b in zip(current[1:], drawn[1:], strict=True))

    def _on_change(self) -> None:
        if not self.isVisible():
            return
        self.orbit_control.update()
        if self._is_outdated:
            self._antialiasing_timer.start()
            self._request_redraw(sample_count=0)

    def _request_redraw(self, sample_count: int) -> None:
        self.plotter.render_window.SetMultiSamples(sample_count)
        self.plotter.update()

    def _update_actors(self) -> None:
        evaluator, model = self._session.evaluator, self._session.viewport_model
        if evaluator and self._is_outdated:
            self.frame_drawn.emit()
        self._drawn_frame_key = self._get_frame_key()
        split = 0.5 if model.is_side_by_side else 0.0
        self._before_actor.renderer.SetDraw(model.is_side_by_side)
        self._before_actor.renderer.SetViewport(0, 0, 0.5, 1)
        self._after_actor.renderer.SetViewport(split, 0, 1, 1)
        if evaluator is None:
            self._before_actor.hide_geometry()
            self._after_actor.hide_geometry()
            return
        self._after_actor.show_geometry(
            self._get_edited_geometry(evaluator), model.style, evaluator.get_normals, model.vertex_colours
        )
        if model.is_side_by_side:
            geometry = evaluator.get_fitted_geometry(use_albedo=model.style is RenderStyle.RELIT)
            self._before_actor.show_geometry(geometry, model.style, evaluator.get_normals)
        for actor in (self._before_actor, self._after_actor):
            actor.set_camera(self.orbit_control.compute_camera(), self.height())

    @override
    def showEvent(self, event: QShowEvent) -> None:
        self._on_change()

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        # First, because the plotter draws with the orbit control's camera as it is resized.
        self.orbit_control.setGeometry(self.rect())
        self.plotter.setGeometry(self.rect())
        self._on_change()

    @override
    def closeEvent(self, event: QCloseEvent) -> None:
        self._antialiasing_timer.stop()
        self.plotter.close()
