"""The mask brush, in the real window."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.ui.masks.overlay import CLASS_STYLES
from faceage_gui.ui.panels import masks
from support.window import LEFT_BUTTON, drag_mouse, grab_widget, wait_until, wait_until_idle

HAIR_POINT, SKIN_POINT, BACKGROUND_POINT = (400, 150), (280, 520), (170, 680)
STROKE_ENDS = np.array([(350, 150), (450, 150)])
STROKE_REGION = np.s_[140:160, 360:440]


@pytest.fixture
def panel(sample_window):
    sample_window.shell.show_panel("Masks")
    wait_until(sample_window.isActiveWindow, 10)
    return sample_window.get_panel("Masks")


def drag_over_hair(editor, **options):
    drag_mouse(editor, *editor.map_to_widget(STROKE_ENDS), **options)


def get_displayed_class(editor, point):
    x, y = np.rint(editor.map_to_widget(np.array(point))).astype(int)
    colour = grab_widget(editor)[y, x].astype(int)
    return next((key for key, style in CLASS_STYLES.items() if np.abs(colour - style.colour).max() < 30), None)


def get_strokes(window):
    return window.session.visit.selected_observation.mask_strokes


def measure_hair_brightness(window):
    wait_until_idle(window)
    return window.session.project_evaluator.render_image()[STROKE_REGION].mean()


def test_headwear_stroke_stops_greying_and_survives_undo_redo_save_and_reopen(sample_window, panel, tmp_path):
    session = sample_window.session
    original = measure_hair_brightness(sample_window)
    session.commit_visit("Age", replace(session.visit, age=replace(session.visit.age, target=80, shape=0)))
    greyed = measure_hair_brightness(sample_window)
    assert greyed > original + 40

    panel.size_slider.spin_box.setValue(60)
    QTest.keyClick(sample_window, Qt.Key.Key_W)
    drag_over_hair(panel.editor)
    assert session.document.undo_label == "Paint headwear"
    painted = measure_hair_brightness(sample_window)
    assert painted == pytest.approx(original, abs=3)

    session.undo_step()
    assert (session.document.undo_label, measure_hair_brightness(sample_window)) == ("Age", greyed)
    session.redo_step()
    session.document.path = tmp_path / "hat.faceage"
    sample_window.menus.save_action.trigger()
    wait_until_idle(sample_window)
    sample_window.file_controller.close_document()
    session.request_open([tmp_path / "hat.faceage"])
    assert measure_hair_brightness(sample_window) == pytest.approx(painted, abs=1)

    sample_window.shell.show_panel("Masks")
    panel.clear_button.click()
    assert measure_hair_brightness(sample_window) == pytest.approx(greyed, abs=2)
    assert (get_strokes(sample_window), panel.clear_button.isEnabled()) == ((), False)
    session.undo_step()
    assert measure_hair_brightness(sample_window) == pytest.approx(painted, abs=1)


def test_overlay_shows_stroke_during_drag_before_refit_and_after_it(sample_window, panel):
    editor = panel.editor
    panel.opacity_slider.spin_box.setValue(100)
    classes = [get_displayed_class(editor, point) for point in (HAIR_POINT, SKIN_POINT, BACKGROUND_POINT)]
    assert classes == [FaceClass.HAIR, FaceClass.SKIN, FaceClass.BACKGROUND]

    panel.class_buttons[FaceClass.BACKGROUND].click()
    drag_over_hair(editor, step_count=1, release=False)
    assert (get_displayed_class(editor, HAIR_POINT), get_strokes(sample_window)) == (FaceClass.BACKGROUND, ())

    screen_position = editor.mapToGlobal(QPointF(*editor.map_to_widget(STROKE_ENDS[1])))
    height = editor.height()
    sample_window.shell.banner.show()
    wait_until(lambda: editor.height() < height, 10)
    assert editor.map_to_image(editor.mapFromGlobal(screen_position)) == pytest.approx(STROKE_ENDS[1])

    QTest.mouseRelease(editor, LEFT_BUTTON)
    assert sample_window.session.visit.is_stale
    assert get_displayed_class(editor, HAIR_POINT) is FaceClass.BACKGROUND
    wait_until_idle(sample_window)
    assert editor.mattes.strokes == get_strokes(sample_window) != ()
    assert get_displayed_class(editor, HAIR_POINT) is FaceClass.BACKGROUND
    sample_window.session.undo_step()
    assert get_displayed_class(editor, HAIR_POINT) is FaceClass.HAIR


def test_only_left_drag_with_selected_class_paints(sample_window, panel, monkeypatch):
    editor = panel.editor
    drag_over_hair(editor)
    editor.zoom_to_masks()
    for face_class, style in CLASS_STYLES.items():
        QTest.keyClick(sample_window, style.key.lower())
        assert (editor.brush_class, panel.class_buttons[face_class].isChecked()) == (face_class, True)
    QTest.keyClicks(editor, "]][")
    assert editor.brush_diameter_px == panel.size_slider.get_value() == 50

    QTest.mouseClick(editor, LEFT_BUTTON)
    QTest.mouseDClick(editor, LEFT_BUTTON)
    QTest.mouseRelease(editor, LEFT_BUTTON)
    drag_mouse(editor, (400, 300), (402, 301))
    drag_mouse(editor, (5, 300), (5, 400))  # beside the photo
    drag_over_hair(editor, button=Qt.MouseButton.RightButton)
    QTest.keyPress(editor, Qt.Key.Key_Space)
    drag_over_hair(editor)
    QTest.keyRelease(editor, Qt.Key.Key_Space)
    zoom = editor.zoom
    QTest.wheelEvent(
        sample_window.windowHandle(), QPointF(editor.mapTo(sample_window, editor.rect().center())), QPoint(0, 120)
    )
    assert editor.zoom > zoom
    QTest.keyClick(editor, Qt.Key.Key_F)

    drag_over_hair(editor, release=False)
    QTest.keyClick(editor, Qt.Key.Key_H)
    QTest.keyClick(editor, Qt.Key.Key_Escape)
    QTest.mouseRelease(editor, LEFT_BUTTON)
    assert editor.brush_class is FaceClass.CLOTHES

    monkeypatch.setattr(masks, "MAX_STROKE_COUNT", 0)
    drag_over_hair(editor)
    assert ["at most 0 strokes" in message for message in sample_window.error_messages] == [True]

    sample_window.shell.show_panel("Age")
    QTest.keyClick(sample_window, Qt.Key.Key_H)
    assert editor.brush_class is None
    assert (get_strokes(sample_window), sample_window.session.document.undo_label) == ((), None)
