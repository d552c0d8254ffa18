"""Input simulation and screenshots for the real window."""

import time

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from faceage_gui.ui.widgets.slider import HANDLE_WIDTH_PX, Slider

LEFT_BUTTON = Qt.MouseButton.LeftButton


def wait_until(condition, timeout_seconds=180):
    """Process events until `condition` holds. `timeout_seconds` allows for JIT compilation on a loaded machine."""
    end = time.monotonic() + timeout_seconds
    while True:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.AllEvents)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if condition():
            return
        assert time.monotonic() < end, f"condition not met within {timeout_seconds} s"
        time.sleep(0.004)


def wait_until_idle(window):
    wait_until(lambda: window.startup.is_finished and window.session.is_idle)


def grab_widget(widget):
    return _convert_to_array(widget.grab())


def grab_screen_region(widget):
    """Capture `widget` from the X server, which verifies that OpenGL's output reached the screen."""
    end, top_left = time.monotonic() + 0.1, widget.mapToGlobal(QPoint())
    wait_until(lambda: time.monotonic() > end)
    return _convert_to_array(
        QApplication.primaryScreen().grabWindow(0, top_left.x(), top_left.y(), widget.width(), widget.height())
    )


def _convert_to_array(pixmap):
    image = pixmap.toImage().convertToFormat(QImage.Format.Format_RGB32)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., 2::-1].copy()


def compute_mean_difference(first, second):
    return float(np.abs(first.astype(int) - second).mean())


def drag_mouse(widget, start, end, step_count=3, button=LEFT_BUTTON, release=True):
    points = [QPoint(*point) for point in np.rint(np.linspace(start, end, step_count + 1)).astype(int).tolist()]
    QTest.mousePress(widget, button, pos=points[0])
    for point in points[1:]:
        QTest.mouseMove(widget, point)
        QApplication.processEvents()
    if release:
        QTest.mouseRelease(widget, button, pos=points[-1])


def find_slider(parent, label):
    return next(each for each in parent.findChildren(Slider) if each.label.text() == label)


def drag_slider(control, value, **options):
    minimum, maximum = control.spin_box.minimum(), control.spin_box.maximum()
    start, end = (
        (
            HANDLE_WIDTH_PX / 2 + (each - minimum) / (maximum - minimum) * (control.track.width() - HANDLE_WIDTH_PX),
            control.track.height() / 2,
        )
        for each in (control.get_value(), value)
    )
    drag_mouse(control.track, start, end, **options)
