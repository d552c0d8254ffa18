import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from faceage_gui.io.mesh_reading import read_mesh
from faceage_gui.ui import dialogs
from support import faces
from support.window import (
    compute_mean_difference,
    drag_mouse,
    drag_slider,
    find_slider,
    grab_screen_region,
    grab_widget,
    wait_until,
    wait_until_idle,
)


def trigger_export(window, monkeypatch, action, path):
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: path)
    next(each for each in window.shell.menus["Export"].actions() if each.text().startswith(action)).trigger()
    wait_until_idle(window)


def test_window_fits_ages_rotates_exports_and_reopens_photo(window, sample_path, tmp_path, monkeypatch):
    session, shell = window.session, window.shell
    plotter, result_view = shell.head_pane.viewport.plotter, shell.photo_pane.views["Result"]

    monkeypatch.setattr(dialogs, "ask_open_paths", lambda *_: [sample_path])
    window.menus.open_action.trigger()
    wait_until_idle(window)
    assert (shell.sidebar.current_panel_name, shell.photo_pane.current_view_name) == ("Age", "Result")
    fitted, photographed = grab_screen_region(plotter), grab_widget(result_view)
    red, green, blue = fitted[fitted.shape[0] // 2 + 10, fitted.shape[1] // 2 + 40].astype(int)
    assert red > green > blue > 70, "the cheek is skin"
    assert fitted[5, 5].max() < 60

    QTest.mouseClick(shell.sidebar.buttons["Landmarks"], Qt.MouseButton.LeftButton)
    wait_until_idle(window)
    editor, before = window.get_panel("Landmarks").editor, session.evaluator.fitted_vertices
    points = session.visit.selected_observation.landmarks.points
    nose = int(np.linalg.norm(points - session.visit.selected_observation.detection.keypoints[2], axis=1).argmin())
    start = editor.map_to_widget(points[nose])
    end = start + np.array([6, 0])
    drag_mouse(editor, start, end, release=False)
    wait_until(lambda: np.abs(session.evaluator.fitted_vertices - before).max() > 1)
    assert session.document.is_previewing, "the head follows while the button is still down"
    QTest.mouseRelease(editor, Qt.MouseButton.LeftButton, pos=QPointF(*end).toPoint())
    wait_until_idle(window)
    assert session.visit.selected_observation.landmarks.is_manual.tolist().count(True) == 1
    assert not session.visit.is_stale
    assert np.allclose(editor.map_to_widget(session.visit.selected_observation.landmarks.points[nose]), end, atol=1.5)
    assert session.visit.reconstruction.fit.warnings == ()
    assert np.abs(session.evaluator.fitted_vertices - before).max() > 1
    window.menus.undo_action.trigger()
    wait_until_idle(window)
    assert np.array_equal(session.evaluator.fitted_vertices, before)
    window.menus.redo_action.trigger()

    shell.show_panel("Age")
    wait_until_idle(window)
    unaged_head = grab_screen_region(plotter)
    assert compute_mean_difference(grab_widget(result_view), photographed) == 0
    drag_slider(find_slider(window.get_panel("Age"), "Age"), 78)
    wait_until_idle(window)
    assert abs(session.visit.age.target - 78) <= 1
    aged_head, aged_image = grab_screen_region(plotter), grab_widget(result_view)
    assert compute_mean_difference(aged_head, unaged_head) > 2
    assert compute_mean_difference(aged_image, photographed) > 2

    shell.show_panel("Pose")
    drag_slider(find_slider(window.get_panel("Pose"), "Yaw"), 20)
    wait_until_idle(window)
    assert abs(session.visit.pose.yaw - 20) <= 1
    shell.show_panel("Age")
    wait_until_idle(window)
    rotated_head, rotated_image = grab_screen_region(plotter), grab_widget(result_view)
    assert compute_mean_difference(rotated_head, aged_head) > 3
    assert compute_mean_difference(rotated_image, aged_image) > 3

    trigger_export(window, monkeypatch, "Edited photo", tmp_path / "old.png")
    exported = faces.read_rgb_image(tmp_path / "old.png")
    assert exported.shape == faces.read_rgb_image(sample_path).shape
    assert np.array_equal(exported, session.project_evaluator.render_image())
    assert compute_mean_difference(exported, faces.read_rgb_image(sample_path)) > 3
    for name in ("head.obj", "head.glb"):
        trigger_export(window, monkeypatch, "3D head", tmp_path / name)
        assert np.allclose(
            np.ptp(read_mesh(tmp_path / name)[0], axis=0), np.ptp(session.evaluator.neutral_vertices, axis=0), atol=0.1
        )
    assert np.array_equal(faces.read_rgb_image(tmp_path / "head_texture.png"), session.evaluator.neutral_texture)

    assert window.isWindowModified()
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *_: tmp_path / "work.faceage")
    window.menus.save_action.trigger()
    wait_until_idle(window)
    assert not window.isWindowModified()
    window.file_controller.close_document()
    assert window.welcome_page.isVisible()
    session.request_open(window.file_controller.recent_files.paths[:1])
    wait_until_idle(window)
    assert window.windowTitle().startswith("work.faceage")
    assert compute_mean_difference(grab_screen_region(plotter), rotated_head) < 1
    assert np.array_equal(session.project_evaluator.render_image(), exported)
    assert compute_mean_difference(grab_widget(result_view), rotated_image) < 0.3 * compute_mean_difference(
        photographed, rotated_image
    )
    assert window.error_messages == []
