"""Line-by-line parsing of the plain text formats, with errors that name the line."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.landmark_files.coordinates import CoordinateParser, mask_sentinel_points
from faceage_gui.io.landmark_files.specimen import MAX_FILE_BYTES, MAX_LINE_COUNT, MAX_POINT_COUNT
from faceage_gui.io.reading import check_limit, count_lines, read_text
from faceage_gui.io.tables import iterate_lines

MAX_LINE_LENGTH = 1_000_000


class LineReader:
    """A lazy cursor over the lines that are neither blank nor comments. It is true while lines remain."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path, MAX_FILE_BYTES)
        check_limit(path, count_lines(self.text), MAX_LINE_COUNT, "lines")
        self.comments: list[str] = []
        self.coordinate_parser = CoordinateParser(path, has_decimal_point=True)
        self._lines = self._iterate_content_lines()
        self._line_number, self._next_line = next(self._lines, (0, ""))
        self._next_line_number = self._line_number
        if not self:
            raise FaceAgeError(f"{path}: the file is empty")

    def _iterate_content_lines(self) -> Iterator[tuple[int, str]]:
        for line_number, line in enumerate(map(str.strip, iterate_lines(self.text)), 1):
            check_limit(self.path, len(line), MAX_LINE_LENGTH, "characters in a line")
            if line.startswith("#") and not line.upper().startswith(("#N/A", "#NV")):
                self.comments.append(line)
            elif line:
                yield line_number, line

    def __bool__(self) -> bool:
        return bool(self._next_line)

    def peek_line(self) -> str:
        return self._next_line

    def read_line(self, expected: str = "the next line") -> str:
        if not self:
            raise self.create_error(f"the file ends before {expected}")
        self._line_number, line = self._next_line_number, self._next_line
        self._next_line_number, self._next_line = next(self._lines, (0, ""))
        return line

    def read_remaining_lines(self) -> list[str]:
        lines = []
        while self:
            lines.append(self.read_line())
        return lines

    def create_error(self, cause: str) -> FaceAgeError:
        """Create an error for the line that was read last."""
        return FaceAgeError(f"{self.path}, line {self._line_number}: {cause}")

    def create_syntax_error(self, expected: str, text: str) -> FaceAgeError:
        return self.create_error(f"expected {expected}, found {text[:40]!r}")

    def read_count(self, expected: str, text: str | None = None) -> int:
        """Parse `text`, by default the next line, as an integer from 0 to `MAX_POINT_COUNT`."""
        text = self.read_line(expected) if text is None else text.strip()
        if not re.fullmatch(r"[0-9]{1,9}(\.0*)?", text):
            raise self.create_syntax_error(expected, text)
        if float(text) > MAX_POINT_COUNT:
            raise self.create_error(f"{text} exceeds the limit of {MAX_POINT_COUNT:,} for {expected}")
        return int(float(text))

    def read_point(self, expected: str, dimension_count: int = 2) -> list[float]:
        line = self.read_line(expected)
        cells = [cell.rstrip(",") for cell in line.replace(";", " ").split()]
        if len(cells) == 1:
            cells = cells[0].split(",")
        try:
            if len(cells) == dimension_count:
                return [self.coordinate_parser.parse_value(cell, self._line_number) for cell in cells]
        except ValueError:
            pass
        raise self.create_syntax_error(f"{dimension_count} numbers for {expected}", line)

    def read_points(self, point_count: int, dimension_count: int = 2) -> FloatArray:
        rows = [self.read_point(f"point {index + 1} of {point_count}", dimension_count) for index in range(point_count)]
        return mask_sentinel_points(np.array(rows, float).reshape(point_count, dimension_count))
