"""The real window, driven and timed for `faceage bench`. It prints one JSON row for each figure.

python -m faceage_gui.benchmarks.gui.window use|opens PHOTO LAUNCH_TIME
"""

import json
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QWidget

from faceage_gui.benchmarks.gui.timing import (
    SignalCounter,
    StallMonitor,
    measure_frame_rates,
    run_event_loop,
    wait_until,
)
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.ui import app
from faceage_gui.ui.widgets.section import Section
from faceage_gui.ui.widgets.slider import Slider

DRAG_SECONDS = 2.0
SLIDER_RANGES = (
    ("Age", "Age", 5, 85),
    *(("Pose", axis, -25, 25) for axis in ("Yaw", "Pitch", "Roll")),
    ("Edit", "Hump", -4, 2),
)


def print_measurement(name: str, value: float, unit: str) -> None:
    print(json.dumps([name, value, unit]), flush=True)


class WindowBenchmark:
    def __init__(self, launch_time: float) -> None:
        self.window = window = app.show_main_window()
        self.session, self.shell = window.session, window.shell
        window.resize(1280, 720)
        self._errors: list[str] = []
        self.session.error_reported.connect(lambda text, _: self._errors.append(text))
        wait_until(window.windowHandle().isExposed)
        print_measurement("window on screen", time.time() - launch_time, "s")
        self.stall_monitor = StallMonitor()
        wait_until(lambda: window.startup.is_finished)
        print_measurement("ready, with the 3D view", time.time() - launch_time, "s")
        if self.shell.head_pane.viewport is None:
            raise FaceAgeError("the window's benchmark needs OpenGL")
        self.viewport_frames = SignalCounter(self.shell.head_pane.viewport.frame_drawn)  # type: ignore[attr-defined]
        self.image_frames = SignalCounter(self.shell.photo_pane.views["Result"].frame_drawn)  # type: ignore[attr-defined]
        self.session.document_opened.connect(self.viewport_frames.reset_count)

    def wait_until_idle(self) -> None:
        for _ in range(2):  # views sharpen a moment after they stop
            run_event_loop(0.4)
            wait_until(lambda: self.session.is_idle)
        if self._errors:
            raise FaceAgeError(self._errors[0])

    def time_open(self, path: Path) -> float:
        """Open `path` and return the seconds until its head is drawn."""
        start, previous_document = time.perf_counter(), self.session.document
        previous_document.saved_step = previous_document.current_step
        self.window.file_controller.open_paths([path])
        wait_until(
            lambda: (
                (self.session.document is not previous_document and self.viewport_frames.emission_count) or self._errors
            )
        )
        return time.perf_counter() - start

    def time_action(self, action: Callable[[], object]) -> float:
        start = time.perf_counter()
        action()
        wait_until(lambda: not self.session.tasks.running)
        return time.perf_counter() - start

    def measure_camera_drag(self) -> None:
        orbit, button = self.shell.head_pane.viewport.orbit_control, Qt.MouseButton.RightButton  # type: ignore[union-attr]
        _send_mouse_event(orbit, QEvent.Type.MouseButtonPress, 200, button)
        rates = measure_frame_rates(
            lambda position: _send_mouse_event(orbit, QEvent.Type.MouseMove, 160 + 80 * position, button),
            [self.viewport_frames],
            2,
        )
        _send_mouse_event(orbit, QEvent.Type.MouseButtonRelease, 200, button)
        orbit.reset_view()
        print_measurement("camera alone", rates[0], "fps")

    def measure_slider_drag(self, panel_name: str, label: str, minimum: float, maximum: float) -> None:
        self.shell.show_panel(panel_name)
        if panel_name == "Pose":  # the slower case, with the PPLS plots
            for section in self.window.get_panel(panel_name).findChildren(Section):
                section.header.setChecked(True)
        slider = next(
            each for each in self.window.get_panel(panel_name).findChildren(Slider) if each.label.text() == label
        )
        steps_per_unit = slider.track.maximum() / slider.spin_box.maximum()
        self.wait_until_idle()
        start, frame_count = time.perf_counter(), self.image_frames.emission_count
        slider.track.setSliderDown(True)
        slider.track.setValue(round(maximum * steps_per_unit))
        wait_until(lambda: self.image_frames.emission_count > frame_count or self._errors)
        print_measurement(f"{label.lower()} slider, first picture", time.perf_counter() - start, "s")
        viewport_fps, image_fps = measure_frame_rates(
            lambda position: slider.track.setValue(round((minimum + position * (maximum - minimum)) * steps_per_unit)),
            [self.viewport_frames, self.image_frames],
            DRAG_SECONDS,
        )
        slider.track.setSliderDown(False)
        print_measurement(f"{label.lower()} slider, 3D head", viewport_fps, "fps")
        print_measurement(f"{label.lower()} slider, photo", image_fps, "fps")
        self.session.undo_step()

    def measure_interaction(self, photo_path: Path) -> None:
        print_measurement("first open to head", self.time_open(photo_path), "s")
        self.wait_until_idle()
        print_measurement("longest stall while starting", self.stall_monitor.pop_max_stall_ms(), "ms")
        durations = []
        for _ in range(3):
            durations.append(self.time_open(photo_path))
            self.wait_until_idle()
        print_measurement("open to head", sorted(durations)[1], "s")
        self.measure_camera_drag()
        for slider in SLIDER_RANGES:
            self.measure_slider_drag(*slider)
        for name in self.shell.sidebar.panels:
            self.shell.show_panel(name)
            self.wait_until_idle()
        self.shell.show_panel("Age")
        next(
            each for each in self.window.findChildren(Slider) if each.label.text() == SLIDER_RANGES[0][1]
        ).spin_box.setValue(70)
        self.wait_until_idle()
        file_controller, project_path = self.window.file_controller, photo_path.with_suffix(".faceage")
        print_measurement(
            "export the aged photo",
            self.time_action(lambda: file_controller.export_file(photo_path.with_name("aged.jpg"))),
            "s",
        )
        project_path.unlink(missing_ok=True)  # or Save would report that it has changed
        self.session.document.path = project_path
        print_measurement("save the project", self.time_action(file_controller.saver.save_project), "s")
        print_measurement("open the project", self.time_open(project_path), "s")
        self.wait_until_idle()
        print_measurement("longest stall in use", self.stall_monitor.pop_max_stall_ms(), "ms")

    def measure_memory_growth(self, photo_path: Path, open_count: int = 50, warm_up_count: int = 5) -> None:
        resident_page_counts = []
        for _ in range(warm_up_count + open_count):
            self.time_open(photo_path)
            wait_until(lambda: self.session.is_idle)
            resident_page_counts.append(int(Path("/proc/self/statm").read_text().split()[1]))
        print_measurement(
            f"memory growth over {open_count} opens",
            100 * (max(resident_page_counts[-warm_up_count:]) / max(resident_page_counts[:warm_up_count]) - 1),
            "%",
        )

    def close(self) -> None:
        self.session.document.saved_step = self.session.document.current_step
        self.window.close()


def _send_mouse_event(widget: QWidget, event_type: QEvent.Type, x: float, button: Qt.MouseButton) -> None:
    position = QPointF(x, 200)
    QApplication.sendEvent(
        widget, QMouseEvent(event_type, position, position, button, button, Qt.KeyboardModifier.NoModifier)
    )


def main(scenario: str, photo_path: str, launch_time: str) -> None:
    import_module("faceage_gui.cli.app")  # the real start goes through the command line
    app.create_application()
    benchmark = WindowBenchmark(float(launch_time))
    try:
        {"use": benchmark.measure_interaction, "opens": benchmark.measure_memory_growth}[scenario](Path(photo_path))
    finally:
        benchmark.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
