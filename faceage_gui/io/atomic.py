"""Atomic file replacement."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from faceage_gui.core.errors import FaceAgeError

PRIVATE_FILE_MODE = 0o600
PRIVATE_DIRECTORY_MODE = 0o700


@contextmanager
def open_atomic(path: Path, *, is_private: bool = False) -> Iterator[BinaryIO]:
    """Yield a stream to a temporary file that replaces `path` after it is flushed to disk.

    A link is written through, and an existing file keeps its mode. With `is_private` the mode is `PRIVATE_FILE_MODE`,
    unless the existing file is already closed to other users, as one shared with only its group is.
    """
    target = Path(os.path.realpath(path))
    temporary_path = target.parent / f".faceage-{secrets.token_hex(4)}.part"
    try:
        existing_mode = _read_replaceable_mode(target)
        mode = (
            PRIVATE_FILE_MODE
            if is_private and (existing_mode is None or existing_mode & stat.S_IRWXO)
            else existing_mode
        )
        target.parent.mkdir(PRIVATE_DIRECTORY_MODE if is_private else 0o777, parents=True, exist_ok=True)
        with open(temporary_path, "x+b", opener=lambda name, flags: os.open(name, flags, mode or 0o666)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if mode:
            with suppress(OSError):  # restores the bits that the umask cleared; FAT has no modes
                temporary_path.chmod(mode)
        temporary_path.replace(target)
    except FileExistsError as error:
        raise FaceAgeError(f"{path}: cannot be written ({error.filename} is not a directory)") from error
    except OSError as error:
        raise FaceAgeError(f"{path}: cannot be written ({error.strerror or error})") from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _read_replaceable_mode(target: Path) -> int | None:
    """Return the mode of `target`, if it exists. Raise `OSError` if it is read-only, which a rename would ignore."""
    if not target.exists():
        return None
    if not target.is_file():
        raise OSError(errno.EINVAL, "it is a directory" if target.is_dir() else "it is not a regular file")
    if not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    return stat.S_IMODE(target.stat().st_mode)


def check_writable(path: Path) -> None:
    """Raise the `FaceAgeError` that writing `path` would, as far as it can be known without writing."""
    try:
        target = Path(os.path.realpath(path))
        _read_replaceable_mode(target)
        directory = next((parent for parent in target.parents if parent.exists()), target)
        if not directory.is_dir():
            raise OSError(errno.ENOTDIR, f"{directory} is not a directory")
        if not os.access(directory, os.W_OK):
            raise OSError(errno.EACCES, f"{directory} is read-only")
    except (OSError, ValueError) as error:
        raise FaceAgeError(f"{path}: cannot be written ({getattr(error, 'strerror', None) or error})") from error


def write_bytes(path: Path, data: bytes, *, is_private: bool = False) -> None:
    with open_atomic(path, is_private=is_private) as stream:
        stream.write(data)
