"""Measures of a head before and after its plan, and their overlays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection.profile_yaw import PROFILE_MIN_FITTED_YAW_DEGREES
from faceage_gui.core.editing.anatomy import Anatomy, Landmarks3D, bind_to_nearest_vertices
from faceage_gui.core.editing.catalogue import MEASURES
from faceage_gui.core.editing.measures import (
    Reading,
    compute_measure_polylines,
    compute_readings,
    compute_volume_change,
    has_front_view,
    has_side_view,
)
from faceage_gui.core.editing.units import format_quantity
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.filters import sample_bilinear
from faceage_gui.document.state import Reconstruction
from faceage_gui.pipeline.evaluator import HeadEvaluator

_MIN_DEPTH_YAW_DEGREES = 25
ESTIMATE_NOTE = "≈ marks an estimate: a photo has no scale until a known distance is given."
FRONT_ONLY_NOTE = (
    "† marks a measure of depth that rests on a front photo alone. A side photo makes it the person's own."
)
SIDE_ONLY_NOTE = "† marks a measure of width that rests on side photos alone. A front photo makes it the person's own."


@dataclass(frozen=True, eq=False)
class MeasurementOverlay:
    """Polylines (N, 3) and a label at each of `label_positions` (L, 3), in mm in the head's frame."""

    polylines: list[FloatArray]
    label_positions: FloatArray
    labels: list[str]


def _create_anatomy(model: HeadModel, reconstruction: Reconstruction, neutral_vertices: FloatArray) -> Anatomy:
    atlas, hair = reconstruction.texture.hair, np.zeros(len(neutral_vertices))
    hair_weights = sample_bilinear(atlas, reconstruction.mesh.uv * atlas.shape[::-1] - 0.5) / 255
    hair[reconstruction.mesh.uv_vertex_indices] = hair_weights
    return Anatomy(model, neutral_vertices, hair)


def _locate_landmarks(anatomy: Anatomy, offset: FloatArray | None) -> Landmarks3D:
    return anatomy.locate_landmarks(anatomy.neutral_vertices if offset is None else anatomy.neutral_vertices + offset)


def compute_plan_landmarks(evaluator: HeadEvaluator) -> tuple[Landmarks3D, Landmarks3D]:
    """Return the landmarks before and after the plan, at the present age and with a neutral expression."""
    anatomy = evaluator.get_or_compute(
        _create_anatomy, evaluator.model, evaluator.reconstruction, evaluator.fit.neutral_vertices
    )
    before = evaluator.get_or_compute(_locate_landmarks, anatomy, None)
    return before, evaluator.get_or_compute(_locate_landmarks, anatomy, evaluator.plan_offset)


def measure_face(evaluator: HeadEvaluator) -> list[Reading]:
    views = has_side_view(evaluator.fit), has_front_view(evaluator.fit)
    return evaluator.get_or_compute(compute_readings, *compute_plan_landmarks(evaluator), evaluator.visit.edits, *views)


def compute_volume_change_ml(evaluator: HeadEvaluator) -> float:
    """Return the millilitres that the plan adds."""
    before, after = compute_plan_landmarks(evaluator)
    return evaluator.get_or_compute(compute_volume_change, before.vertices, after.vertices, evaluator.mesh.triangles)


def format_volume_change(evaluator: HeadEvaluator) -> str:
    prefix = "" if evaluator.visit.edits.known else "≈ "
    return prefix + format_quantity(compute_volume_change_ml(evaluator), "ml", signed=True)


def list_caveats(readings: Sequence[Reading]) -> list[str]:
    estimate, front_only = any(r.estimate for r in readings), any(r.front_only for r in readings)
    return (
        [ESTIMATE_NOTE] * estimate
        + [FRONT_ONLY_NOTE] * front_only
        + [SIDE_ONLY_NOTE] * any(r.side_only for r in readings)
    )


def compute_profile_line(evaluator: HeadEvaluator, is_before: bool = False) -> FloatArray:
    """Return the (N, 3) mm midline of the displayed head; with `is_before`, of that head without the plan."""
    vertices = (
        evaluator.edited_vertices - evaluator.plan_offset * evaluator.growth_scale
        if is_before
        else evaluator.edited_vertices
    )
    return Anatomy(evaluator.model, vertices).compute_profile(vertices).polyline


def filter_visible_measures(names: Iterable[str], pose: Pose) -> list[str]:
    """Omit the `names` that `pose` foreshortens: depths in a front view, and widths in a profile."""

    def is_foreshortened(name: str) -> bool:
        return (
            abs(pose.yaw) < _MIN_DEPTH_YAW_DEGREES
            if MEASURES[name].needs_side_view
            else abs(pose.yaw) > PROFILE_MIN_FITTED_YAW_DEGREES and "_left" in MEASURES[name].point_names
        )

    return [name for name in names if name not in MEASURES or not is_foreshortened(name)]


def build_measurement_overlay(
    evaluator: HeadEvaluator, names: Iterable[str], is_before: bool = False
) -> MeasurementOverlay:
    """Build the overlay of the measures and rulers in `names` on the displayed head, with its expression and age."""
    measured = compute_plan_landmarks(evaluator)[not is_before]
    vertices = evaluator.fitted_vertices if is_before else evaluator.edited_vertices
    by_name = {reading.name: reading for reading in measure_face(evaluator)}
    lines: list[FloatArray] = []
    label_positions, labels = [], []
    for reading in (by_name[name] for name in names if name in by_name):
        polylines = compute_measure_polylines(reading.name, measured, evaluator.visit.edits.rulers)
        if polylines:
            lines += [
                line
                + bind_to_nearest_vertices(line, measured.vertices).interpolate_values(vertices - measured.vertices)
                for line in polylines
            ]
            label_positions.append((lines[-1][(len(lines[-1]) - 1) // 2] + lines[-1][len(lines[-1]) // 2]) / 2)
            labels.append(reading.format_value(reading.before if is_before else reading.after))
    return MeasurementOverlay(lines, np.reshape(label_positions, (-1, 3)), labels)
