"""CSV files: reading them as spreadsheets save them, and writing them without formula injection."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import chain, islice
from numbers import Real
from pathlib import Path

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.atomic import write_bytes
from faceage_gui.io.column_names import find_column_indices, find_similar_column
from faceage_gui.io.reading import BYTES_PER_MB, check_limit, count_lines, read_text

MAX_TABLE_BYTES = 50 * BYTES_PER_MB
MAX_LIST_LINE_COUNT = 250_000
MAX_CELL_COUNT = 10_000_000
MAX_COLUMN_COUNT = 50_000
HEADER_SEARCH_ROW_COUNT = 50
MISSING_VALUE_MARKERS = frozenset({"", "na", "n/a", "#n/a", "#nv", "<na>", "nan", "null", "none", "-", "?"})
TOTAL_LABELS = ("total", "totals", "grand total", "sum")

_SEX_BY_NAME = {"f": "f", "female": "f", "woman": "f", "girl": "f", "m": "m", "male": "m", "man": "m", "boy": "m"}
_SEPARATORS = "\t;,|"  # on a tie the first is chosen, being less likely to occur within a cell
_FORMULA_PREFIXES = tuple("=+-@＝＋－＠")  # spreadsheets accept the full-width signs too
_END_SENTINEL = "\0"  # `read_text` refuses text that contains it
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# Digit grouping is unambiguous if it uses spaces or apostrophes, or if a different decimal mark follows.
_GROUPED_NUMBER = re.compile(
    r"[+-]?[1-9]\d{0,2}(?:([\u00a0\u202f'’ ])\d{3}(?:[.,]\d+)?|(\.)\d{3},\d+|(,)\d{3}\.\d+)",
)

type RawRow = tuple[int, list[str]]
"""A record's first line number, and its stripped cells."""


@dataclass(frozen=True)
class TableRow:
    """`cells` maps each column's name to its text: the requested name if there is one, else the lower-case header."""

    table_path: Path
    line_number: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def is_missing(self, column: str) -> bool:
        return self[column].lower() in MISSING_VALUE_MARKERS

    def get_number(self, column: str) -> float | None:
        """Return None for a missing value."""
        try:
            return None if self.is_missing(column) else parse_number(self[column])
        except ValueError as error:
            raise self.create_error(f"{column} {error}") from error

    def get_sex(self) -> str | None:
        """Return the `sex` column as "f" or "m", or None if it is missing."""
        if self.is_missing("sex"):
            return None
        if (sex := _SEX_BY_NAME.get(self["sex"].lower())) is None:
            raise self.create_error(f"the sex must be f or m, not {self['sex']!r}")
        return sex

    def get_path(self, column: str) -> Path:
        """Resolve the cell against the table's directory. Backslashes are separators on every platform."""
        if not self[column]:
            raise self.create_error(f"{column} is empty")
        return self.table_path.parent / self[column].replace("\\", "/")

    def create_error(self, cause: str) -> FaceAgeError:
        return FaceAgeError(f"{self.table_path}, line {self.line_number}: {cause}")


def parse_number(text: str, has_decimal_comma: bool = False) -> float:
    """Parse a finite number, or raise `ValueError` with the cause. `1,234` is accepted only if `has_decimal_comma`."""
    if not has_decimal_comma and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{text!r} is ambiguous; write it with a decimal point, or without the comma")
    digits = text.replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED_NUMBER.fullmatch(digits):
        digits = digits.replace(grouped[1] or grouped[2] or grouped[3], "")
    with suppress(ValueError):
        value = float(digits.replace(",", "."))
        if math.isfinite(value):
            return value
    raise ValueError(f"{text!r} is not a number")


def iterate_lines(text: str) -> Iterator[str]:
    """Yield the lines of `text` with their endings, without copying the whole of it."""
    return (match[0] for match in _LINE.finditer(text))


@dataclass(frozen=True)
class RawTable:
    """A CSV file's text and separator. Iteration parses it lazily, and omits lines without text or separators."""

    path: Path
    text: str
    separator: str

    def __iter__(self) -> Iterator[RawRow]:
        check_limit(self.path, self.text.count(self.separator), MAX_CELL_COUNT, "cells")
        # An unclosed quote consumes the remaining lines, including the sentinel.
        lines = chain(iterate_lines(self.text), [_END_SENTINEL])
        try:
            for line_number, cells in _parse_records(lines, self.separator):
                check_limit(self.path, len(cells), MAX_COLUMN_COUNT, "columns")
                if cells == [_END_SENTINEL]:
                    return
                if cells and cells[-1].endswith(_END_SENTINEL):
                    raise FaceAgeError(f"{self.path}, line {line_number}: a quote is not closed")
                if len(cells) > 1 or any(cells):
                    yield line_number, cells
        except csv.Error as error:
            cause = f"a cell exceeds the limit of {csv.field_size_limit():,} characters; is a quote not closed?"
            raise FaceAgeError(f"{self.path}: {cause}") from error


