import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.landmarks.authoring import add_point
from faceage_gui.io.images import read_photo, read_photo_size, write_image
from faceage_gui.io.landmark_files import read_landmarks
from faceage_gui.io.sidecar_paths import lock_sidecars
from faceage_gui.models.landmark_schemes import load_landmark_scheme
from faceage_gui.pipeline.sidecars import load_sidecar_landmarks, save_landmarks
from faceage_gui.ui import dialogs
from faceage_gui.ui.landmarks import directory_sidecars
from faceage_gui.ui.landmarks.directory_bar import DirectoryBar
from faceage_gui.workflows.photo_directories import AnnotationStatus, scan_directory
from support.window import LEFT_BUTTON, drag_mouse, wait_until_idle


@pytest.fixture
def questions(monkeypatch):
    """Record each confirmation, and decline it."""
    questions = []
    monkeypatch.setattr(dialogs, "ask_confirmation", lambda parent, text, action: questions.append(text))
    return questions


def test_guided_clicks_fit_a_photo_without_a_detection(window, tmp_path):
    write_image(tmp_path / "blank.png", np.full((400, 300, 3), 150, np.uint8))
    window.session.request_open([tmp_path / "blank.png"])
    wait_until_idle(window)
    editor = window.get_panel("Landmarks").editor
    clicks = np.array([[115.0, 170], [185, 170], [150, 245]])
    for point in clicks:
        assert editor.isVisible()
        QTest.mouseClick(editor, LEFT_BUTTON, pos=QPoint(*editor.map_to_widget(point).round().astype(int).tolist()))
    wait_until_idle(window)
    landmarks = window.session.visit.selected_observation.landmarks
    np.testing.assert_allclose(landmarks.points[landmarks.is_manual], clicks, atol=1)
    assert window.session.visit.reconstruction is not None
    window.session.undo_step()
    assert editor.tool.prompt.startswith("Click 1 of 3")


def test_paging_saves_corrections_and_asks_before_discarding_them(
    window, tmp_path, sample_path, unsaved_changes_dialog, questions
):
    for name in ("1.jpg", "2.jpg"):
        shutil.copy(sample_path, tmp_path / name)
    (tmp_path / "3.jpg").write_text("not a photo")
    panel = window.get_panel("Landmarks")
    directory_controller, editor = panel.directory_controller, panel.editor
    window.session.request_open([tmp_path])
    wait_until_idle(window)
    directory_controller.delineate_all()
    wait_until_idle(window)
    assert list(directory_controller.model.statuses.values()) == [
        AnnotationStatus.UNREVIEWED,
        AnnotationStatus.UNREVIEWED,
        AnnotationStatus.FAILED,
    ]

    start = editor.map_to_widget(editor.landmarks.points[129])
    drag_mouse(editor, start, start + np.array([0, 9]))
    corrected = editor.landmarks.points
    QTest.keyClick(editor, Qt.Key.Key_PageDown)
    wait_until_idle(window)
    assert (window.session.visit.name, unsaved_changes_dialog.messages, editor.landmarks.is_manual.any()) == (
        "2",
        [],
        False,
    )
    assert directory_controller.model.statuses[tmp_path / "1.jpg"] is AnnotationStatus.UNREVIEWED
    np.testing.assert_allclose(read_landmarks(tmp_path / "1.tem")[0].points, corrected, atol=1e-6)

    saved = (tmp_path / "1.tem").read_bytes()
    directory_controller.step_photo(-1)
    wait_until_idle(window)
    assert np.flatnonzero(editor.landmarks.is_manual).tolist() == [129]
    panel.controller.reset_landmarks()
    wait_until_idle(window)
    directory_controller.delineate_all()
    directory_controller.step_photo(1)
    wait_until_idle(window)
    assert "1 placed point that automatic ones would replace" in questions[0]
    assert ((tmp_path / "1.tem").read_bytes(), window.session.visit.name) == (saved, "1")


def test_load_landmark_file_keeps_landmarks_on_error(sample_window, tmp_path, questions):
    controller, before = sample_window.get_panel("Landmarks").controller, sample_window.session.visit
    (tmp_path / "bad.tem").write_text("2\n1 2\nx y\n")
    (tmp_path / "far.tem").write_text("2\n9000 2\n9100 4\n")
    controller.load_landmark_file(tmp_path / "bad.tem")
    controller.load_landmark_file(tmp_path / "far.tem")
    assert ("bad.tem, line 3" in sample_window.error_messages[0], "fall outside" in questions[0]) == (True, True)
    assert sample_window.session.visit is before


def test_editor_zooms_to_the_selected_face(window, tmp_path, sample_path):
    write_image(tmp_path / "two.jpg", np.tile(read_photo(sample_path).image[::2, ::2], (1, 2, 1)))
    window.session.request_open([tmp_path / "two.jpg"])
    wait_until_idle(window)
    visit, editor = window.session.visit, window.get_panel("Landmarks").editor
    window.session.commit_visit(
        "Face",
        visit.replace_observation(
            replace(visit.selected_observation, detection=visit.selected_observation.detections[1], landmarks=None)
        ),
    )
    wait_until_idle(window)
    assert editor.map_to_widget(editor.landmarks.points[55])[0] == pytest.approx(editor.width() / 2, rel=0.15)


@pytest.fixture
def photo_directory(window, tmp_path, sample_path):
    """A directory of two photos, open at the first."""
    (tmp_path / "set").mkdir()
    for name in ("1.jpg", "2.jpg"):
        shutil.copy(sample_path, tmp_path / "set" / name)
    window.session.request_open([tmp_path / "set"])
    wait_until_idle(window)
    return tmp_path / "set"


