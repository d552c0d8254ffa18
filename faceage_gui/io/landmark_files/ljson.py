"""menpo and landmarker.io files, whose 2D points are [y, x].

The photo, ID, scale and point names go in a group's `faceage` key, which those tools ignore.
"""

import json
from dataclasses import dataclass
from itertools import pairwise
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.landmarks.scheme import Curves
from faceage_gui.io.landmark_files.coordinates import DECIMAL_COUNT, MAX_COORDINATE, mask_incomplete_points
from faceage_gui.io.landmark_files.photos import has_photo_suffix
from faceage_gui.io.landmark_files.specimen import (
    MAX_FILE_BYTES,
    MAX_POINT_COUNT,
    MAX_TOTAL_POINT_COUNT,
    Specimen,
    check_totals,
)
from faceage_gui.io.reading import check_limit, read_text
from faceage_gui.io.tables import MAX_CELL_COUNT

_DEFAULT_GROUP_NAME, _DEFAULT_LABEL = "LJSON", "all"
_MAX_CONTAINERS_PER_GROUP = 10 * MAX_POINT_COUNT  # points, edges and labels are each an array or an object


@dataclass(frozen=True)
class LjsonExtras:
    """`has_own_name` and `has_own_labels` are false if the specimen's other fields already imply the value."""

    group_name: str
    labels: list[dict[str, Any]]
    has_own_name: bool
    has_own_labels: bool

    def list_contents(self) -> list[str]:
        return ["group names"] * self.has_own_name + ["labels"] * self.has_own_labels


def read_specimens(path: Path) -> list[Specimen]:
    text = read_text(path, MAX_FILE_BYTES)
    # Counted in the text, because parsing 50 MB takes seconds.
    group_count = text.count('"points"')
    check_totals(path, face_count=group_count)
    max_container_count = min(MAX_TOTAL_POINT_COUNT, _MAX_CONTAINERS_PER_GROUP * max(1, group_count))
    check_limit(path, text.count("[") + text.count("{"), max_container_count, "points, connections and labels")
    check_limit(path, text.count(","), MAX_CELL_COUNT, "values")
    try:
        document = json.loads(text)
        groups = document.get("groups", {_DEFAULT_GROUP_NAME: document})
        point_counts = [len(group["landmarks"]["points"]) for group in groups.values()]
        check_totals(path, point_count=max(point_counts, default=0), total_point_count=sum(point_counts))
        return [_parse_group(name, group) for name, group in groups.items()]
    except json.JSONDecodeError as error:
        raise FaceAgeError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from error
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FaceAgeError(f"{path}: expected landmarks.points and labels, as in LJSON versions 2 and 3") from error
    except (ValueError, OverflowError) as error:
        raise FaceAgeError(f"{path}: {error}") from error


def _parse_group(group_name: str, group: dict[str, Any]) -> Specimen:
    points = _parse_points(group["landmarks"]["points"])
    is_3d = points.shape[1] == 3
    labels, metadata = group.get("labels") or [], group.get("faceage", {})
    specific_labels = [label for label in labels if label["label"] != _DEFAULT_LABEL]
    is_keyed_by_name = [label["mask"] for label in specific_labels] == [[index] for index in range(len(points))]
    names = [label["label"] for label in specific_labels] if is_keyed_by_name else metadata.get("names", [])
    scale = metadata.get("scale")
    if scale is not None and not (_is_coordinate(scale) and scale > 0):
        raise ValueError(f"the scale is {str(scale)[:40]}; expected a positive number")
    has_own_name = group_name != _DEFAULT_GROUP_NAME and not metadata
    extras = LjsonExtras(group_name, labels, has_own_name, bool(specific_labels) and not is_keyed_by_name)
    return Specimen(
        points[:, :2] * (1, -1) if is_3d else points[:, ::-1].copy(),
        _join_edges(group["landmarks"].get("connectivity") or [], len(points)),
        image_name=str(metadata.get("image", group_name if has_photo_suffix(group_name) else "")),
        point_names=tuple(map(str, names)) if len(names) == len(points) else (),
        depth=points[:, 2] if is_3d else None,
        extras={"ljson": extras},
        specimen_id=str(metadata.get("id", "")),
        scale=scale,
        is_keyed_by_name=is_keyed_by_name,
        is_y_negated=is_3d,
    )


def _is_coordinate(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and not abs(value) > MAX_COORDINATE


def _parse_points(rows: list[Any]) -> FloatArray:
    dimension_count = 3 if any(isinstance(row, list) and len(row) == 3 for row in rows) else 2
    points = np.full((len(rows), dimension_count), np.nan)
    for index, row in enumerate(rows):
        if row is None:
            continue
        has_valid_length = isinstance(row, list) and len(row) == dimension_count
        if not has_valid_length or not all(value is None or _is_coordinate(value) for value in row):
            raise ValueError(f"point {index} is {str(row)[:40]}; expected {dimension_count} numbers or nulls")
        points[index] = np.array(row, float)
    return mask_incomplete_points(points)


def _join_edges(edges: list[list[int]], point_count: int) -> Curves:
    """Append each edge to the previous curve if that is open and ends at the edge's start."""
    curves: list[list[int]] = []
    for edge in edges:
        if len(edge) != 2 or not all(type(index) is int and 0 <= index < point_count for index in edge):
            raise ValueError(f"the connection {str(edge)[:40]} does not join two of the {point_count} points")
        if curves and curves[-1][-1] == edge[0] and curves[-1][0] != edge[0]:
            curves[-1].append(edge[1])
        else:
            curves.append(list(edge))
    return tuple(map(tuple, curves))


def format_specimens(specimens: list[Specimen]) -> str:
    groups: dict[str, Any] = {}
    for index, specimen in enumerate(specimens):
        extras: LjsonExtras | None = specimen.extras.get("ljson")
        name = (specimen.image_name or specimen.specimen_id) if len(specimens) > 1 else _DEFAULT_GROUP_NAME
        name = extras.group_name if extras else name
        points = specimen.points[:, ::-1] if specimen.depth is None else specimen.get_points_3d()
        rows = [[None if isnan(value) else round(value, DECIMAL_COUNT) for value in row] for row in points.tolist()]
        edges = [edge for curve in specimen.curves for edge in pairwise(curve)]
        group: dict[str, Any] = {
            "labels": extras.labels if extras and extras.labels else _create_labels(specimen),
            "landmarks": {"points": rows, "connectivity": edges},
        }
        metadata = {
            "image": specimen.image_name,
            "id": specimen.specimen_id,
            "scale": specimen.scale,
            "names": specimen.point_names,
        }
        if any(metadata.values()):
            group["faceage"] = {key: value for key, value in metadata.items() if value}
        groups[name if name and name not in groups else f"{name}#{index}"] = group
    return json.dumps({"groups": groups, "version": 3}, indent=1) + "\n"


def _create_labels(specimen: Specimen) -> list[dict[str, Any]]:
    """Label every point, as menpo requires."""
    if specimen.is_keyed_by_name:
        return [{"label": name, "mask": [index]} for index, name in enumerate(specimen.point_names)]
    return [{"label": _DEFAULT_LABEL, "mask": list(range(len(specimen.points)))}]
