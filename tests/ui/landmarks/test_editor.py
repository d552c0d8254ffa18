import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from faceage_gui.core.landmarks.scheme import Landmarks
from faceage_gui.models.landmark_schemes import load_landmark_scheme
from faceage_gui.ui.landmarks.editor import LandmarkEditor
from faceage_gui.ui.landmarks.tools import ClickTool, GuidedClickTool
from support.window import LEFT_BUTTON, drag_mouse, grab_widget

Key, NO_MODIFIER = Qt.Key, Qt.KeyboardModifier.NoModifier


@pytest.fixture
def editor(qtbot):
    editor = LandmarkEditor()
    qtbot.addWidget(editor)
    editor.resize(700, 600)
    editor.show()
    editor.set_image(np.full((900, 800, 3), 90, np.uint8))
    points = load_landmark_scheme("frl189").mean_shape * 200 + (400, 400)
    uncertainty = np.zeros(189)
    uncertainty[[120, 74]] = 3, 2
    editor.set_landmarks(
        Landmarks(
            load_landmark_scheme("frl189"),
            points,
            np.zeros(189, bool),
            automatic_points=points,
            uncertainty=uncertainty,
        )
    )
    editor.edits = []
    editor.landmarks_edited.connect(lambda landmarks, label: editor.edits.append(label))
    return editor


def get_widget_position(editor, index):
    return editor.map_to_widget(editor.landmarks.points[index])


def send_click(editor, position):
    for event_type, buttons in (
        (QEvent.Type.MouseButtonPress, LEFT_BUTTON),
        (QEvent.Type.MouseButtonRelease, Qt.MouseButton.NoButton),
    ):
        QApplication.sendEvent(
            editor, QMouseEvent(event_type, QPointF(*position), QPointF(), LEFT_BUTTON, buttons, NO_MODIFIER)
        )


@pytest.mark.parametrize("zoom", [0.3, 1, 3.7, 40])
def test_click_maps_to_the_displayed_pixel(editor, zoom):
    image = np.zeros((901, 803, 3), np.uint8)
    image[597:604, 247:254] = 255
    editor.set_landmarks(None)
    editor.set_image(image)
    editor.zoom_by(zoom / editor.zoom)
    editor.centre_on(np.array([251.3, 599.1]))
    screenshot = grab_widget(editor)[..., 0].astype(float)
    screenshot[screenshot == screenshot[0, 0]] = 0
    screenshot[
        np.abs(np.arange(len(screenshot)) - len(screenshot) / 2) > (10 + 6 * zoom) * editor.devicePixelRatioF()
    ] = 0
    screenshot[
        :,
        np.abs(np.arange(screenshot.shape[1]) - screenshot.shape[1] / 2) > (10 + 6 * zoom) * editor.devicePixelRatioF(),
    ] = 0
    y, x = (np.mgrid[: screenshot.shape[0], : screenshot.shape[1]] * screenshot).sum(
        axis=(1, 2)
    ) / screenshot.sum() + 0.5
    clicked = []
    editor.set_tool(GuidedClickTool(load_landmark_scheme("frl189"), clicked.append))
    for position in (np.array([x, y]) / editor.devicePixelRatioF(), (10, 10), (500, 500)):
        send_click(editor, position)
    np.testing.assert_allclose(clicked[0][0], (250, 600), atol=0.55 / editor.zoom)


def test_wheel_zooms_about_the_cursor(editor):
    cursor = QPointF(123.5, 456.25)
    before, zoom = editor.map_to_image(cursor), editor.zoom
    wheel_state = Qt.MouseButton.NoButton, NO_MODIFIER, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(editor, QWheelEvent(cursor, cursor, QPoint(), QPoint(0, 600), *wheel_state))
    assert editor.zoom > 3 * zoom
    np.testing.assert_allclose(editor.map_to_image(cursor), before)


def test_drag_shows_magnifier_and_commits_one_edit(editor):
    start, before = get_widget_position(editor, 129).round(), editor.landmarks
    send_click(editor, start)
    assert (editor.selection, editor.edits) == ([129], [])
    corner = grab_widget(editor)[20:150, 20:150]
    drag_mouse(editor, start, start + np.array([12, -7]), release=False)
    assert (grab_widget(editor)[20:150, 20:150] != corner).any()
    QTest.mouseRelease(editor, LEFT_BUTTON, pos=QPoint(int(start[0]) + 12, int(start[1]) - 7))
    np.testing.assert_allclose((editor.landmarks.points - before.points)[129] * editor.zoom, (12, -7))
    assert (editor.edits, np.flatnonzero(editor.landmarks.is_manual).tolist()) == (["Move point"], [129])


