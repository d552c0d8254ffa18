"""Mouse and keyboard editing of landmarks. The editor emits signals and never changes the document."""

from collections.abc import Callable
from typing import override

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QWidget

from faceage_gui.core.arrays import Image, IndexArray
from faceage_gui.core.landmarks.correction import move_points, reset_to_automatic, set_occluded, set_points_missing
from faceage_gui.core.landmarks.scheme import Landmarks
from faceage_gui.ui.landmarks.gestures import DragGesture, DragMode
from faceage_gui.ui.landmarks.landmark_view import LandmarkView
from faceage_gui.ui.landmarks.magnifier import paint_magnifier
from faceage_gui.ui.landmarks.markers import format_point_label, paint_caption
from faceage_gui.ui.landmarks.tools import ClickTool

Key, Modifier, Cursor = Qt.Key, Qt.KeyboardModifier, Qt.CursorShape
ARROW_KEY_OFFSETS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, -1), Key.Key_Down: (0, 1)}
_CURSORS = {
    DragMode.MOVE: Cursor.SizeAllCursor,
    DragMode.SCALE: Cursor.SizeFDiagCursor,
    DragMode.ROTATE: Cursor.OpenHandCursor,
}
_DRAG_THRESHOLD_PX = 4.0  # widget pixels; a shorter movement is a click
_NUDGE_PX, _COARSE_NUDGE_PX, _FINE_NUDGE_PX = 1.0, 10.0, 0.1
_COMMAND_MODIFIERS = Modifier.ControlModifier | Modifier.MetaModifier


