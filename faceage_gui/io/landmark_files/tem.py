"""Psychomorph and WebMorph templates.

WebMorph discards blank rows and rows with letters, then counts the rest, so every row written here is numeric.
"""

from dataclasses import dataclass
from pathlib import Path

from faceage_gui.io.landmark_files.coordinates import format_coordinate, is_point_number
from faceage_gui.io.landmark_files.line_reader import LineReader
from faceage_gui.io.landmark_files.specimen import MAX_TOTAL_POINT_COUNT, Specimen
from faceage_gui.io.reading import check_limit

type Curve = tuple[int, ...]

_SEPARATORS_TO_SPACES = str.maketrans(",;", "  ")


@dataclass(frozen=True)
class TemExtras:
    """`stored_curves` has each curve's flag and indices as in the file; `trailer` the rows after them, and comments."""

    stored_curves: tuple[tuple[int, Curve], ...] = ()
    trailer: tuple[str, ...] = ()

    def list_contents(self) -> list[str]:
        return ["comments"] * any(not line.isdecimal() for line in self.trailer)


def read_specimens(path: Path) -> list[Specimen]:
    reader = LineReader(path)
    points = reader.read_points(reader.read_count("the number of points"))
    reader.coordinate_parser.check_unambiguous()
    has_curves = reader and not reader.peek_line().startswith(("{", "["))
    curve_count = reader.read_count("the number of curves") if has_curves else 0
    stored_curves, index_count = [], 0
    for number in range(1, curve_count + 1):
        flag = reader.read_count(f"the flag of curve {number}")
        if indices := _read_curve(reader, number, len(points)):
            stored_curves.append((flag, indices))
        index_count += len(indices)
        check_limit(path, index_count, MAX_TOTAL_POINT_COUNT, "points in curves")
    extras = TemExtras(tuple(stored_curves), (*reader.read_remaining_lines(), *reader.comments))
    curves = tuple(_apply_closed_flag(flag, indices) for flag, indices in stored_curves)
    return [Specimen(points, curves, extras={"tem": extras})]


def _read_curve(reader: LineReader, number: int, point_count: int) -> Curve:
    length = reader.read_count(f"the length of curve {number}")
    cells = reader.read_line(f"the points of curve {number}").translate(_SEPARATORS_TO_SPACES).split() if length else []
    if len(cells) != length:
        raise reader.create_error(f"curve {number} declares {length} points, but lists {len(cells)}")
    if all(map(is_point_number, cells)):  # several times faster than the general case
        curve = tuple(map(int, cells))
    else:
        curve = tuple(reader.read_count("a point index", cell) for cell in cells)
    if curve and max(curve) >= point_count:
        raise reader.create_error(f"curve {number} uses point {max(curve)}, but the last point is {point_count - 1}")
    return curve


def _apply_closed_flag(flag: int, indices: Curve) -> Curve:
    """Psychomorph closes a curve with a non-zero `flag`; WebMorph and FaceAge by repeating its first index."""
    return (*indices, indices[0]) if flag and indices[0] != indices[-1] else indices


def format_specimens(specimens: list[Specimen]) -> str:
    (specimen,) = specimens
    extras: TemExtras = specimen.extras.get("tem", TemExtras())
    stored_by_curve = {_apply_closed_flag(*stored): stored for stored in extras.stored_curves}
    curves = [stored_by_curve.get(curve, (0, curve)) for curve in specimen.curves if curve]
    lines = [str(len(specimen.points))]
    lines += ["\t".join(format_coordinate(value, "-1") for value in point) for point in specimen.points.tolist()]
    lines.append(str(len(curves)))
    for flag, indices in curves:
        lines += [str(flag), str(len(indices)), " ".join(map(str, indices))]
    # A trailing integer belongs to the curves that it was saved with.
    has_same_curves = tuple(curves) == extras.stored_curves
    lines += [line for line in extras.trailer if has_same_curves or not line.isdecimal()]
    return "".join(f"{line}\n" for line in lines)