def test_escape_cancels_drag(editor):
    before = editor.landmarks
    drag_mouse(editor, get_widget_position(editor, 129), get_widget_position(editor, 129) + 30, release=False)
    QTest.keyClick(editor, Key.Key_Escape)
    QTest.mouseRelease(editor, LEFT_BUTTON)
    assert (editor.landmarks, editor.edits) == (before, [])


def test_selection_box_handles_scale_and_rotate(editor):
    lips = list(range(87, 109))
    drag_mouse(
        editor,
        get_widget_position(editor, lips).min(axis=0) - (14, 1),
        get_widget_position(editor, lips).max(axis=0) + np.array([14, 2]),
    )
    assert editor.selection == lips

    def get_mouth_vector():
        return complex(*(editor.landmarks.points[93] - editor.landmarks.points[87]))

    width, box = get_mouth_vector(), editor.compute_selection_box()
    centre = (box.min_corner + box.max_corner) / 2
    drag_mouse(editor, box.max_corner, 2 * box.max_corner - centre)
    assert get_mouth_vector() / width == pytest.approx(2, abs=0.05)
    drag_mouse(editor, editor.compute_selection_box().rotation_handle, centre + np.array([100, 0]))
    assert get_mouth_vector() / width == pytest.approx(2j, abs=0.08)
    assert editor.edits == ["Scale points", "Rotate points"]


def test_keys_select_nudge_occlude_delete_and_reset_points(editor, qtbot):
    editor.activateWindow()
    editor.setFocus()
    qtbot.waitUntil(editor.hasFocus)
    before = editor.landmarks.points
    for key in (Key.Key_Tab, Key.Key_Tab, Key.Key_Left, Key.Key_Left, Key.Key_Down):
        QTest.keyClick(editor, key)
    np.testing.assert_allclose(editor.landmarks.points[1] - before[1], (-2, 1))
    for key in (Key.Key_N, Key.Key_H, Key.Key_N, Key.Key_Delete):
        QTest.keyClick(editor, key)
    landmarks = editor.landmarks
    assert (landmarks.is_occluded[120], landmarks.is_missing[74], len(landmarks.uncertain_indices)) == (True, True, 0)
    editor.step_selection(1)
    editor.step_selection(-1)
    send_click(editor, (30.5, 200.25))
    np.testing.assert_allclose(get_widget_position(editor, 74), (30.5, 200.25))
    QTest.keyClick(editor, Key.Key_R)
    np.testing.assert_allclose(editor.landmarks.points[74], before[74], atol=3)


def test_brightness_changes_display_but_not_image(editor):
    editor.set_brightness_contrast(0.5, 0)
    assert grab_widget(editor)[10, 350, 0] > 120
    assert editor.pyramid.image.max() == 90


@pytest.mark.parametrize("is_reselected", [False, True])
def test_drag_after_delete_moves_only_the_dragged_point(editor, is_reselected):
    editor.set_landmarks(Landmarks(editor.landmarks.scheme, editor.landmarks.points, np.ones(189, bool)))
    editor.set_selection([120])
    QTest.keyClick(editor, Key.Key_Delete)
    if is_reselected:
        editor.go_to_point(120)
    before, start = editor.landmarks.points, get_widget_position(editor, 129).round()
    drag_mouse(editor, start, start + np.array([0, 12]))
    assert editor.landmarks.is_missing[120]
    assert np.flatnonzero(np.nan_to_num(editor.landmarks.points - before).any(axis=1)).tolist() == [129]


def test_click_after_delete_leaves_the_point_missing(editor):
    editor.set_selection([120])
    QTest.keyClick(editor, Key.Key_Delete)
    send_click(editor, (30, 200))
    assert (editor.edits, editor.selection) == (["Mark points missing"], [])


def test_click_with_jitter_and_modified_keys_change_nothing(editor):
    start = get_widget_position(editor, 129).round()
    drag_mouse(editor, start, start + np.array([2, 2]))
    for key in (Key.Key_H, Key.Key_R, Key.Key_Delete, Key.Key_Return):
        QTest.keyClick(editor, key, Qt.KeyboardModifier.AltModifier)
    QTest.keyClick(editor, Key.Key_Left, Qt.KeyboardModifier.ControlModifier)
    assert (editor.selection, editor.edits) == ([129], [])


def test_double_click_is_one_tool_click(editor):
    clicks = []
    editor.set_tool(ClickTool("", clicks.append))
    send_click(editor, (30, 200))
    event_type = QEvent.Type.MouseButtonDblClick
    QApplication.sendEvent(
        editor, QMouseEvent(event_type, QPointF(30, 200), QPointF(), LEFT_BUTTON, LEFT_BUTTON, NO_MODIFIER)
    )
    assert len(clicks) == 1
