"""tpsDig, geomorph and webmorphR files, in which y points up."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import isnan
from pathlib import Path, PureWindowsPath

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.io.landmark_files.coordinates import format_coordinate, is_undigitised, parse_coordinate
from faceage_gui.io.landmark_files.line_reader import LineReader
from faceage_gui.io.landmark_files.specimen import CoordinateSpace, SemilandmarkCurve, Specimen, check_totals

HeightLookup = Callable[[str], int | None]
"""Returns the height in pixels of the named photo, or None if it is unknown."""

_LANDMARK_KEYS = ("LM", "LM3")
_CURVE_KEYS = {False: "CURVES", True: "OUTLINES"}  # by `is_closed`
_MAX_CENTROID_OFFSET = 0.05  # of an aligned shape from the origin, as a fraction of its extent
_MAX_UNIT_SHAPE_COORDINATE = 5.0


@dataclass(frozen=True)
class TpsExtras:
    """`other_lines` are the KEY=value lines that FaceAge does not interpret."""

    other_lines: tuple[str, ...] = ()
    has_only_curves: bool = False
    is_undigitised: bool = False

    def list_contents(self) -> list[str]:
        return [_split_key(line)[0] for line in self.other_lines]


def read_specimens(path: Path) -> list[Specimen]:
    """Return specimens with y negated. Those that still need their photo's height are in `BOTTOM_ORIGIN` space."""
    reader = LineReader(path)
    check_totals(path, face_count=sum(map(reader.text.count, ("LM=", "lm=", "LM3=", "lm3="))))
    specimens = []
    while reader:
        specimens.append(_read_specimen(reader))
        check_totals(path, face_count=len(specimens))
    reader.coordinate_parser.check_unambiguous()
    point_sets = [merged.points[merged.is_present] for merged in map(Specimen.merge_semilandmarks, specimens)]
    is_aligned = _is_aligned(np.concatenate(point_sets))
    return [
        replace(specimen, space=_infer_space(specimen, points, is_aligned))
        for specimen, points in zip(specimens, point_sets, strict=True)
    ]


def _is_aligned(points: FloatArray) -> bool:
    """Return whether all of a file's `points` (N, 2) are centred on the origin, or of unit size about it."""
    if len(points) < 2:
        return False
    is_centred = (np.abs(points.mean(axis=0)) < _MAX_CENTROID_OFFSET * np.ptp(points, axis=0)).all()
    has_unit_size = np.abs(points).max() < _MAX_UNIT_SHAPE_COORDINATE and (points[:, 0] < 0).any()
    return bool(is_centred or has_unit_size)


def _infer_space(specimen: Specimen, points: FloatArray, is_aligned: bool) -> CoordinateSpace:
    if specimen.depth is not None or not len(points):
        return CoordinateSpace.PIXELS
    if is_aligned:
        return CoordinateSpace.SHAPE
    # webmorphR writes image coordinates with y negated, so after reading they are positive again.
    is_webmorphr = 2 * (points[:, 1] > 0).sum() > len(points)
    return CoordinateSpace.PIXELS if is_webmorphr else CoordinateSpace.BOTTOM_ORIGIN


def _split_key(line: str) -> tuple[str, str]:
    key, separator, value = line.partition("=")
    return (key.strip().upper(), value.strip()) if separator else ("", line)


def _read_points(reader: LineReader, count_text: str, dimension_count: int) -> FloatArray:
    points = reader.read_points(reader.read_count("the number of points", count_text), dimension_count)
    # Real coordinates can be negative too, so only equal negative integers mark a missing point.
    points[((points == points[:, :1]) & (points < 0) & (points == np.rint(points))).all(axis=1)] = np.nan
    points[:, 1] *= -1
    return points


