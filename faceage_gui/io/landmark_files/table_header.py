"""The roles of a landmark table's columns, from its header."""

import re
from collections import defaultdict
from dataclasses import dataclass

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.column_names import PHOTO_WORDS, SUBJECT_WORDS, split_words
from faceage_gui.io.landmark_files.coordinates import NUMBERED_NAME, infer_first_number, is_point_number

PIXEL_UNITS = frozenset({"px", "pix", "pixel", "pixels"})
PHYSICAL_UNITS = frozenset({"mm", "cm"})
_FRACTION_UNITS = frozenset({"norm", "normalised", "normalized", "rel", "relative"})
_UNITS = PIXEL_UNITS | PHYSICAL_UNITS | _FRACTION_UNITS
_AXIS_QUALIFIERS = frozenset({"coord", "coords", "coordinate", "coordinates", "pos", "position"})
_NON_LANDMARK_WORDS = frozenset({"bbox", "box", "rect", "roi", "crop", "gaze", "pose", "err", "error", "sd", "std"})
_POINT_WORDS = frozenset({"point", "landmark", "lm", "pt", "keypoint", "part"})
_NUMBER_WORDS = frozenset({"index", "idx", "n", "number", "no", "nr", "num", "id"})
_NAME_WORDS = frozenset({"name", "label"})
# Columns that distinguish several faces of one photo or subject.
_REPEAT_WORDS = frozenset(
    {"face", "frame", "slice", "rater", "observer", "session", "visit", "replicate", "rep", "trial", "view", "time"}
)
_CONFIDENCE_WORDS = frozenset({"visible", "visibility", "confidence", "conf", "score", "likelihood"})
_MAX_GENERIC_COLUMN_COUNT = 3  # id, name and label
_TOKEN = re.compile(r"[^\W\d_](?:(?<![a-z])[A-Z]|[^\W\d_A-Z])*|\d+")

type AxisColumns = list[int]
"""The column indices of one point's x, y and optionally z."""


@dataclass(frozen=True)
class CoordinateColumns:
    """Columns by point index. `unit` is empty if the header gives none."""

    by_index: dict[int, AxisColumns]
    point_names: tuple[str, ...] = ()
    unit: str = ""

    @property
    def point_count(self) -> int:
        return max(self.by_index) + 1


@dataclass
class LabelColumns:
    """Indices of the columns that identify faces and points."""

    photo: int | None
    subject: int | None
    repeats: list[int]
    point_candidates: list[int]  # point numbers or names, the most explicit first
    generic: list[int]  # `id`, `name` and `label`, which may identify a face or a point
    row_number: int | None
    scale: int | None
    curve: int | None

    @property
    def face_key(self) -> list[int]:
        return [column for column in (self.photo, self.subject, *self.repeats) if column is not None]


def find_label_columns(header: list[str]) -> LabelColumns:
    word_sets = [frozenset(split_words(cell)) for cell in header]

    def find_columns(required: frozenset[str], allowed: frozenset[str] = _NUMBER_WORDS | _NAME_WORDS) -> list[int]:
        return [i for i, words in enumerate(word_sets) if words & required and not words - required - allowed]

    def find_first(required: frozenset[str]) -> int | None:
        return next(iter(find_columns(required)), None)

    photos, subjects = find_columns(PHOTO_WORDS), find_columns(SUBJECT_WORDS | {"sample"})
    photos.sort(key=lambda column: bool(word_sets[column] & _NUMBER_WORDS))
    generic = find_columns(_NAME_WORDS | {"id"}, frozenset())
    numbers = [column for column in find_columns(_NUMBER_WORDS, frozenset()) if word_sets[column] != {"id"}]
    # R's row names, pandas' index and ImageJ's row number.
    has_row_number = word_sets[0] in ({"unnamed", "0"}, {"x"}, set())
    return LabelColumns(
        photo=next(iter(photos), None),
        subject=next(iter(subjects), None),
        repeats=[*photos[1:], *subjects[1:], *find_columns(_REPEAT_WORDS)],
        point_candidates=[*find_columns(_POINT_WORDS), *numbers],
        generic=generic[:_MAX_GENERIC_COLUMN_COUNT],
        row_number=0 if has_row_number else None,
        scale=find_first(frozenset({"scale"})),
        curve=find_first(frozenset({"curve"})),
    )


def has_confidence_column(header: list[str]) -> bool:
    return any(_CONFIDENCE_WORDS.intersection(split_words(cell)) for cell in header)


