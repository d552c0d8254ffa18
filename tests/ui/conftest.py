import gc
import shutil
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QEvent

from faceage_gui.ui import dialogs, theme
from faceage_gui.ui.recovery import get_recovery_directory
from faceage_gui.ui.window import MainWindow
from support import faces
from support.window import wait_until_idle


@pytest.fixture(scope="session")
def themed_application(qapp):
    theme.install_theme(qapp)
    return qapp


@pytest.fixture
def unsaved_changes_dialog(monkeypatch):
    """Stub the unsaved-changes dialog: `response` is its result, and `messages` records its messages."""
    dialog = SimpleNamespace(response=dialogs.StandardButton.Discard, messages=[])

    def ask_unsaved_changes(parent, text, accept_button):
        dialog.messages.append(text)
        return dialog.response

    monkeypatch.setattr(dialogs, "ask_unsaved_changes", ask_unsaved_changes)
    return dialog


@pytest.fixture
def open_window(themed_application, qtbot, unsaved_changes_dialog):
    """Return a window factory. Unexpected errors fail the test; others go to `window.error_messages`."""
    windows, unexpected_errors = [], []

    def create_window():
        window = MainWindow()
        window.error_messages = []
        window.session.error_reported.connect(
            lambda text, is_unexpected: (unexpected_errors if is_unexpected else window.error_messages).append(text)
        )
        window.unexpected_errors = unexpected_errors
        window.resize(1280, 720)
        window.show()
        windows.append(window)
        return window

    gc.disable()  # as in the application: Qt objects must not be collected in a worker
    yield create_window
    unsaved_changes_dialog.response = dialogs.StandardButton.Discard
    while windows:
        for task in windows[-1].session.tasks.running:
            task.request_cancel()
        windows[-1].close()
        windows.pop().deleteLater()
    themed_application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(0)
    gc.enable()
    dialogs.get_settings().clear()
    shutil.rmtree(get_recovery_directory(), ignore_errors=True)
    assert not unexpected_errors


@pytest.fixture
def window(open_window):
    main_window = open_window()
    wait_until_idle(main_window)
    main_window.activateWindow()
    return main_window


@pytest.fixture(scope="session")
def sample_visit():
    return faces.load_sample_visit()


@pytest.fixture
def sample_window(window, sample_visit):
    """The window with the sample open."""
    window.session.open_visit(sample_visit)
    wait_until_idle(window)
    return window
