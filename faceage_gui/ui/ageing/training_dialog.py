"""Training an ageing model on the user's own photos."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QListWidget, QProgressBar, QVBoxLayout, QWidget

from faceage_gui.core.errors import Progress
from faceage_gui.ui import dialogs
from faceage_gui.ui.session import Session
from faceage_gui.ui.widgets.controls import NoteLabel, create_button, create_row
from faceage_gui.ui.workers import Task

MANIFEST_FILTER = "Manifests (*.csv *.tsv *.txt)"
MODEL_FILTER = "Ageing models (*.model)"
_PROGRESS_STEP_COUNT = 1000
_INSTRUCTIONS = (
    "A manifest is a CSV file with the columns file, subject and age, and if you wish sex and landmarks. "
    "It needs three or more people photographed at several ages. Training can be stopped, and goes on where it was."
)


class TrainingDialog(QDialog):
    model_trained = Signal(object)
    """The model's path."""
    _progress_changed = Signal(float, str)

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Train an ageing model")
        self.setMinimumWidth(520)
        self._session = session
        self._task: Task | None = None
        self.status_note, self.progress_bar, self.failure_list = (
            NoteLabel(),
            QProgressBar(textVisible=False, maximum=_PROGRESS_STEP_COUNT),
            QListWidget(),
        )
        self.failure_list.setAccessibleName("Photos that were left out")
        self.failure_list.setWordWrap(True)
        self.start_button = create_button(
            "Choose a manifest…", self._show_manifest_dialog, "mdi6.table", is_primary=True
        )
        self.stop_button = create_button("Stop", self._cancel_training, "mdi6.stop")
        column_layout = QVBoxLayout(self)
        buttons = create_row(self.start_button, self.stop_button, create_button("Close", self.close))
        for widget in (NoteLabel(_INSTRUCTIONS), self.progress_bar, self.status_note, self.failure_list, buttons):
            column_layout.addWidget(widget)
        self._progress_changed.connect(self._show_progress)
        session.tasks.changed.connect(self._update_buttons)
        self.failure_list.hide()
        self._update_buttons()

    @property
    def _is_running(self) -> bool:
        return self._task in self._session.tasks.running

    def _show_manifest_dialog(self) -> None:
        manifests = dialogs.ask_open_paths(self, "Choose a manifest", MANIFEST_FILTER)
        if manifests and (
            output_path := dialogs.ask_save_path(self, "Save the model", f"{manifests[0].stem}.model", MODEL_FILTER)
        ):
            self.start_training(manifests[0], output_path)

    def start_training(self, manifest_path: Path, output_path: Path) -> None:
        failures: list[str] = []
        photos = list(self._session.project.photos.values())

        def run_job(progress: Progress) -> None:
            from faceage_gui.io.outputs import OutputSet
            from faceage_gui.workflows.training.ageing import train_custom_model_to_file
            from faceage_gui.workflows.training.dataset_processor import DatasetProcessor, get_cache_directory

            def report_progress(fraction: float, step_label: str) -> None:
                progress(fraction, step_label)
                self._progress_changed.emit(fraction, step_label)

            OutputSet(replaceable=[output_path], photos=photos).check_paths()
            train_custom_model_to_file(
                manifest_path,
                output_path,
                DatasetProcessor(
                    get_cache_directory(output_path), None, report_progress, failures, self._session.models
                ),
            )

        def show_outcome(fraction: float, text: str) -> None:
            self.progress_bar.setValue(round(_PROGRESS_STEP_COUNT * fraction))
            self.status_note.setText(text + (f" {len(failures)} left out:" if failures else ""))
            self.failure_list.addItems(failures)
            self.failure_list.setVisible(bool(failures))

        def on_success(_: None) -> None:
            show_outcome(1.0, f"Saved {output_path.name}.")
            self.model_trained.emit(output_path)

        def on_error(error: BaseException) -> None:
            show_outcome(0.0, "Nothing was saved.")
            self._session.report_error(error)

        self.failure_list.clear()
        self.status_note.setText(f"Reading {manifest_path.name}")
        self._task = self._session.run_task("Training", run_job, on_success, on_error, is_persistent=True)
        self._update_buttons()

    def _cancel_training(self) -> None:
        if self._task:
            self._task.request_cancel()
            self._task = None
        self.status_note.setText("Stopped. Choose the same manifest and model to go on.")
        self._update_buttons()

    def _show_progress(self, fraction: float, step_label: str) -> None:
        if self._is_running:
            self.progress_bar.setValue(round(_PROGRESS_STEP_COUNT * fraction))
            self.status_note.setText(step_label)

    def _update_buttons(self) -> None:
        self.start_button.setEnabled(not self._is_running)
        self.stop_button.setEnabled(self._is_running)
