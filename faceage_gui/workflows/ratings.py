"""Ratings of perceived age, as in Hunter and Tiddeman's Tables 2 and 3."""

from dataclasses import astuple, dataclass
from math import nan
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.concurrency import lock_file
from faceage_gui.io.tables import TableRow, read_table, write_table

STIMULI_FILE_NAME, RATINGS_FILE_NAME = "stimuli.csv", "ratings.csv"
STIMULUS_COLUMNS = ("file", "group", "age")
_RATING_COLUMNS = ("rater", *STIMULUS_COLUMNS, "guess")


@dataclass(frozen=True)
class Stimulus:
    """An image file, the method that generated it, and its intended age."""

    file_name: str
    group: str
    age: float


@dataclass(frozen=True)
class Rating:
    rater: str
    stimulus: Stimulus
    perceived_age: float


def _parse_years(row: TableRow, column: str) -> float:
    years = row.get_number(column)
    if years is None or years < 0:
        raise row.create_error(f"{column} must be a number of years")
    return years


def _parse_stimulus(row: TableRow) -> Stimulus:
    return Stimulus(row["file"].replace("\\", "/"), row["group"], _parse_years(row, "age"))


def read_stimuli(path: Path) -> list[Stimulus]:
    rows = read_table(path, STIMULUS_COLUMNS)
    if not rows:
        raise FaceAgeError(f"{path}: lists no faces")
    if path.name == RATINGS_FILE_NAME:
        raise FaceAgeError(f"{path}: holds the answers; choose the list of faces, {STIMULI_FILE_NAME}")
    if missing_row := next((row for row in rows if not row.get_path("file").is_file()), None):
        raise missing_row.create_error(f"{missing_row['file']} is not there")
    return [_parse_stimulus(row) for row in rows]


def read_ratings(path: Path) -> list[Rating]:
    return [
        Rating(row["rater"], _parse_stimulus(row), _parse_years(row, "guess"))
        for row in read_table(path, _RATING_COLUMNS)
    ]


def append_rating(path: Path, rating: Rating) -> None:
    """Append `rating` to the table at `path`, keeping the user's added columns and concurrent raters' rows."""
    with lock_file(path):
        _append_rating_unlocked(path, rating)


def _append_rating_unlocked(path: Path, rating: Rating) -> None:
    rows: list[dict[str, Any]] = [row.cells for row in read_table(path, _RATING_COLUMNS)] if path.exists() else []
    new_row: dict[str, Any] = dict(
        zip(_RATING_COLUMNS, (rating.rater, *astuple(rating.stimulus), rating.perceived_age), strict=True)
    )
    columns = list(dict.fromkeys([*_RATING_COLUMNS, *(name for row in rows for name in row)]))
    write_table(path, columns, ([row.get(name) for name in columns] for row in [*rows, new_row]))


def summarise_ratings(ratings: list[Rating]) -> list[dict[str, Any]]:
    """Return each group's perceived age (Table 2) and its signed error from the intended age (Table 3)."""
    rows = []
    for group in sorted({rating.stimulus.group for rating in ratings}):
        group_ratings = [rating for rating in ratings if rating.stimulus.group == group]
        perceived_ages, errors = (
            [r.perceived_age for r in group_ratings],
            [r.perceived_age - r.stimulus.age for r in group_ratings],
        )
        standard_deviations = [stdev(values) if len(group_ratings) > 1 else nan for values in (perceived_ages, errors)]
        statistics = {
            "age": fmean(perceived_ages),
            "age_deviation": standard_deviations[0],
            "error": fmean(errors),
            "error_deviation": standard_deviations[1],
        }
        rows.append({"group": group, "count": len(group_ratings), **statistics})
    return rows
