import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from faceage_gui.core.editing.controls import PRESETS, get_control_value
from faceage_gui.pipeline import measurement
from faceage_gui.ui import dialogs
from support.reports import extract_page_texts
from support.window import (
    LEFT_BUTTON,
    compute_mean_difference,
    drag_mouse,
    drag_slider,
    grab_widget,
    wait_until,
    wait_until_idle,
)


def show_panel(window, name):
    window.shell.show_panel(name)
    wait_until_idle(window)
    return window.get_panel(name)


def get_viewport(window):
    wait_until(lambda: window.shell.head_pane.viewport)
    return window.shell.head_pane.viewport


def grab_head(window):
    wait_until_idle(window)
    return grab_widget(get_viewport(window))


def project_landmark(window, name):
    """Where a named point of the edited head is drawn."""
    wait_until_idle(window)
    return (
        get_viewport(window)
        .orbit_control.compute_camera()
        .project_points(measurement.compute_plan_landmarks(window.session.evaluator)[1].surface_points[name])
    )


def press_key(window, key):
    window.activateWindow()
    wait_until(window.isActiveWindow, timeout_seconds=10)
    QTest.keyClick(window, key)
    wait_until_idle(window)


def measure_change(window, name):
    wait_until_idle(window)
    reading = next(each for each in measurement.measure_face(window.session.evaluator) if each.name == name)
    return reading.after - reading.before


def test_plan_is_applied_reported_saved_and_reopened(sample_window, tmp_path, monkeypatch):
    session, edit = sample_window.session, show_panel(sample_window, "Edit")
    photo = session.project_evaluator.render_image()
    press_key(sample_window, Qt.Key.Key_3)
    assert session.evaluator.pose.yaw == 90
    untouched = grab_head(sample_window)

    edit.plan_selector.preset_menu.actions()[0].trigger()
    drag_slider(edit.control_rows["nose.hump"].sliders["both"], -4)
    edit.control_rows["chin.projection"].sliders["both"].spin_box.setValue(5)
    assert get_control_value(session.visit.edits.plan, "nose.hump") == pytest.approx(-4, abs=0.2)
    assert edit.change_list.list_widget.count() == len(PRESETS["Reduction rhinoplasty"]) + 1
    assert measure_change(sample_window, "chin_projection") == pytest.approx(5, abs=0.5)
    changed = np.argwhere(np.abs(grab_head(sample_window).astype(int) - untouched).max(axis=2) > 60)[:, ::-1]
    for name in ("rhinion", "pogonion"):
        assert np.linalg.norm(changed - project_landmark(sample_window, name), axis=1).min() < 4

    measure = show_panel(sample_window, "Measure")
    row = measure.table.items_by_name["nasolabial_angle"]
    assert float(row.text(2)[:-1]) - float(row.text(1)[:-1]) > 3
    QTest.keyClicks(measure.report_form.name_edit, "<i>Ann</i> 3")
    measure.report_form.notes_edit.setPlainText("Открытый доступ & graft")
    targets = iter([tmp_path / "plan.pdf", tmp_path / "plan.faceage"])
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: next(targets))
    measure.report_form.save_button.click()
    wait_until_idle(sample_window)
    text = " ".join(" ".join(extract_page_texts(tmp_path / "plan.pdf")).split())
    for words in ("<i>Ann</i> 3", "Открытый доступ & graft", "Chin: projection ≈ +5.0 mm", row.text(2), "simulation"):
        assert words in text

    edits, after = session.visit.edits, session.evaluator.edited_vertices
    sample_window.menus.save_action.trigger()
    wait_until_idle(sample_window)
    sample_window.file_controller.close_document()
    session.request_open([tmp_path / "plan.faceage"])
    wait_until_idle(sample_window)
    assert session.visit.edits == edits
    np.testing.assert_allclose(session.evaluator.edited_vertices, after, atol=1e-4)
    assert compute_mean_difference(session.project_evaluator.render_image(), photo) > 0.01
    assert show_panel(sample_window, "Measure").report_form.name_edit.text() == "<i>Ann</i> 3"
    assert not sample_window.error_messages


