"""3D Slicer markups, which are only written."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.io.atomic import write_bytes
from faceage_gui.io.landmark_files.specimen import Specimen

SCHEMA_URL = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)

type Markup = dict[str, object]


def write_markups(path: Path, names: Sequence[str], points: FloatArray) -> None:
    """Write `points` (N, 3), in mm in the head's frame.

    Slicer reads an untagged STL, PLY or OBJ as LPS, so the same coordinates labelled LPS lie on the exported mesh.
    """
    write_bytes(path, _format_document([_create_markup("Fiducial", names, np.asarray(points, float))]).encode())


def format_specimens(specimens: list[Specimen]) -> str:
    """Format a point list for each specimen, followed by the curves.

    3D points keep their file's axes; 2D points lie where Slicer shows the photo. Without a scale, a pixel is 1 mm.
    """
    point_lists, curves = [], []
    for specimen in specimens:
        positions = specimen.get_points_3d() * (specimen.scale or 1)
        labels = specimen.point_names or [str(index) for index in range(len(positions))]
        name = specimen.specimen_id or specimen.image_name
        point_lists.append(_create_markup("Fiducial", labels, positions) | ({"name": name} if name else {}))
        is_present = specimen.is_present
        for number, curve in enumerate(specimen.curves, 1):
            is_closed = len(curve) > 2 and curve[0] == curve[-1]
            indices = [index for index in (curve[:-1] if is_closed else curve) if is_present[index]]
            markup = _create_markup(
                "ClosedCurve" if is_closed else "Curve", [labels[index] for index in indices], positions[indices]
            )
            curves.append(markup | {"name": f"{name} curve {number}".strip()})
    return _format_document(point_lists + curves)


def _create_markup(markup_type: str, labels: Sequence[str], positions: FloatArray) -> Markup:
    is_missing = np.isnan(positions).any(axis=1).tolist()
    coordinates = np.nan_to_num(positions).tolist()
    control_points = [
        {
            "id": str(index + 1),
            "label": label,
            "position": coordinates[index],
            "positionStatus": "undefined" if is_missing[index] else "defined",
        }
        for index, label in enumerate(labels)
    ]
    return {"type": markup_type, "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": control_points}


def _format_document(markups: list[Markup]) -> str:
    return json.dumps({"@schema": SCHEMA_URL, "markups": markups}, indent=1) + "\n"