def read_raw_table(path: Path, max_line_count: int) -> RawTable:
    """Read a table that may have no header. The separator is that which gives the most rows of one length."""
    text = _read_csv_text(path, max_line_count)

    def count_equal_length_rows(separator: str) -> int:
        lengths = Counter(len(cells) for _, cells in _parse_first_records(text, separator) if len(cells) > 1)
        return max(lengths.values(), default=0)

    return RawTable(path, text, max(_SEPARATORS, key=count_equal_length_rows))


def read_table(path: Path, required_columns: Sequence[str], optional_columns: Sequence[str] = ()) -> list[TableRow]:
    """Read the rows below the header that names all `required_columns`, without blank, total or header rows."""
    text = _read_csv_text(path, MAX_LIST_LINE_COUNT)
    requested_columns = (*required_columns, *optional_columns)
    separator, (header_line_number, header) = _find_header(path, text, required_columns, requested_columns)
    columns = _resolve_columns(f"{path}, line {header_line_number}", header, requested_columns)
    lower_case_header = [cell.lower() for cell in header]
    rows = []
    for line_number, cells in RawTable(path, text, separator):
        if line_number <= header_line_number or _is_non_data_row(cells, lower_case_header):
            continue
        row = TableRow(path, line_number, dict(zip(columns, map(unescape_formula, cells), strict=False)))
        if any(cells[len(columns) :]):
            raise row.create_error(f"more cells than the header has; put quotes around a cell that holds {separator!r}")
        if row["file"].lower().rstrip(":") not in (*TOTAL_LABELS, "```"):
            rows.append(row)
    return rows


def _is_non_data_row(cells: list[str], lower_case_header: list[str]) -> bool:
    lower_case_cells = [cell.lower() for cell in cells]
    return lower_case_cells == lower_case_header or MISSING_VALUE_MARKERS.issuperset(lower_case_cells)


def _read_csv_text(path: Path, max_line_count: int) -> str:
    text = read_text(path, MAX_TABLE_BYTES)
    # Excel can append a million empty rows, which do not count.
    content_length = len(text.rstrip(f"{_SEPARATORS} \r\n"))
    check_limit(path, count_lines(text[:content_length]), max_line_count, "lines")
    return text[: content_length + csv.field_size_limit()]


def _find_header(
    path: Path, text: str, required_columns: Sequence[str], requested_columns: Sequence[str]
) -> tuple[str, RawRow]:
    """Return the separator and the header: of the rows with all required columns, the first with most requested."""
    candidates = [
        (separator, (line_number, cells))
        for separator in _SEPARATORS
        for line_number, cells in _parse_first_records(text, separator)
        if all(find_column_indices(cells, column) for column in required_columns)
    ]
    if not candidates:
        noun = "columns" if len(required_columns) > 1 else "column"
        raise FaceAgeError(f"{path}: no header row names the {noun} {', '.join(required_columns)}")

    def rank_candidate(candidate: tuple[str, RawRow]) -> tuple[int, bool, int, int]:
        _, (line_number, cells) = candidate
        match_count = sum(bool(find_column_indices(cells, column)) for column in requested_columns)
        is_exact = set(required_columns) <= {cell.lower() for cell in cells}
        return -match_count, not is_exact, line_number, -len(cells)

    return min(candidates, key=rank_candidate)


def _resolve_columns(location: str, header: list[str], requested_columns: Sequence[str]) -> list[str]:
    """Return a name for each cell of `header`, with synonyms replaced by the requested names."""
    columns = [cell.lower() for cell in header]
    for column in requested_columns:
        indices = find_column_indices(header, column)
        if len(indices) > 1:
            first, second = (header[index] for index in indices[:2])
            raise FaceAgeError(f"{location}: two columns are named {column} ({first!r} and {second!r}); rename one")
        if indices:
            columns[indices[0]] = column
        elif similar := find_similar_column(header, column):
            unit = {"age": ", in years", "sex": ""}.get(column, ", in degrees")
            raise FaceAgeError(
                f"{location}: the column {similar!r} is ambiguous; name it {column}{unit}, or rename it to be ignored"
            )
    return columns


def _parse_first_records(text: str, separator: str) -> Iterator[RawRow]:
    lines = iterate_lines(text[: csv.field_size_limit()])
    return islice(_parse_records(lines, separator), HEADER_SEARCH_ROW_COUNT)


def _parse_records(lines: Iterable[str], separator: str) -> Iterator[RawRow]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line_number = 1
    for cells in reader:
        yield line_number, list(map(str.strip, cells))
        line_number = reader.line_num + 1


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_bytes(path, encode_table(header, rows))


def encode_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Encode CSV as UTF-8 with a byte-order mark, without which Excel assumes a code page."""
    buffer = StringIO()
    csv.writer(buffer).writerows(map(_format_cell, row) for row in chain([header], rows))
    return buffer.getvalue().encode("utf-8-sig", "replace")


def _format_cell(value: object) -> object:
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return ""
    if isinstance(value, Real):
        return value
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_PREFIXES) else text


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `write_table` puts before text that a spreadsheet would evaluate."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_PREFIXES) else cell
