import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from faceage_gui.document.state import Workspace
from support.window import compute_mean_difference, grab_screen_region, grab_widget, wait_until, wait_until_idle


def get_visible_layout(window):
    sidebar, tabs = window.shell.sidebar, window.shell.photo_pane.tabs
    buttons = sorted((button for button in sidebar.buttons.values() if button.isVisible()), key=lambda each: each.y())
    views = [tabs.tabText(index) for index in range(tabs.count()) if tabs.isTabVisible(index)]
    return [button.text() for button in buttons], views


def get_selection(window):
    return window.session.workspace, window.shell.sidebar.current_panel_name, window.shell.photo_pane.current_view_name


def test_workspace_shortcuts_show_only_panels_views_and_actions_of_workspace(sample_window):
    wait_until(sample_window.isActiveWindow, 10)

    def switch_workspace(key):
        QTest.keyClick(sample_window, key, Qt.KeyboardModifier.ControlModifier)
        wait_until_idle(sample_window)
        return {action.text() for action in sample_window.shell.actions() if action.isVisible()}

    actions = switch_workspace(Qt.Key.Key_2)
    assert get_selection(sample_window) == (Workspace.PLAN, "Edit", "Result")
    assert get_visible_layout(sample_window) == (
        ["Edit", "Measure", "Photo", "Landmarks", "Masks", "Fit"],
        ["Result", "Landmarks", "Masks", "Fit"],
    )
    assert actions & {"PDF report…", "Age strip…"} == {"PDF report…"}
    QTest.keyClick(sample_window, Qt.Key.Key_2, Qt.KeyboardModifier.AltModifier)
    wait_until(sample_window.get_panel("Measure").isVisible, 10)

    actions = switch_workspace(Qt.Key.Key_3)
    assert get_visible_layout(sample_window) == (["Landmarks", "Photo"], ["Landmarks"])
    assert not actions & {"PDF report…", "Age strip…", "3D head…"}
    editor = sample_window.get_panel("Landmarks").editor
    assert not sample_window.shell.head_pane.isVisible()
    screen_image = grab_screen_region(editor)
    assert editor.width() == sample_window.width() - sample_window.shell.sidebar.width()
    assert screen_image.std() > 40
    assert compute_mean_difference(screen_image, grab_widget(editor)) < 1

    actions = switch_workspace(Qt.Key.Key_1)
    assert get_selection(sample_window) == (Workspace.AGE, "Age", "Result")
    assert actions & {"PDF report…", "Age strip…"} == {"Age strip…"}
    assert grab_screen_region(sample_window.shell.head_pane.viewport).std() > 20
    assert (sample_window.session.document.undo_label, sample_window.isWindowModified()) == (None, False)


def test_saved_plan_reopens_on_edit_panel_and_edited_photo(sample_window, tmp_path):
    session, result_view = sample_window.session, sample_window.shell.photo_pane.views["Result"]
    original_image = grab_widget(result_view)
    session.set_workspace(Workspace.PLAN)
    sample_window.get_panel("Edit").control_rows["jaw.width"].sliders["both"].spin_box.setValue(12)
    sample_window.shell.show_panel("Fit")
    session.document.path = tmp_path / "plan.faceage"
    sample_window.menus.save_action.trigger()
    wait_until_idle(sample_window)
    session.set_workspace(Workspace.AGE)
    session.request_open([tmp_path / "plan.faceage"])
    wait_until_idle(sample_window)
    assert get_selection(sample_window) == (Workspace.PLAN, "Edit", "Result")
    assert sample_window.menus.workspace_actions[Workspace.PLAN].isChecked()
    assert result_view.isVisible()
    assert result_view.edited_overlay is not None
    assert compute_mean_difference(grab_widget(result_view), original_image) > 0.1


def test_directory_opens_in_delineate(window, sample_path, tmp_path):
    shutil.copy(sample_path, tmp_path)
    window.session.request_open([tmp_path])
    wait_until_idle(window)
    assert get_selection(window) == (Workspace.DELINEATE, "Landmarks", "Landmarks")
    assert window.get_panel("Landmarks").directory_controller.thumbnail_strip.isVisible()
    assert not window.shell.head_pane.isVisible()


@pytest.mark.parametrize(("panel_name", "plot_name"), [("Age", "trajectory_plot"), ("Pose", "weights_view")])
def test_plot_is_hidden_until_section_is_clicked(sample_window, panel_name, plot_name):
    sample_window.shell.show_panel(panel_name)
    section = plot = getattr(sample_window.get_panel(panel_name), plot_name)
    assert not plot.isVisible()
    while not hasattr(section, "header"):
        section = section.parent()
    section.header.click()
    assert plot.isVisible()
