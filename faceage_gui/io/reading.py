"""Reading of users' files, with one error message for each cause of failure."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from faceage_gui.core.errors import FaceAgeError

BYTES_PER_MB = 1024**2

# The decoder's warnings would duplicate the errors raised here.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


@contextmanager
def open_input_file(path: Path, max_bytes: int) -> Iterator[BinaryIO]:
    """Open `path` for reading. Raise `FaceAgeError` unless it is a regular file of at most `max_bytes`."""
    try:
        if path.exists() and not path.is_file():
            raise FaceAgeError(f"{path}: {'is a directory, not a file' if path.is_dir() else 'not a regular file'}")
        with path.open("rb") as stream:
            if os.fstat(stream.fileno()).st_size > max_bytes:
                raise FaceAgeError(f"{path}: larger than the limit of {max_bytes / BYTES_PER_MB:.0f} MB")
            yield stream
    except FileNotFoundError as error:
        raise FaceAgeError(f"{path}: no such file") from error
    except OSError as error:
        raise FaceAgeError(f"{path}: cannot be read ({error.strerror or error})") from error


@contextmanager
def wrap_parse_errors(source: Path | str, message: str) -> Iterator[None]:
    """Re-raise any exception as a `FaceAgeError` with `message`: decoders raise arbitrary types on corrupt data."""
    try:
        yield
    except FaceAgeError:
        raise
    except MemoryError as error:
        raise FaceAgeError(f"{source}: needs more memory to read than is available") from error
    except Exception as error:
        raise FaceAgeError(f"{source}: {message}") from error


def read_bytes(path: Path, max_bytes: int) -> bytes:
    with open_input_file(path, max_bytes) as stream:
        return stream.read()


def read_text(path: Path, max_bytes: int) -> str:
    """Decode UTF-8, Windows-1252, or UTF-16 with a byte-order mark. Line endings are unchanged."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(read_bytes(path, max_bytes), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise FaceAgeError(f"{path}: not a text file; save it as UTF-8 text (CSV UTF-8 in Excel)")
    return text


def count_lines(text: str) -> int:
    """Count the lines of `text`, with LF, CRLF or CR endings, without splitting it."""
    return text.count("\n") + text.count("\r") - text.count("\r\n") + (not text.endswith(("\n", "\r")))


def check_limit(source: Path | str, count: int, max_count: int, unit: str) -> None:
    """Raise `FaceAgeError` if `count` exceeds `max_count`. `unit` is a plural noun."""
    if count > max_count:
        raise FaceAgeError(f"{source}: exceeds the limit of {max_count:,} {unit}")
