"""Saving the project, and confirming before unsaved changes are discarded."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from faceage_gui.document.history import Document
from faceage_gui.ui import dialogs
from faceage_gui.ui.dialogs import StandardButton
from faceage_gui.ui.session import Session
from faceage_gui.ui.workers import Task


class ProjectSaver(QObject):
    project_saved = Signal(object)

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(session)
        self._session, self._window = session, window
        self._pending_callbacks: list[Callable[[], object]] | None = None
        """Callbacks that wait for the save in progress; None if there is none."""

    def confirm_close(self, on_confirmed: Callable[[], object]) -> None:
        """Call `on_confirmed` once the changes are saved or discarded; never if the user cancels or saving fails."""
        session = self._session
        session.commit_pending_input()
        if self._pending_callbacks is not None:
            self._pending_callbacks.append(lambda: self.confirm_close(on_confirmed))
            return
        session.about_to_close_document.emit()
        clicked_button = StandardButton.Discard
        if session.document.is_modified:
            clicked_button = dialogs.ask_unsaved_changes(
                self._window, f"Save the changes to {session.visit.name}?", StandardButton.Save
            )
        if clicked_button == StandardButton.Discard:
            on_confirmed()
        elif clicked_button == StandardButton.Save:
            self.save_project(
                lambda: self.confirm_close(on_confirmed)
            )  # asks again only if more has changed during the save

    def save_project(self, on_saved: Callable[[], object] | None = None, ask_path: bool = False) -> None:
        from faceage_gui.document.project import PROJECT_SUFFIX, is_project_file

        self._session.commit_pending_input()
        document = self._session.document
        path = document.path
        ask_path = ask_path or path is None or not path.parent.is_dir()  # the directory was renamed or removed
        if ask_path:
            name = path.name if path else document.visit.name + PROJECT_SUFFIX
            path = dialogs.ask_save_path(self._window, "Save project", name, f"FaceAge project (*{PROJECT_SUFFIX})")
        if path is None:
            return
        output_path = path if is_project_file(path) else path.with_name(path.name + PROJECT_SUFFIX)
        if (
            output_path != path
            and output_path.exists()
            and not dialogs.ask_confirmation(self._window, f"Replace {output_path}?", "Replace")
        ):
            return
        self._start_write(document, output_path, on_saved, is_confirmed=ask_path)

    def _start_write(
        self, document: Document, output_path: Path, on_saved: Callable[[], object] | None, is_confirmed: bool
    ) -> None:
        """Write in the background. `is_confirmed`: the user has agreed to replace whatever is at `output_path`."""
        from faceage_gui.document.project import replace_project_file
        from faceage_gui.io.concurrency import FileChangedError, FileVersion, read_file_version
        from faceage_gui.io.outputs import OutputSet
        from faceage_gui.workflows.exports import create_project_outputs

        if self._pending_callbacks is not None:  # concurrent writes could finish out of order
            self._pending_callbacks.append(lambda: self._start_write(document, output_path, on_saved, is_confirmed))
            return
        self._pending_callbacks = []
        step = document.current_step

        def write_file(_: object) -> FileVersion:
            create_project_outputs(step.project, OutputSet(replaceable=[output_path])).check_paths()
            expected_version = read_file_version(output_path) if is_confirmed else document.file_version
            return replace_project_file(output_path, step.project, expected_version)

        def on_success(file_version: FileVersion) -> None:
            document.path, document.saved_step, document.file_version = output_path, step, file_version
            self._session.show_status(f"Saved {output_path}")
            self.project_saved.emit(output_path)
            self._run_pending_callbacks()
            if on_saved:
                on_saved()

        def on_error(error: BaseException) -> None:
            if isinstance(error, FileChangedError) and document is self._session.document:
                self._pending_callbacks = None  # queued saves would fail alike, and a queued close must not proceed
                question = f"{error}.\n\nSave your work under another name, to keep both?"
                if dialogs.ask_confirmation(self._window, question, "Save As…"):
                    self.save_project(on_saved, ask_path=True)
            else:
                self._session.report_error(error)
                self._run_pending_callbacks()

        task = Task("Saving", is_persistent=True, can_cancel=False)
        self._session.tasks.start_task(task, write_file, on_success, on_error)

    def _run_pending_callbacks(self) -> None:
        callbacks, self._pending_callbacks = self._pending_callbacks or [], None
        for callback in callbacks:
            callback()
