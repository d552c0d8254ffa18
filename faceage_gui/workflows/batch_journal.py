"""The state of a batch's output directory between runs: each photo's output stem, and the completed images."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from cattrs import BaseValidationError

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.paths import normalise_name
from faceage_gui.io.reading import BYTES_PER_MB, read_bytes
from faceage_gui.io.schemas.batch_journal import EntryValue, format_entry, parse_entry

JOURNAL_FILE_NAME = ".faceage-batch.jsonl"
_MAX_JOURNAL_BYTES = 500 * BYTES_PER_MB


class BatchJournal:
    """An append-only JSON Lines file, in which a kill can truncate only the last line."""

    def __init__(self, output_directory: Path) -> None:
        self._path = output_directory / JOURNAL_FILE_NAME
        self._entries: dict[str, EntryValue] = {}
        for line in read_bytes(self._path, _MAX_JOURNAL_BYTES).splitlines() if self._path.exists() else ():
            with suppress(ValueError, BaseValidationError):  # an invalid line only repeats a photo's work
                key, value = parse_entry(line)
                self._entries[key] = value

    def list_keys(self) -> list[str]:
        return list(self._entries)

    def get_entry(self, key: str) -> EntryValue:
        return self._entries.get(key)

    def append_entries(self, entries: Mapping[str, EntryValue]) -> None:
        lines = "".join(
            f"\n{format_entry(key, value)}" for key, value in entries.items() if self.get_entry(key) != value
        )
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as stream:
                stream.write(lines)
        except OSError as error:
            raise FaceAgeError(f"{self._path.parent}: cannot be written ({error.strerror})") from error
        self._entries.update(entries)

    def assign_stems(self, photo_paths: Sequence[Path]) -> list[tuple[str, str]]:
        """Return each photo's journal key and unique output stem: its own, with -2, -3, ... if a run has reserved that.

        Appending them as entries reserves the stems.
        """
        occurrence_counts: Counter[str] = Counter()
        keys = []
        for photo_path in photo_paths:
            relative_path = self._get_relative_path(photo_path)
            occurrence_counts[relative_path] += 1
            prefix = f"stem {occurrence_counts[relative_path]} "
            key = prefix + relative_path
            if key not in self._entries and relative_path.startswith(("../", photo_path.absolute().anchor)):
                key = prefix + hashlib.sha256(os.fsencode(relative_path)).hexdigest()  # it may contain a user name
            keys.append(key)
        stems = {
            key: stem
            for key, stem in self._entries.items()
            if key.startswith("stem ") and isinstance(stem, str) and _is_safe_stem(stem)
        }
        reserved = set(map(normalise_name, stems.values()))
        photo_stems = {normalise_name(photo_path.stem) for photo_path in photo_paths}
        # One counter for each stem, so that no number is tried twice and the time is linear.
        counters: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(2))
        for key, photo_path in zip(keys, photo_paths, strict=True):
            if key not in stems:
                numbered = (f"{photo_path.stem}-{number}" for number in counters[normalise_name(photo_path.stem)])
                available = (
                    stem
                    for stem in numbered
                    if normalise_name(stem) not in reserved and normalise_name(stem) not in photo_stems
                )
                stems[key] = next(available) if normalise_name(photo_path.stem) in reserved else photo_path.stem
                reserved.add(normalise_name(stems[key]))
        return [(key, stems[key]) for key in keys]

    def _get_relative_path(self, photo_path: Path) -> str:
        """Return `photo_path` relative to the output directory, so that both can be moved together."""
        with suppress(ValueError):  # Windows has no relative path to another drive
            return Path(os.path.relpath(os.path.realpath(photo_path), self._path.parent.resolve())).as_posix()
        return os.path.realpath(photo_path)


def _is_safe_stem(stem: str) -> bool:
    """Return whether `stem` stays inside the output directory; one from a damaged journal may not."""
    return "\0" not in stem and Path(stem).name == stem
