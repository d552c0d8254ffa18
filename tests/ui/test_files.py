import shutil
import stat
from dataclasses import replace
from threading import Event

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication, QImage

from faceage_gui.core.geometry.camera import Pose
from faceage_gui.document.project import read_project
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline import fitting
from faceage_gui.ui import dialogs
from faceage_gui.ui.dialogs import StandardButton
from faceage_gui.ui.recovery import find_orphaned_recovery_files, get_recovery_directory
from support import faces
from support.window import wait_until, wait_until_idle


@pytest.fixture
def modified_window(sample_window):
    """With a change that has not been saved."""
    sample_window.session.commit_visit("Turn", replace(sample_window.session.visit, pose=Pose(12)))
    return sample_window


def test_invalid_input_reports_one_error_and_keeps_document(
    modified_window, unsaved_changes_dialog, sample_path, tmp_path, monkeypatch
):
    visit = modified_window.session.visit
    (tmp_path / "text.jpg").write_text("not a photo")
    (tmp_path / "cut.jpg").write_bytes(sample_path.read_bytes()[:9000])
    (tmp_path / "bad.faceage").write_bytes(b"PK")
    for name in ("text.jpg", "cut.jpg", "bad.faceage", "gone.png"):
        modified_window.session.request_open([tmp_path / name])
        wait_until_idle(modified_window)
        assert name in modified_window.error_messages.pop()
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: tmp_path / "text.jpg" / "work.faceage")
    unsaved_changes_dialog.response = StandardButton.Save
    modified_window.close()
    wait_until_idle(modified_window)
    assert "cannot be written" in modified_window.error_messages.pop()
    modified_window.file_controller.export_file(tmp_path / "x.docx")
    wait_until_idle(modified_window)
    assert "must end in" in modified_window.error_messages.pop()
    assert (modified_window.session.visit, modified_window.error_messages, modified_window.isVisible()) == (
        visit,
        [],
        True,
    )
    assert modified_window.error_reporter.message_box.isVisible()


def test_close_with_unsaved_changes_asks_for_confirmation(
    modified_window, unsaved_changes_dialog, tmp_path, monkeypatch
):
    unsaved_changes_dialog.response = StandardButton.Cancel
    assert not modified_window.close()
    unsaved_changes_dialog.response = StandardButton.Save
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: None)
    assert not modified_window.close()
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: tmp_path / "Mr. Ōe")
    modified_window.close()
    wait_until(lambda: not modified_window.isVisible())
    assert read_project(ModelSet(), tmp_path / "Mr. Ōe.faceage").selected_visit.pose == Pose(12)
    assert len(unsaved_changes_dialog.messages) == 3
    assert not list(get_recovery_directory().glob("*"))


def test_close_during_save_waits_without_asking(modified_window, unsaved_changes_dialog, tmp_path):
    modified_window.session.document.path = tmp_path / "work.faceage"
    modified_window.menus.save_action.trigger()
    modified_window.close()
    wait_until(lambda: not modified_window.isVisible())
    assert (
        read_project(ModelSet(), tmp_path / "work.faceage").selected_visit.pose,
        unsaved_changes_dialog.messages,
    ) == (Pose(12), [])


def test_cancel_open_keeps_document(modified_window, unsaved_changes_dialog, sample_path, monkeypatch):
    visit, started, resume_event = modified_window.session.visit, Event(), Event()

    def fit_slowly(model, fit_inputs, age, progress):
        started.set()
        resume_event.wait(60)
        progress(0.5, "Fitting")

    monkeypatch.setattr(fitting, "fit_head", fit_slowly)
    modified_window.session.request_open([sample_path])
    wait_until(started.is_set)
    assert modified_window.status_bar.progress_bar.isVisible()
    modified_window.status_bar.cancel_button.click()
    resume_event.set()
    wait_until_idle(modified_window)
    assert (modified_window.session.visit, unsaved_changes_dialog.messages, modified_window.error_messages) == (
        visit,
        [],
        [],
    )
    assert not modified_window.status_bar.progress_bar.isVisible()


def test_recovery_restores_unsaved_changes_from_private_file(
    modified_window, open_window, unsaved_changes_dialog, tmp_path
):
    recovery_file = modified_window.file_controller.recovery.recovery_file
    wait_until(lambda: recovery_file.path.exists() and modified_window.session.is_idle)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (recovery_file.directory, recovery_file.path)] == [
        0o700,
        0o600,
    ]
    assert not list(find_orphaned_recovery_files()), "a running window's copy is not a crash's"
    shutil.copytree(recovery_file.directory, tmp_path / "left", ignore=shutil.ignore_patterns("lock"))
    modified_window.close()
    assert not recovery_file.directory.exists()

    shutil.copytree(tmp_path / "left", recovery_file.directory)
    unsaved_changes_dialog.response = StandardButton.Open
    restarted_window = open_window()
    restarted_window.file_controller.open_on_startup(None)
    wait_until_idle(restarted_window)
    assert (restarted_window.session.visit.pose, restarted_window.isWindowModified()) == (Pose(12), True)
    assert restarted_window.session.document.path is None
    assert recovery_file.path.exists()


def test_paste_and_drop_open_image(window, sample_visit, tmp_path):
    path = faces.save_image(faces.load_sample_image(), tmp_path / "顔 1.png")
    QGuiApplication.clipboard().setImage(QImage(str(path)))
    window.file_controller.paste_clipboard()
    wait_until_idle(window)
    QGuiApplication.clipboard().clear()
    assert np.allclose(
        window.session.visit.reconstruction.fit.neutral_vertices,
        sample_visit.reconstruction.fit.neutral_vertices,
        atol=1e-3,
    )
    assert window.isWindowModified()

    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    buttons_and_modifiers = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *buttons_and_modifiers))
    wait_until_idle(window)
    assert (window.session.visit.name, window.file_controller.recent_files.paths) == ("顔 1", [path])


def test_unexpected_error_is_shown_and_logged_and_keeps_document(modified_window, caplog):
    visit = modified_window.session.visit
    modified_window.session.run_task("Dividing", lambda _: 1 / 0)
    wait_until_idle(modified_window)
    assert "ZeroDivisionError" in modified_window.unexpected_errors.pop()
    assert "Your work is still open" in modified_window.error_reporter.message_box.text()
    assert caplog.records[-1].exc_info[0] is ZeroDivisionError
    assert modified_window.session.visit is visit
