"""The paths of the landmark files beside a photo, and their lock."""

import filecmp
from contextlib import AbstractContextManager
from os.path import isfile
from pathlib import Path

from faceage_gui.io.concurrency import lock_file

SIDECAR_FORMATS = ("tem", "pts", "ljson")
"""The formats that are searched for beside a photo. Among sidecars that agree, the first is used."""


def list_suffix_spellings(format_name: str) -> tuple[str, ...]:
    """Return the suffix of `format_name` in each case that tools write it, lower case first."""
    return f".{format_name}", f".{format_name.upper()}", f".{format_name.title()}"


def list_sidecars(photo_path: Path) -> list[Path]:
    """List the existing sidecars of `photo_path` in the order of `SIDECAR_FORMATS`, each file once."""
    sidecar_paths = []
    for format_name in SIDECAR_FORMATS:
        suffixes = list_suffix_spellings(format_name)
        paths = [path for suffix in suffixes if isfile(path := photo_path.with_suffix(suffix))]
        if len(paths) > 1 and all(filecmp.cmp(paths[0], path, shallow=False) for path in paths[1:]):
            del paths[1:]  # a case-insensitive file system
        sidecar_paths += paths
    return sidecar_paths


def is_sidecar_path(path: Path, photo_path: Path) -> bool:
    """Whether a file at `path` is, or would be, a sidecar of `photo_path`."""
    is_adjacent = path.stem == photo_path.stem and path.parent.resolve() == photo_path.parent.resolve()
    return is_adjacent and path.suffix[1:].lower() in SIDECAR_FORMATS


def lock_sidecars(photo_path: Path) -> AbstractContextManager[None]:
    """Exclude other writers of any sidecar of `photo_path`, which may be a link into a read-only directory."""
    return lock_file(photo_path.with_suffix(".tem"))
