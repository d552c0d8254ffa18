"""Random user actions. FACEAGE_ACTIONS=2000 runs the long version."""

import os
import random
import time

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QDialog, QInputDialog

from faceage_gui.ui import dialogs
from faceage_gui.ui.widgets.slider import Slider
from support import faces
from support.window import drag_mouse, drag_slider, wait_until, wait_until_idle

ACTION_COUNT = int(os.environ.get("FACEAGE_ACTIONS", 200))
KEYS = Qt.Key.Key_Tab, Qt.Key.Key_Left, Qt.Key.Key_H, Qt.Key.Key_R, Qt.Key.Key_Delete, Qt.Key.Key_Escape


def get_dominant_channel(image):
    """Each person's photos have one strong colour, which every image of them keeps."""
    return int(image[::8, ::8].mean(axis=(0, 1)).argmax())


class RandomUser:
    def __init__(self, window, unsaved_changes_dialog, directory, seed):
        self.window, self.session, self.shell = window, window.session, window.shell
        self.unsaved_changes_dialog, self.directory, self.rng = unsaved_changes_dialog, directory, random.Random(seed)
        small = np.asarray(faces.load_sample_image().reduce(2))
        self.photo_paths = [
            faces.save_image(
                Image.fromarray((small * np.roll([1, 0.55, 0.55], tint)).astype(np.uint8)), directory / f"{tint}.png"
            )
            for tint in range(3)
        ]
        (directory / "bad.png").write_text("not a photo")
        self.other_paths = [
            faces.write_blank_photo(directory / "blank.png"),
            directory / "bad.png",
            directory / "work.faceage",
        ]
        self.opened_face_count = 0
        self.session.document_opened.connect(self._count_opened_face)

    def _count_opened_face(self):
        self.opened_face_count += self.session.visit.reconstruction is not None

    def choose_point(self, widget):
        return self.rng.uniform(0.25, 0.75) * widget.width(), self.rng.uniform(0.25, 0.75) * widget.height()

    def choose_control(self, control_type):
        panel = self.shell.sidebar.panels.get(self.shell.sidebar.current_panel_name)
        found = (
            [each for each in panel.findChildren(control_type) if each.isVisible() and each.isEnabled()]
            if panel
            else []
        )
        return self.rng.choice(found) if found else None

    def open_file(self):
        self.session.request_open([self.rng.choice(self.photo_paths * 2 + self.other_paths)])
        if not self.session.visit.reconstruction:
            wait_until_idle(self.window)

    def close_document(self):
        self.window.file_controller.close_document()
        self.open_file()

    def add_photo(self):
        if self.session.visit.reconstruction and len(self.session.visit.observations) < 3:
            self.window.get_panel("Photo").add_photos(
                [self.photo_paths[get_dominant_channel(self.session.visit.selected_observation.photo.image)]]
            )

    def save_project(self):
        if self.session.visit.observations:
            self.session.document.path = self.directory / "work.faceage"
            self.window.menus.save_action.trigger()

    def export_result(self):
        if self.session.visit.reconstruction:
            self.window.file_controller.export_file(self.directory / f"out.{self.rng.choice(('jpg', 'obj', 'glb'))}")

    def cancel_task(self):
        self.window.status_bar.cancel_button.click()

    def undo_or_redo(self):
        self.rng.choice(
            (self.window.menus.undo_action, self.window.menus.undo_action, self.window.menus.redo_action)
        ).trigger()

    def change_panel(self):
        if self.rng.random() < 0.4:
            self.rng.choice(list(self.window.menus.workspace_actions.values())).trigger()
        self.rng.choice([each for each in self.shell.sidebar.buttons.values() if not each.isHidden()]).click()

    def change_view(self):
        self.shell.show_view(self.rng.choice(list(self.shell.photo_pane.views)))
        self.session.select_photo(self.rng.randrange(3))
        self.rng.choice(self.shell.head_pane.style_choice.findChildren(QAbstractButton)).click()

    def move_slider(self):
        if control := self.choose_control(Slider):
            drag_slider(control, self.rng.uniform(control.spin_box.minimum(), control.spin_box.maximum()), step_count=2)

    def click_button(self):
        if (button := self.choose_control(QAbstractButton)) and not getattr(button, "menu", lambda: None)():
            button.click()
        self.shell.set_presentation_mode(False)

    def drag_head(self):
        if (orbit := self.shell.head_pane.viewport.orbit_control).isVisible():
            drag_mouse(orbit, self.choose_point(orbit), self.choose_point(orbit), step_count=2)

    def drag_landmark(self):
        self.shell.show_panel("Landmarks")
        editor = self.window.get_panel("Landmarks").editor
        start = np.array(self.choose_point(editor))
        if editor.landmarks is not None and (points := editor.landmarks.points[~editor.landmarks.is_missing].tolist()):
            start = editor.map_to_widget(np.array(self.rng.choice(points)))
        drag_mouse(editor, start, start + self.rng.uniform(-15, 15), step_count=2)
        if self.rng.random() < 0.3:
            QTest.keyClick(editor, self.rng.choice(KEYS))

    def process_events(self):
        end = time.monotonic() + self.rng.choice((0.02, 0.1, 0.4))
        wait_until(lambda: self.assert_invariants() or self.session.is_idle or time.monotonic() > end)

    def perform_action(self):
        weights = {
            self.open_file: 3,
            self.close_document: 0.5,
            self.add_photo: 0.7,
            self.save_project: 1,
            self.export_result: 1,
            self.cancel_task: 2,
        }
        weights |= {
            self.undo_or_redo: 12,
            self.change_panel: 14,
            self.change_view: 6,
            self.move_slider: 16,
            self.click_button: 14,
        }
        weights |= {self.drag_head: 6, self.drag_landmark: 4, self.process_events: 12}
        self.unsaved_changes_dialog.response = self.rng.choice(
            (dialogs.StandardButton.Discard,) * 4 + (dialogs.StandardButton.Cancel,)
        )
        self.rng.choices(list(weights), list(weights.values()))[0]()
        wait_until(lambda: True)
        self.assert_invariants()
        for dialog in self.window.findChildren(QDialog):
            dialog.reject()

    def assert_invariants(self):
        visit, evaluator = self.session.visit, self.session.evaluator
        assert not self.window.unexpected_errors
        views = self.shell.photo_pane.views
        after, fit = views["Result"].edited_overlay, views["Fit"].overlay_view.head_overlay
        if visit.reconstruction is None:
            assert (evaluator, after, fit) == (None, None, None)
        elif evaluator:
            images = [
                evaluator.texture,
                evaluator.visit.selected_observation.photo.image,
                visit.reconstruction.texture.lit,
            ]
            images += [views["Fit"].photo_view.pyramid.image, *([after[0].image] if after else [])]
            assert set(map(get_dominant_channel, images)) == {
                get_dominant_channel(visit.selected_observation.photo.image)
            }


@pytest.fixture
def user(window, unsaved_changes_dialog, tmp_path, monkeypatch):
    for name, answer in {
        "ask_save_path": None,
        "ask_open_paths": [],
        "ask_directory": None,
        "ask_confirmation": True,
    }.items():
        monkeypatch.setattr(dialogs, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("Plan <b>", True))
    return RandomUser(window, unsaved_changes_dialog, tmp_path, int(os.environ.get("FACEAGE_SEED", 1)))


def test_random_actions_raise_no_error_and_never_mix_two_people(user):
    user.session.request_open(user.photo_paths[:1])
    wait_until_idle(user.window)
    for _ in range(ACTION_COUNT):
        user.perform_action()
    assert user.opened_face_count > 1

    user.unsaved_changes_dialog.response = dialogs.StandardButton.Discard
    user.session.request_open(user.photo_paths[1:2])
    assert user.session.tasks.running
    assert user.window.close(), "closing during a fit"
    wait_until(lambda: user.session.is_idle)
