"""Landmark tables (CSV): detection of the layout, the layout with one face a row, and the writer."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.landmark_files.coordinates import DECIMAL_COUNT, CoordinateParser, is_coordinate, is_point_number
from faceage_gui.io.landmark_files.specimen import MAX_LINE_COUNT, MAX_POINT_COUNT, Specimen, check_totals
from faceage_gui.io.landmark_files.table_header import (
    PHYSICAL_UNITS,
    PIXEL_UNITS,
    CoordinateColumns,
    find_coordinate_columns,
    find_label_columns,
    has_confidence_column,
)
from faceage_gui.io.landmark_files.table_rows import RowParser, get_cell, read_point_rows
from faceage_gui.io.reading import count_lines
from faceage_gui.io.tables import HEADER_SEARCH_ROW_COUNT, TOTAL_LABELS, RawRow, RawTable, read_raw_table, write_table

_UNIT_LABELS = PIXEL_UNITS | PHYSICAL_UNITS | {"unit", "units"}
_PLACEHOLDER_COLUMN = re.compile(r"(v|x|var|col|column)?[ ._]?\d*", re.IGNORECASE)


def read_specimens(path: Path) -> list[Specimen]:
    table = read_raw_table(path, MAX_LINE_COUNT)
    header_line_number, header, columns = _find_header(table)
    rows = _iterate_data_rows(table, header_line_number, header)
    coordinate_parser = CoordinateParser(path, has_decimal_point=table.separator == ",")
    is_origin_missing = columns.unit not in PHYSICAL_UNITS and has_confidence_column(header)
    parser = RowParser(path, header, columns.unit, coordinate_parser, is_origin_missing)
    if len(columns.by_index) == 1:
        specimens = read_point_rows(parser, columns.by_index[0], rows)
    else:
        row_count = count_lines(table.text.rstrip(f"{table.separator}\r\n")) - header_line_number
        total_point_count = row_count * columns.point_count
        check_totals(path, point_count=columns.point_count, face_count=row_count, total_point_count=total_point_count)
        specimens = _read_face_rows(parser, columns, rows)
    coordinate_parser.check_unambiguous()
    return specimens


def _find_header(table: RawTable) -> tuple[int, list[str], CoordinateColumns]:
    """Return the number of the last line before the data, the header (inferred if absent) and its coordinates."""
    first_rows = list(islice((row for row in table if any(row[1])), HEADER_SEARCH_ROW_COUNT))
    for line_number, header in first_rows:
        if columns := find_coordinate_columns(f"{table.path}, line {line_number}", header):
            return line_number, header, columns
    for index, (_, cells) in enumerate(first_rows):
        if sum(bool(cell) and is_coordinate(cell) for cell in cells) >= 2:
            return _infer_header(table, first_rows, index)
    raise FaceAgeError(f"{table.path}: no columns x and y, nor x0, y0, x1, y1 and so on, nor rows of numbers")


def _infer_header(
    table: RawTable, first_rows: list[RawRow], data_index: int
) -> tuple[int, list[str], CoordinateColumns]:
    """Infer the columns of a table whose first numeric row is `first_rows[data_index]`."""
    line_number, cells = first_rows[data_index]
    location = f"{table.path}, line {line_number}"
    previous_line_number, previous_cells = first_rows[data_index - 1] if data_index else (0, [])
    has_row_numbers = previous_cells[:1] == [""] and all(previous_cells[1:])
    if _is_pandas_header(cells, first_rows[data_index + 1 :]):
        previous_line_number, previous_cells, has_row_numbers = line_number, [], not cells[0]
    data_rows = (row for row in _iterate_data_rows(table, previous_line_number, []) if any(row[1]))
    rows = [row_cells for _, row_cells in islice(data_rows, MAX_POINT_COUNT + 1)] or [cells]
    width = max(max(index for index, cell in enumerate(row, 1) if cell) for row in rows)
    if sum(map(bool, previous_cells)) >= max(2, width - 1) and not all(
        map(_PLACEHOLDER_COLUMN.fullmatch, previous_cells)
    ):
        raise FaceAgeError(f"{table.path}, line {previous_line_number}: the header names no columns x and y")
    first_cells = [row[0] for row in rows]
    if width == 3 and all(map(is_coordinate, first_cells)):
        # Integers that are too sparse to be point numbers may be the x of x, y, z.
        if not all(map(is_point_number, first_cells)) or max(map(int, first_cells)) > 2 * len(rows):
            raise FaceAgeError(f"{location}: three numbers a row are ambiguous; add a header row")
        header = ["index", "x", "y"]
    elif width <= 3:
        header = ["name", "x", "y"][-width:]
    else:
        label_count = next((i for i, cell in enumerate(rows[0]) if cell and is_coordinate(cell)), 0)
        label_count = label_count if any(rows[0][:label_count]) else width % 2
        if (width - label_count) % 2 or (has_row_numbers and not label_count):
            raise FaceAgeError(f"{location}: the numbers do not pair into x and y; add a header row")
        if width - label_count == 2 or (width == 4 and len(rows) > 1):
            raise FaceAgeError(f"{location}: {width} cells a row are ambiguous; add a header row")
        header = ["name", *[""] * label_count][:label_count]
        header += [f"{axis}{index}" for index in range((width - label_count) // 2) for axis in "xy"]
    columns = find_coordinate_columns(location, header)
    if columns is None:
        raise FaceAgeError(f"{location}: expected at least two numbers a row")
    return previous_line_number, header, columns


def _is_pandas_header(cells: list[str], next_rows: list[RawRow]) -> bool:
    """Return whether `cells` are the column numbers that pandas writes for an array, rather than data."""
    numbers = cells if cells[0] else cells[1:]
    if not next_rows or numbers != [str(index) for index in range(len(numbers))]:
        return False
    return cells != ["0", "1", "2"] or next_rows[0][1][0] != "1"


def _iterate_data_rows(table: RawTable, header_line_number: int, header: list[str]) -> Iterator[RawRow]:
    """Yield the rows after the header, without repeated headers, units, totals and comments."""
    rows = (row for row in table if row[0] > header_line_number)
    for row, (_, next_cells) in pairwise(chain(rows, [(0, [])])):
        cells = row[1]
        if "SD" in next_cells and "Mean" in cells:  # ImageJ's summary follows the results
            return
        if "-" in cells and {"-", ""}.issuperset(cells):
            if row[0] == header_line_number + 1 and all(cells):
                cause = "a first row of dashes is ambiguous; delete it, or write NA for a missing point"
                raise FaceAgeError(f"{table.path}, line {row[0]}: {cause}")
            yield row[0], [""] * len(cells)
        elif cells != header and not _is_remark(cells):
            yield row


def _is_remark(cells: list[str]) -> bool:
    if cells[0][:1].isdigit():  # no remark starts with a digit, and most rows do
        return False
    words = [cell.lower().strip("()[]:") for cell in cells if cell and cell != "-"]
    if not words:
        return False
    return words[0] in TOTAL_LABELS or words[0].startswith(("# ", "```")) or _UNIT_LABELS.issuperset(words)


def _read_face_rows(parser: RowParser, columns: CoordinateColumns, rows: Iterable[RawRow]) -> list[Specimen]:
    labels = find_label_columns(parser.header)
    unassigned = [column for column in (*labels.generic, labels.row_number) if column is not None]
    subject_column = next(iter(unassigned), None) if labels.photo is None and labels.subject is None else labels.subject
    if subject_column is None:
        subject_column = next(iter(labels.generic), None)
    dimension_count = min(map(len, columns.by_index.values()))
    value_columns = [column for axes in columns.by_index.values() for column in axes[:dimension_count]]
    indices = list(columns.by_index)
    label_columns = labels.photo, subject_column, labels.row_number, labels.scale
    unread_columns = parser.list_unread_columns([*value_columns, *label_columns])
    specimens = []
    for row in rows:
        cells = row[1]
        if not any(cells):
            continue
        points = np.full((columns.point_count, dimension_count), np.nan)
        points[indices] = np.reshape(parser.parse_values(row, value_columns), (-1, dimension_count))
        if len(cells) <= max(value_columns) - dimension_count and not np.isnan(points).all():
            raise parser.create_error(row, f"has {len(cells)} cells; expected {len(parser.header)}")
        if len(cells) == 1 and np.isnan(points).all():  # a footnote
            continue
        specimen = parser.create_specimen(
            points,
            image_name=get_cell(cells, labels.photo),
            specimen_id=get_cell(cells, subject_column),
            scale=parser.parse_scale(row, labels.scale),
            point_names=columns.point_names,
            is_keyed_by_name=bool(columns.point_names),
            unread_columns=unread_columns,
        )
        specimens.append(specimen)
    return specimens


def can_store_curves(specimen: Specimen) -> bool:
    """Return whether the `curve` column can express the curves: open, in ascending order, and sharing no point."""
    indices = [index for curve in specimen.curves for index in curve]
    return len(set(indices)) == len(indices) and all(list(curve) == sorted(curve) for curve in specimen.curves)


def write_specimens(path: Path, specimens: list[Specimen]) -> None:
    """Write one point a row. Columns other than `index`, `name`, `x` and `y` appear only if they are needed."""
    has_several_faces = len(specimens) > 1
    is_column_needed = {
        "image": has_several_faces,
        "face": len({specimen.image_name for specimen in specimens}) < len(specimens),
        **dict.fromkeys(("index", "name", "x", "y"), True),
        "z": any(specimen.depth is not None for specimen in specimens),
        "curve": any(specimen.curves and can_store_curves(specimen) for specimen in specimens),
        "specimen": any(specimen.specimen_id for specimen in specimens),
        "scale": any(specimen.scale for specimen in specimens),
    }
    columns = [column for column, is_needed in is_column_needed.items() if is_needed]
    if not has_several_faces and specimens[0].image_name:
        columns.append("image")
    rows = (
        [row[column] for column in columns]
        for face_index, specimen in enumerate(specimens)
        for row in _iterate_point_cells(specimen, face_index)
    )
    write_table(path, columns, rows)


def _iterate_point_cells(specimen: Specimen, face_index: int) -> Iterator[dict[str, object]]:
    curves = specimen.curves if can_store_curves(specimen) else ()
    curve_numbers = {index: number for number, curve in enumerate(curves, 1) for index in curve}
    for index, (x, y, z) in enumerate(specimen.get_points_3d().round(DECIMAL_COUNT).tolist()):
        yield {
            "image": specimen.image_name,
            "face": face_index,
            "index": index,
            "name": specimen.point_names[index] if specimen.point_names else "",
            "x": x,
            "y": y,
            "z": None if specimen.depth is None else z,
            "curve": curve_numbers.get(index),
            "specimen": specimen.specimen_id,
            "scale": specimen.scale,
        }
