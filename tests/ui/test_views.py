from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.render.draw import draw_head
from faceage_gui.ui import startup
from faceage_gui.ui.viewport_model import RenderStyle
from support.window import (
    compute_mean_difference,
    drag_mouse,
    find_slider,
    grab_screen_region,
    grab_widget,
    wait_until,
    wait_until_idle,
)


def commit_changes(window, **changes):
    window.session.commit_visit("Change", replace(window.session.visit, **changes))
    wait_until_idle(window)


def test_viewport_matches_software_render_and_styles_differ(sample_window):
    viewport, evaluator = sample_window.shell.head_pane.viewport, sample_window.session.evaluator
    commit_changes(sample_window, pose=Pose(35, 12, 8))
    drag_mouse(viewport.orbit_control, (200, 200), (230, 180), button=Qt.MouseButton.RightButton)
    screen_image = grab_screen_region(viewport)
    rendered_image = draw_head(
        evaluator.edited_vertices,
        evaluator.mesh,
        viewport.orbit_control.compute_camera(),
        screen_image.shape[1::-1],
        evaluator.texture,
    )
    on_head = rendered_image[..., 3] > 0
    assert on_head.mean() > 0.2
    assert compute_mean_difference(screen_image[on_head], rendered_image[on_head][:, :3]) < 2

    images = []
    for style in RenderStyle:
        sample_window.shell.head_pane.style_choice.select_value(style)
        images.append(grab_widget(viewport.plotter))
    assert all(compute_mean_difference(*pair) > 1 for pair in combinations(images, 2))


def test_orbit_in_age_workspace_updates_sliders_as_one_undo_step(sample_window):
    sample_window.shell.show_panel("Pose")
    start = sample_window.session.visit.effective_pose
    drag_mouse(sample_window.shell.head_pane.viewport.orbit_control, (200, 300), (260, 270))
    assert find_slider(sample_window.get_panel("Pose"), "Yaw").get_value() == pytest.approx(start.yaw + 21, abs=1)
    assert find_slider(sample_window.get_panel("Pose"), "Pitch").get_value() == pytest.approx(start.pitch + 10.5, abs=1)
    sample_window.session.undo_step()
    assert sample_window.session.visit.pose is None


def test_result_view_shows_original_left_of_split(sample_window):
    view = sample_window.shell.photo_pane.views["Result"]
    original, middle = grab_widget(view), view.width() // 2
    commit_changes(sample_window, age=AgeSettings(80))
    drag_mouse(view, (18, view.height() / 2), (middle, view.height() / 2))
    wiped = grab_widget(view)
    assert compute_mean_difference(wiped[50:, : middle - 20], original[50:, : middle - 20]) == 0
    assert compute_mean_difference(wiped[50:, middle + 20 :], original[50:, middle + 20 :]) > 2


def test_fit_view_shows_overlay_and_neutral_lighting(sample_window):
    sample_window.shell.show_panel("Fit")
    wait_until_idle(sample_window)
    figure = sample_window.get_panel("Fit").fit_view
    photo, overlay, neutral = (
        grab_widget(f)[60:, :290] for f in (figure.photo_view, figure.overlay_view, figure.neutral_view)
    )
    assert 1 < compute_mean_difference(photo, overlay) < compute_mean_difference(photo, neutral)
    sample_window.get_panel("Fit").opacity_slider.spin_box.setValue(0)
    assert compute_mean_difference(grab_widget(figure.overlay_view)[60:, :290], photo) < 3
    left, *_, right = (view.pyramid.image for view in figure.rotated_views)
    assert compute_mean_difference(left[:, ::-1], right) < 0.5 * compute_mean_difference(left, right)


def test_viewport_is_unchanged_after_being_hidden(sample_window):
    viewport = sample_window.shell.head_pane.viewport
    before = grab_screen_region(viewport)
    for panel in ("Fit", "Age"):
        sample_window.shell.show_panel(panel)
        wait_until_idle(sample_window)
    assert compute_mean_difference(grab_screen_region(viewport), before) < 1


def test_panels_fit_1280x720_and_shortcuts_are_unique(sample_window):
    for name, panel in sample_window.shell.sidebar.panels.items():
        sample_window.shell.show_panel(name)
        wait_until(panel.isVisible)
        assert panel.minimumSizeHint().width() <= panel.parentWidget().width(), name
    assert len(sample_window.shell.sidebar.panels) == 8
    assert (sample_window.width(), sample_window.height()) == (1280, 720)
    keys = Counter(key.toString() for action in sample_window.findChildren(QAction) for key in action.shortcuts())
    assert [key for key, count in keys.items() if count > 1] == []


def test_presentation_mode_hides_controls_until_escape(sample_window):
    wait_until(sample_window.isActiveWindow, 10)
    QTest.keyClick(sample_window, Qt.Key.Key_F5)
    assert not any(
        each.isVisible() for each in (sample_window.shell.sidebar, sample_window.menuBar(), sample_window.menus.toolbar)
    )
    QTest.keyClick(sample_window, Qt.Key.Key_Escape)
    assert sample_window.shell.sidebar.isVisible()


def test_window_without_opengl_shows_2d_views_and_notice(open_window, sample_visit, monkeypatch):
    monkeypatch.setattr(startup, "is_opengl_available", lambda: False)
    window = open_window()
    wait_until_idle(window)
    window.session.open_visit(sample_visit)
    wait_until_idle(window)
    view, notice = window.shell.photo_pane.views["Result"], window.shell.head_pane.placeholder_label
    original = grab_widget(view)
    commit_changes(window, pose=Pose(60))
    assert compute_mean_difference(grab_widget(view), original) > 5
    assert notice.isVisible()
    assert "OpenGL" in notice.text()
