"""No key, wheel or click changes a value other than the one it is aimed at, and no typed text is lost."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QSlider

from faceage_gui.core.editing.controls import get_control_value
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.document.project import read_project
from faceage_gui.document.state import Workspace
from faceage_gui.ui import dialogs
from faceage_gui.ui.widgets.section import Section
from faceage_gui.ui.widgets.slider import Slider
from support.window import LEFT_BUTTON, drag_mouse, wait_until, wait_until_idle

CONTROL_MODIFIER = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def plan_window(sample_window):
    sample_window.session.set_workspace(Workspace.PLAN)
    wait_until_idle(sample_window)
    wait_until(sample_window.isActiveWindow, 10)
    return sample_window


def get_spin_box(window, control_name="nose.tip_rotation"):
    return window.get_panel("Edit").control_rows[control_name].sliders["both"].spin_box


def get_tip_rotation(visit):
    return get_control_value(visit.edits.plan, "nose.tip_rotation")


def type_text(control, text):
    control.setFocus()
    control.selectAll()
    QTest.keyClicks(control, text)


def press_key(window, *key_and_modifier):
    QTest.keyClick(QApplication.focusWidget() or window, *key_and_modifier)
    wait_until_idle(window)


@pytest.mark.parametrize("text", ["10\r", "10"])
def test_view_shortcut_after_typing_and_orbiting_keeps_value_and_undo_reverts_edit(plan_window, text):
    session = plan_window.session
    type_text(get_spin_box(plan_window), text)
    drag_mouse(plan_window.shell.head_pane.viewport.orbit_control, (200, 300), (290, 300))
    assert session.visit.pose.yaw > 25
    press_key(plan_window, Qt.Key.Key_1)
    assert get_tip_rotation(session.visit) == 10
    assert abs(session.visit.effective_pose.yaw) < 3
    press_key(plan_window, Qt.Key.Key_3)
    press_key(plan_window, Qt.Key.Key_Z, CONTROL_MODIFIER)
    assert (get_tip_rotation(session.visit), session.visit.pose.yaw, session.document.undo_label) == (0, 90, None)


def test_pose_slider_in_age_workspace_stays_undoable_after_view_change(sample_window):
    session = sample_window.session
    sample_window.shell.show_panel("Pose")
    sample_window.get_panel("Pose").sliders["yaw"].spin_box.setValue(20)
    session.set_view(0, Pose(90))
    session.undo_step()
    assert session.visit.pose is None


def test_export_shortcut_in_number_box_commits_typed_number(plan_window, monkeypatch):
    values_at_export = []
    monkeypatch.setattr(
        dialogs, "ask_save_path", lambda *_: values_at_export.append(get_tip_rotation(plan_window.session.visit))
    )
    type_text(get_spin_box(plan_window), "7")
    press_key(plan_window, Qt.Key.Key_E, CONTROL_MODIFIER)
    assert values_at_export == [7]


def test_workspace_switch_and_close_commit_typed_number(plan_window, unsaved_changes_dialog):
    type_text(get_spin_box(plan_window), "7")
    unsaved_changes_dialog.response = dialogs.StandardButton.Cancel
    assert not plan_window.close()
    type_text(get_spin_box(plan_window), "8")
    press_key(plan_window, Qt.Key.Key_1, CONTROL_MODIFIER)
    assert (plan_window.session.workspace, get_tip_rotation(plan_window.session.visit)) == (Workspace.AGE, 8)


def test_save_includes_uncommitted_notes_and_known_distance(plan_window, tmp_path):
    session, panel = plan_window.session, plan_window.get_panel("Measure")
    plan_window.shell.show_panel("Measure")
    session.document.path = tmp_path / "plan.faceage"
    type_text(panel.calibration_form.length_spin_box, "61.5")
    type_text(panel.report_form.notes_edit, "Open approach")
    press_key(plan_window, Qt.Key.Key_S, CONTROL_MODIFIER)
    edits = read_project(session.models, tmp_path / "plan.faceage").selected_visit.edits
    assert (edits.plan.notes, edits.known.mm, plan_window.isWindowModified()) == ("Open approach", 61.5, False)


def test_implausible_known_distance_needs_confirmation(plan_window, monkeypatch):
    plan_window.shell.show_panel("Measure")
    spin_box, questions = plan_window.get_panel("Measure").calibration_form.length_spin_box, []
    monkeypatch.setattr(dialogs, "ask_confirmation", lambda _, text, __: questions.append(text))
    type_text(spin_box, "36.4\r")
    assert (len(questions), plan_window.session.visit.edits.known) == (1, None)
    assert spin_box.value() > 55
    monkeypatch.setattr(dialogs, "ask_confirmation", lambda *_: True)
    type_text(spin_box, "50\r")
    assert plan_window.session.visit.edits.known.mm == 50


def test_wheel_over_any_control_only_scrolls_panel(sample_window):
    control_count = 0
    for name, panel in sample_window.shell.sidebar.panels.items():
        sample_window.shell.show_panel(name)
        for section in panel.findChildren(Section):
            if name != "Pose":  # expanding it would train PPLS
                section.header.setChecked(True)
        wait_until_idle(sample_window)
        scroll_area = panel.parent().parent()
        scroll_bar = scroll_area.verticalScrollBar()
        controls = [
            each for each_type in (QSlider, QAbstractSpinBox, QComboBox) for each in panel.findChildren(each_type)
        ]
        for control in filter(lambda each: each.isVisible(), controls):
            control.setFocus()
            scroll_area.ensureWidgetVisible(control)
            get_value = control.currentIndex if isinstance(control, QComboBox) else control.value
            value, scroll_position = get_value(), scroll_bar.value()
            position = QPointF(control.mapTo(sample_window, control.rect().center()))
            QTest.wheelEvent(sample_window.windowHandle(), position, QPoint(0, -120))
            assert get_value() == value, control.accessibleName()
            assert scroll_bar.value() > scroll_position or scroll_position == scroll_bar.maximum()
            control_count += 1
    assert control_count > 60
    assert sample_window.session.document.undo_label is None


def test_letter_in_closed_combo_box_selects_nothing(sample_window):
    QTest.keyClick(sample_window.get_panel("Age").method_choice.findChild(QComboBox), Qt.Key.Key_P)
    assert sample_window.session.visit.age.method == "lifespan"


@pytest.fixture
def slider(themed_application, qtbot):
    slider = Slider("Hump", -5, 4, step=0.1, unit="mm", default=0)
    qtbot.addWidget(slider)
    slider.resize(300, 50)
    slider.show()
    slider.set_value(1)
    return slider


def test_click_on_slider_groove_handle_or_label_keeps_value(slider):
    for x in range(0, slider.track.width(), 3):
        QTest.mouseClick(slider.track, LEFT_BUTTON, pos=QPoint(x, 10))
    QTest.mouseClick(slider.label, LEFT_BUTTON)
    assert slider.get_value() == 1
    drag_mouse(slider.track, (60, 10), (0, 10))
    assert slider.get_value() == -5


@pytest.mark.parametrize(
    ("text", "expected"), [("10", 4), ("-12", -5), ("2,5", 2.5), ("1.26", 1.3), ("3 mm", 3), ("-", 1)]
)
def test_number_box_reads_whole_typed_number(slider, text, expected):
    type_text(slider.spin_box, text + "\r")
    assert slider.get_value() == expected
