"""Parsing of a landmark table's rows, and the layout with one point a row."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.landmarks.scheme import Curves
from faceage_gui.io.landmark_files.coordinates import (
    STANDARD_POINT_COUNTS,
    CoordinateParser,
    is_coordinate,
    is_point_number,
    is_undigitised,
    mask_sentinel_points,
    order_point_names,
    parse_coordinate,
)
from faceage_gui.io.landmark_files.photos import has_photo_suffix
from faceage_gui.io.landmark_files.specimen import (
    MAX_FACE_COUNT,
    MAX_POINT_COUNT,
    MAX_TOTAL_POINT_COUNT,
    CoordinateSpace,
    Specimen,
    check_totals,
)
from faceage_gui.io.landmark_files.table_header import (
    PHYSICAL_UNITS,
    LabelColumns,
    find_label_columns,
    get_first_number,
)
from faceage_gui.io.reading import check_limit
from faceage_gui.io.tables import MISSING_VALUE_MARKERS, RawRow, unescape_formula

MAX_POINT_ROW_COLUMN_COUNT = 200

_FRACTION_MARGIN = 0.5  # MediaPipe extrapolates points outside the image
_MIN_FRACTION_CENTROID = 0.02  # an aligned shape is as small, but centred on the origin
_MM_PER_UNIT = {"mm": 1.0, "cm": 10.0}


def get_cell(cells: list[str], column: int | None) -> str:
    return unescape_formula(cells[column]) if column is not None and column < len(cells) else ""


@dataclass(frozen=True)
class RowParser:
    path: Path
    header: list[str]
    unit: str
    coordinate_parser: CoordinateParser
    is_origin_missing: bool
    """COCO and OpenPose write a point that has no visibility or confidence as (0, 0)."""

    def create_error(self, row: RawRow, cause: str) -> FaceAgeError:
        return FaceAgeError(f"{self.path}, line {row[0]}: {cause}")

    def parse_values(self, row: RawRow, columns: list[int]) -> list[float]:
        line_number, cells = row
        if any(cells[len(self.header) :]):
            raise self.create_error(row, "more cells than the header has")
        values = []
        for column in columns:
            try:
                values.append(self.coordinate_parser.parse_value(get_cell(cells, column), line_number))
            except ValueError:
                raise self.create_error(row, f"{cells[column][:40]!r} is not a coordinate") from None
        return values

    def parse_scale(self, row: RawRow, column: int | None) -> float | None:
        """Return the mm per unit of the coordinates."""
        if self.unit in PHYSICAL_UNITS:
            return _MM_PER_UNIT[self.unit]
        text = get_cell(row[1], column)
        return scale if text and is_coordinate(text) and (scale := parse_coordinate(text)) > 0 else None

    def list_unread_columns(self, read_columns: Iterable[int | None]) -> tuple[str, ...]:
        """Return the headers of the columns other than `read_columns`. `face` only orders the specimens."""
        excluded = set(read_columns)
        return tuple(
            name for column, name in enumerate(self.header) if column not in excluded and name not in ("", "face")
        )

    def create_specimen(
        self,
        points: FloatArray,
        *,
        image_name: str,
        specimen_id: str,
        scale: float | None,
        point_names: tuple[str, ...],
        is_keyed_by_name: bool,
        unread_columns: tuple[str, ...],
        curves: Curves = (),
    ) -> Specimen:
        """Create a specimen from `points` (N, 2 or 3), as they are in the file."""
        if points.shape[1] == 3 and np.isnan(points[:, 2]).all():
            points = points[:, :2]
        points = np.full_like(points, np.nan) if is_undigitised(points) else mask_sentinel_points(points)
        if self.is_origin_missing:
            points[~points[:, :2].any(axis=1)] = np.nan
        if not image_name and has_photo_suffix(specimen_id):
            image_name, specimen_id = specimen_id, ""
        return Specimen(
            points[:, :2],
            curves,
            image_name,
            point_names,
            depth=points[:, 2] if points.shape[1] == 3 else None,
            specimen_id=specimen_id,
            scale=scale,
            space=self._infer_space(points[:, :2]),
            is_keyed_by_name=is_keyed_by_name,
            unread_columns=unread_columns,
        )

    def _infer_space(self, points: FloatArray) -> CoordinateSpace:
        if self.unit in PHYSICAL_UNITS:
            return CoordinateSpace.SHAPE
        points = points[~np.isnan(points[:, 0])]
        is_fractional = (
            len(points) > 1
            and (np.abs(points - 0.5) < 0.5 + _FRACTION_MARGIN).all()
            and (points != np.rint(points)).any()
            and (points.mean(axis=0) > _MIN_FRACTION_CENTROID).all()
        )
        return CoordinateSpace.FRACTIONS if is_fractional else CoordinateSpace.PIXELS


@dataclass
class _FaceRows:
    image_name: str
    specimen_id: str
    rows: list[RawRow] = field(default_factory=list)

    def get_column(self, column: int | None) -> list[str]:
        return [get_cell(cells, column) for _, cells in self.rows]


def read_point_rows(parser: RowParser, axis_columns: list[int], rows: Iterator[RawRow]) -> list[Specimen]:
    """Group `rows` into faces, and order each face's points by number, else by name, else by row."""
    check_limit(parser.path, len(parser.header), MAX_POINT_ROW_COLUMN_COUNT, "columns with one point a row")
    labels = find_label_columns(parser.header)
    if labels.row_number in axis_columns:
        labels.row_number = None
    first_rows = list(islice(rows, MAX_POINT_COUNT + 1))
    sample = _FaceRows("", "", [row for row in first_rows if any(row[1])])
    if not sample.rows:
        return []
    number_column, name_column = _assign_label_roles(parser, labels, sample, axis_columns)
    empty_columns = [column for column in range(len(parser.header)) if not any(sample.get_column(column))]
    label_columns = labels.photo, labels.subject, labels.row_number, labels.scale, labels.curve
    unread_columns = parser.list_unread_columns(
        [*axis_columns, *label_columns, number_column, name_column, *empty_columns]
    )
    is_labelled = bool(labels.face_key) or number_column is not None or name_column is not None
    # A face whose last rows are absent lacks those points. FaceAge writes every row, and may mix schemes.
    has_uniform_faces = ",index,name,x,y" not in ",".join(parser.header)
    min_point_count = _infer_min_point_count(sample, number_column) if has_uniform_faces else 0
    faces = _group_faces(parser.path, labels, chain(first_rows, rows), is_labelled, min_point_count)
    if number_column is not None and _is_row_counter(faces, number_column, number_column == labels.row_number):
        number_column = None
    shared_names: tuple[str, ...] = ()
    if number_column is not None:
        face_indices = _index_by_number(parser, faces, number_column)
    else:
        face_indices, shared_names = _index_by_name_or_row(parser, faces, name_column)
    point_counts = [len(shared_names) or max(indices) + 1 for indices in face_indices]
    if has_uniform_faces:
        point_counts = [max(point_counts)] * len(faces)
        _check_names_agree(parser, faces, face_indices, name_column)
    check_totals(parser.path, point_count=max(point_counts), total_point_count=sum(point_counts))
    specimens = []
    for face, indices, point_count in zip(faces, face_indices, point_counts, strict=True):
        points = np.full((point_count, len(axis_columns)), np.nan)
        points[indices] = [parser.parse_values(row, axis_columns) for row in face.rows]
        specimen = parser.create_specimen(
            points,
            image_name=face.image_name,
            specimen_id=face.specimen_id,
            scale=parser.parse_scale(face.rows[0], labels.scale),
            point_names=shared_names or _collect_names(face, name_column, indices, point_count),
            is_keyed_by_name=bool(shared_names),
            unread_columns=unread_columns,
            curves=_collect_curves(face, labels.curve, indices),
        )
        specimens.append(specimen)
    return specimens


