"""Calibration error, leakage and triangle flips of each editing control."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.editing.anatomy import Anatomy, compute_squared_distances
from faceage_gui.core.editing.catalogue import MEASURES
from faceage_gui.core.editing.controls import CONTROLS, Control
from faceage_gui.core.editing.editor import CALIBRATION_VALUES, ShapeEditor
from faceage_gui.core.editing.folds import find_flipped_triangles
from faceage_gui.core.editing.measures import evaluate_measure
from faceage_gui.core.editing.plan import Change, Plan
from faceage_gui.core.head.model import HeadModel

_FEATURES = ("eyes", "lips", "nose", "ears")
_JAWLINE = face_mesh_indices.FACE_OVAL[9:28]
# Defined independently of the displacement fields, in order to test them. Each entry is a mesh region or face-mesh
# indices, a radius around it in adult mm, and the features that may move within that radius.
_REGIONS: dict[str, tuple[str | list[int], float, tuple[str, ...]]] = {
    "nose": ("nose", 16, ("nose",)),
    "chin": ([face_mesh_indices.CHIN, 199], 70, ()),
    "jaw": ([58, 172, 288, 397], 70, ()),
    "cheek": ([117, 50, 346, 280], 45, ()),
    "lips": ("lips", 20, ("lips",)),
    "brow": ("brows", 50, ()),
    "eyes": ("eyes", 25, ()),
    "face": (_JAWLINE, 110, ()),
    "neck": ([face_mesh_indices.CHIN], 100, ()),
    "ears": ("ears", 8, ("ears",)),
}


@dataclass(frozen=True)
class ControlScore:
    """The maximum of each statistic over the heads.

    relative_error: of the control's measure at ±3 mm or ±5 degrees.
    leakage_mm: displacement outside the region, anywhere in the control's range.
    flip_count: flipped triangles, anywhere in the control's range.
    peak_mm: the largest displacement at ±3 mm or ±5 degrees.
    """

    control: str
    relative_error: float
    leakage_mm: float
    flip_count: int
    peak_mm: float

    def to_row(self) -> dict[str, str | float]:
        """Return the score under its JSON keys."""
        return {
            "control": self.control,
            "miss": self.relative_error,
            "leak": self.leakage_mm,
            "flips": self.flip_count,
            "peak": self.peak_mm,
        }


def compute_region_mask(control: Control, anatomy: Anatomy) -> BoolArray:
    """Return a (V,) mask of the vertices that `control` may move."""
    seed, radius_mm, movable_features = _REGIONS[control.region]
    regions = anatomy.mesh.regions
    centres = (
        anatomy.neutral_vertices[regions[seed] >= 0.5] if isinstance(seed, str) else anatomy.face_mesh_points[seed]
    )
    is_near = (
        compute_squared_distances(centres, anatomy.neutral_vertices).min(axis=0) < (radius_mm * anatomy.scale) ** 2
    )
    return is_near & np.all([regions[name] < 0.5 for name in _FEATURES if name not in movable_features], axis=0)


def score_controls(model: HeadModel, head_vertices: Sequence[FloatArray], step_count: int = 9) -> list[ControlScore]:
    """Score every control on `head_vertices`, each (V, 3) mm, sampling its range at `step_count` values."""
    editors = [ShapeEditor(model, head) for head in head_vertices]
    scores = []
    for control in CONTROLS.values():
        relative_error, leakage_mm, flip_count, peak_mm = np.max(
            [_score_control(control, editor, step_count) for editor in editors], axis=0
        )
        scores.append(
            ControlScore(control.name, float(relative_error), float(leakage_mm), int(flip_count), float(peak_mm))
        )
    return scores


def _score_control(control: Control, editor: ShapeEditor, step_count: int) -> tuple[float, float, int, float]:
    anatomy, neutral_vertices, measure = editor.anatomy, editor.anatomy.neutral_vertices, MEASURES[control.measure]

    def compute_displacement(value: float) -> FloatArray:
        return editor.compute_displacement(Plan(changes=(Change(control.name, value),)))

    baseline, calibration_value = (
        evaluate_measure(measure, anatomy.locate_landmarks(neutral_vertices)),
        CALIBRATION_VALUES[control.unit],
    )
    calibration_displacements = {
        value: compute_displacement(value)
        for value in (-calibration_value, calibration_value)
        if control.minimum <= value <= control.maximum
    }
    gains = [
        (evaluate_measure(measure, anatomy.locate_landmarks(neutral_vertices + displacement)) - baseline) / value
        for value, displacement in calibration_displacements.items()
    ]
    sweep_displacements = [
        compute_displacement(value) for value in np.linspace(control.minimum, control.maximum, step_count)
    ]
    triangles = anatomy.mesh.triangles
    is_outside = ~compute_region_mask(control, anatomy)
    return (
        max(abs(control.sign * gain - 1) for gain in gains),
        max(float(np.linalg.norm(displacement[is_outside], axis=1).max()) for displacement in sweep_displacements),
        max(
            int(find_flipped_triangles(neutral_vertices, neutral_vertices + displacement, triangles).sum())
            for displacement in sweep_displacements
        ),
        max(float(np.linalg.norm(displacement, axis=1).max()) for displacement in calibration_displacements.values()),
    )
