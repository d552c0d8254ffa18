"""Coordination of processes that write the same file: a lock, and detection of changes since a read."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.reading import BYTES_PER_MB

LOCK_TIMEOUT_SECONDS = 30
_LOCK_POLL_INTERVAL_SECONDS = 0.01
_HASHED_TAIL_BYTES = 8 * BYTES_PER_MB

type FileVersion = str | None
"""None for a file that is missing or unreadable."""


class FileChangedError(FaceAgeError):
    """Another window or program has written the file since it was read."""


def read_file_version(path: Path) -> FileVersion:
    """Identify the content of `path`. Call it before reading, so that a concurrent write counts as a change.

    The hashed tail covers all of a landmark file, and a zip's central directory, which has each member's checksum.
    """
    if os.path.isfile(path):
        with suppress(OSError), path.open("rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(max(0, size - _HASHED_TAIL_BYTES))
            return f"{size} {hashlib.sha256(stream.read()).hexdigest()}"
    return None


def check_file_version(path: Path, expected_version: FileVersion) -> None:
    """Raise `FileChangedError` if `path` exists with another version than `expected_version`."""
    if read_file_version(path) not in (None, expected_version):
        raise FileChangedError(f"{path}: has been changed by another window or program since it was read")


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Exclude other processes that lock `path`. The lock is a file beside it, so it works on a network share."""
    from filelock import SoftFileLock, Timeout  # imports asyncio

    target = Path(os.path.realpath(path))
    lock_path = target.with_name(f".faceage-{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:8]}.lock")
    with ExitStack() as stack:
        try:
            lock = SoftFileLock(lock_path)
            stack.enter_context(lock.acquire(LOCK_TIMEOUT_SECONDS, _LOCK_POLL_INTERVAL_SECONDS))
        except Timeout as error:
            raise FaceAgeError(f"{path}: another program is writing it; if none is, delete {lock_path}") from error
        except OSError as error:
            raise FaceAgeError(f"{path}: cannot be written ({error.strerror or error})") from error
        yield
