"""A parallel map over photos, in which one photo's failure does not stop the others."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

from faceage_gui.core.errors import Cancelled, FaceAgeError, Progress, ignore_progress

_MAX_BUFFERED_RESULTS_PER_WORKER = 16
_PARENT_POLL_INTERVAL_SECONDS = 0.2


def map_photos[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    get_path: Callable[[Item], Path | str] = str,
    worker_count: int | None = None,
    use_processes: bool = False,
    initializer: Callable[[], None] | None = None,
    is_ordered: bool = True,
    progress: Progress = ignore_progress,
) -> Generator[tuple[Item, Result | FaceAgeError]]:
    """Yield each of `items` with `function(item)`, or with its error, whose message names `get_path(item)`.

    worker_count: by default, one for each core.
    use_processes: `function` and `items` must then be picklable, and each new process first calls `initializer`.
    is_ordered: yield in the order of `items`; otherwise in the order of completion.
    progress: called after each yield. If it raises, or the generator is closed, the workers stop.
    """
    from joblib import Parallel, cpu_count, delayed

    worker_count = max(1, min(worker_count or cpu_count(), len(items)))
    options: dict[str, Any] = {"backend": "threading"}
    if use_processes and not getattr(sys, "frozen", False):  # a standalone application has no Python to start
        options = {"backend": "loky", "initializer": _initialise_process, "initargs": (os.getpid(), initializer)}
    # joblib buffers results without limit behind a slow photo or consumer, so an ordered map runs in chunks.
    chunk_size = _MAX_BUFFERED_RESULTS_PER_WORKER * worker_count if is_ordered else max(1, len(items))
    return_as = "generator" if is_ordered else "generator_unordered"
    completed_count = 0
    with _track_thread_calls(worker_count) as call_in_thread:
        task = delayed(_call_safely if options["backend"] == "loky" else partial(call_in_thread, _call_safely))
        for chunk in batched(enumerate(items), chunk_size, strict=False):
            results = Parallel(worker_count, batch_size=1, return_as=return_as, **options)(
                task(function, index, item, get_path(item)) for index, item in chunk
            )
            try:
                for index, result in results:
                    yield items[index], result
                    completed_count += 1
                    progress(completed_count / len(items), f"{completed_count} of {len(items)} photos")
            except BrokenExecutor as error:
                raise FaceAgeError(
                    "a worker process was killed, perhaps for lack of memory; run again with fewer --jobs"
                ) from error
            finally:
                with suppress(Cancelled):  # `close` would also stop the workers, but with a warning
                    results.throw(Cancelled())


def _call_safely[Item, Result](
    function: Callable[[Item], Result], index: int, item: Item, path: Path | str
) -> tuple[int, Result | FaceAgeError]:
    try:
        return index, function(item)
    except Cancelled:
        raise
    except Exception as error:  # a defect that one photo triggers must not abort a long run
        message = str(error) if isinstance(error, FaceAgeError) else f"unexpected {error!r}"
        return index, FaceAgeError(message if Path(path).name in message else f"{path}: {message}")


@contextmanager
def _track_thread_calls(worker_count: int) -> Iterator[Callable[..., object]]:
    """Yield a call wrapper, and on exit wait for its running calls: joblib abandons its threads when aborted."""
    semaphore, is_stopped = threading.Semaphore(worker_count), False

    def call_in_thread(function: Callable[..., object], *arguments: object) -> object:
        with semaphore:
            return None if is_stopped else function(*arguments)

    try:
        yield call_in_thread
    finally:
        is_stopped = True
        for _ in range(worker_count):
            semaphore.acquire()
        semaphore.release(worker_count)


def _initialise_process(parent_pid: int, initializer: Callable[[], None] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the whole process group; the parent handles it
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    if initializer:
        initializer()


def _exit_with_parent(parent_pid: int) -> None:
    if sys.platform == "win32":  # where `getppid` does not change when the parent exits
        import _winapi

        _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent_pid), _winapi.INFINITE)
    else:
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_INTERVAL_SECONDS)
    os._exit(1)