class LandmarkEditor(LandmarkView):
    """`landmarks_dragged` fires during a gesture, and `landmarks_edited`, with an undo label, once at its end."""

    landmarks_dragged = Signal(object)
    landmarks_edited = Signal(object, str)
    drag_cancelled = Signal()
    tool_changed = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.propagates_corrections = True
        self.tool: ClickTool | None = None
        self._drag: DragGesture | None = None
        self._is_dragging = False
        self._rubber_band_origin: QPointF | None = None
        self._cursor_position: QPointF | None = None
        self._hovered_index: int | None = None
        self._placement_index: int | None = None  # a missing point that the user selected in order to place it
        self.setMouseTracking(True)
        self.setAccessibleName("Photo with landmarks")

    @override
    def set_landmarks(self, landmarks: Landmarks | None) -> None:
        if not self._is_dragging:  # a fit that finishes during a drag must not move the dragged point
            self._drag = self._drag if landmarks is self.landmarks else self._rebase_gesture(landmarks)
            self._hovered_index = None
            super().set_landmarks(landmarks)

    def load_photo(self, image: Image | None, landmarks: Landmarks | None) -> None:
        """Show another photo, and cancel any gesture or tool."""
        self._drag, self._is_dragging, self._rubber_band_origin = None, False, None
        self.set_selection([])
        self.set_image(image)
        self.set_landmarks(landmarks)
        self.set_tool(None)
        self.zoom_to_face()

    @override
    def set_selection(self, indices: list[int]) -> None:
        is_missing_point = len(indices) == 1 and self.landmarks is not None and self.landmarks.is_missing[indices[0]]
        self._placement_index = int(indices[0]) if is_missing_point else None
        super().set_selection(indices)

    def set_tool(self, tool: ClickTool | None) -> None:
        if tool:  # keys meant for the tool must not reach the points once it ends
            self.set_selection([])
        self.tool = tool
        self.setCursor(Cursor.CrossCursor if tool else Cursor.ArrowCursor)
        self.tool_changed.emit()
        self.update()

    def commit_landmarks(self, landmarks: Landmarks, label: str) -> None:
        self.set_landmarks(landmarks)
        self.landmarks_edited.emit(landmarks, label)

    def confirm_selection(self) -> None:
        """Make the selected points manual at their positions."""
        self._apply_change(
            "Confirm points",
            lambda landmarks, indices: move_points(landmarks, indices, landmarks.points[indices], propagate=False),
            self.movable_indices,
        )

    def toggle_occluded(self) -> None:
        self._apply_change(
            "Hide points",
            lambda landmarks, indices: set_occluded(landmarks, indices, not landmarks.is_occluded[indices].all()),
            self.movable_indices,
        )

    def mark_missing(self) -> None:
        self._apply_change("Mark points missing", set_points_missing, self.movable_indices)

    def revert_selection(self) -> None:
        self._apply_change("Make points automatic", reset_to_automatic, self.selection)

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        position, self._cursor_position = event.position(), event.position()
        if self._drag and event.button() != Qt.MouseButton.LeftButton:  # panning would move the dragged point
            return
        if self.is_pan_event(event) or self.pyramid is None:
            super().mousePressEvent(event)
        elif self.tool:
            self.tool.add_click(self.map_to_image(position))
            self.update()
        elif self.landmarks:
            self._begin_gesture(self.landmarks, position, event.modifiers())

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self.tool or self.is_pan_event(event):  # a tool has already taken the first click
            self.mousePressEvent(event)

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        if not self._drag:
            super().wheelEvent(event)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self._cursor_position = position = event.position()
        if self._drag:
            distance_px = np.linalg.norm(self.map_to_image(position) - self._drag.start_position) * self.zoom
            self._is_dragging = self._is_dragging or bool(distance_px >= _DRAG_THRESHOLD_PX)
            if self._is_dragging:
                self.landmarks = self._drag.compute_landmarks(self.map_to_image(position), self.propagates_corrections)
                self.landmarks_dragged.emit(self.landmarks)
        elif not event.buttons() and not self.tool:
            self._hovered_index, box = self.find_nearest_point(position), self.compute_selection_box()
            drag_mode = box.hit_test(np.array(position.toTuple())) if box and self._hovered_index is None else None
            self.setCursor(_CURSORS[drag_mode] if drag_mode else Cursor.ArrowCursor)
        self.update()

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if self.tool:
            self.setCursor(Cursor.CrossCursor)
        if event.button() != Qt.MouseButton.LeftButton:
            return
        drag, was_dragging, rubber_band_origin = self._drag, self._is_dragging, self._rubber_band_origin
        self._drag, self._is_dragging, self._rubber_band_origin = None, False, None
        if drag and was_dragging:
            self.commit_landmarks(
                drag.compute_landmarks(self.map_to_image(event.position()), self.propagates_corrections),
                drag.undo_label,
            )
        elif rubber_band_origin is not None and self._is_placement_click(rubber_band_origin, event):
            self._restore_missing_point(rubber_band_origin)
        elif rubber_band_origin is not None and self.landmarks:
            if not event.modifiers() & (Modifier.ShiftModifier | Modifier.ControlModifier):
                self.set_selection([])
            low, high = np.sort([self.map_to_image(rubber_band_origin), self.map_to_image(event.position())], axis=0)
            is_inside = ((self.landmarks.points >= low) & (self.landmarks.points <= high)).all(axis=1)
            self.set_selection([*self.selection, *np.flatnonzero(is_inside)])
        self.update()

    @override
    def leaveEvent(self, event: QEvent) -> None:
        self._cursor_position = self._hovered_index = None
        self.update()

    @override
    def focusNextPrevChild(self, forward: bool) -> bool:
        """Tab steps through the points. After Esc, Shift+Tab leaves the photo."""
        if not self.hasFocus() or self.landmarks is None or self.tool or not (forward or self.selection):
            return super().focusNextPrevChild(forward)
        if not self._drag:
            self.step_selection(1 if forward else -1)
        return True

    @override
    def event(self, event: QEvent) -> bool:
        key = event.key() if isinstance(event, QKeyEvent) else None
        if event.type() == QEvent.Type.ShortcutOverride and (
            self._drag or (key == Key.Key_Escape and self._has_tool_or_selection())
        ):
            event.accept()  # no undo during a drag, and the editor handles Esc before the window
            return True
        return super().event(event)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, modifiers = Key(event.key()), event.modifiers()
        actions = {
            Key.Key_Return: self.confirm_selection,
            Key.Key_Enter: self.confirm_selection,
            Key.Key_H: self.toggle_occluded,
            Key.Key_Delete: self.mark_missing,
            Key.Key_Backspace: self.tool.undo_click if self.tool else self.mark_missing,
            Key.Key_R: self.revert_selection,
            Key.Key_N: self.select_next_uncertain,
            Key.Key_F: self.zoom_to_face,
        }
        if key == Key.Key_Escape:
            self._handle_escape()
        elif self._drag:
            return
        elif event.matches(QKeySequence.StandardKey.SelectAll) and self.landmarks:
            self.set_selection(list(range(len(self.landmarks.points))))
        elif key in ARROW_KEY_OFFSETS and self.movable_indices and not modifiers & _COMMAND_MODIFIERS:
            step_px = _FINE_NUDGE_PX if modifiers & Modifier.AltModifier else _NUDGE_PX
            step_px = _COARSE_NUDGE_PX if modifiers & Modifier.ShiftModifier else step_px
            shift = step_px * np.array(ARROW_KEY_OFFSETS[key])
            self._apply_change(
                "Nudge",
                lambda landmarks, indices: move_points(
                    landmarks, indices, landmarks.points[indices] + shift, self.propagates_corrections
                ),
                self.movable_indices,
            )
        elif key in actions and not modifiers & (_COMMAND_MODIFIERS | Modifier.AltModifier):
            if key == Key.Key_N or not event.isAutoRepeat():  # a held key must not reach the next photo or point
                actions[key]()
        else:
            super().keyPressEvent(event)
        self.update()

    @override
    def paint_foreground(self, painter: QPainter) -> None:
        bounds = QRectF(self.rect())
        if not self.tool or self.tool.shows_landmarks:
            super().paint_foreground(painter)
        if self.tool:
            self.tool.paint_overlay(painter, self)
            if self._cursor_position is not None:
                paint_magnifier(painter, self, self.map_to_image(self._cursor_position), None)
            paint_caption(painter, self.tool.prompt, bounds)
            return
        if self._rubber_band_origin is not None and self._cursor_position is not None:
            painter.setPen(QPen(QColor("white"), 0))
            painter.setBrush(QColor(255, 255, 255, 30))
            painter.drawRect(QRectF(self._rubber_band_origin, self._cursor_position))
        if self.landmarks is None:
            return
        if self._is_dragging and self._drag and len(self._drag.indices) == 1:
            paint_magnifier(painter, self, self.landmarks.points[self._drag.indices[0]], self.landmarks)
        if (
            captioned_index := self.current_index if self._hovered_index is None or self._drag else self._hovered_index
        ) is not None:
            is_placement_pending = (
                captioned_index == self._placement_index and self.landmarks.is_missing[captioned_index]
            )
            hint = ": click to place it" if is_placement_pending else ""
            paint_caption(painter, format_point_label(self.landmarks, captioned_index) + hint, bounds)

    def _begin_gesture(self, landmarks: Landmarks, position: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        is_additive = bool(modifiers & (Modifier.ShiftModifier | Modifier.ControlModifier))
        index, box, start = self.find_nearest_point(position), self.compute_selection_box(), self.map_to_image(position)
        drag_mode = box.hit_test(np.array(position.toTuple())) if box and not is_additive else None
        if drag_mode and (drag_mode is not DragMode.MOVE or index is None or index in self.selection):
            self._drag = DragGesture(drag_mode, landmarks, self.movable_indices, start)
        elif index is None:
            self.set_selection(self.selection if is_additive or self._placement_index is not None else [])
            self._rubber_band_origin = position
        elif is_additive:
            self.set_selection([i for i in self.selection if i != index] + [index] * (index not in self.selection))
        else:
            self.set_selection([index])
            self._drag = DragGesture(DragMode.MOVE, landmarks, [index], start)

    def _is_placement_click(self, press_position: QPointF, event: QMouseEvent) -> bool:
        is_click = (event.position() - press_position).manhattanLength() < _DRAG_THRESHOLD_PX
        is_armed = self._placement_index is not None and not self.movable_indices
        return is_click and is_armed and not event.modifiers()

    def _restore_missing_point(self, position: QPointF) -> None:
        point, self._placement_index = self.map_to_image(position)[None], None
        self._apply_change(
            "Place point",
            lambda landmarks, indices: move_points(landmarks, indices, point, self.propagates_corrections),
            self.selection,
        )

    def _apply_change(
        self, label: str, change: Callable[[Landmarks, IndexArray], Landmarks], indices: list[int]
    ) -> None:
        if self.landmarks and indices and not self.tool:
            self.commit_landmarks(change(self.landmarks, np.array(indices)), label)

    def _rebase_gesture(self, landmarks: Landmarks | None) -> DragGesture | None:
        """Return the pending gesture, which has not moved yet, on the new `landmarks`."""
        drag = self._drag
        if drag is None or landmarks is None or landmarks.scheme is not drag.initial_landmarks.scheme:
            return None
        return DragGesture(drag.mode, landmarks, drag.indices, drag.start_position)

    def _has_tool_or_selection(self) -> bool:
        return bool(self.tool or self.selection)

    def _handle_escape(self) -> None:
        if self._drag:
            initial, self._drag, self._is_dragging = self._drag.initial_landmarks, None, False
            self.set_landmarks(initial)
            self.drag_cancelled.emit()
        elif self.tool:
            self.set_tool(None)
        else:
            self.set_selection([])
