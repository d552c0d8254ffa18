import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from faceage_gui.core.geometry.camera import Pose
from faceage_gui.document.project import read_project, write_project
from faceage_gui.document.state import Project
from faceage_gui.pipeline.sidecars import save_landmarks
from faceage_gui.ui import dialogs
from faceage_gui.ui.landmarks.directory_controller import DirectoryController
from support.window import wait_until_idle


@pytest.fixture
def confirmation(monkeypatch):
    dialog = SimpleNamespace(response=True, questions=[])
    monkeypatch.setattr(
        dialogs, "ask_confirmation", lambda _, text, __: dialog.questions.append(text) or dialog.response
    )
    return dialog


def open_new_project(window, path, visit):
    write_project(path, Project.from_visit(visit))
    window.session.request_open([path])
    wait_until_idle(window)


def save_with_yaw(window, yaw):
    window.session.commit_visit("Turn", replace(window.session.visit, pose=Pose(yaw)))
    window.file_controller.saver.save_project()
    wait_until_idle(window)


def test_save_over_changed_project_offers_another_name(window, sample_visit, confirmation, tmp_path, monkeypatch):
    path, copy_path = tmp_path / "a.faceage", tmp_path / "b.faceage"
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: copy_path)
    open_new_project(window, path, sample_visit)
    save_with_yaw(window, 1)
    save_with_yaw(window, 2)
    assert not confirmation.questions
    write_project(path, Project.from_visit(replace(sample_visit, pose=Pose(3))))
    save_with_yaw(window, 4)
    assert "has been changed" in confirmation.questions[0]
    assert [read_project(window.session.models, each).selected_visit.pose.yaw for each in (path, copy_path)] == [3, 4]


def test_save_after_directory_is_renamed_asks_for_path(window, sample_visit, tmp_path, monkeypatch):
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: tmp_path / "new" / "a.faceage")
    open_new_project(window, tmp_path / "old" / "a.faceage", sample_visit)
    (tmp_path / "old").rename(tmp_path / "new")
    save_with_yaw(window, 1)
    assert (window.session.document.path, (tmp_path / "old").exists()) == (tmp_path / "new" / "a.faceage", False)


def test_missing_ageing_model_is_asked_about_and_kept(window, sample_visit, confirmation, tmp_path):
    age = replace(sample_visit.age, target=60, model=str(tmp_path / "missing.model"))
    open_new_project(window, tmp_path / "a.faceage", replace(sample_visit, age=age))
    assert ("missing.model" in confirmation.questions[0], window.error_messages) == (True, [])
    assert window.session.evaluator.age_transform is not None
    save_with_yaw(window, 1)
    assert read_project(window.session.models, tmp_path / "a.faceage").selected_visit.age == age


def test_export_asks_before_replacing_side_file(sample_window, confirmation, tmp_path):
    (tmp_path / "head.mtl").write_text("manual")
    for confirmation.response in (False, True):
        sample_window.file_controller.export_file(tmp_path / "head.obj")
        wait_until_idle(sample_window)
        assert "head.mtl" in confirmation.questions.pop()
        assert ((tmp_path / "head.mtl").read_text() == "manual") != confirmation.response


def test_save_landmarks_over_changed_sidecar_asks(window, confirmation, sample_path, tmp_path):
    photo_path = shutil.copy(sample_path, tmp_path / "a.jpg")
    window.session.directory_dropped.emit(tmp_path)
    wait_until_idle(window)
    controller, observation = window.findChild(DirectoryController), window.session.visit.selected_observation
    assert (controller.save_landmarks(), confirmation.questions) == (True, [])
    moved = replace(observation.landmarks, points=observation.landmarks.points + 2)
    save_landmarks(tmp_path / "a.tem", moved, observation.image_size, photo_path)
    expected, confirmation.response = (tmp_path / "a.tem").read_bytes(), False
    assert not controller.save_landmarks()
    assert ("has been changed" in confirmation.questions[0], (tmp_path / "a.tem").read_bytes()) == (True, expected)
