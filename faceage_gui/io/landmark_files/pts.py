"""iBUG and FG-NET point files, whose pixel coordinates are 1-based."""

import re
from pathlib import Path

import numpy as np

from faceage_gui.io.landmark_files.coordinates import format_coordinate, mask_sentinel_points
from faceage_gui.io.landmark_files.line_reader import LineReader
from faceage_gui.io.landmark_files.specimen import Specimen, check_totals


def read_specimens(path: Path) -> list[Specimen]:
    reader = LineReader(path)
    declared_count, has_braces = None, False
    while header := re.fullmatch(r"(\w++)\s*+:\s*+([^\s{]*+)\s*+(\{?)", reader.peek_line()):
        reader.read_line()
        has_braces = bool(header[3])
        if header[1].lower() == "n_points":
            declared_count = reader.read_count("the number of points", header[2])
    if reader.peek_line() == "{":
        has_braces = bool(reader.read_line())
    points: list[list[float]] = []
    while reader and reader.peek_line() != "}":
        points.append(reader.read_point(f"point {len(points) + 1}"))
        check_totals(path, point_count=len(points))
    if declared_count is not None and declared_count != len(points):
        raise reader.create_error(f"the header declares {declared_count} points, but there are {len(points)}")
    if has_braces or reader:
        reader.read_line("the closing }")
    if re.match(r"[-+.\d{]|version|n_points", reader.peek_line()):
        raise reader.create_syntax_error("no second face after the closing }", reader.read_line())
    reader.coordinate_parser.check_unambiguous()
    return [Specimen(mask_sentinel_points(np.array(points, float).reshape(-1, 2)) - 1)]


def format_specimens(specimens: list[Specimen]) -> str:
    (specimen,) = specimens
    body = "".join(f"{format_coordinate(x)} {format_coordinate(y)}\n" for x, y in (specimen.points + 1).tolist())
    return f"version: 1\nn_points: {len(specimen.points)}\n{{\n{body}}}\n"
