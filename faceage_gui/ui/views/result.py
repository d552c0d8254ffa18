"""The edited photo, with a wipe back to the original."""

from typing import override

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QShowEvent
from PySide6.QtWidgets import QApplication

from faceage_gui.core.arrays import FloatArray
from faceage_gui.document.state import Visit
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.photo_compositor import PreviewCrop
from faceage_gui.pipeline.project_evaluator import ProjectEvaluator
from faceage_gui.ui import theme
from faceage_gui.ui.session import Session
from faceage_gui.ui.views.face_markers import FaceMarkers
from faceage_gui.ui.views.image_pyramid import ImagePyramid
from faceage_gui.ui.views.image_view import ImageView
from faceage_gui.ui.views.overlays import LABEL_BACKGROUND_COLOUR, draw_label

PREVIEW_SIDE_PX, FULL_QUALITY_SIDE_PX = 640, 1600
"""Side of the head's region: while a slider moves, and once it is idle if the screen can show more."""
GROUP_SIDE_PX = 4000
"""Replaces `FULL_QUALITY_SIDE_PX` when the view is zoomed in on a region that holds several heads."""
ROTATED_PREVIEW_SIDE_PX = 448
"""A rotated head has twice as many layers to draw."""
HANDLE_RADIUS_PX = 14
_HANDLE_HIT_DISTANCE_PX, _DIVIDER_HIT_DISTANCE_PX = 1.6 * HANDLE_RADIUS_PX, 6
_MIN_LABELLED_WIDTH_PX = 80
_HEAD_MARGIN_FRACTION = 0.16
_FULL_QUALITY_DELAY_MS = 300
_MIN_RESOLUTION_GAIN = 1.15


def render_preview(evaluator: ProjectEvaluator) -> PreviewCrop | None:
    return evaluator.render_preview(ROTATED_PREVIEW_SIDE_PX if evaluator.visit.pose else PREVIEW_SIDE_PX)


def compute_head_box(evaluator: HeadEvaluator) -> FloatArray:
    """Return the (4,) box of the head in the selected photo, with a margin."""
    fit, view = evaluator.reconstruction.fit, evaluator.view_index
    points = fit.views[view].camera.project_points(fit.compute_vertices(view))
    low, high = points.min(axis=0), points.max(axis=0)
    margin = _HEAD_MARGIN_FRACTION * (high - low).max()
    return np.clip([low - margin, high + margin], 0, evaluator.visit.observations[view].image_size).ravel() - 0.5