def find_coordinate_columns(location: str, header: list[str]) -> CoordinateColumns | None:
    """Return the landmarks' columns, or None if `header` has no pair of x and y columns."""
    axes_by_key: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for column, cell in enumerate(header):
        if parsed := _parse_axis_cell(cell):
            name, unit, axis = parsed
            axes_by_key[name, unit][axis].append(column)
    points: dict[str, AxisColumns] = {}
    units: dict[str, str] = {}
    # A point that is given in several units is read in the one nearest to pixels.
    for (name, unit), axes in sorted(axes_by_key.items(), key=lambda item: _rank_unit(item[0][1])):
        if name not in points and (columns := _pair_axes(location, header, axes)):
            points[name], units[name] = columns, unit
    if not points:
        return None
    names = _select_landmark_names(location, header, sorted(points, key=points.__getitem__))
    if len(names) == 1:
        return CoordinateColumns({0: points[names[0]]}, unit=units[names[0]])
    for name, _ in axes_by_key:
        if name not in points and is_point_number(name):
            raise FaceAgeError(f"{location}: point {name} has only one of the columns x and y")
    if len({units[name] for name in names} - PIXEL_UNITS - {""}) > 1:
        raise FaceAgeError(f"{location}: the coordinate columns have different units")
    numbered = [NUMBERED_NAME.fullmatch(name) for name in names]
    if not all(numbered) or len({match[1] for match in numbered if match}) > 1:
        return CoordinateColumns(dict(enumerate(map(points.__getitem__, names))), tuple(names), units[names[0]])
    numbers = [int(match[2]) for match in numbered if match]
    if len(set(numbers)) < len(numbers):
        raise FaceAgeError(f"{location}: two pairs of columns have the same point number")
    first_number = get_first_number(location, set(numbers))
    by_index = {number - first_number: points[name] for number, name in zip(numbers, names, strict=True)}
    return CoordinateColumns(by_index, unit=units[names[0]])


def get_first_number(location: str, numbers: set[int]) -> int:
    first_number = infer_first_number(numbers)
    if first_number is None:
        raise FaceAgeError(
            f"{location}: point numbers start at {min(numbers)}, so counting from 0 or from 1 is ambiguous; "
            "add the first point, with empty coordinates"
        )
    return first_number


def _parse_axis_cell(cell: str) -> tuple[str, str, str] | None:
    """Split a cell such as `x`, `X (px)`, `x_12`, `noseX` or `eye_x_3` into point name, unit and axis."""
    tokens = list(_TOKEN.finditer(cell))
    unit = next((token[0].lower() for token in tokens if token[0].lower() in _UNITS), "")
    tokens = [token for token in tokens if token[0].lower() not in _UNITS | _AXIS_QUALIFIERS]
    axis = next((token for token in reversed(tokens) if token[0] in "xXyYzZ" and len(token[0]) == 1), None)
    if axis is None:
        return None
    name_tokens = [token for token in tokens if token is not axis]
    if name_tokens and axis in (tokens[0], tokens[-1]):
        return cell[name_tokens[0].start() : name_tokens[-1].end()], unit, axis[0]
    return "_".join(token[0] for token in name_tokens), unit, axis[0]


def _rank_unit(unit: str) -> int:
    return 0 if unit in PIXEL_UNITS else 1 if not unit else 2 if unit in _FRACTION_UNITS else 3


def _pair_axes(location: str, header: list[str], axes: dict[str, list[int]]) -> AxisColumns | None:
    """Prefer lower case: OpenFace has pixels in `x_0` and mm in `X_0`, and R calls its row names `X`."""
    for x, y, z in ("xyz", "XYZ", "xYz", "Xyz"):
        if x in axes and y in axes:
            if len(axes[x]) > 1 or len(axes[y]) > 1:
                cell = header[max(axes[x], axes[y], key=len)[0]]
                raise FaceAgeError(f"{location}: two columns are named {cell!r}; number them x0, y0, x1, y1")
            return [*axes[x], *axes[y], *axes.get(z, [])[:1]]
    return None


def _select_landmark_names(location: str, header: list[str], names: list[str]) -> list[str]:
    """Exclude pairs of columns that are not landmarks, such as a bounding box or OpenFace's gaze and eye model."""
    names = [name for name in names if not _NON_LANDMARK_WORDS & set(split_words(name))] or names
    numbers = [name for name in names if name.isdecimal()]
    others = [name for name in names if name and not name.isdecimal()]
    if "" in names:
        is_box_corner = {"w", "width"} & {cell.lower() for cell in header} and len(names) > 2
        labels = find_label_columns(header)
        if not is_box_corner and not numbers and (len(others) < 2 or labels.point_candidates):
            return [""]
        if not is_box_corner:
            raise FaceAgeError(f"{location}: has both x and y and other pairs of coordinate columns; keep one set")
    if len(numbers) > len(others):
        return numbers
    if len(numbers) > 2:  # two numbered pairs beside named points are a bounding box
        raise FaceAgeError(f"{location}: has both numbered and named pairs of coordinate columns; keep one set")
    return others