def _strip_zero_fraction(text: str) -> str:
    """Convert `3.0`, as pandas writes an integer column with gaps, to `3`."""
    return text if text.isdecimal() else re.sub(r"[.,]0+$", "", text)


def _is_numeric(values: list[str]) -> bool:
    return 2 * sum(is_point_number(_strip_zero_fraction(value)) for value in values) > len(values)


def _has_text(values: list[str]) -> bool:
    return not all(map(is_coordinate, values))


def _has_equal_runs(values: list[str]) -> bool:
    """Return whether `values` form several runs of one length above 1, as the names of faces would."""
    run_lengths = [len(list(run)) for _, run in groupby(values)]
    return len(set(values)) == len(run_lengths) > 1 and len(set(run_lengths)) == 1 and run_lengths[0] > 1


def _assign_label_roles(
    parser: RowParser, labels: LabelColumns, sample: _FaceRows, axis_columns: list[int]
) -> tuple[int | None, int | None]:
    """Return the columns of point numbers and names. Generic columns that identify faces move within `labels`."""
    point_columns = list(labels.point_candidates)
    for column in labels.generic:
        values = sample.get_column(column)
        other_columns = [*labels.face_key, *(other for other in (*point_columns, *labels.generic) if other != column)]
        other_keys = {tuple(get_cell(cells, other) for other in other_columns) for _, cells in sample.rows}
        is_repeated = len(values) > 1 and values[0] == values[1] != ""
        is_id = parser.header[column].lower() == "id"
        has_point_key = len(other_columns) > len(labels.face_key)
        if labels.photo is None and has_photo_suffix(_strip_roi_name(values[0])):
            labels.photo = column
        elif is_repeated and (is_id or (has_point_key and len(other_keys) < len(values))):
            if labels.subject is None:
                labels.subject = column
            else:
                labels.repeats.append(column)
        else:
            point_columns.append(column)
    numeric_columns = [column for column in point_columns if _is_numeric(sample.get_column(column))]
    # A column that restarts for each face numbers the points; one that does not may only count the rows.
    numeric_columns.sort(key=lambda column: len(set(sample.get_column(column))) == len(sample.rows))
    name_columns = [c for c in point_columns if c not in numeric_columns and _has_text(sample.get_column(c))]
    if labels.row_number is not None and not numeric_columns and not name_columns:
        row_labels = sample.get_column(labels.row_number)
        (numeric_columns if _is_numeric(row_labels) else name_columns).append(labels.row_number)
    if not labels.face_key and set(numeric_columns) <= {labels.row_number}:
        for column in set(range(len(parser.header))) - {*axis_columns, labels.curve}:
            if _has_equal_runs(sample.get_column(column)) and (not name_columns or column == name_columns[0]):
                raise FaceAgeError(
                    f"{parser.path}: the column {parser.header[column]!r} may separate faces, which is ambiguous; "
                    "name it subject if it does, or add a column index"
                )
    return next(iter(numeric_columns), None), next(iter(name_columns), None)