def test_close_saves_sidecar_without_asking(window, photo_directory, unsaved_changes_dialog):
    editor, session = window.get_panel("Landmarks").editor, window.session
    session.commit_visit("Turn", replace(session.visit, pose=Pose(30)))
    window.get_panel("Landmarks").directory_controller.step_photo(1)
    wait_until_idle(window)
    start = editor.map_to_widget(editor.landmarks.points[129])
    drag_mouse(editor, start, start + np.array([0, 9]))
    corrected = editor.landmarks.points
    assert window.close()
    assert (unsaved_changes_dialog.messages, (photo_directory / "1.tem").exists()) == ([], False)
    np.testing.assert_allclose(read_landmarks(photo_directory / "2.tem")[0].points, corrected, atol=1e-6)


def test_accept_ignores_a_photo_outside_the_directory(window, photo_directory, tmp_path, sample_path):
    bar = window.findChild(DirectoryBar)
    assert bar.accept_button.isEnabled()
    window.session.request_open([Path(shutil.copy(sample_path, tmp_path / "other.jpg"))])
    wait_until_idle(window)
    window.get_panel("Landmarks").directory_controller.accept_landmarks()
    assert (bar.accept_button.isEnabled(), (tmp_path / "other.tem").exists()) == (False, False)


def drag_chin(editor):
    start = editor.map_to_widget(editor.landmarks.points[129])
    drag_mouse(editor, start, start + np.array([0, 9]))


def count_sidecar_points(directory):
    return [len(read_landmarks(path)[0].points) for path in sorted(directory.glob("*.tem"))]


def test_undo_survives_paging_and_only_accept_marks_reviewed(window, photo_directory, questions):
    panel = window.get_panel("Landmarks")
    directory_controller, editor = panel.directory_controller, panel.editor
    original_points = editor.landmarks.points
    drag_chin(editor)
    corrected_points = editor.landmarks.points
    for offset in (1, -1):
        directory_controller.step_photo(offset)
        wait_until_idle(window)
    assert directory_controller.model.statuses[photo_directory / "1.jpg"] is AnnotationStatus.UNREVIEWED
    assert not window.session.document.is_modified
    window.session.undo_step()
    np.testing.assert_allclose(editor.landmarks.points, original_points)
    window.session.redo_step()
    np.testing.assert_allclose(editor.landmarks.points, corrected_points)
    directory_controller.accept_landmarks()
    wait_until_idle(window)
    assert list(scan_directory(photo_directory).values()) == [AnnotationStatus.REVIEWED, AnnotationStatus.NEW]
    assert questions == []


def test_scheme_change_replaces_only_confirmed_automatic_sidecars(window, photo_directory, questions, monkeypatch):
    panel = window.get_panel("Landmarks")
    directory_controller = panel.directory_controller
    drag_chin(panel.editor)
    directory_controller.save_landmarks()
    directory_controller.delineate_all()
    wait_until_idle(window)
    panel.controller.apply_scheme(load_landmark_scheme("ibug68"))
    wait_until_idle(window)
    directory_controller.delineate_all()
    wait_until_idle(window)
    assert "to be replaced: 1. Placed or accepted by you, to be kept: 1" in questions[0]
    assert count_sidecar_points(photo_directory) == [189, 189]

    monkeypatch.setattr(dialogs, "ask_confirmation", lambda *_: True)
    directory_controller.delineate_all()
    wait_until_idle(window)
    directory_controller.step_photo(1)
    wait_until_idle(window)
    assert (window.session.visit.name, count_sidecar_points(photo_directory)) == ("2", [189, 68])
    directory_controller.open_directory(photo_directory)
    wait_until_idle(window)
    assert window.findChild(DirectoryBar).warning_label.text().startswith("Mixed templates: 1 in")


def test_wheel_and_typing_do_not_change_the_scheme(sample_window):
    combo = sample_window.get_panel("Landmarks").scheme_combo
    wheel_state = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(combo, QWheelEvent(QPointF(5, 5), QPointF(5, 5), QPoint(), QPoint(0, -120), *wheel_state))
    for key in (Qt.Key.Key_End, Qt.Key.Key_P):
        QTest.keyClick(combo, key)
    wait_until_idle(sample_window)
    assert sample_window.session.document.undo_label is None


@pytest.mark.parametrize("is_custom", [True, False])
def test_close_saves_typed_point_name_with_the_sidecar(window, photo_directory, questions, is_custom):
    panel = window.get_panel("Landmarks")
    if is_custom:
        panel.editor.commit_landmarks(add_point(panel.editor.landmarks, np.array([50.0, 60.0])), "Add point")
    panel.editor.set_selection([3])
    panel.custom_scheme_section.name_edit.clear()
    QTest.keyClicks(panel.custom_scheme_section.name_edit, "mole")
    assert (window.close(), questions) == (True, [])
    photo_path = photo_directory / "1.jpg"
    assert load_sidecar_landmarks(photo_path, read_photo_size(photo_path)).scheme.point_names[3] == "mole"


def test_save_landmarks_asks_about_sidecar_saved_while_it_waited_for_lock(
    window, photo_directory, questions, monkeypatch
):
    panel, observation = window.get_panel("Landmarks"), window.session.visit.selected_observation
    other_landmarks = replace(observation.landmarks, points=observation.landmarks.points + 2)

    def lock_after_other_window(photo_path):
        save_landmarks(photo_directory / "1.tem", other_landmarks, observation.image_size, photo_path)
        return lock_sidecars(photo_path)

    monkeypatch.setattr(directory_sidecars, "lock_sidecars", lock_after_other_window)
    assert not panel.directory_controller.save_landmarks()
    assert "has been changed by another window" in questions[0]
    np.testing.assert_allclose(read_landmarks(photo_directory / "1.tem")[0].points, other_landmarks.points, atol=1e-6)
