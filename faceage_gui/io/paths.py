"""Comparison of file names, and references between files that hold no absolute path or user name."""

import os
from pathlib import Path, PurePosixPath, PureWindowsPath
from unicodedata import normalize

_HOME_PREFIX = "~/"


def normalise_name(name: str) -> str:
    """Normalise `name` as the file systems of Windows and macOS do to compare names."""
    return normalize("NFC", name).casefold()


def encode_reference(path: Path, directory: Path) -> str:
    """Return `path` relative to `directory`, or to `~` if that relative path would name the home directory."""
    path, directory, home = (Path(os.path.realpath(each)) for each in (path, directory, os.path.expanduser("~")))
    if path.is_relative_to(home) and not directory.is_relative_to(home):
        return _HOME_PREFIX + path.relative_to(home).as_posix()
    if path.anchor != directory.anchor:  # Windows has no relative path to another drive
        return path.name
    reference = path.relative_to(directory, walk_up=True).as_posix()
    return f"./{reference}" if reference.startswith(_HOME_PREFIX) else reference


def decode_reference(reference: str, directory: Path) -> Path:
    """Invert `encode_reference`. An absolute path is kept, or reduced to its name if it is another system's."""
    if reference.startswith(_HOME_PREFIX):
        return Path(os.path.expanduser(reference))
    is_absolute = PureWindowsPath(reference).is_absolute() or PurePosixPath(reference).is_absolute()
    if is_absolute and not Path(reference).is_absolute():
        reference = PureWindowsPath(reference).name
    return Path(os.path.normpath(directory / reference))