def test_undo_reverts_plans_toggles_and_sides(sample_window):
    session, edit = sample_window.session, show_panel(sample_window, "Edit")
    start, row = session.visit.edits, edit.control_rows["nose.alar_width"]
    row.sliders["both"].spin_box.setValue(-4)
    row.link_button.click()
    assert row.sliders["right"].get_value() == -2
    row.sliders["left"].spin_box.setValue(-1)
    assert measure_change(sample_window, "alar_width") == pytest.approx(-3, abs=0.2)
    edit.change_list.list_widget.item(1).setCheckState(Qt.CheckState.Unchecked)
    assert measure_change(sample_window, "alar_width") == pytest.approx(-1, abs=0.2)
    edit.plan_selector.add_plan()
    edit.plan_selector.rename_plan("Plan 1")
    assert sample_window.error_messages == ["There is already a plan called Plan 1."]
    assert (measure_change(sample_window, "alar_width"), edit.plan_selector.plan_combo.count()) == (0, 2)
    for _ in range(4):
        session.undo_step()
    assert session.visit.edits == start
    assert not session.document.is_modified


def test_brush_and_profile_tools_follow_pointer(sample_window):
    session, edit, orbit = (
        sample_window.session,
        show_panel(sample_window, "Edit"),
        get_viewport(sample_window).orbit_control,
    )
    edit.sculpt_section.tool_choice.select_value("pull")
    cheek = project_landmark(sample_window, "malar_left")
    drag_mouse(orbit, cheek, cheek + np.array([0, 12]))
    assert measure_change(sample_window, "cheek_projection") > 0.3
    assert (session.visit.pose, session.document.undo_label) == (None, "Brush: pull")

    edit.sculpt_section.tool_choice.select_value("profile")
    chin = project_landmark(sample_window, "pogonion")
    drag_mouse(orbit, chin, chin + np.array([6, 0]))
    np.testing.assert_allclose(project_landmark(sample_window, "pogonion") - chin, (6, 0), atol=1.2)
    assert [stroke.tool for stroke in session.visit.edits.plan.strokes] == ["pull", "profile"]
    show_panel(sample_window, "Measure")
    assert session.viewport_model.tool is None


def test_ruler_calibrates_head_scale(sample_window):
    measure, orbit = show_panel(sample_window, "Measure"), get_viewport(sample_window).orbit_control
    measure.ruler_button.click()
    for side in ("right", "left"):
        QTest.mouseClick(
            orbit,
            LEFT_BUTTON,
            pos=QPoint(*np.rint(project_landmark(sample_window, f"pupil_{side}")).astype(int).tolist()),
        )
    wait_until_idle(sample_window)
    rows = measure.table.items_by_name
    ruler_mm, pupil_distance_mm = (float(rows[name].text(1)[1:-3]) for name in ("Ruler 1", "pupil_distance"))
    assert ruler_mm == pytest.approx(pupil_distance_mm, abs=1.5)

    measure_combo = measure.calibration_form.measure_combo
    assert measure_combo.width() > measure_combo.fontMetrics().horizontalAdvance("Intercanthal width") + 30
    measure.calibration_form.measure_combo.setCurrentText("Ruler 1")
    for length in (6, 58):
        measure.calibration_form.length_spin_box.setValue(length)
        measure.calibration_form.apply_button.click()
    wait_until_idle(sample_window)
    assert len(sample_window.error_messages) == 1
    assert rows["Ruler 1"].text(1) == "58.0 mm"


def test_comparison_shortcuts_toggle_overlays(sample_window, sample_visit):
    show_panel(sample_window, "Edit").control_rows["chin.projection"].sliders["both"].spin_box.setValue(8)
    press_key(sample_window, Qt.Key.Key_5)

    def count_red_pixels():
        image = grab_head(sample_window).astype(int)
        return np.sum((image[..., 0] - image[..., 1] > 90) & (image[..., 2] > image[..., 1]))

    for key in (Qt.Key.Key_G, Qt.Key.Key_M):
        unmarked = count_red_pixels()
        press_key(sample_window, key)
        assert count_red_pixels() > unmarked + 10
        press_key(sample_window, key)
    press_key(sample_window, Qt.Key.Key_B)
    both = grab_head(sample_window)[40:]
    left, right = both[:, : both.shape[1] // 2], both[:, -(both.shape[1] // 2) :]
    assert left.std() > 20
    assert 0 < compute_mean_difference(left, right) < 3
    assert "ml" in sample_window.get_panel("Edit").comparison.volume_label.text()

    press_key(sample_window, Qt.Key.Key_G)
    sample_window.session.open_visit(sample_visit)
    wait_until_idle(sample_window)
    viewport_model = sample_window.session.viewport_model
    assert (viewport_model.is_side_by_side, viewport_model.legend, list(viewport_model.overlays)) == (False, None, [])
