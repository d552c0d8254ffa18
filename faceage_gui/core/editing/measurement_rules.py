"""Rules that compute a length, angle or ratio from a few points, and the polylines that annotate it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import FloatArray

_ARC_POINT_COUNT = 15
_MAX_ARC_RADIUS_MM, _MAX_ARC_ARM_FRACTION = 9.0, 0.8
_GUIDE_HALF_WIDTH_FRACTION = 0.4  # of the face's height


@dataclass(frozen=True)
class MeasurementRule:
    """Two functions of points (N, 3) mm. The label belongs at the middle of the last polyline (M, 3)."""

    compute_value: Callable[[FloatArray], float]
    compute_polylines: Callable[[FloatArray], list[FloatArray]]


def _compute_angle_degrees(a: FloatArray, b: FloatArray) -> float:
    return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b)))


def _project_sagittal(points: FloatArray) -> FloatArray:
    return points * (0, 1, 1)


def _compute_angle_polylines(points: FloatArray) -> list[FloatArray]:
    arms = points[[0, 2]] - points[1]
    lengths = np.linalg.norm(arms, axis=1, keepdims=True) + 1e-9
    rays = np.linspace(arms[0] / lengths[0], arms[1] / lengths[1], _ARC_POINT_COUNT)
    radius_mm = min(_MAX_ARC_RADIUS_MM, _MAX_ARC_ARM_FRACTION * lengths.min())
    arc = rays / (np.linalg.norm(rays, axis=1, keepdims=True) + 1e-9) * radius_mm
    return [points, points[1] + arc]


def _compute_deflection(points: FloatArray) -> float:
    """Compute the sagittal deflection in degrees, positive if the middle point is anterior to the other two."""
    (y0, z0), (y1, z1) = np.diff(points[:, 1:], axis=0)
    return float(np.degrees(np.arctan2(y0 * z1 - z0 * y1, y0 * y1 + z0 * z1)))


def _compute_anterior_normal(points: FloatArray) -> FloatArray:
    _, dy, dz = points[1] - points[2]
    return np.array([0, -dz, dy]) / np.hypot(dy, dz)


def _compute_line_distance(points: FloatArray) -> float:
    return float((points[0] - points[1]) @ _compute_anterior_normal(points))


def _compute_length(points: FloatArray) -> float:
    return float(np.linalg.norm(points[1] - points[0]))


def _compute_height_polylines(points: FloatArray) -> list[FloatArray]:
    """Return horizontal lines through the first two points, and a vertical line that joins their ends."""
    half_width = np.array([_GUIDE_HALF_WIDTH_FRACTION * (points[2, 1] - points[3, 1]), 0, 0])
    guides = [np.array([point - half_width, point + half_width]) for point in points[:2]]
    return [*guides, points[:2] + half_width]


def make_directional_rule(x: float, y: float, z: float) -> MeasurementRule:
    """Make the rule for the signed distance from the first point to the second along (`x`, `y`, `z`)."""
    axis = np.array([x, y, z]) / np.linalg.norm([x, y, z])

    def compute_value(points: FloatArray) -> float:
        return float((points[1] - points[0]) @ axis)

    def compute_polylines(points: FloatArray) -> list[FloatArray]:
        foot = points[1] - compute_value(points) * axis
        return [np.array([points[0], foot]), np.array([foot, points[1]])]

    return MeasurementRule(compute_value, compute_polylines)


def _make_mirrored_rule(x: float, y: float, z: float) -> MeasurementRule:
    """Make a directional rule whose `x` points away from the midline, on the side of the second point."""
    rules = make_directional_rule(-x, y, z), make_directional_rule(x, y, z)
    return MeasurementRule(
        lambda p: rules[int(p[1, 0] > 0)].compute_value(p), lambda p: rules[int(p[1, 0] > 0)].compute_polylines(p)
    )


DISTANCE = MeasurementRule(_compute_length, lambda p: [p])
ANGLE = MeasurementRule(lambda p: _compute_angle_degrees(p[0] - p[1], p[2] - p[1]), _compute_angle_polylines)
SAGITTAL_ANGLE = MeasurementRule(lambda p: ANGLE.compute_value(_project_sagittal(p)), _compute_angle_polylines)
"""The angle at the second of three points, projected onto the sagittal plane."""
DEFLECTION_ANGLE = MeasurementRule(_compute_deflection, lambda p: [p])
"""180 degrees minus `SAGITTAL_ANGLE`, signed."""
ANGLE_BETWEEN_LINES = MeasurementRule(
    lambda p: _compute_angle_degrees(*_project_sagittal(p[1::2] - p[::2])), lambda p: [p[:2], p[2:]]
)
POINT_LINE_DISTANCE = MeasurementRule(
    _compute_line_distance,
    lambda p: [p[1:], np.array([p[0], p[0] - _compute_line_distance(p) * _compute_anterior_normal(p)])],
)
"""The first point's signed distance anterior to the line from the second (upper) to the third (lower)."""
SAGITTAL_RATIO = MeasurementRule(
    lambda p: _compute_length(_project_sagittal(p[:2])) / _compute_length(_project_sagittal(p[2:])),
    lambda p: [p[2:], p[:2]],
)
HEIGHT_PERCENTAGE = MeasurementRule(
    lambda p: float(100 * (p[0, 1] - p[1, 1]) / (p[2, 1] - p[3, 1])), _compute_height_polylines
)
LATERAL_DISTANCE = _make_mirrored_rule(1, 0, 0)
OBLIQUE_DISTANCE = _make_mirrored_rule(0.55, 0, 0.83)
