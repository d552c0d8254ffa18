"""Timing the window from inside its own event loop."""

import time
from collections.abc import Callable

from PySide6.QtCore import QEventLoop, QObject, Qt, QTimer, SignalInstance

from faceage_gui.core.errors import FaceAgeError

TIMEOUT_SECONDS = 300.0
MOUSE_INTERVAL_MS = 8


def wait_until(condition: Callable[[], object]) -> None:
    loop, deadline = QEventLoop(), time.perf_counter() + TIMEOUT_SECONDS
    poll_timer = QTimer(interval=2)
    poll_timer.timeout.connect(lambda: loop.quit() if condition() or time.perf_counter() > deadline else None)
    poll_timer.start()
    loop.exec()
    poll_timer.stop()
    if time.perf_counter() > deadline:
        raise FaceAgeError(f"the window benchmark timed out after {TIMEOUT_SECONDS:g} s")


def run_event_loop(seconds: float) -> None:
    deadline = time.perf_counter() + seconds
    wait_until(lambda: time.perf_counter() > deadline)


class SignalCounter(QObject):
    """Counts the emissions of a signal."""

    def __init__(self, signal: SignalInstance) -> None:
        super().__init__()
        self.emission_count = 0
        signal.connect(self._increment_count)

    def reset_count(self) -> None:
        self.emission_count = 0

    def _increment_count(self) -> None:
        self.emission_count += 1


class StallMonitor(QObject):
    """Measures the longest interval in which the GUI thread processed no timer event."""

    def __init__(self) -> None:
        super().__init__()
        self._last_tick_time, self._max_stall_seconds = time.perf_counter(), 0.0
        self._timer = QTimer(self, interval=4, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._record_tick)
        self._timer.start()

    def _record_tick(self) -> None:
        now = time.perf_counter()
        self._last_tick_time, self._max_stall_seconds = now, max(self._max_stall_seconds, now - self._last_tick_time)

    def pop_max_stall_ms(self) -> float:
        """Return the longest stall in milliseconds since the last call."""
        self._record_tick()
        max_stall_seconds, self._max_stall_seconds = self._max_stall_seconds, 0.0
        return 1000 * max_stall_seconds


def measure_frame_rates(
    set_position: Callable[[float], object], counters: list[SignalCounter], seconds: float
) -> list[float]:
    """Return each counter's rate in Hz while `set_position` sweeps 0..1 at the mouse's report rate for `seconds`."""
    start, initial_counts = time.perf_counter(), [counter.emission_count for counter in counters]
    mouse_timer = QTimer(interval=MOUSE_INTERVAL_MS, timerType=Qt.TimerType.PreciseTimer)
    mouse_timer.timeout.connect(lambda: set_position(abs((time.perf_counter() - start) * 1.5 % 2 - 1)))
    mouse_timer.start()
    run_event_loop(seconds)
    mouse_timer.stop()
    elapsed_seconds = time.perf_counter() - start
    return [
        (counter.emission_count - count) / elapsed_seconds
        for counter, count in zip(counters, initial_counts, strict=True)
    ]
