import os

import pytest

from faceage_gui.runtime import process
from faceage_gui.runtime.process import ensure_jit_cache_directory


def test_ensure_jit_cache_directory_creates_private_directory_only_if_none_is_writable(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    ensure_jit_cache_directory()
    assert not os.environ
    monkeypatch.setattr(os, "access", lambda *_: False)
    ensure_jit_cache_directory()
    assert os.stat(os.environ["NUMBA_CACHE_DIR"]).st_mode & 0o777 == 0o700


@pytest.mark.parametrize("is_long_running", [False, True])
def test_configure_allocator_limits_arenas_only_if_long_running(is_long_running, monkeypatch):
    options = {}
    monkeypatch.setattr(process, "_get_libc_function", {"mallopt": options.__setitem__}.get)
    process.configure_allocator(is_long_running)
    assert process._M_MMAP_THRESHOLD in options
    assert (process._M_ARENA_MAX in options) == is_long_running
