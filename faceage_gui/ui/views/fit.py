"""Synchronised views of the photo, the fit over it and the fit under neutral light, above four rotated views."""

from functools import partial
from typing import override

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from faceage_gui.core.arrays import FloatArray
from faceage_gui.document.state import Visit
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.ui.session import Session
from faceage_gui.ui.views.image_pyramid import ImagePyramid
from faceage_gui.ui.views.image_view import ImageView
from faceage_gui.ui.views.overlays import draw_label
from faceage_gui.ui.warning_banner import get_warning_outlines
from faceage_gui.workflows.fit_figure import TURNTABLE_YAWS_DEGREES, FitFigure, SurfaceStyle, render_fit_figure

_ZOOM_MARGIN_FRACTION = 0.06


class _OverlayView(ImageView):
    def __init__(self, title: str, shows_photo: bool = True) -> None:
        super().__init__()
        self._title, self._shows_photo = title, shows_photo
        self.head_overlay: tuple[ImagePyramid, FloatArray] | None = None
        self.opacity = 1.0

    def paint_background(self, painter: QPainter) -> None:
        if self._shows_photo:
            super().paint_background(painter)

    @override
    def paint_foreground(self, painter: QPainter) -> None:
        if self.head_overlay:
            painter.setOpacity(self.opacity)
            self.draw_pyramid(painter, *self.head_overlay)
            painter.setOpacity(1.0)
        draw_label(painter, QPointF(self.width() / 2, 20), self._title)


class FitView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._surface_style: SurfaceStyle = "model"
        self._zoom_target: object = None
        self._figure_worker = session.create_coalescing_worker(self._show_figure)
        self.photo_view, self.overlay_view = _OverlayView("Photo"), _OverlayView("Fit in place")
        self.neutral_view = _OverlayView("Under neutral light", shows_photo=False)
        self._linked_views = self.photo_view, self.overlay_view, self.neutral_view
        self.rotated_views = [ImageView() for _ in TURNTABLE_YAWS_DEGREES]
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(1)
        for views, height in ((self._linked_views, 2), (self.rotated_views, 1)):
            row = QHBoxLayout()
            column.addLayout(row, height)
            for view in views:
                row.addWidget(view)
        for linked_view in self._linked_views:
            linked_view.view_changed.connect(partial(self._synchronise_views, linked_view))
        session.visit_changed.connect(self._show_photo)
        session.evaluator_changed.connect(self._request_figure)

    def set_surface(self, surface: SurfaceStyle) -> None:
        self._surface_style = surface
        self._request_figure(self._session.evaluator)

    def set_opacity(self, opacity: float) -> None:
        self.overlay_view.opacity = opacity
        self.overlay_view.update()

    def _synchronise_views(self, source_view: _OverlayView) -> None:
        for linked_view in self._linked_views:
            if linked_view is not source_view:
                linked_view.copy_view(source_view)

    def _show_photo(self, visit: Visit) -> None:
        self.photo_view.set_outlines(get_warning_outlines(visit))
        image = visit.selected_observation.photo.image if visit.observations else None
        if (
            image is not (self.photo_view.pyramid.image if self.photo_view.pyramid else None)
            or visit.reconstruction is None
        ):
            self._zoom_target = None
            self._figure_worker.discard_jobs()
            self._clear_overlays()
            for linked_view in self._linked_views:
                linked_view.set_image(image)

    def _clear_overlays(self) -> None:
        for linked_view in self._linked_views:
            linked_view.head_overlay = None
            linked_view.update()
        for view in self.rotated_views:
            view.set_image(None)

    def _request_figure(self, evaluator: HeadEvaluator | None) -> None:
        if (
            evaluator
            and self.isVisible()
            and evaluator.visit.observations[evaluator.view_index].photo
            is self._session.visit.selected_observation.photo
        ):
            self._figure_worker.submit_job(partial(render_fit_figure, evaluator, self._surface_style))

    def _show_figure(self, figure: FitFigure) -> None:
        box = np.array(figure.box) - 0.5
        self.overlay_view.head_overlay = ImagePyramid(figure.lit_overlay), box
        self.neutral_view.head_overlay = ImagePyramid(figure.neutral_overlay), box
        for view, image in zip(self.rotated_views, figure.turntable_views, strict=True):
            view.set_image(image, keep_view=True)
        observation = self._session.visit.selected_observation
        if (face := observation.detection or observation.photo) is not self._zoom_target:
            self._zoom_target = face
            self.photo_view.zoom_to_box(box + _ZOOM_MARGIN_FRACTION * (box[2] - box[0]) * np.array([-1, -1, 1, 1]))
        self.overlay_view.update()
        self.neutral_view.update()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        self._clear_overlays()
        self._request_figure(self._session.evaluator)
