"""Coordinates and point numbers as text."""

import re
from collections.abc import Collection
from math import isnan, nan
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.landmark_files.specimen import MAX_POINT_COUNT
from faceage_gui.io.tables import MISSING_VALUE_MARKERS, parse_number

MAX_COORDINATE = 1e9
DECIMAL_COUNT = 8
MISSING_SENTINELS = (-1, -99, -999, -9999)
STANDARD_POINT_COUNTS = (68, 106, 179, 189, 468, 478)
NUMBERED_NAME = re.compile(r"(\D*)(\d{1,9})")

# With more digits before the mark, digit grouping would put the point outside almost any photo.
_POSSIBLY_GROUPED = re.compile(r"[+-]?[1-9][.,]\d{3}")


def parse_coordinate(text: str) -> float:
    """Return NaN for a missing-value marker. Raise `ValueError` for any other text that is not a coordinate."""
    text = text.strip()
    if text.lower() in MISSING_VALUE_MARKERS:
        return nan
    value = parse_number(text, has_decimal_comma=True)
    if abs(value) > MAX_COORDINATE:
        raise ValueError(text)
    return value


def is_coordinate(text: str) -> bool:
    try:
        parse_coordinate(text)
    except ValueError:
        return False
    return True


class CoordinateParser:
    """Parses one file's coordinates, tracking whether `1,300` and `1.300` are decimals or grouped digits."""

    def __init__(self, path: Path, has_decimal_point: bool) -> None:
        self._path = path
        self._unconfirmed_marks = "," if has_decimal_point else ",."
        self._first_ambiguous_by_mark: dict[str, tuple[int, str]] = {}

    def parse_value(self, text: str, line_number: int) -> float:
        value = parse_coordinate(text)
        for mark in self._unconfirmed_marks:
            if mark not in text:
                continue
            if _POSSIBLY_GROUPED.fullmatch(text):
                self._first_ambiguous_by_mark.setdefault(mark, (line_number, text))
            elif text.rfind(mark) == max(text.rfind(","), text.rfind(".")):
                self._unconfirmed_marks = self._unconfirmed_marks.replace(mark, "")
        return value

    def check_unambiguous(self) -> None:
        """Raise `FaceAgeError` if no other coordinate showed an ambiguous value's mark to be the decimal mark."""
        for mark, (line_number, text) in self._first_ambiguous_by_mark.items():
            if mark in self._unconfirmed_marks:
                raise FaceAgeError(
                    f"{self._path}, line {line_number}: {text!r} is ambiguous; "
                    f"write {text.replace(mark, '')} or {text.replace(mark, '.')}0"
                )


def format_coordinate(value: float, missing_marker: str = "NaN") -> str:
    """Format `value` without an exponent: WebMorph discards any row that contains a letter."""
    if isnan(value):
        return missing_marker
    text = f"{value:z.{DECIMAL_COUNT}f}".rstrip("0")
    return f"{text}0" if text.endswith(".") else text


def mask_incomplete_points(points: FloatArray) -> FloatArray:
    """Set every coordinate of a point to NaN if any of them is."""
    return np.where(np.isnan(points).any(axis=-1, keepdims=True), np.nan, points)


def mask_sentinel_points(points: FloatArray) -> FloatArray:
    """Set to NaN each of `points` (N, D) that is incomplete, or whose coordinates all equal one sentinel."""
    is_sentinel = (points == points[:, :1]).all(axis=1) & (points[:, :1] == MISSING_SENTINELS).any(axis=1)
    return mask_incomplete_points(np.where(is_sentinel[:, None], np.nan, points))


def is_undigitised(points: FloatArray) -> bool:
    """Return whether all of several `points` are zero, as geomorph and OpenFace write a face without landmarks."""
    return len(points) > 1 and not points.any()


def infer_first_number(numbers: Collection[int]) -> int | None:
    """Return whether a file's point `numbers` count from 0 or from 1, or None if they do not show it."""
    if 0 in numbers or max(numbers) + 1 in STANDARD_POINT_COUNTS:
        return 0
    return 1 if 1 in numbers or max(numbers) in STANDARD_POINT_COUNTS else None


def order_point_names(names: list[str]) -> list[str]:
    """Order unique `names` such as p1, p10, p2 by number, adding any that are skipped. Other names keep their order."""
    matches = [match for name in names if (match := NUMBERED_NAME.fullmatch(name))]
    name_by_number = {int(match[2]): match[0] for match in matches}
    if len(name_by_number) < len(names) or len({match[1] for match in matches}) != 1:
        return names
    first_number = infer_first_number(name_by_number)
    if first_number is None or max(name_by_number) > MAX_POINT_COUNT:
        return [name_by_number[number] for number in sorted(name_by_number)]
    numbers = range(first_number, max(name_by_number) + 1)
    return [name_by_number.get(number, f"{matches[0][1]}{number}") for number in numbers]


def is_point_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 10
