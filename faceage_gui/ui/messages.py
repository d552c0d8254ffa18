"""The status bar, with progress and Cancel, and the dialog for errors."""

from pathlib import Path

from platformdirs import user_log_path
from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QLabel, QMessageBox, QProgressBar, QSizePolicy, QStatusBar, QWidget

from faceage_gui.ui import dialogs
from faceage_gui.ui.session import Session
from faceage_gui.ui.theme import apply_style
from faceage_gui.ui.widgets.controls import create_button, create_row

MESSAGE_TIMEOUT_MS = 8000
PROGRESS_INTERVAL_MS = 80
MAX_MESSAGE_LENGTH = 1000


def get_log_path() -> Path:
    return user_log_path("faceage", appauthor=False) / "faceage.log"


class StatusBar(QStatusBar):
    compilation_status_changed = Signal(str)
    """Status text while a kernel compiles, and "" afterwards. Any thread may emit it."""

    def __init__(self, session: Session) -> None:
        super().__init__(sizeGripEnabled=False)
        self._tasks = session.tasks
        self._compilation_status = ""
        self.step_label = apply_style(QLabel(textFormat=Qt.TextFormat.PlainText), "note")
        self.progress_bar = QProgressBar(textVisible=False)
        self.progress_bar.setFixedWidth(160)
        self.cancel_button = create_button("Cancel", self._cancel_latest_task, tooltip="Stop this work")
        self.cancel_button.setObjectName("link")
        self._progress_row = create_row(self.step_label, self.progress_bar, self.cancel_button)
        self._progress_row.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
        self.addPermanentWidget(self._progress_row)
        self.setMinimumHeight(self._progress_row.sizeHint().height() + 6)
        self._timer = QTimer(self, interval=PROGRESS_INTERVAL_MS)
        self._timer.timeout.connect(self._update_controls)
        self._tasks.changed.connect(self._update_controls)
        self.compilation_status_changed.connect(self._set_compilation_status)
        session.status_posted.connect(lambda text: self.showMessage(text, MESSAGE_TIMEOUT_MS))
        self._update_controls()

    def _set_compilation_status(self, text: str) -> None:
        self._compilation_status = text
        self._update_controls()

    def _cancel_latest_task(self) -> None:
        if task := self._tasks.latest_task:
            task.request_cancel()
            self.showMessage(f"{task.label}: cancelled", MESSAGE_TIMEOUT_MS)
        self._update_controls()

    def _update_controls(self) -> None:
        task = self._tasks.latest_task
        self._progress_row.setVisible(bool(task or self._compilation_status))
        self.cancel_button.setVisible(bool(task and task.can_cancel))
        self.step_label.setText(self._compilation_status or (task.step_label or task.label if task else ""))
        self.progress_bar.setRange(0, 100 if task and task.progress_fraction else 0)
        if task:
            self.progress_bar.setValue(round(100 * task.progress_fraction))
            self._timer.start()
        else:
            self._timer.stop()


class ErrorReporter(QObject):
    """Appends errors to a single dialog, so that a repeating error cannot open many."""

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self.message_box: QMessageBox | None = None
        session.error_reported.connect(self._show_error)

    def _show_error(self, text: str, is_unexpected: bool) -> None:
        if is_unexpected:
            text = f"FaceAge met an unexpected error. Your work is still open.\n\n{text}\n\nDetails: {get_log_path()}"
        if self.message_box:
            if text not in self.message_box.text() and len(self.message_box.text()) < MAX_MESSAGE_LENGTH:
                self.message_box.setText(f"{self.message_box.text()}\n\n{text}")
            return
        icon = QMessageBox.Icon.Critical if is_unexpected else QMessageBox.Icon.Warning
        self.message_box = dialogs.create_message_box(self._window, icon, text)
        self.message_box.finished.connect(self._on_dismissed)
        self.message_box.open()

    def _on_dismissed(self) -> None:
        if self.message_box:
            self.message_box.deleteLater()
        self.message_box = None
