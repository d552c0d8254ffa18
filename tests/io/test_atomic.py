import errno
import os
import random
import signal
import subprocess
import sys
import time

import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.atomic import open_atomic, write_bytes

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions, links and signals")


def test_write_bytes_on_full_disk_keeps_old_file_and_removes_temporary(tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_bytes(tmp_path / "a", b"old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(FaceAgeError, match="No space left"):
        write_bytes(tmp_path / "a", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"old")]


def test_write_bytes_preserves_mode_and_symlink(tmp_path):
    write_bytes(tmp_path / "a", b"old")
    (tmp_path / "a").chmod(0o660)
    (tmp_path / "link").symlink_to("a")
    write_bytes(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "a").read_bytes() == b"new"
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o660


def test_open_atomic_creates_private_file_with_mode_600(tmp_path):
    with open_atomic(tmp_path / "recovery" / "a", is_private=True) as stream:
        assert os.fstat(stream.fileno()).st_mode & 0o777 == 0o600
    assert (tmp_path / "recovery" / "a").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "recovery").stat().st_mode & 0o777 == 0o700


def test_write_bytes_refuses_non_regular_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {
        "": "is a directory",
        "pipe": "not a regular file",
        "pipe/a": "pipe is not a directory",
    }.items():
        with pytest.raises(FaceAgeError, match=cause):
            write_bytes(tmp_path / name, b"")
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize(("mode", "expected_mode"), [(0o644, 0o600), (0o660, 0o660)])
def test_private_write_removes_access_for_others_and_keeps_group_mode(mode, expected_mode, tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "a").chmod(mode)
    write_bytes(tmp_path / "a", b"new", is_private=True)
    assert (tmp_path / "a").stat().st_mode & 0o777 == expected_mode


WRITER_SCRIPT = """
import itertools, os, pathlib, sys
import numpy as np
from faceage_gui.io.archive import ArchiveFormat
archive_format = ArchiveFormat("test", 1, list[np.ndarray])
for line in sys.stdin:
    if child_pid := os.fork():
        os.waitpid(child_pid, 0)
        arrays = archive_format.read(pathlib.Path(sys.argv[1]))
        print(len(arrays), len(np.unique(arrays)), flush=True)
    else:
        for version in itertools.count():
            archive_format.write(pathlib.Path(sys.argv[1]), [np.full(10_000, version)] * 8)
            if not version:
                print(os.getpid(), flush=True)
"""


def test_archive_stays_valid_after_sigkill_during_write(tmp_path):
    rng = random.Random(0)
    command = [sys.executable, "-c", WRITER_SCRIPT, tmp_path / "work"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        for _ in range(100):
            process.stdin.write("\n")
            writer_pid = int(process.stdout.readline())
            time.sleep(rng.uniform(0, 0.005))
            os.kill(writer_pid, signal.SIGKILL)
            assert process.stdout.readline() == "8 1\n"
    assert list(tmp_path.glob("*.part")), "no SIGKILL interrupted a write"
