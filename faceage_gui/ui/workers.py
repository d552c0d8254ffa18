"""Background jobs. Every callback runs on the GUI thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from faceage_gui.core.errors import Cancelled, Progress
from faceage_gui.runtime.process import trim_heap

SuccessCallback = Callable[[Any], object]
ErrorCallback = Callable[[BaseException], object]

MAX_THREAD_COUNT = 16
_EXECUTOR = ThreadPoolExecutor(MAX_THREAD_COUNT, "faceage")


class WorkerPool(QObject):
    """Runs functions in threads and calls back when each has ended."""

    _job_finished = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: dict[Future[Any], Callable[[Future[Any]], None]] = {}
        self._is_closed = False
        self._job_finished.connect(self._invoke_callback, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def submit_job(self, function: Callable[[], Any], on_finished: Callable[[Future[Any]], None]) -> None:
        if not self._is_closed:
            future = _EXECUTOR.submit(function)
            self._running[future] = on_finished
            future.add_done_callback(self._emit_finished)

    def _emit_finished(self, future: Future[Any]) -> None:
        if not self._is_closed:
            self._job_finished.emit(future)

    def _invoke_callback(self, future: Future[Any]) -> None:
        if callback := self._running.pop(future, None):
            callback(future)

    def close(self) -> None:
        """Wait for the running jobs, without invoking their callbacks."""
        self._is_closed = True
        wait(self._running)
        self._running.clear()


class CoalescingWorker:
    """Runs one job at a time and keeps only the latest pending one, for inputs that change faster than it computes."""

    def __init__(self, pool: WorkerPool, on_success: SuccessCallback, on_error: ErrorCallback) -> None:
        self._pool, self._on_success, self._on_error = pool, on_success, on_error
        self._pending_job: Callable[[], Any] | None = None
        self._is_result_needed = False
        self.is_busy = False

    def submit_job(self, function: Callable[[], Any]) -> None:
        self._pending_job = function
        self._start_pending_job()

    def discard_jobs(self) -> None:
        """Discard the pending job and the result of the running one."""
        self._pending_job, self._is_result_needed = None, False

    def _start_pending_job(self) -> None:
        if self._pending_job and not self.is_busy:
            job, self._pending_job = self._pending_job, None
            self.is_busy = self._is_result_needed = True
            self._pool.submit_job(job, self._on_job_finished)

    def _on_job_finished(self, future: Future[Any]) -> None:
        is_result_needed, self.is_busy = self._is_result_needed, False
        self._start_pending_job()  # first, so that it computes while this result is drawn
        error = future.exception()
        if is_result_needed and error is None:
            self._on_success(future.result())
        elif is_result_needed and error and not isinstance(error, Cancelled):
            self._on_error(error)


@dataclass(eq=False)
class Task:
    """A job with progress and cancellation. If `is_persistent`, it outlives the open document."""

    label: str
    is_persistent: bool = False
    can_cancel: bool = True
    progress_fraction: float = 0.0
    step_label: str = ""
    is_cancelled: bool = False

    def request_cancel(self) -> None:
        self.is_cancelled = self.can_cancel

    def report_progress(self, fraction: float, step_label: str) -> None:
        if self.is_cancelled:
            raise Cancelled
        self.progress_fraction, self.step_label = fraction, step_label


class TaskManager(QObject):
    """The tasks that are running, oldest first."""

    changed = Signal()

    def __init__(self, pool: WorkerPool) -> None:
        super().__init__(pool)
        self._pool = pool
        self.running: list[Task] = []

    @property
    def latest_task(self) -> Task | None:
        return next((task for task in reversed(self.running) if not task.is_cancelled), None)

    def start_task(
        self,
        task: Task,
        function: Callable[[Progress], Any],
        on_success: SuccessCallback | None,
        on_error: ErrorCallback,
    ) -> Task:
        def on_finished(future: Future[Any]) -> None:
            self.running.remove(task)
            self.changed.emit()
            error = future.exception()
            if task.is_cancelled or isinstance(error, Cancelled):
                return
            if error:
                on_error(error)
            elif on_success:
                on_success(future.result())

        def run_job() -> Any:
            trim_heap()
            return function(task.report_progress)

        self.running.append(task)
        self._pool.submit_job(run_job, on_finished)
        self.changed.emit()
        return task
