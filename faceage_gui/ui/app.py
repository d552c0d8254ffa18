"""Application entry point."""

import logging
import os
import signal
import sys
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import override

from PySide6.QtCore import QLoggingCategory
from PySide6.QtWidgets import QApplication

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.runtime.process import configure_allocator
from faceage_gui.ui import theme
from faceage_gui.ui.memory import GarbageCollector
from faceage_gui.ui.messages import get_log_path
from faceage_gui.ui.preloader import Preloader
from faceage_gui.ui.settings import create_private_file
from faceage_gui.ui.window import MainWindow

MAX_LOG_BYTES = 1_000_000
GIL_SWITCH_INTERVAL_SECONDS = 0.0005
"""A worker that runs Python delays each call into Qt by this long."""


class _PrivateLogHandler(RotatingFileHandler):
    """Creates each log file with mode 600, because tracebacks contain paths of photos."""

    @override
    def _open(self) -> TextIOWrapper:
        create_private_file(Path(self.baseFilename))
        return super()._open()


def configure_application(application: QApplication) -> None:
    application.setApplicationName("FaceAge")
    application.setDesktopFileName("faceage")
    theme.install_theme(application)
    sys.setswitchinterval(GIL_SWITCH_INTERVAL_SECONDS)
    GarbageCollector(application).start()


def create_application() -> QApplication:
    configure_allocator(is_long_running=True)
    if sys.platform == "linux":
        if not (os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}):
            raise FaceAgeError("the window needs a display; the commands in `faceage --help` work without one")
        if "DISPLAY" in os.environ:  # VTK is more dependable through XWayland than on Wayland itself
            os.environ.setdefault("QT_QPA_PLATFORM", "xcb")
    QLoggingCategory.setFilterRules("qt.accessibility.atspi=false")
    application = QApplication(["faceage"])
    configure_application(application)
    return application


def create_log_handler() -> logging.Handler | None:
    """Return a handler for the log file, or None if it is not writable; errors then go to stderr."""
    path = get_log_path()
    try:
        for log_path in (path, *path.parent.glob(f"{path.name}.*")):
            create_private_file(log_path)
    except OSError:
        return None
    handler = _PrivateLogHandler(path, maxBytes=MAX_LOG_BYTES, backupCount=1, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(message)s"))
    return handler


def show_main_window(path: Path | None = None) -> MainWindow:
    """Create and show the main window, routing uncaught exceptions to its error dialog and the log."""
    if log_handler := create_log_handler():
        logging.getLogger("faceage_gui").addHandler(log_handler)
    window = MainWindow()
    sys.excepthook = lambda error_type, error, traceback: window.session.report_error(error)
    window.show()
    window.file_controller.open_on_startup(path)
    window.startup.call_when_ready(Preloader(window.session).schedule_preload)
    return window


def run_application(path: Path | None) -> int:
    application = create_application()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # SIGINT terminates the process and keeps the recovery file
    window = show_main_window(path)
    exit_code = application.exec()
    window.deleteLater()
    return exit_code
