"""Owner-only autosave of unsaved work, for recovery after a crash."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path
from PySide6.QtCore import QLockFile, QObject, QTimer

from faceage_gui.document.state import Project
from faceage_gui.io.atomic import PRIVATE_DIRECTORY_MODE
from faceage_gui.ui.session import Session

AUTOSAVE_DELAY_MS = 1500


def get_recovery_directory() -> Path:
    return user_state_path("faceage", appauthor=False) / "recovery"


class RecoveryFile:
    """One window's autosave directory, locked while the window runs so that no other treats it as orphaned."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.path = directory / "unsaved.faceage"
        self.lock = QLockFile(str(directory / "lock"))
        self.lock.setStaleLockTime(0)

    def write_project(self, project: Project) -> None:
        from faceage_gui.document.project import write_project

        self.directory.mkdir(PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
        if not self.lock.isLocked():
            self.lock.tryLock(0)
        write_project(self.path, project)

    def remove_directory(self) -> None:
        """Remove the directory, including any partially written file."""
        with suppress(OSError):
            self.lock.unlock()
            for file in self.directory.iterdir():
                file.unlink()
            self.directory.rmdir()


def find_orphaned_recovery_files() -> Iterator[RecoveryFile]:
    """Yield the recovery files of crashed windows, newest first, each locked."""
    for directory in sorted(get_recovery_directory().glob("*/"), key=lambda directory: -directory.stat().st_mtime):
        recovery_file = RecoveryFile(directory)
        if recovery_file.lock.tryLock(0):
            if recovery_file.path.is_file():
                yield recovery_file
            else:
                recovery_file.remove_directory()


class RecoveryManager(QObject):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.recovery_file = RecoveryFile(get_recovery_directory() / secrets.token_hex(6))
        self._writer = session.create_coalescing_worker(lambda _: None, self._on_error)
        self._timer = QTimer(self, singleShot=True, interval=AUTOSAVE_DELAY_MS)
        self._timer.timeout.connect(self.update_recovery_file)
        session.visit_changed.connect(self._schedule_autosave)

    def _schedule_autosave(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def update_recovery_file(self) -> None:
        document = self._session.document
        project = document.current_step.project
        if document.is_previewing:
            self._timer.start()
        else:
            self._writer.submit_job(
                (lambda: self.recovery_file.write_project(project))
                if document.is_modified
                else self.recovery_file.remove_directory
            )

    def adopt_recovery_file(self, recovery_file: RecoveryFile) -> None:
        """Take over a crashed window's `recovery_file`, so that the document always has one."""
        self.recovery_file.remove_directory()
        self.recovery_file = recovery_file

    def close(self) -> None:
        self._timer.stop()
        self.recovery_file.remove_directory()

    def _on_error(self, error: BaseException) -> None:
        self._session.show_status(f"No recovery copy could be kept, so save your work soon: {error}")
