"""Limits on a project's totals, checked on its JSON content before any array or photo is unpacked."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.images import MAX_PIXEL_COUNT, read_pixel_count
from faceage_gui.io.reading import check_limit

MAX_VISIT_PHOTO_COUNT = 8
MAX_PHOTO_COUNT = 500
MAX_SUBJECT_COUNT = 200
MAX_VISIT_COUNT = 500
MAX_PLAN_COUNT = 5_000
MAX_RULER_COUNT = 5_000
MAX_STROKE_COUNT = 20_000
MAX_TOTAL_PIXEL_COUNT = MAX_VISIT_PHOTO_COUNT * MAX_PIXEL_COUNT
"""The most that a project of version 1 can hold."""


def check_project_totals(path: Path, content: Any, open_member: Callable[[str], IO[bytes]]) -> None:
    """Raise `FaceAgeError` if a total exceeds its limit. Malformed content is left for the schema to report."""
    photos, subjects = _collect_items([content], "photos"), _collect_items([content], "subjects")
    visits = _collect_items(subjects, "visits")
    edits = [visit.get("edits") for visit in visits if isinstance(visit, dict)]
    plans = _collect_items(edits, "plans")
    check_limit(path, len(photos), MAX_PHOTO_COUNT, "photos")
    check_limit(path, len(subjects), MAX_SUBJECT_COUNT, "subjects")
    check_limit(path, len(visits), MAX_VISIT_COUNT, "visits")
    check_limit(path, len(plans), MAX_PLAN_COUNT, "plans")
    check_limit(path, len(_collect_items(edits, "rulers")), MAX_RULER_COUNT, "rulers")
    check_limit(path, len(_collect_items(plans, "strokes")), MAX_STROKE_COUNT, "strokes")
    for visit in visits:
        check_limit(path, len(_collect_items([visit], "observations")), MAX_VISIT_PHOTO_COUNT, "photos in a visit")
    pixel_count = 0
    for photo in photos:
        with suppress(FaceAgeError, KeyError, TypeError, ValueError), open_member(photo["data"]) as stream:
            pixel_count += read_pixel_count(stream)
        check_limit(path, -(-pixel_count // 10**6), MAX_TOTAL_PIXEL_COUNT // 10**6, "megapixels in all photos")


def _collect_items(parents: list[Any], key: str) -> list[Any]:
    """Concatenate the lists at `key` in `parents`."""
    values = (parent.get(key) for parent in parents if isinstance(parent, dict))
    return [item for value in values if isinstance(value, list) for item in value]
