"""Profile angles of fitted heads against those of the ground-truth scans."""

from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.editing.anatomy import Anatomy
from faceage_gui.core.editing.catalogue import MEASURES, PROFILE_GROUP
from faceage_gui.core.editing.profile import Profile, find_profile
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.face import Face
from faceage_gui.models.model_set import ModelSet

PROFILE_ANGLE_MEASURES = [
    measure for measure in MEASURES.values() if measure.group == PROFILE_GROUP and measure.unit == "deg"
]
_VIEWS_BY_CONDITION = {"front and profiles": ("front", "left90", "right90"), "front alone": ("front",)}


def _compute_profile_angles(profile: Profile) -> dict[str, float]:
    return {
        measure.name: measure.rule.compute_value(
            np.array([profile.points[name] for name in measure.point_names.split()])
        )
        for measure in PROFILE_ANGLE_MEASURES
    }


def _compute_head_angles(neutral_vertices: FloatArray) -> dict[str, float]:
    return _compute_profile_angles(Anatomy(ModelSet().head, neutral_vertices).compute_profile(neutral_vertices))


def score_profiles(scan_directory: Path) -> dict[str, dict[str, dict[str, float]]]:
    """Return angles in degrees, keyed by scan, then condition, then measure."""
    scan_paths = sorted(scan_directory.glob("*/scan.npz"))
    if not scan_paths:
        raise FaceAgeError(f"{scan_directory}: holds no scans")
    angles_by_scan = {}
    for scan_path in scan_paths:
        with np.load(scan_path) as scan:
            rows = {"scan": _compute_profile_angles(find_profile(scan["vertices_mm"], scan["triangles"]))}
        for label, views in _VIEWS_BY_CONDITION.items():
            rows[label] = _compute_head_angles(
                Face.open(
                    *(scan_path.with_name(f"{view}.jpg") for view in views), automatic=True, same_person=True
                ).vertices
            )
        angles_by_scan[scan_path.parent.name] = rows | {"mean head": _compute_head_angles(ModelSet().head.shape.mean)}
    return angles_by_scan
