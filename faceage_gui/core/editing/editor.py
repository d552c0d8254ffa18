"""Conversion of a plan to the vertex displacements of one head."""

from collections.abc import Iterable

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.editing.anatomy import SIDE_SIGNS, Anatomy
from faceage_gui.core.editing.catalogue import MEASURES
from faceage_gui.core.editing.controls import CONTROLS, Control
from faceage_gui.core.editing.creases import CREASE_FADE_FIELDS
from faceage_gui.core.editing.displacement_fields import DISPLACEMENT_FIELDS
from faceage_gui.core.editing.folds import remove_folds
from faceage_gui.core.editing.measures import evaluate_measure
from faceage_gui.core.editing.plan import Change, Plan
from faceage_gui.core.editing.region_weights import RegionWeights
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.filters import smoothstep

CALIBRATION_VALUES = {"mm": 3.0, "deg": 5.0}
_MAX_CALIBRATION_ITERATIONS = 3
_MIN_RESPONSE, _RESPONSE_TOLERANCE = 0.1, 0.02  # measured change divided by requested change
_MIN_GAIN, _MAX_GAIN = 0.4, 2.5
_MAX_CREASE_FADE = 0.9
_MIDLINE_BLEND_MM = 4  # half-width of a unilateral change's transition


class ShapeEditor:
    """Evaluates plans on `neutral_vertices` (V, 3) mm, with each control's field calibrated to its measure."""

    def __init__(self, model: HeadModel, neutral_vertices: FloatArray) -> None:
        self.anatomy = Anatomy(model, neutral_vertices)
        self._region_weights = RegionWeights(self.anatomy)
        self._field_cache: dict[tuple[str, bool], FloatArray] = {}

    def compute_displacement(self, plan: Plan) -> FloatArray:
        """Sum the enabled changes and strokes of `plan` into a fold-free displacement (V, 3) mm."""
        total = np.zeros_like(self.anatomy.neutral_vertices)
        for change in plan.changes:
            if change.enabled and change.value:
                total += self._compute_change_displacement(change)
        for stroke in plan.strokes:
            if stroke.enabled:
                total[stroke.vertices] += stroke.offsets
        return remove_folds(self.anatomy.neutral_vertices, total, self.anatomy.mesh.triangles)

    def compute_crease_fade_weights(self, changes: Iterable[Change]) -> FloatArray:
        """Compute the (V,) fraction of crease shading that `changes` remove."""
        fade_fields = (
            CREASE_FADE_FIELDS[c.control](self._region_weights) * self._compute_vertex_values(c)
            for c in changes
            if c.control in CREASE_FADE_FIELDS
        )
        total = sum((np.maximum(field, 0) for field in fade_fields), np.zeros(len(self.anatomy.neutral_vertices)))
        return total.clip(0, _MAX_CREASE_FADE)

    def _compute_change_displacement(self, change: Change) -> FloatArray:
        control, key = CONTROLS[change.control], (change.control, change.value > 0)
        if key not in self._field_cache:
            calibration_value = np.copysign(CALIBRATION_VALUES[control.unit], change.value)
            self._field_cache[key] = self._calibrate_field(control, calibration_value)
        return self._field_cache[key] * self._compute_vertex_values(change)[:, None]

    def _compute_vertex_values(self, change: Change) -> FloatArray:
        """Return `change` in units of the linked control: (V,), or (1,) if it applies to both sides."""
        value = change.value / CONTROLS[change.control].get_side_fraction(change.side)
        if change.side == "both":
            return np.array([value])
        return value * smoothstep(
            self._region_weights.x * SIDE_SIGNS[change.side], -_MIDLINE_BLEND_MM, _MIDLINE_BLEND_MM
        )

    def _calibrate_field(self, control: Control, value: float) -> FloatArray:
        """Return the field (V, 3) mm for one unit of `control`, scaled so that its measure is met at `value`."""
        anatomy, measure = self.anatomy, MEASURES[control.measure]
        field = DISPLACEMENT_FIELDS[control.name](self._region_weights)
        baseline = evaluate_measure(measure, self._region_weights.landmarks)
        gain = 1.0
        for _ in range(_MAX_CALIBRATION_ITERATIONS):
            landmarks = anatomy.locate_landmarks(anatomy.neutral_vertices + gain * value * field)
            response = control.sign * (evaluate_measure(measure, landmarks) - baseline) / value
            # Fields are designed for a gain near 1. Clamp it, so that an atypical head is not distorted.
            gain = float(np.clip(gain / max(response, _MIN_RESPONSE), _MIN_GAIN, _MAX_GAIN))
            if abs(response - 1) < _RESPONSE_TOLERANCE:
                break
        return gain * field