class ResultView(ImageView):
    frame_drawn = Signal()
    """A new preview has been painted."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.split_fraction = 0.0
        """The fraction of the width, from the left, that shows the original."""
        self.edited_overlay: tuple[ImagePyramid, FloatArray] | None = None
        self._is_dragging_divider = self._has_new_preview = self._is_head_only = False
        self._zoom_target: object = None
        self.face_markers = FaceMarkers(self)
        self._press_position: QPointF | None = None
        self._preview_worker = session.create_coalescing_worker(self._show_preview)
        self._full_quality_worker = session.create_coalescing_worker(self._show_preview)
        self._idle_timer = QTimer(self, singleShot=True, interval=_FULL_QUALITY_DELAY_MS)
        self._idle_timer.timeout.connect(self._request_full_quality)
        self.setMouseTracking(True)
        self.setAccessibleName("The edited photo")
        self.view_changed.connect(self._idle_timer.start)
        session.document_opened.connect(self._reset_divider)
        session.visit_changed.connect(self._show_photo)
        session.evaluator_changed.connect(self._request_preview)

    def _reset_divider(self) -> None:
        self.split_fraction = 0.0

    def _show_photo(self, visit: Visit) -> None:
        image = visit.selected_observation.photo.image if visit.observations else None
        self.face_markers.set_project(self._session.project)
        if image is not (self.pyramid.image if self.pyramid else None) or visit.reconstruction is None:
            self._preview_worker.discard_jobs()
            self._full_quality_worker.discard_jobs()
            self.edited_overlay = self._zoom_target = None
            self.set_image(image)
            self.update()

    def _is_displayed(self, evaluator: HeadEvaluator | None) -> bool:
        """Return whether the selected photo of `evaluator` is the one displayed."""
        photo = evaluator.visit.observations[evaluator.view_index].photo.image if evaluator else None
        return self.isVisible() and self.pyramid is not None and photo is self.pyramid.image

    def _request_preview(self, evaluator: HeadEvaluator) -> None:
        project_evaluator = self._session.project_evaluator
        if project_evaluator is None or not self._is_displayed(evaluator):
            return
        observation, is_group = evaluator.visit.selected_observation, self.face_markers.is_group
        zoom_target = observation.photo if is_group else observation.detection or observation.photo
        if zoom_target is not self._zoom_target:
            self._zoom_target = zoom_target
            self.zoom_to_box(self.face_markers.compute_framing_box() if is_group else compute_head_box(evaluator))
        self._full_quality_worker.discard_jobs()
        self._preview_worker.submit_job(lambda: render_preview(project_evaluator))
        self._idle_timer.start()

    def _request_full_quality(self) -> None:
        evaluator = self._session.project_evaluator
        if self._preview_worker.is_busy or self._session.document.is_previewing:
            self._idle_timer.start()
        elif evaluator and self.edited_overlay and self._is_displayed(evaluator.head):
            pyramid, box = self.edited_overlay
            side_px = max(box[2:] - box[:2])
            displayed_side_px = min(side_px, side_px * self.zoom * self.devicePixelRatioF())
            is_magnified = len(evaluator.heads) > 1 and displayed_side_px > _MIN_RESOLUTION_GAIN * FULL_QUALITY_SIDE_PX
            max_side = GROUP_SIDE_PX if is_magnified else FULL_QUALITY_SIDE_PX
            if min(max_side, displayed_side_px) > _MIN_RESOLUTION_GAIN * max(pyramid.image.shape):
                self._full_quality_worker.submit_job(lambda: evaluator.render_preview(max_side))

    def _show_preview(self, preview: PreviewCrop | None) -> None:
        self.edited_overlay = (ImagePyramid(preview.image), np.array(preview.box) - 0.5) if preview else None
        self._is_head_only = bool(preview and preview.is_head_only)
        self._has_new_preview = True
        self.update()

    @override
    def showEvent(self, event: QShowEvent) -> None:
        self.edited_overlay = None
        if self._session.evaluator:
            self._request_preview(self._session.evaluator)

    @property
    def _divider_x(self) -> float:
        return self.split_fraction * self.width()

    @property
    def _handle_centre(self) -> QPointF:
        return QPointF(
            min(max(self._divider_x, HANDLE_RADIUS_PX + 4), self.width() - HANDLE_RADIUS_PX - 4), self.height() / 2
        )

    @override
    def paint_foreground(self, painter: QPainter) -> None:
        self._paint_comparison(painter)
        self.face_markers.paint_markers(painter)

    def _paint_comparison(self, painter: QPainter) -> None:
        if self.edited_overlay is None:
            return
        painter.save()
        painter.setClipRect(QRectF(self._divider_x, 0, self.width(), self.height()))
        if self._is_head_only:
            painter.fillRect(self.compute_widget_rect(), QColor(*self.edited_overlay[0].image[0, 0].tolist()))
        self.draw_pyramid(painter, *self.edited_overlay)
        painter.restore()
        if 0 < self.split_fraction < 1:
            painter.setPen(QPen(QColor("white"), 1.5))
            painter.drawLine(QPointF(self._divider_x, 0), QPointF(self._divider_x, self.height()))
        if self._divider_x > _MIN_LABELLED_WIDTH_PX:
            draw_label(painter, QPointF(40, 20), "Before")
        if self._divider_x < self.width() - _MIN_LABELLED_WIDTH_PX:
            draw_label(painter, QPointF(self.width() - 34, 20), "After")
        painter.setPen(QPen(QColor("white"), 1.5))
        painter.setBrush(LABEL_BACKGROUND_COLOUR)
        painter.drawEllipse(self._handle_centre, HANDLE_RADIUS_PX, HANDLE_RADIUS_PX)
        arrows = theme.get_icon("mdi6.unfold-more-vertical", "white")
        arrows.paint(painter, QRectF(self._handle_centre.x() - 9, self._handle_centre.y() - 9, 18, 18).toRect())
        if self._has_new_preview:
            self._has_new_preview = False
            self.frame_drawn.emit()

    def _hits_divider(self, event: QMouseEvent) -> bool:
        is_on_handle = (event.position() - self._handle_centre).manhattanLength() < _HANDLE_HIT_DISTANCE_PX
        return self.edited_overlay is not None and (
            is_on_handle or abs(event.position().x() - self._divider_x) < _DIVIDER_HIT_DISTANCE_PX
        )

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._is_dragging_divider = self._hits_divider(event) and not self.is_pan_event(event)
        self._press_position = None if self._is_dragging_divider or self.is_pan_event(event) else event.position()
        if not self._is_dragging_divider:
            super().mousePressEvent(event)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._is_dragging_divider:
            self.split_fraction = min(max(event.position().x() / self.width(), 0.0), 1.0)
            self.update()
        elif event.buttons():
            offset = event.position() - (event.position() if self._press_position is None else self._press_position)
            if offset.manhattanLength() >= QApplication.startDragDistance():
                self._press_position = None  # a pan, not a click
            super().mouseMoveEvent(event)
        else:
            face_number = self.face_markers.find_face_number(event.position())
            self.face_markers.set_hovered_number(face_number)
            face_cursor = Qt.CursorShape.PointingHandCursor if face_number else Qt.CursorShape.ArrowCursor
            self.setCursor(Qt.CursorShape.SplitHCursor if self._hits_divider(event) else face_cursor)

    @override
    def leaveEvent(self, event: QEvent) -> None:
        self.face_markers.set_hovered_number(None)

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._is_dragging_divider = False
        super().mouseReleaseEvent(event)
        press_position, self._press_position = self._press_position, None
        if press_position is not None and (face_number := self.face_markers.find_face_number(event.position())):
            self._session.face_selection_requested.emit(face_number)

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.face_markers.is_group:
            face_number = self.face_markers.find_face_number(event.position())
            self.zoom_to_box(self.face_markers.compute_framing_box(face_number))
        elif self._session.evaluator:
            self.zoom_to_box(compute_head_box(self._session.evaluator))
