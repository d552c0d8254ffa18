"""The name and notes that the report prints, and the button that writes it."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from faceage_gui.core.editing.plan import Planning
from faceage_gui.ui.file_controller import FileController
from faceage_gui.ui.planning.edits import apply_edits
from faceage_gui.ui.session import Session
from faceage_gui.ui.widgets.controls import create_button
from faceage_gui.ui.widgets.section import Section

_COMMIT_DELAY_MS = 500


class ReportForm(Section):
    """Previews typed text immediately, and commits it as an undo step after `_COMMIT_DELAY_MS` without input."""

    def __init__(self, session: Session) -> None:
        self.name_edit = QLineEdit(placeholderText="Name")
        self.name_edit.setAccessibleName("Name")
        self.notes_edit = QPlainTextEdit(placeholderText="Notes on this plan", tabChangesFocus=True)
        self.notes_edit.setAccessibleName("Notes")
        self.notes_edit.setFixedHeight(72)
        self.save_button = create_button("Save PDF report…", self.save_report, "mdi6.file-pdf-box", is_primary=True)
        super().__init__("Report", self.name_edit, self.notes_edit, self.save_button)
        self._session = session
        self._commit_timer = QTimer(self, singleShot=True, interval=_COMMIT_DELAY_MS)
        self._commit_timer.timeout.connect(self._commit_text)
        session.commit_requested.connect(self._commit_pending_text)
        self.name_edit.textEdited.connect(self._preview_text)
        self.notes_edit.textChanged.connect(self._preview_text)

    def show_edits(self, edits: Planning) -> None:
        if self.name_edit.text() != edits.person:
            self.name_edit.setText(edits.person)
        if self.notes_edit.toPlainText() != edits.plan.notes:
            with QSignalBlocker(self.notes_edit):
                self.notes_edit.setPlainText(edits.plan.notes)

    def _preview_text(self) -> None:
        edits = self._session.visit.edits
        edits = edits.replace_active_plan(replace(edits.plan, notes=self.notes_edit.toPlainText()))
        apply_edits(self._session, None, replace(edits, person=self.name_edit.text()))
        self._commit_timer.start()

    def _commit_pending_text(self) -> None:
        if self._commit_timer.isActive():
            self._commit_timer.stop()
            self._commit_text()

    def _commit_text(self) -> None:
        if self._session.document.is_previewing:
            self._session.commit_visit("Typing", self._session.visit)

    def save_report(self) -> None:
        if file_controller := self._session.findChild(FileController):
            file_controller.show_export_dialog("PDF report", ".pdf", "PDF (*.pdf)")
