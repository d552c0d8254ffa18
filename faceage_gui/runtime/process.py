"""Process-wide settings, applied by FaceAge's entry points and never on import."""

import atexit
import ctypes
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_BYTES_PER_MB = 1024**2
# By default glibc unmaps each freed image, and the next allocation faults its pages in again.
_THROUGHPUT_OPTIONS = {_M_MMAP_THRESHOLD: 32 * _BYTES_PER_MB, _M_TRIM_THRESHOLD: 256 * _BYTES_PER_MB}
# By default glibc keeps an arena for each thread, as large as the largest photo that the thread has processed.
_SMALL_HEAP_OPTIONS = {_M_ARENA_MAX: 1, _M_MMAP_THRESHOLD: 5 * _BYTES_PER_MB, _M_TRIM_THRESHOLD: 32 * _BYTES_PER_MB}


def limit_blas_threads() -> None:
    """Call before numpy is imported. The matrices are small, and idle BLAS threads busy-wait."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def ensure_jit_cache_directory() -> None:
    """Call before numba is imported, which fails without a writable cache, as in a container with no home."""
    directories = os.path.dirname(__file__), os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~"))
    if "NUMBA_CACHE_DIR" not in os.environ and not any(os.access(path, os.W_OK) for path in directories):
        os.environ["NUMBA_CACHE_DIR"] = cache_directory = tempfile.mkdtemp(prefix="faceage-")
        atexit.register(shutil.rmtree, cache_directory, ignore_errors=True)


def configure_allocator(is_long_running: bool = False) -> None:
    """Tune glibc's malloc for throughput or, if `is_long_running`, for a small heap. Call before any thread starts."""
    if mallopt := _get_libc_function("mallopt"):
        for option, value in (_SMALL_HEAP_OPTIONS if is_long_running else _THROUGHPUT_OPTIONS).items():
            mallopt(option, value)


def trim_heap() -> None:
    """Return freed memory to the operating system. Too slow for the GUI thread."""
    if malloc_trim := _get_libc_function("malloc_trim"):
        malloc_trim(0)


@cache
def _get_libc_function(name: str) -> Callable[..., int] | None:
    return getattr(ctypes.CDLL(None), name, None) if sys.platform == "linux" else None
