"""Keyboard and wheel handling that is common to every control that holds a value."""

from functools import cache
from typing import override

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QLineEdit, QPlainTextEdit, QSlider, QTabBar, QWidget

_VALUE_CONTROL_TYPES = QSlider, QDoubleSpinBox, QComboBox, QTabBar
_TEXT_CONTROL_TYPES = QLineEdit, QPlainTextEdit
_COMMAND_MODIFIERS = (
    Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier | Qt.KeyboardModifier.MetaModifier
)
_Key = QKeySequence.StandardKey
_NUMBER_EDITING_KEYS = _Key.Copy, _Key.Cut, _Key.Paste, _Key.SelectAll
_TEXT_EDITING_KEYS = *_NUMBER_EDITING_KEYS, _Key.Undo, _Key.Redo


class _InputGuard(QObject):
    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel and isinstance(watched, _VALUE_CONTROL_TYPES):
            event.ignore()  # propagates to the scroll area
            return True
        if not isinstance(event, QKeyEvent):
            return False
        if event.type() == QEvent.Type.ShortcutOverride:
            editing_keys = _TEXT_EDITING_KEYS if isinstance(watched, _TEXT_CONTROL_TYPES) else _NUMBER_EDITING_KEYS
            return bool(event.modifiers() & _COMMAND_MODIFIERS) and not any(map(event.matches, editing_keys))
        return event.type() == QEvent.Type.KeyPress and _filter_key_press(watched, event)


def _filter_key_press(control: QObject, event: QKeyEvent) -> bool:
    """Return whether `event` is consumed."""
    if isinstance(control, QComboBox):  # a letter would select an item while the list is closed
        return event.text().isalnum()
    if isinstance(control, QDoubleSpinBox | QLineEdit) and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
        control.event(event)
        control.clearFocus()  # subsequent digits are shortcuts
        return True
    if isinstance(control, QDoubleSpinBox) and event.key() == Qt.Key.Key_Escape:
        control.setValue(control.value())  # discards the uncommitted text
        control.clearFocus()
    return False


@cache
def _get_input_guard() -> _InputGuard:
    return _InputGuard()


def install_input_guard(root: QWidget) -> None:
    """Guard every control under `root`. Idempotent.

    The wheel only scrolls, Enter releases the focus, and window shortcuts take precedence over text editing.
    An application-wide filter would acquire the GIL for every event, including each paint during a drag.
    """
    for control_type in (*_VALUE_CONTROL_TYPES, *_TEXT_CONTROL_TYPES):
        for control in root.findChildren(control_type):
            control.installEventFilter(_get_input_guard())
            if control.focusPolicy() == Qt.FocusPolicy.WheelFocus:
                control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