def _strip_roi_name(label: str) -> str:
    """Convert ImageJ's `photo.jpg:0250-0100` to `photo.jpg`."""
    photo_name = label.rpartition(":")[0]
    return photo_name if photo_name and has_photo_suffix(photo_name) else label


def _infer_min_point_count(sample: _FaceRows, number_column: int | None) -> int:
    """Return a lower bound on each face's point count. Numbers that never repeat may only count the rows."""
    numbers = list(map(int, filter(is_point_number, sample.get_column(number_column))))
    return max(numbers) if len(set(numbers)) < len(numbers) else 0


def _group_faces(
    path: Path, labels: LabelColumns, rows: Iterator[RawRow], is_labelled: bool, min_point_count: int
) -> list[_FaceRows]:
    """Group `rows` by face. Unless `is_labelled`, a row of empty cells is a missing point."""
    faces: dict[tuple[str, ...], _FaceRows] = {}
    key_columns = [labels.photo, labels.subject, *labels.repeats]
    max_face_count = min(MAX_FACE_COUNT, MAX_TOTAL_POINT_COUNT // max(1, min_point_count))
    key, empty_rows, face = ("",) * len(key_columns), [], None
    for row in rows:
        cells = row[1]
        if not any(cells):
            empty_rows += [row] * (not is_labelled)
            continue
        row_key = [get_cell(cells, column) for column in key_columns]
        if any(row_key):  # merged cells name a face only in its first row
            key = (_strip_roi_name(row_key[0]), *row_key[1:])
        face = faces.get(key) or faces.setdefault(key, _FaceRows(key[0], key[1]))
        face.rows += [*empty_rows, row]
        empty_rows.clear()
        if len(face.rows) > MAX_POINT_COUNT or len(faces) > max_face_count:
            total_point_count = len(faces) * min_point_count
            check_totals(path, point_count=len(face.rows), face_count=len(faces), total_point_count=total_point_count)
    # Spreadsheets append empty rows, so those at the end count only if they complete a standard scheme.
    if face and len(face.rows) not in STANDARD_POINT_COUNTS:
        face.rows += empty_rows * (len(face.rows) + len(empty_rows) in STANDARD_POINT_COUNTS)
    return list(faces.values())


def _is_row_counter(faces: list[_FaceRows], column: int, is_unnamed: bool) -> bool:
    """Return whether `column` numbers the table's rows, rather than each face's points."""
    values = [_strip_zero_fraction(value) for face in faces for value in face.get_column(column)]
    if len(set(values)) < len(values) or not all(map(is_point_number, values)):
        return False
    numbers = list(map(int, values))
    is_consecutive = numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return len(faces) > 1 or (is_consecutive and (is_unnamed or len(numbers) in STANDARD_POINT_COUNTS))


def _check_unique(parser: RowParser, face: _FaceRows, keys: list[int] | list[str]) -> None:
    seen_keys = set()
    for row, key in zip(face.rows, keys, strict=True):
        if key in seen_keys:
            cause = f"point {key!r} appears twice for one face; name the column that separates faces image or subject"
            raise parser.create_error(row, cause)
        seen_keys.add(key)


def _index_by_number(parser: RowParser, faces: list[_FaceRows], column: int) -> list[list[int]]:
    face_numbers = []
    for face in faces:
        texts = list(map(_strip_zero_fraction, face.get_column(column)))
        for row, text in zip(face.rows, texts, strict=True):
            if not is_point_number(text):
                raise parser.create_error(row, f"expected a point number, found {text[:40]!r}")
        face_numbers.append(list(map(int, texts)))
        _check_unique(parser, face, face_numbers[-1])
    first_number = get_first_number(str(parser.path), set(chain.from_iterable(face_numbers)))
    return [[number - first_number for number in numbers] for numbers in face_numbers]


def _index_by_name_or_row(
    parser: RowParser, faces: list[_FaceRows], column: int | None
) -> tuple[list[list[int]], tuple[str, ...]]:
    """Return each face's point indices and, if names identify the points, the names that all faces share."""
    face_names = [face.get_column(column) for face in faces]
    first_names = face_names[0]
    run_counts = Counter(name for name, _ in groupby(first_names) if name)
    # Names that are blank, or repeat in runs (jaw, jaw, eye), describe points without identifying them.
    is_descriptive = len(run_counts) < len(first_names) and set(run_counts.values()) <= {1}
    if is_descriptive:
        for face, names in zip(faces, face_names, strict=True):
            if names != first_names:
                cause = f"this face's {len(names)} rows do not match the first face's {len(first_names)}"
                raise parser.create_error(face.rows[0], f"{cause}; add a column index")
        return [list(range(len(first_names)))] * len(faces), ()
    name_by_key: dict[str, str] = {}
    longest_names = max(face_names, key=len)
    for name in chain(longest_names, *face_names):
        name_by_key.setdefault(name.casefold(), name)
    ordered_names = order_point_names(list(name_by_key.values()))
    index_by_key = {name.casefold(): index for index, name in enumerate(ordered_names)}
    face_indices = []
    for face, names in zip(faces, face_names, strict=True):
        if "" in names:
            raise parser.create_error(face.rows[names.index("")], "the point has no name, but the others do")
        keys = [name.casefold() for name in names]
        _check_unique(parser, face, keys)
        face_indices.append([index_by_key[key] for key in keys])
    return face_indices, tuple(ordered_names)


def _check_names_agree(
    parser: RowParser, faces: list[_FaceRows], face_indices: list[list[int]], column: int | None
) -> None:
    """Raise `FaceAgeError` if the faces give one point number different names, as when it only counts clicks."""
    name_by_index: dict[int, str] = {}
    for face, indices in zip(faces, face_indices, strict=True):
        for row, index, name in zip(face.rows, indices, face.get_column(column), strict=True):
            if name and (first_name := name_by_index.setdefault(index, name)).casefold() != name.casefold():
                cause = f"this number is {name!r} here and {first_name!r} in another face; delete one of the columns"
                raise parser.create_error(row, cause)


def _collect_names(face: _FaceRows, column: int | None, indices: list[int], point_count: int) -> tuple[str, ...]:
    names = dict(zip(indices, face.get_column(column), strict=True))
    if all(name.lower() in MISSING_VALUE_MARKERS for name in names.values()):
        return ()
    return tuple(names.get(index, "") for index in range(point_count))


def _collect_curves(face: _FaceRows, column: int | None, indices: list[int]) -> Curves:
    curves: dict[str, list[int]] = defaultdict(list)
    for index, name in zip(indices, face.get_column(column), strict=True):
        if name.lower() not in MISSING_VALUE_MARKERS:
            curves[name].append(index)
    return tuple(tuple(sorted(curve)) for curve in curves.values())
