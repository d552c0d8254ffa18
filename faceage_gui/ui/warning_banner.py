"""The banner of fit warnings, and the labels of their causes."""

from html import escape
from typing import override

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout

from faceage_gui.core.fitting.fit_warning import FitWarning, WarningCause
from faceage_gui.document.state import Visit
from faceage_gui.ui import theme
from faceage_gui.ui.widgets.controls import NoteLabel, create_button

CAUSE_LABELS = {
    WarningCause.COVERED: "Covered",
    WarningCause.CUT_OFF: "Cut off",
    WarningCause.TOO_SMALL: "Too small",
    WarningCause.BLURRED: "Blurred",
    WarningCause.LANDMARKS_OFF: "Landmarks off",
    WarningCause.DIFFERENT_PEOPLE: "Different people",
    WarningCause.UNSPECIFIED: "Poor fit",
}
_MAX_LINE_COUNT = 3
"""More warnings than this share a paragraph, which leaves room for the views."""


def get_warnings(visit: Visit) -> tuple[FitWarning, ...]:
    return visit.reconstruction.fit.warnings if visit.reconstruction else ()


def get_warning_outlines(visit: Visit) -> dict[tuple[int, int, int, int], str]:
    """Return the label of each region of the selected photo that has a warning."""
    labels: dict[tuple[int, int, int, int], list[str]] = {}
    for warning in get_warnings(visit):
        if warning.region and warning.view_index == visit.selected_index:
            labels.setdefault(warning.region, []).append(CAUSE_LABELS[warning.cause])
    return {region: " · ".join(names) for region, names in labels.items()}


def _format_warning(index: int, warning: FitWarning) -> str:
    """Return `warning` as HTML: a link to `index`, if it has a view."""
    text = f"<b>{CAUSE_LABELS[warning.cause]}</b> – {escape(warning.message)}"
    if warning.view_index is None:
        return text
    style = f"color: {theme.get_colours().warning}; text-decoration: none"
    return f'<a href="{index}" style="{style}">{text} <u>Show&nbsp;where</u></a>'


class WarningBanner(QFrame):
    """Shows the fit's warnings above every view until the user dismisses them."""

    warning_clicked = Signal(object)
    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._warnings: tuple[FitWarning, ...] = ()
        self._visit_id = ""
        self._dismissed_messages: dict[str, list[str]] = {}
        """By visit id."""
        self.note = NoteLabel(" ", is_warning=True)
        self.setObjectName("banner")
        self.hide()
        self.note.setTextFormat(Qt.TextFormat.RichText)
        self.note.setTextInteractionFlags(
            Qt.TextInteractionFlag.LinksAccessibleByMouse | Qt.TextInteractionFlag.LinksAccessibleByKeyboard
        )
        self.note.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.note.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.note.linkActivated.connect(lambda index: self.warning_clicked.emit(self._warnings[int(index)]))
        self.dismiss_button = create_button(
            "", self._dismiss_warnings, "mdi6.close", "Dismiss. The Fit panel keeps these warnings."
        )
        self.dismiss_button.setObjectName("link")
        row_layout = QHBoxLayout(self)
        row_layout.setContentsMargins(6, 0, 8, 0)
        row_layout.addWidget(self.note, 1)
        row_layout.addWidget(self.dismiss_button)

    def show_visit(self, visit: Visit) -> None:
        self._visit_id, self._warnings = visit.id, get_warnings(visit)
        self._update_text()
        self.setVisible(self._get_messages() not in ([], self._dismissed_messages.get(visit.id)))

    def reset_dismissal(self) -> None:
        self._dismissed_messages.clear()

    @override
    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:  # the links' colour is part of the text
            self._update_text()
        super().changeEvent(event)

    def _get_messages(self) -> list[str]:
        return [warning.message for warning in self._warnings]

    def _update_text(self) -> None:
        separator = "<br>" if len(self._warnings) <= _MAX_LINE_COUNT else " &nbsp; "
        self.note.setText(separator.join(_format_warning(*entry) for entry in enumerate(self._warnings)))

    def _dismiss_warnings(self) -> None:
        self._dismissed_messages[self._visit_id] = self._get_messages()
        self.hide()
        self.dismissed.emit()