def _read_specimen(reader: LineReader) -> Specimen:
    line = reader.read_line()
    key, value = _split_key(line)
    if key not in _LANDMARK_KEYS:
        raise reader.create_syntax_error("LM= and the number of points", line)
    dimension_count = 3 if key == "LM3" else 2
    points = _read_points(reader, value, dimension_count)
    point_count, is_closed = len(points), False
    values: dict[str, str] = {}
    curves, other_lines, scale = [], [], None
    while reader and _split_key(reader.peek_line())[0] not in _LANDMARK_KEYS:
        line = reader.read_line()
        key, value = _split_key(line)
        if not key:
            raise reader.create_syntax_error(f"a row such as ID= after the {len(points)} points", line)
        if key in values:
            raise reader.create_error(f"{key}= appears twice for one specimen")
        if key in _CURVE_KEYS.values():
            is_closed = key == _CURVE_KEYS[True]
        elif key == "POINTS":
            if len(curve_points := _read_points(reader, value, dimension_count)):
                curves.append(SemilandmarkCurve(curve_points, is_closed))
            point_count += len(curve_points)
            check_totals(reader.path, point_count=point_count)
        elif key in ("IMAGE", "ID", "SCALE"):
            values[key] = value
            scale = _parse_scale(reader, value) if key == "SCALE" else scale
        else:
            other_lines.append(f"{key}={value}")
    extras = TpsExtras(tuple(other_lines), bool(curves) and not len(points), is_undigitised(points))
    if extras.is_undigitised:
        points[:] = np.nan
    specimen = Specimen(
        points[:, :2],
        image_name=values.get("IMAGE", ""),
        depth=points[:, 2] if dimension_count == 3 else None,
        extras={"tps": extras},
        specimen_id=values.get("ID", ""),
        scale=scale,
        semilandmarks=tuple(curves),
        is_y_negated=dimension_count == 3,
    )
    return specimen.merge_semilandmarks() if extras.has_only_curves else specimen


def _parse_scale(reader: LineReader, text: str) -> float | None:
    try:
        scale = parse_coordinate(text)
    except ValueError:
        raise reader.create_syntax_error("a number for SCALE", text) from None
    return None if isnan(scale) or scale <= 0 else scale


def is_written_negated(specimen: Specimen, image_height: int | None) -> bool:
    """Return whether `specimen` is written with y negated, because its photo's height is needed but unknown."""
    needs_height = specimen.depth is None and specimen.space is CoordinateSpace.PIXELS and not specimen.is_empty
    return needs_height and image_height is None


def format_specimens(specimens: list[Specimen], image_heights: list[int | None]) -> str:
    """Format `specimens`, each with its photo's height in pixels. A missing ID defaults to the photo's stem."""
    id_counts: Counter[str] = Counter()
    lines: list[str] = []
    for index, (specimen, image_height) in enumerate(zip(specimens, image_heights, strict=True)):
        stem = PureWindowsPath(specimen.image_name).stem or str(index)
        id_counts[stem] += 1
        default_id = stem if id_counts[stem] == 1 else f"{stem}_{id_counts[stem]}"
        lines += _format_points(specimen, image_height)
        lines += [f"IMAGE={specimen.image_name}"] * bool(specimen.image_name)
        lines.append(f"ID={specimen.specimen_id or default_id}")
        if specimen.scale is not None:
            lines.append(f"SCALE={np.format_float_positional(specimen.scale, trim='0')}")
        lines += specimen.extras.get("tps", TpsExtras()).other_lines
    return "".join(f"{' '.join(line.splitlines())}\n" for line in lines)


def _format_points(specimen: Specimen, image_height: int | None) -> Iterator[str]:
    extras: TpsExtras = specimen.extras.get("tps", TpsExtras())
    merged = specimen.merge_semilandmarks()
    if specimen.depth is None:
        has_top_origin = specimen.space is CoordinateSpace.PIXELS and image_height is not None
        key, points = "LM", merged.points * (1, -1) + (0, (image_height or 1) - 1 if has_top_origin else 0)
    else:
        key, points = "LM3", merged.get_points_3d()
    # geomorph recognises -1 only through `negNA`, which would also remove real negative coordinates.
    has_negatives = is_written_negated(specimen, image_height) or specimen.space is CoordinateSpace.SHAPE
    missing_marker = "0" if extras.is_undigitised else "NA" if has_negatives else "-1"
    rows = [" ".join(format_coordinate(value, missing_marker) for value in point) for point in points.tolist()]
    landmark_count = 0 if extras.has_only_curves else len(specimen.points)
    yield f"{key}={landmark_count}"
    yield from rows[:landmark_count]
    curves = merged.curves if extras.has_only_curves else merged.curves[len(specimen.curves) :]
    for is_closed, curve_key in _CURVE_KEYS.items():
        group = [curve for curve in curves if (len(curve) > 1 and curve[0] == curve[-1]) == is_closed]
        if group:
            yield f"{curve_key}={len(group)}"
        for curve in group:
            indices = curve[:-1] if is_closed else curve
            yield f"POINTS={len(indices)}"
            yield from (rows[index] for index in indices)
