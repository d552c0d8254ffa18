"""Evaluation of the measures on a head, before and after a plan."""

from dataclasses import dataclass, replace

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.detection.profile_yaw import PROFILE_MIN_FITTED_YAW_DEGREES
from faceage_gui.core.editing.anatomy import SIDE_SIGNS, Anatomy, Landmarks3D
from faceage_gui.core.editing.catalogue import CALIBRATION_MEASURES, MEASURES, PROFILE_GROUP, PROPORTIONS_GROUP, Measure
from faceage_gui.core.editing.folds import select_incident_triangles
from faceage_gui.core.editing.measurement_rules import ANGLE, DISTANCE, MeasurementRule
from faceage_gui.core.editing.plan import KnownDistance, Planning, Ruler
from faceage_gui.core.editing.units import format_quantity, round_for_display
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.geometry.mesh_operations import compute_triangle_normals
from faceage_gui.core.geometry.transforms import align_by_similarity
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.head.model import HeadModel

RULERS_GROUP = "Your rulers"
MIN_SIDE_VIEW_YAW_DEGREES = 35.0
"""A photo with at least this absolute yaw constrains depth."""
_MAX_PLAUSIBLE_RELATIVE_CHANGE = 0.15
_SYMMETRY_AXES = (
    "exocanthion_right exocanthion_left",
    "cheilion_right cheilion_left",
    "glabella nasion pronasale stomion menton",
    "trichion glabella",
)
_SCALE_LIMITS = (0.45, 1.4)  # limits of a calibrated `Fit.scale`
_ASYMMETRY_VERTEX_STRIDE = 3


@dataclass(frozen=True)
class Reading:
    """The value of one measure or ruler, before and after a plan.

    estimate: a length in mm on a head whose scale is not calibrated.
    front_only: a depth, without a side view. side_only: a width, without a front view.
    """

    name: str
    title: str
    unit: str
    group: str
    before: float
    after: float
    reference: str = ""
    estimate: bool = False
    front_only: bool = False
    side_only: bool = False

    @property
    def footnote_marker(self) -> str:
        """The suffix for a measure that no photo constrains."""
        return " †" * (self.front_only or self.side_only)

    def format_value(self, value: float) -> str:
        return ("≈" if self.estimate else "") + format_quantity(value, self.unit)

    @property
    def change_text(self) -> str:
        """The difference of the displayed (rounded) values; empty if they are equal."""
        change = round_for_display(self.after, self.unit) - round_for_display(self.before, self.unit)
        return format_quantity(change, self.unit, signed=True) if change else ""


def _get_point_sets(measure: Measure, landmarks: Landmarks3D) -> list[FloatArray]:
    """Return the points (N, 3) mm of `measure`: one array, or one for each side."""
    names = measure.point_names.split()
    points = landmarks.surface_points
    if measure.group == PROFILE_GROUP:
        points = points | landmarks.profile.points
    sides = list(SIDE_SIGNS) if "*" in measure.point_names else [""]
    return [np.array([points[name.replace("*", side)] for name in names]) for side in sides]


def evaluate_measure(measure: Measure, landmarks: Landmarks3D) -> float:
    return float(np.mean([measure.rule.compute_value(points) for points in _get_point_sets(measure, landmarks)]))


def _get_ruler_rule(ruler: Ruler) -> MeasurementRule:
    return DISTANCE if len(ruler.points) == 2 else ANGLE


def _evaluate_ruler(ruler: Ruler, vertices: FloatArray) -> float:
    return _get_ruler_rule(ruler).compute_value(ruler.points.interpolate_values(vertices))


def compute_measure_polylines(name: str, landmarks: Landmarks3D, rulers: tuple[Ruler, ...] = ()) -> list[FloatArray]:
    """Compute the polylines (N, 3) mm of measure or ruler `name`. Its label belongs at the middle of the last."""
    if name in MEASURES:
        measure = MEASURES[name]
        return [
            line for points in _get_point_sets(measure, landmarks) for line in measure.rule.compute_polylines(points)
        ]
    if name == "asymmetry":
        return [np.array([landmarks.surface_points[point] for point in line.split()]) for line in _SYMMETRY_AXES]
    return [
        line
        for ruler in rulers
        if ruler.name == name
        for line in _get_ruler_rule(ruler).compute_polylines(ruler.points.interpolate_values(landmarks.vertices))
    ]


def compute_asymmetry(vertices: FloatArray, mesh: HeadMesh) -> float:
    """Compute the RMS distance in mm between the face and its similarity-aligned mirror image."""
    face_indices = np.flatnonzero(mesh.regions["face"] > 0.5)[::_ASYMMETRY_VERTEX_STRIDE]
    mirrored = vertices[mesh.mirror_indices[face_indices]] * (-1, 1, 1)
    residuals = align_by_similarity(mirrored, mirrored, vertices[face_indices]) - vertices[face_indices]
    return float(np.sqrt((residuals**2).sum(axis=1).mean()))


