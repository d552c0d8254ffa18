"""Opening files, clipboard images and recovery files; exporting."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QBuffer, QMimeData, QObject, Signal
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from faceage_gui.core.errors import FaceAgeError, Progress
from faceage_gui.document.history import Document
from faceage_gui.document.state import Project, Visit
from faceage_gui.ui import dialogs
from faceage_gui.ui.dialogs import StandardButton
from faceage_gui.ui.identity import confirm_same_person
from faceage_gui.ui.outputs import confirm_side_files
from faceage_gui.ui.recent_files import RecentFiles
from faceage_gui.ui.recovery import RecoveryFile, RecoveryManager, find_orphaned_recovery_files
from faceage_gui.ui.saving import ProjectSaver
from faceage_gui.ui.session import Session, get_image_pyramids
from faceage_gui.ui.workers import Task

if TYPE_CHECKING:
    from faceage_gui.models.model_set import ModelSet

_PNG_QUALITY = 85
"""Selects fast, lossless compression."""

DocumentLoader = Callable[[Progress], tuple[Document, Sequence[str]]]
"""Returns the document and any non-fatal error messages."""


def build_photo_filter(*extra_suffixes: str) -> str:
    from faceage_gui.io.images import PHOTO_SUFFIXES

    patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in (*extra_suffixes, *PHOTO_SUFFIXES))
    return f"Photos{' and projects' if extra_suffixes else ''} ({patterns});;All files (*)"


def get_local_paths(mime_data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in mime_data.urls() if url.isLocalFile()]


class FileController(QObject):
    """Replaces the document only after its successor has loaded, so an error or Cancel leaves it unchanged."""

    opening_changed = Signal(bool)

    def __init__(
        self, session: Session, window: QWidget, call_when_ready: Callable[[Callable[[], object]], None]
    ) -> None:
        super().__init__(session)
        self._session, self._window, self._call_when_ready = session, window, call_when_ready
        self._open_task: Task | None = None
        self.recent_files = RecentFiles(self)
        self.recovery = RecoveryManager(session)
        self.saver = ProjectSaver(session, window)
        self.saver.project_saved.connect(self.recent_files.add_path)
        self.saver.project_saved.connect(self.recovery.update_recovery_file)
        session.tasks.changed.connect(self._on_tasks_changed)
        session.open_requested.connect(self.open_paths)
        session.visit_open_requested.connect(lambda visit: self._replace_document(Document(Project.from_visit(visit))))

    def open_on_startup(self, path: Path | None) -> None:
        """Offer to open an orphaned recovery file; otherwise open `path`."""

        def start_opening() -> None:
            if not self._prompt_for_recovery() and path:
                self.open_paths([path])

        self._call_when_ready(start_opening)

    def show_open_dialog(self) -> None:
        if paths := dialogs.ask_open_paths(self._window, "Open photos of one person", build_photo_filter(".faceage")):
            self.open_paths(paths)

    def open_sample(self) -> None:
        def load_document(progress: Progress) -> tuple[Document, Sequence[str]]:
            from faceage_gui.pipeline.opening import SAMPLE_PATH, open_document

            return open_document(self._session.models, [SAMPLE_PATH], progress)

        self._start_load("Opening the sample", load_document)

    def open_paths(self, paths: Sequence[Path]) -> None:
        def load_document(progress: Progress) -> tuple[Document, Sequence[str]]:
            from faceage_gui.pipeline.opening import open_document

            return open_document(self._session.models, paths, progress)

        def add_recent_path() -> None:
            self.recent_files.add_path(self._session.document.path or paths[0])

        if paths[0].is_dir():
            self._call_when_ready(lambda: self._session.directory_dropped.emit(paths[0]))
        else:
            self._start_load(f"Opening {paths[0].name}", load_document, add_recent_path)

    def paste_clipboard(self) -> None:
        self.open_mime_data(QGuiApplication.clipboard().mimeData())

    def open_mime_data(self, mime_data: QMimeData | None) -> None:
        """Open dropped or pasted `mime_data`: local files or an image."""
        if mime_data and (paths := get_local_paths(mime_data)):
            self.open_paths(paths)
        elif mime_data and isinstance(image := mime_data.imageData(), QImage) and not image.isNull():
            self._start_load(
                "Opening the pasted picture",
                lambda progress: (_create_document_from_image(self._session.models, image, progress), ()),
            )
        else:
            self._session.show_status("The clipboard holds no picture.")

    def close_document(self) -> None:
        self._replace_document(Document(Project.from_visit(Visit())))

    def _start_load(
        self, label: str, load_document: DocumentLoader, on_opened: Callable[[], object] | None = None
    ) -> None:
        def run_job(progress: Progress) -> tuple[Document, Sequence[str], object]:
            document, problems = load_document(progress)
            return document, problems, get_image_pyramids(document.visit, build_levels=True)

        def on_loaded(response: tuple[Document, Sequence[str], object]) -> None:
            document, problems, _ = response
            # A project's photos have no path: they were confirmed when they were added.
            new_photos = [photo for photo in document.project.photos.values() if photo.path]
            if confirm_same_person(self._window, document.visit, new_photos) and self._confirm_missing_models(document):
                self._replace_document(document, on_opened)
            for problem in problems:
                self._session.report_error(problem)

        def start_opening() -> None:
            if self._open_task:
                self._open_task.request_cancel()
            self._session.release_memory()
            self._open_task = self._session.run_task(label, run_job, on_loaded)

        self.opening_changed.emit(True)
        self._call_when_ready(start_opening)

    def _on_tasks_changed(self) -> None:
        if self._open_task and self._open_task not in self._session.tasks.running:
            self._open_task = None
            self.opening_changed.emit(False)

    def _replace_document(self, document: Document, on_opened: Callable[[], object] | None = None) -> None:
        def set_document() -> None:
            self._session.set_document(document)
            if on_opened:
                on_opened()

        self.saver.confirm_close(set_document)

    def show_export_dialog(self, title: str, suffix: str, name_filter: str) -> None:
        self._session.commit_pending_input()
        visit = self._session.visit
        name = f"{visit.name}-{'edited' if visit.age.target is None else f'{visit.age.target:.0f}'}{suffix}"
        if path := dialogs.ask_save_path(self._window, title, name, name_filter):
            self.export_file(path)

    def export_file(self, path: Path) -> None:
        from faceage_gui.io.outputs import OutputSet
        from faceage_gui.workflows.exports import export_file, list_export_paths

        try:
            outputs = OutputSet(generated=list_export_paths(path)[1:])
        except FaceAgeError as error:
            self._session.report_error(error)
            return
        if confirm_side_files(self._window, outputs):
            input_paths = list(filter(None, [self._session.document.path]))
            self._session.run_export(path, partial(export_file, input_paths=input_paths, overwrite=True))

    def _confirm_missing_models(self, document: Document) -> bool:
        """Ask whether the bundled ageing model may stand in for each of the project's own that is missing."""
        from faceage_gui.pipeline.opening import list_missing_ageing_models

        for model_path in list_missing_ageing_models(document.project):
            question = (
                f"This project's own ageing model is missing:\n\n{model_path}\n\n"
                "Age with the bundled model until it is back? The project keeps its reference to yours."
            )
            if not dialogs.ask_confirmation(self._window, question, "Use the bundled model"):
                return False
            self._session.models.substitutable_paths.add(model_path)
        return True

    def _prompt_for_recovery(self) -> bool:
        for recovery_file in find_orphaned_recovery_files():
            text = "FaceAge did not close properly, and had unsaved work. Open it again?"
            response = dialogs.ask_unsaved_changes(self._window, text, StandardButton.Open)
            if response == StandardButton.Open:
                self._open_recovery_file(recovery_file)
                return True
            if response == StandardButton.Discard:
                recovery_file.remove_directory()
            else:
                recovery_file.lock.unlock()
        return False

    def _open_recovery_file(self, recovery_file: RecoveryFile) -> None:
        def load_document(progress: Progress) -> tuple[Document, Sequence[str]]:
            from faceage_gui.pipeline.opening import open_document

            document, problems = open_document(self._session.models, [recovery_file.path], progress)
            document.path = document.saved_step = None
            return document, problems

        self._start_load("Recovering", load_document, lambda: self.recovery.adopt_recovery_file(recovery_file))


def _create_document_from_image(models: ModelSet, image: QImage, progress: Progress) -> Document:
    from faceage_gui.io.images import decode_photo
    from faceage_gui.pipeline.fitting import fit_visit
    from faceage_gui.pipeline.opening import create_observation

    buffer = QBuffer()
    if not image.save(buffer, "PNG", _PNG_QUALITY):  # type: ignore[call-overload]
        raise FaceAgeError("the pasted picture cannot be read")
    photo = decode_photo(bytes(buffer.data().data()), "Pasted.png")
    document = Document(
        Project.from_visit(fit_visit(models, Visit((create_observation(photo, models=models),)), progress))
    )
    document.saved_step = None  # marks the document as modified
    return document
