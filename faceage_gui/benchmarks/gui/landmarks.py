"""Timing of a landmark drag and of opening a directory in the window, for `faceage bench`.

python -m faceage_gui.benchmarks.gui.landmarks PHOTO DIRECTORY
"""

import json
import sys
import time
from math import cos, sin
from pathlib import Path

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from faceage_gui.benchmarks.gui.timing import run_event_loop, wait_until
from faceage_gui.ui import app
from faceage_gui.ui.landmarks.editor import LandmarkEditor
from faceage_gui.ui.panels.landmarks import LandmarksPanel

DRAG_SECONDS = 2.0
MOUTH_CORNER_INDEX = 87


def measure_drag_frame_rate(editor: LandmarkEditor) -> float:
    """Return frames per second, with the live refit and the 3D view running."""
    assert editor.landmarks
    x, y = editor.map_to_widget(editor.landmarks.points[MOUTH_CORNER_INDEX])
    button = Qt.MouseButton.LeftButton

    def send_mouse_event(event_type: QEvent.Type, angle: float) -> None:
        position = QPointF(x + 12 * sin(angle), y + 12 - 12 * cos(angle))
        QApplication.sendEvent(
            editor, QMouseEvent(event_type, position, position, button, button, Qt.KeyboardModifier.NoModifier)
        )

    send_mouse_event(QEvent.Type.MouseButtonPress, 0)
    frame_count, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < DRAG_SECONDS:
        send_mouse_event(QEvent.Type.MouseMove, 1 + 3 * elapsed)
        QApplication.processEvents()
        frame_count += 1
    send_mouse_event(QEvent.Type.MouseButtonRelease, 0)
    return frame_count / elapsed


def main(photo_path: Path, directory: Path) -> None:
    app.create_application()
    window = app.show_main_window()
    window.resize(1280, 720)
    session = window.session
    session.request_open([photo_path])
    wait_until(lambda: window.startup.is_finished and session.is_idle and session.evaluator is not None)
    window.shell.show_panel("Landmarks")
    panel = window.get_panel("Landmarks")
    assert isinstance(panel, LandmarksPanel)
    run_event_loop(0.5)
    frame_rate = measure_drag_frame_rate(panel.editor)
    session.undo_step()
    wait_until(lambda: session.is_idle)
    start = time.perf_counter()
    panel.directory_controller.open_directory(directory)
    wait_until(lambda: session.visit.selected_observation.path != photo_path)
    window.repaint()
    print(json.dumps({"drag": frame_rate, "directory": time.perf_counter() - start}))
    window.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
