"""Progress reports for the JIT compilation of kernels, on their first use after installation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import override

from numba.core import event

COMPILATION_MESSAGE = "Compiling, on the first run only"


class _CompilationListener(event.Listener):
    def __init__(self, callback: Callable[[str | None], None]) -> None:
        self._callback, self._depth, self._kernel_count = callback, 0, 0

    @override
    def on_start(self, _: event.Event) -> None:
        self._depth += 1  # callees compile recursively; numba's compiler lock guards the counters
        if self._depth == 1:
            self._kernel_count += 1
            self._callback(f"{COMPILATION_MESSAGE} (part {self._kernel_count})")

    @override
    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._callback(None)


@contextmanager
def report_compilation(callback: Callable[[str | None], None]) -> Iterator[None]:
    """Call `callback` on the compiling thread with a message when each kernel starts, and None when it ends."""
    with event.install_listener("numba:compile", _CompilationListener(callback)):
        yield
