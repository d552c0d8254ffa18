"""Several people in one photo."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from faceage_gui import Face
from faceage_gui.document.state import Workspace
from faceage_gui.pipeline.subjects import list_faces
from faceage_gui.ui import dialogs
from support import faces
from support.groups import list_changed_faces, simulate_different_people, simulate_fit_failure
from support.window import LEFT_BUTTON, drag_mouse, wait_until_idle


@pytest.fixture
def photo_path(tmp_path):
    return faces.write_two_face_photo(tmp_path / "group.png")


@pytest.fixture
def group_window(window, photo_path):
    window.session.request_open([photo_path])
    wait_until_idle(window)
    return window


def get_selected_number(window):
    wait_until_idle(window)
    number = next(face.number for face in list_faces(window.session.project) if face.is_selected)
    assert window.face_strip.face_list.currentRow() == number - 1
    return number


def list_target_ages(window):
    wait_until_idle(window)
    return [face.visit and face.visit.age.target for face in list_faces(window.session.project)]


def click_thumbnail(window, number):
    face_list = window.face_strip.face_list
    QTest.mouseClick(
        face_list.viewport(), LEFT_BUTTON, pos=face_list.visualItemRect(face_list.item(number - 1)).center()
    )
    wait_until_idle(window)


def test_each_face_keeps_its_settings_through_selection_undo_export_and_save(group_window, photo_path, tmp_path):
    window, session, slider = group_window, group_window.session, group_window.get_panel("Age").target_slider
    view = window.shell.photo_pane.views["Result"]
    slider.spin_box.setValue(80)
    position = view.compute_widget_rect(list_faces(session.project)[1].box).center().toPoint()
    drag_mouse(view, position.toTuple(), (position + QPoint(0, 30)).toTuple())
    assert get_selected_number(window) == 1  # a drag pans
    QTest.mouseClick(view, LEFT_BUTTON, pos=position + QPoint(0, 30))
    assert (get_selected_number(window), list_target_ages(window)) == (2, [80, None])
    assert list_changed_faces(session.project_evaluator.render_image(), faces.read_rgb_image(photo_path)) == [1]
    slider.spin_box.setValue(8)
    click_thumbnail(window, 1)
    assert (get_selected_number(window), slider.get_value()) == (1, 80)

    session.undo_step()
    assert (get_selected_number(window), list_target_ages(window)) == (2, [80, None])
    session.undo_step()
    assert (get_selected_number(window), list_target_ages(window)) == (1, [None, None])
    assert not session.document.is_modified
    session.redo_step()
    session.redo_step()
    assert (get_selected_number(window), list_target_ages(window)) == (2, [80, 8])

    for name in ("out.png", "out.faceage"):
        window.file_controller.export_file(tmp_path / name)
        wait_until_idle(window)
    exported = faces.read_rgb_image(tmp_path / "out.png")
    assert list_changed_faces(exported, faces.read_rgb_image(photo_path)) == [1, 2]
    assert np.array_equal(Face.open(tmp_path / "out.faceage").picture(), exported)


def test_thumbnail_selects_in_delineate_without_modifying_the_document(group_window):
    session = group_window.session
    session.set_workspace(Workspace.DELINEATE)
    click_thumbnail(group_window, 2)
    assert np.nanmin(session.visit.selected_observation.landmarks.points[:, 0]) > 400
    assert (session.document.is_modified, session.document.undo_label) == (False, None)

    session.commit_visit("Move", session.visit.replace_landmarks(session.visit.selected_observation.landmarks))
    session.document.saved_step = session.document.current_step  # as saving a sidecar does
    assert not session.document.is_modified
    click_thumbnail(group_window, 1)
    assert session.document.is_modified  # a sidecar holds one face


def test_age_everybody_is_one_undo_step_and_names_a_failed_face(group_window, monkeypatch):
    session, panel = group_window.session, group_window.get_panel("Age")
    panel.present_slider.spin_box.setValue(70)
    with monkeypatch.context() as patch:
        simulate_fit_failure(patch, 2)
        panel.group_button.click()
        assert list_target_ages(group_window) == [90, None]
    assert "face 2 cannot be fitted" in group_window.error_messages.pop()
    session.undo_step()
    panel.group_years_box.setValue(-10)
    panel.group_button.click()
    target_ages = list_target_ages(group_window)
    assert target_ages == [60, list_faces(session.project)[1].visit.reconstruction.age_estimate.age - 10]
    session.undo_step()
    assert list_target_ages(group_window) == [None, None]


def test_face_in_an_additional_photo_is_assigned_to_the_same_subject(sample_window, photo_path, monkeypatch):
    monkeypatch.setattr(dialogs, "ask_confirmation", lambda *_: True)
    session, panel = sample_window.session, sample_window.get_panel("Photo")
    panel.add_photos([photo_path])
    wait_until_idle(sample_window)
    assert (panel.face_list.isVisible(), sample_window.face_strip.isVisible()) == (True, False)
    panel.face_list.setCurrentRow(1)
    wait_until_idle(sample_window)
    assert (len(session.project.subjects), len(session.evaluator.fit.views)) == (1, 2)
    assert np.nanmin(session.visit.selected_observation.landmarks.points[:, 0]) > 400
    session.undo_step()
    assert panel.face_list.currentRow() == 0


@pytest.mark.parametrize("is_confirmed", [False, True])
@pytest.mark.parametrize("is_added", [False, True])
def test_photos_of_different_people_are_merged_only_if_confirmed(
    sample_window, sample_path, tmp_path, monkeypatch, is_added, is_confirmed
):
    questions, other_path = [], faces.write_mirrored_photo(tmp_path / "other.jpg")
    simulate_different_people(monkeypatch)
    monkeypatch.setattr(dialogs, "ask_confirmation", lambda parent, text, _: questions.append(text) or is_confirmed)
    if is_added:
        sample_window.get_panel("Photo").add_photos([other_path])
    else:
        sample_window.session.request_open([sample_path, other_path])
    wait_until_idle(sample_window)
    assert ["different" in text and "other.jpg" in text for text in questions] == [True]
    assert len(sample_window.session.visit.observations) == 1 + is_confirmed
