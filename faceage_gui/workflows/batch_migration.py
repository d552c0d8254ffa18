"""Recognition of a batch's own files in a directory that was written before FaceAge logged content hashes."""

import csv
from collections.abc import Iterable
from contextlib import suppress
from io import StringIO
from pathlib import Path

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.reading import BYTES_PER_MB, read_bytes
from faceage_gui.io.tables import encode_table, unescape_formula
from faceage_gui.workflows.batch_journal import JOURNAL_FILE_NAME, BatchJournal

RESULTS_FILE_NAME = "results.csv"
RESULT_COLUMNS = ("file", "status", "error", "age", "age_source", "faces", "warning")
HASHES_LOGGED_KEY = "hashes logged"
"""The journal has this key once the hash log covers the directory."""
_MAX_RESULTS_BYTES = 200 * BYTES_PER_MB


def list_unlogged_outputs(directory: Path, journal: BatchJournal, pending_paths: Iterable[Path]) -> list[Path]:
    """List the unedited outputs of earlier runs that logged no hashes. `pending_paths` are about to be written."""
    journal_path, results_path = directory / JOURNAL_FILE_NAME, directory / RESULTS_FILE_NAME
    if journal.get_entry(HASHES_LOGGED_KEY) or not journal_path.is_file():
        return []
    statuses = _read_unedited_statuses(results_path, journal)
    paths = [] if statuses is None else [results_path]
    # An image is written before its journal entry, so a later modification is the user's.
    end_time_ns = max(path.stat().st_mtime_ns for path in (journal_path, *paths))
    keys = journal.list_keys()
    image_paths = (directory / key for key in keys if key.endswith(".png") and Path(key).name == key)
    paths += [path for path in image_paths if path.is_file() and path.stat().st_mtime_ns <= end_time_ns]
    if not results_path.exists() or "waiting" in (statuses or ()):
        # An interrupted run leaves images that have a reserved stem but no entry yet.
        stems = {stem for key in keys if isinstance(stem := journal.get_entry(key), str)}
        paths += [
            path for path in pending_paths if path.stem.rpartition("_")[0] in stems and not journal.get_entry(path.name)
        ]
    return paths


def _read_unedited_statuses(path: Path, journal: BatchJournal) -> set[str] | None:
    """Return the statuses in the results table, or None unless its bytes are as a batch writes them for `journal`."""
    with suppress(FaceAgeError, ValueError, csv.Error):
        data = read_bytes(path, _MAX_RESULTS_BYTES)
        header, *rows = csv.reader(StringIO(data.decode("utf-8-sig"), newline=""))
        ages = [f"{float(name.removeprefix('to_')):g}" for name in header[len(RESULT_COLUMNS) :]]
        is_own_format = encode_table([*RESULT_COLUMNS, *(f"to_{age}" for age in ages)], rows) == data
        if is_own_format and ages and all(len(row) == len(header) and _is_unedited(row, journal) for row in rows):
            return {row[1] for row in rows}
    return None


def _is_unedited(row: list[str], journal: BatchJournal) -> bool:
    _, status, error, age, age_source, face_count, warning, *image_names = map(unescape_formula, row)
    if status != "ok":
        return status == ("failed" if error else "waiting") and not any(row[3:])
    entries = [journal.get_entry(name) for name in image_names]
    records = [record for entry in entries if isinstance(entry, dict) for record in entry.values()]
    is_recorded = any((str(each.age), str(each.faces), each.warning) == (age, face_count, warning) for each in records)
    return is_recorded and not error and age_source in ("given", "estimated")
