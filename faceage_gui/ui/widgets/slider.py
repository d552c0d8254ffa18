"""A labelled slider with a number box."""

from math import ceil, log10
from typing import override

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QHideEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QGridLayout, QLabel, QSlider, QStyle, QWidget

from faceage_gui.ui.widgets.input_guard import install_input_guard
from faceage_gui.ui.widgets.number_box import NumberBox

HANDLE_WIDTH_PX = 14


class _Track(QSlider):
    """Only a drag changes the value, never a click. A drag that starts on the groove brings the handle to it."""

    _press_x = _grab_offset_px = _drag_threshold_px = 0

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        span = self.width() - HANDLE_WIDTH_PX
        self._press_x = round(event.position().x())
        offset_px = self._press_x - QStyle.sliderPositionFromValue(self.minimum(), self.maximum(), self.value(), span)
        is_on_handle = 0 <= offset_px <= HANDLE_WIDTH_PX
        self._grab_offset_px = offset_px if is_on_handle else HANDLE_WIDTH_PX // 2
        self._drag_threshold_px = 1 if is_on_handle else QApplication.startDragDistance()
        self.setSliderDown(True)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x = round(event.position().x())
        if self.isSliderDown() and abs(x - self._press_x) >= self._drag_threshold_px:
            self._drag_threshold_px = 0
            position, span = x - self._grab_offset_px, self.width() - HANDLE_WIDTH_PX
            self.setValue(QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), position, span))

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    @override
    def hideEvent(self, event: QHideEvent) -> None:
        self.setSliderDown(False)  # a hidden widget receives no release event


class Slider(QWidget):
    """Emits `value_dragged` during a drag, and `value_committed` on release, a key press or a typed number.

    A double click on the label restores `default`.
    """

    value_dragged = Signal(float)
    value_committed = Signal(float)

    def __init__(
        self,
        label: str,
        minimum: float,
        maximum: float,
        step: float = 1.0,
        unit: str = "",
        default: float | None = None,
        tooltip: str = "",
    ) -> None:
        super().__init__()
        self._step, self._default = step, default
        self.label = QLabel(label, textFormat=Qt.TextFormat.PlainText)
        self.track = _Track(Qt.Orientation.Horizontal)
        suffix = unit if unit.strip() in ("", "°", "%") else f" {unit.strip()}"
        self.spin_box = NumberBox(max(0, ceil(-log10(step))), suffix)
        self.spin_box.setSingleStep(step)
        self.spin_box.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.spin_box.setFixedWidth(78)
        self.set_range(minimum, maximum)
        self.set_value(minimum if default is None else default)
        self.setToolTip(tooltip)
        for control in (self.track, self.spin_box):
            control.setAccessibleName(label)
            control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.label.installEventFilter(self)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        grid.addWidget(self.label, 0, 0)
        grid.addWidget(self.spin_box, 0, 1)
        grid.addWidget(self.track, 1, 0, 1, 2)
        grid.setColumnStretch(0, 1)
        install_input_guard(self)

        self.track.valueChanged.connect(self._on_track_moved)
        self.track.sliderReleased.connect(self._on_track_released)
        self.spin_box.valueChanged.connect(self._commit_value)
        self._is_dragging = False

    def get_value(self) -> float:
        return self.spin_box.value()

    def set_range(self, minimum: float, maximum: float) -> None:
        with QSignalBlocker(self.track), QSignalBlocker(self.spin_box):
            self.track.setRange(round(minimum / self._step), round(maximum / self._step))
            self.spin_box.setRange(minimum, maximum)

    def set_value(self, value: float) -> None:
        """Display `value` without emitting a signal. Ignored during a drag."""
        if not self.track.isSliderDown():
            with QSignalBlocker(self.track), QSignalBlocker(self.spin_box):
                self.track.setValue(round(value / self._step))
                if round(value, self.spin_box.decimals()) != self.spin_box.value():
                    self.spin_box.setValue(value)

    def _on_track_moved(self, position: int) -> None:
        with QSignalBlocker(self.spin_box):
            self.spin_box.setValue(position * self._step)
        self._is_dragging = self.track.isSliderDown()
        (self.value_dragged if self._is_dragging else self.value_committed).emit(self.get_value())

    def _on_track_released(self) -> None:
        if self._is_dragging:
            self._is_dragging = False
            self.value_committed.emit(self.get_value())

    def _commit_value(self, value: float) -> None:
        self.set_value(value)
        self.value_committed.emit(self.get_value())

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_double_click = (
            isinstance(event, QMouseEvent)
            and event.type() == QEvent.Type.MouseButtonDblClick
            and event.button() == Qt.MouseButton.LeftButton
        )
        if is_double_click and self._default is not None and self._default != self.get_value():
            self._commit_value(self._default)
        return False
