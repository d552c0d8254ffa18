"""Buttons, notes and choices, in the window's style."""

from collections.abc import Callable, Mapping
from typing import Any, override

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QComboBox, QHBoxLayout, QLabel, QPushButton, QWidget

from faceage_gui.ui import theme
from faceage_gui.ui.widgets.input_guard import install_input_guard


def create_button(
    text: str, slot: Callable[[], object], icon_name: str = "", tooltip: str = "", is_primary: bool = False
) -> QPushButton:
    button = theme.apply_style(QPushButton(text), "primary" if is_primary else "")
    button.setToolTip(tooltip)
    if icon_name:
        button.setIcon(theme.get_icon(icon_name, "white" if is_primary else None))
    button.setAccessibleName(text or tooltip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.clicked.connect(lambda: slot())
    return button


def create_row(*widgets: QWidget) -> QWidget:
    row = QWidget()
    row_layout = QHBoxLayout(row)
    row_layout.setContentsMargins(0, 0, 0, 0)
    row_layout.setSpacing(6)
    for widget in widgets:
        row_layout.addWidget(widget)
    return row


class NoteLabel(QLabel):
    """Word-wrapped plain text, never markup, hidden while it is empty."""

    def __init__(self, text: str = "", is_warning: bool = False) -> None:
        super().__init__(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setObjectName("warning" if is_warning else "note")
        self.setMinimumWidth(1)
        if not text:
            self.hide()

    @override
    def setText(self, text: str) -> None:
        super().setText(text)
        if not text or self.parent():
            self.setVisible(bool(text))


class ChoiceControl(QWidget):
    """One of several values, as a drop-down list or as a row of buttons."""

    value_selected = Signal(object)

    def __init__(self, labels: Mapping[Any, str], is_segmented: bool = False) -> None:
        super().__init__()
        self._values = list(labels)
        self._index = 0
        row_layout = QHBoxLayout(self)
        row_layout.setContentsMargins(0, 0, 0, 0)
        row_layout.setSpacing(2)
        self._show_index: Callable[[int], None]
        if is_segmented:
            group = QButtonGroup(self)
            for index, label in enumerate(labels.values()):
                segment = theme.apply_style(QPushButton(label), "segment")
                segment.setCheckable(True)
                segment.setChecked(index == 0)
                segment.setFocusPolicy(Qt.FocusPolicy.TabFocus)
                group.addButton(segment, index)
                row_layout.addWidget(segment)
            group.idClicked.connect(self._on_index_activated)
            self._show_index = lambda index: group.button(index).setChecked(True)
        else:
            combo_box = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            combo_box.addItems(list(labels.values()))
            combo_box.activated.connect(self._on_index_activated)
            row_layout.addWidget(combo_box)
            self._show_index = combo_box.setCurrentIndex
            install_input_guard(self)

    def get_value(self) -> Any:
        return self._values[self._index]

    def set_value(self, value: Any) -> None:
        """Display `value` without emitting `value_selected`."""
        self._index = self._values.index(value)
        self._show_index(self._index)

    def select_value(self, value: Any) -> None:
        """Display `value` and emit `value_selected`."""
        self.set_value(value)
        self.value_selected.emit(value)

    def _on_index_activated(self, index: int) -> None:
        self.select_value(self._values[index])