def compute_volume_change(before: FloatArray, after: FloatArray, triangles: IndexArray) -> float:
    """Compute the signed swept volume in ml by Simpson's rule, which is exact here and needs no closed mesh."""
    displaced_triangles = select_incident_triangles((before != after).any(axis=1), triangles)
    areas = [
        compute_triangle_normals(vertices, displaced_triangles) for vertices in (before, (before + after) / 2, after)
    ]
    mean_areas = (areas[0] + 4 * areas[1] + areas[2]) / 6
    return float((mean_areas * (after - before)[displaced_triangles].mean(axis=1)).sum() / 1000)


def has_side_view(fit: Fit) -> bool:
    return any(abs(view.camera.pose.yaw) >= MIN_SIDE_VIEW_YAW_DEGREES for view in fit.views)


def has_front_view(fit: Fit) -> bool:
    return any(abs(view.camera.pose.yaw) < PROFILE_MIN_FITTED_YAW_DEGREES for view in fit.views)


def compute_readings(
    before: Landmarks3D, after: Landmarks3D, planning: Planning, side_view_available: bool, front_view_available: bool
) -> list[Reading]:
    """Evaluate every measure and ruler on `before` and `after`, sorted by group."""
    is_uncalibrated = planning.known is None
    readings = [
        Reading(
            measure.name,
            measure.title,
            measure.unit,
            measure.group,
            evaluate_measure(measure, before),
            evaluate_measure(measure, after),
            measure.reference,
            estimate=is_uncalibrated and measure.unit == "mm",
            front_only=measure.needs_side_view and not side_view_available,
            side_only=measure.needs_front_view and not front_view_available,
        )
        for measure in MEASURES.values()
    ]
    initial, final = (compute_asymmetry(landmarks.vertices, before.anatomy.mesh) for landmarks in (before, after))
    asymmetry = Reading("asymmetry", "Asymmetry", "mm", PROPORTIONS_GROUP, initial, final)
    readings.append(replace(asymmetry, estimate=is_uncalibrated, side_only=not front_view_available))
    for ruler in planning.rulers:
        unit = "mm" if len(ruler.points) == 2 else "deg"
        initial, final = _evaluate_ruler(ruler, before.vertices), _evaluate_ruler(ruler, after.vertices)
        is_estimate = is_uncalibrated and unit == "mm"
        readings.append(Reading(ruler.name, ruler.name, unit, RULERS_GROUP, initial, final, estimate=is_estimate))
    order = {PROFILE_GROUP: 0, PROPORTIONS_GROUP: 1, RULERS_GROUP: 2}
    return sorted(readings, key=lambda reading: order.get(reading.group, len(order)))


def compute_calibrated_size(model: HeadModel, fit: Fit, planning: Planning) -> float | None:
    """Compute the `Fit.scale` at which the head has the distance `planning.known`; None if that is not set."""
    calibration = planning.known
    if calibration is None:
        return None
    rulers = {ruler.name: ruler for ruler in planning.rulers if len(ruler.points) == 2}
    if calibration.measure in CALIBRATION_MEASURES:
        landmarks = Anatomy(model, fit.neutral_vertices).locate_landmarks(fit.neutral_vertices)
        length = evaluate_measure(MEASURES[calibration.measure], landmarks)
    elif calibration.measure in rulers:
        length = _evaluate_ruler(rulers[calibration.measure], fit.neutral_vertices)
    else:
        valid_names = ", ".join([*CALIBRATION_MEASURES, *rulers])
        raise FaceAgeError(f"{calibration.measure!r} cannot be the known distance; use {valid_names}")
    min_mm, max_mm = (scale * length / fit.scale for scale in _SCALE_LIMITS)
    if not min_mm <= calibration.mm <= max_mm:
        raise FaceAgeError(
            f"{calibration.measure} must be from {min_mm:.0f} to {max_mm:.0f} mm on this face, not {calibration.mm:g}"
        )
    return fit.scale * calibration.mm / length


def describe_implausible_distance(distance: KnownDistance, expected_mm: float) -> str | None:
    """Return a message for the user if `distance` is implausibly far from `expected_mm`, or else None."""
    relative_change = distance.mm / expected_mm - 1
    if abs(relative_change) <= _MAX_PLAUSIBLE_RELATIVE_CHANGE:
        return None
    title = MEASURES[distance.measure].title if distance.measure in CALIBRATION_MEASURES else distance.measure
    return (
        f"{title} is about {expected_mm:.1f} mm on this face. "
        f"Setting it to {distance.mm:g} mm changes every length by {relative_change:+.0%}."
    )


_AUXILIARY_POINT_NAMES = {
    "mid_brow",
    "dome",
    "sidewall",
    "lid_fold",
    "lower_lid",
    "malar",
    "buccal",
    "jowl",
    "tubercle",
    "helix",
}


def locate_anthropometric_points(model: HeadModel, vertices: FloatArray) -> dict[str, FloatArray]:
    """Locate the classical anthropometric landmarks, (3,) mm each. Left and right are the person's own."""
    points = Anatomy(model, vertices).points
    return {
        name: point
        for name, point in points.items()
        if name.removesuffix("_left").removesuffix("_right") not in _AUXILIARY_POINT_NAMES
    }
