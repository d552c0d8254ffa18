"""Records as a zip of JSON and .npy: the container of projects and trained models."""

import json
import math
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cache
from io import SEEK_END, BytesIO
from pathlib import Path
from typing import IO, Any, get_origin

import numpy as np
from cattrs import BaseValidationError

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.atomic import open_atomic
from faceage_gui.io.reading import BYTES_PER_MB, check_limit, open_input_file, wrap_parse_errors
from faceage_gui.io.schemas.conversion import (
    Migration,
    apply_migrations,
    create_converter,
    describe_validation_error,
    require_json_type,
)

INDEX_FILE_NAME = "index.json"
MAX_UNPACKED_BYTES = 2048 * BYTES_PER_MB
MAX_INDEX_BYTES = 50 * BYTES_PER_MB
MAX_COMPRESSION_RATIO = 0.8
MAX_MEMBER_COUNT = 60_000
MAX_INDEX_VALUE_COUNT = 1_000_000
_MAX_DIRECTORY_BYTES = 70 * MAX_MEMBER_COUNT  # an entry has 46 bytes and the member's name
_END_RECORD_SIGNATURE = b"PK\x05\x06"
_MAX_END_RECORD_BYTES = 22 + 65_535  # with the longest comment

type ContentCheck = Callable[[Path, Any, Callable[[str], IO[bytes]]], None]
"""Takes the archive's path, its JSON content and a function that opens a member. Raises `FaceAgeError` over a limit."""


def _is_array(hint: Any) -> bool:
    return hint is np.ndarray or get_origin(hint) is np.ndarray


@dataclass(frozen=True)
class ArchiveFormat[R]:
    """One file format, whose content at `version` is a `record_type`.

    migrations: one for each earlier version, from version 1 up.
    compact: store float32 arrays at half precision.
    max_bytes: a lower limit on the unpacked size than `MAX_UNPACKED_BYTES`.
    check_content: checks totals before any member is unpacked.
    """

    name: str
    version: int
    record_type: type[R]
    _: KW_ONLY
    migrations: tuple[Migration, ...] = ()
    compact: bool = False
    max_bytes: int | None = None
    check_content: ContentCheck | None = None

    def __post_init__(self) -> None:
        if len(self.migrations) != self.version - 1:
            raise ValueError(f"version {self.version} needs {self.version - 1} migrations; got {len(self.migrations)}")

    def write(self, path: Path, record: R, is_private: bool = False) -> None:
        """Write `record`, unless `read` would refuse it."""
        with open_atomic(path, is_private=is_private) as stream:
            self._write_members(stream, record)
            with zipfile.ZipFile(stream) as archive:
                try:
                    self._read_record(path, archive, read_members=False)
                except FaceAgeError as error:
                    raise FaceAgeError(f"{error}; not saved, since it could not be opened again") from error

    def _write_members(self, stream: IO[bytes], record: R) -> None:
        with zipfile.ZipFile(stream, "w") as archive:

            def store_bytes(data: bytes, suffix: str = "bin") -> str:
                name = f"{len(archive.filelist)}.{suffix}"
                archive.writestr(zipfile.ZipInfo(name), data, self._choose_compression(data))
                return name

            member_names: dict[int, str] = {}  # by id(), which is unique while `record` references the arrays

            def store_array(array: np.ndarray) -> str:
                if id(array) not in member_names:
                    member_names[id(array)] = store_bytes(self._encode_npy(array), "npy")
                return member_names[id(array)]

            converter = create_converter()
            converter.register_unstructure_hook(bytes, store_bytes)
            converter.register_unstructure_hook_func(_is_array, store_array)
            content = converter.unstructure(record, self.record_type)
            index = {"format": self.name, "version": self.version, "content": content}
            archive.writestr(zipfile.ZipInfo(INDEX_FILE_NAME), json.dumps(index, default=np.generic.item))

    def _encode_npy(self, array: np.ndarray) -> bytes:
        use_half_precision = self.compact and array.dtype == np.float32 and _fits_half_precision(array)
        stream = BytesIO()
        np.save(stream, array.astype(np.float16) if use_half_precision else array, allow_pickle=False)
        return stream.getvalue()

    def _choose_compression(self, data: bytes) -> int:
        """Deflate only members that shrink well, since inflating would dominate a model's load time."""
        is_compressible = self.compact and len(zlib.compress(data, 1)) < MAX_COMPRESSION_RATIO * len(data)
        return zipfile.ZIP_DEFLATED if is_compressible else zipfile.ZIP_STORED

    def read(self, path: Path) -> R:
        """Arrays stay writable, since numba would compile each kernel again for read-only arguments."""
        with (
            open_input_file(path, MAX_UNPACKED_BYTES + MAX_INDEX_BYTES) as stream,
            wrap_parse_errors(path, f"damaged, or not a {self.name}"),
        ):
            if _read_directory_size(stream) > _MAX_DIRECTORY_BYTES:  # zipfile would parse all of it
                raise FaceAgeError(f"{path}: exceeds the limit of {MAX_MEMBER_COUNT:,} members")
            with zipfile.ZipFile(stream) as archive:
                return self._read_record(path, archive)

    def _read_record(self, path: Path, archive: zipfile.ZipFile, read_members: bool = True) -> R:
        """Check the limits and the index. Without `read_members`, the record has None for arrays and bytes."""
        content = self._extract_content(path, self._read_index(path, archive))
        if self.check_content:
            self.check_content(path, content, lambda name: archive.open(_get_entry(archive, name)))
        converter = create_converter()
        read_bytes, read_array = (_read_bytes, _read_array) if read_members else (_skip_member, _skip_member)
        converter.register_structure_hook(bytes, _create_member_hook(archive, read_bytes))
        converter.register_structure_hook_func(_is_array, _create_member_hook(archive, read_array))
        try:
            return converter.structure(content, self.record_type)
        except BaseValidationError as error:
            raise FaceAgeError(f"{path}: damaged ({describe_validation_error(error)})") from error

    def _read_index(self, path: Path, archive: zipfile.ZipFile) -> Any:
        check_limit(path, len(archive.filelist), MAX_MEMBER_COUNT, "members")
        if _count_unpacked_bytes(archive) > (self.max_bytes or MAX_UNPACKED_BYTES):
            limit = f"{self.max_bytes // BYTES_PER_MB} MB" if self.max_bytes else "2 GB"
            raise FaceAgeError(f"{path}: unpacks to more than the limit of {limit}")
        check_limit(path, archive.getinfo(INDEX_FILE_NAME).file_size, MAX_INDEX_BYTES, f"bytes in {INDEX_FILE_NAME}")
        text = _read_bytes(archive, INDEX_FILE_NAME)
        # An upper bound, taken before parsing, which needs many times the text's size in memory.
        check_limit(path, sum(map(text.count, b",[{")), MAX_INDEX_VALUE_COUNT, f"values in {INDEX_FILE_NAME}")
        return json.loads(text)

    def _extract_content(self, path: Path, index: dict[str, Any]) -> Any:
        """Validate the top level of `index`, and return its content migrated to `self.version`."""
        if index["format"] != self.name:
            raise FaceAgeError(f"{path}: not a {self.name}")
        version = index.get("version")
        if type(version) is not int or version < 1:
            raise FaceAgeError(f"{path}: damaged (expected a positive integer @ version)")
        if version > self.version:
            raise FaceAgeError(f"{path}: saved by a newer FaceAge (format {version}); update to open it")
        if keys := index.keys() ^ {"format", "version", "content"}:
            key = min(keys)
            raise FaceAgeError(
                f"{path}: damaged ({'unknown' if key in index else 'missing'} key {key!r} @ {INDEX_FILE_NAME})"
            )
        return apply_migrations(index["content"], version, self.migrations)


