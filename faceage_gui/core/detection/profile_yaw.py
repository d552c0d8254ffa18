"""The absolute yaw, in degrees, from which each stage treats a view as a profile.

There are two estimates of yaw. The mesh yaw comes from a rigid alignment to the face mesh or to landmarks, before any
fit; the face mesh underestimates large rotations, and gives about 65° for a full profile. The fitted yaw is that of
the fitted camera.
"""

import numpy as np

from faceage_gui.core.arrays import FloatArray

PROFILE_FIT_MIN_MESH_YAW_DEGREES = 50.0
"""Above this, the fit initialises a view as a profile."""
PROFILE_SCHEME_MIN_MESH_YAW_DEGREES = 53.0
"""Above this, a face that has no fit is delineated as a profile."""
SATURATING_MESH_YAW_RANGE_DEGREES = (55.0, 63.0)
"""The mesh yaw is accurate up to this range, over which the true yaw rises to that of a full profile."""

PROFILE_MIN_FITTED_YAW_DEGREES = 60.0
"""Above this, a fitted view is a profile: for delineation, for measurement, and for judging it by its silhouette."""
PROFILE_EVALUATION_MIN_FITTED_YAW_DEGREES = 65.0
"""Below this, the evaluation counts the fit of a full profile as failed."""

PARTIAL_PROFILE_INITIAL_YAWS_DEGREES = (75.0, 63.0)
FULL_PROFILE_INITIAL_YAW_DEGREES = 87.0
"""The fitted yaws from which the profile search starts."""

_KEY_POINT_WIDTH_RATIOS, _KEY_POINT_YAWS_DEGREES = (0.95, 1.25, 1.65, 2.1, 3.1), (88, 72, 55, 42, 0)
"""The eyes' plus the ears' separation, over the height from mouth to eyes, on heads rendered at these yaws."""
_KEY_POINT_YAW_MARGIN_DEGREES = 15.0
"""The key points overrule the face mesh only by this margin: on a profile, the mesh can be wholly wrong."""
_MIN_MESHLESS_PROFILE_YAW_DEGREES = 42.0


def estimate_key_point_yaw(key_points: FloatArray) -> float:
    """Return the absolute yaw, to about 10°, from the foreshortening of the eyes and ears in `key_points` (6, 2)."""
    left_eye, right_eye, _, mouth, left_ear, right_ear = key_points
    x, y = (left_eye + right_eye) / 2 - mouth
    width_ratio = (right_eye - left_eye + right_ear - left_ear) @ (-y, x) / max(x * x + y * y, 1e-9)
    return float(np.interp(width_ratio, _KEY_POINT_WIDTH_RATIOS, _KEY_POINT_YAWS_DEGREES))


def needs_profile_fit(key_points: FloatArray, mesh_yaw: float | None) -> bool:
    """Return whether the yaw is too large for the face mesh. `mesh_yaw` is None if there is no mesh."""
    key_point_yaw = estimate_key_point_yaw(key_points)
    if mesh_yaw is None:
        return key_point_yaw > _MIN_MESHLESS_PROFILE_YAW_DEGREES
    is_mesh_wrong = key_point_yaw > abs(mesh_yaw) + _KEY_POINT_YAW_MARGIN_DEGREES
    return (key_point_yaw if is_mesh_wrong else abs(mesh_yaw)) > PROFILE_FIT_MIN_MESH_YAW_DEGREES