@dataclass(frozen=True)
class ArchiveCodec[T, R]:
    """Reads and writes a runtime object through the record of `archive_format`."""

    archive_format: ArchiveFormat[R]
    encode: Callable[[T], R]
    decode: Callable[[R], T]
    is_private: bool = False

    def write(self, path: Path, value: T, is_private: bool = False) -> None:
        self.archive_format.write(path, self.encode(value), is_private or self.is_private)

    def read(self, path: Path) -> T:
        record = self.archive_format.read(path)
        try:
            return self.decode(record)
        except (FaceAgeError, TypeError, ValueError) as error:  # from a runtime class's own validation
            raise FaceAgeError(f"{path}: damaged ({error})") from error


def _fits_half_precision(array: np.ndarray) -> bool:
    return not (np.abs(array[np.isfinite(array)]) > np.finfo(np.float16).max).any()


def _read_directory_size(stream: IO[bytes]) -> int:
    """Return the central directory's size in bytes, from the zip's end record."""
    stream.seek(max(0, stream.seek(0, SEEK_END) - _MAX_END_RECORD_BYTES))
    tail = stream.read()
    start = tail.rindex(_END_RECORD_SIGNATURE)
    return int.from_bytes(tail[start + 12 : start + 16], "little")


def _skip_member(archive: zipfile.ZipFile, name: str) -> Any:
    return None


def _count_unpacked_bytes(archive: zipfile.ZipFile) -> int:
    return sum(entry.file_size for entry in archive.filelist)


def _create_member_hook(
    archive: zipfile.ZipFile, read: Callable[[zipfile.ZipFile, str], Any]
) -> Callable[[str, Any], Any]:
    """Each member is read once, so that naming one many times cannot bypass the limit."""
    read_cached = cache(lambda name: read(archive, name))
    return lambda name, _: read_cached(require_json_type(name, str))


def _get_entry(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    try:
        entry = archive.getinfo(name)
    except KeyError as error:
        raise ValueError(f"missing member {name!r}") from error
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("zipfile unpacks the other methods without a bound")
    return entry


def _read_bytes(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = _get_entry(archive, name)
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    entry = _get_entry(archive, name)
    with archive.open(entry) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize != entry.file_size - member.tell() or not dtype.itemsize:
            raise ValueError("the header does not describe the bytes after it")
        member.seek(0)
        array = np.lib.format.read_array(member, allow_pickle=False)
    return array.astype(np.float32) if array.dtype == np.float16 else array
