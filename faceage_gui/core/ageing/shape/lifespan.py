"""The vertex displacement of the lifespan method."""

from functools import lru_cache

import numpy as np

from faceage_gui.core.ageing.age_scale import AGE_KNOTS, age_to_stage
from faceage_gui.core.ageing.model import AgeingModel
from faceage_gui.core.ageing.settings import SEXES
from faceage_gui.core.ageing.shape.trajectory import COMPONENT_COUNT, AgeTrajectory, interpolate_knots
from faceage_gui.core.ageing.variants import AgeingVariant
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.filters import smoothstep

_MAX_WITHIN_SUBJECT_REMOVAL = 0.4
"""The fraction of the within-subject component removed over a long age gap. 1 predicts best, but loses likeness."""
_REMOVAL_GAP_STAGES = (0, 4)
_FULLNESS_AGE_RANGE = (22, 62)
_NECK_GROWTH_AGE_RANGE = (9, 20)
_NECK_WIDTH_GROWTH_FRACTION = {"f": 0.04, "m": 0.13}
_NECK_LENGTH_GROWTH_MM = 12
# Smoothstep edges (0 at the first, 1 at the second) and the jaw plane, in the mean head's coordinates.
_JAW_PLANE_SLOPE, _JAW_PLANE_OFFSET_MM = 0.69, 25
_NECK_BELOW_JAW_MM, _NECK_Y_MM, _NECK_BASE_Y_MM = (8, 45), (-35, -80), (-95, -145)
_CHEEK_X_MM, _CHEEK_Y_MM = (20, 55), (15, -35)
_SUBMENTAL_Y_MM, _SUBMENTAL_Z_MM = (-70, -95), (92, 65)
_FULLNESS_Y_MM, _FULLNESS_Z_MM = (-150, -105), (-15, 35)


def compute_lifespan_displacement(
    model: AgeingModel,
    head: HeadModel,
    individual_trajectory: AgeTrajectory,
    present_age: float,
    target_age: float,
    sex: str,
    variant: AgeingVariant,
) -> FloatArray:
    """Return the (V, 3) displacement in mm at adult size: mean change, individual change, fullness and neck growth.

    `individual_trajectory` is from `integrate_individual_trajectory`.
    """
    offsets = model.mean_shape_offsets[SEXES.index(sex)]
    mean_change = interpolate_knots(target_age, AGE_KNOTS, offsets) - interpolate_knots(present_age, AGE_KNOTS, offsets)
    parameters = individual_trajectory.interpolate_parameters(present_age)
    gap_stages = abs(age_to_stage(target_age) - age_to_stage(present_age))
    removal = _MAX_WITHIN_SUBJECT_REMOVAL * smoothstep(gap_stages, *_REMOVAL_GAP_STAGES)
    within_subject = model.identity_model.compute_within_subject_component(parameters, present_age)
    individual_change = individual_trajectory.interpolate_parameters(target_age) - parameters - removal * within_subject
    fullness_change = smoothstep(target_age, *_FULLNESS_AGE_RANGE) - smoothstep(present_age, *_FULLNESS_AGE_RANGE)
    return (
        mean_change
        + head.shape.compute_offset(individual_change[:COMPONENT_COUNT])
        + variant.fullness_mm * float(fullness_change) * _compute_fullness_field(head)
        + _compute_neck_displacement(head, present_age, target_age, sex)
    )


def _compute_neck_displacement(head: HeadModel, present_age: float, target_age: float, sex: str) -> FloatArray:
    """Return (V, 3) mm of pubertal neck growth, which the age shapes understate and the training crops exclude."""
    x, y, z = head.shape.mean.T
    reversal = float(smoothstep(present_age, *_NECK_GROWTH_AGE_RANGE) - smoothstep(target_age, *_NECK_GROWTH_AGE_RANGE))
    below_jaw_mm = -(y + _JAW_PLANE_SLOPE * z + _JAW_PLANE_OFFSET_MM)
    weighted_x = x * smoothstep(below_jaw_mm, *_NECK_BELOW_JAW_MM) * smoothstep(y, *_NECK_Y_MM)
    dx = -_NECK_WIDTH_GROWTH_FRACTION[sex] * weighted_x
    dy = _NECK_LENGTH_GROWTH_MM * smoothstep(y, *_NECK_BASE_Y_MM)
    return reversal * np.column_stack([dx, dy, 0 * weighted_x])


@lru_cache(maxsize=1)
def _compute_fullness_field(head: HeadModel) -> FloatArray:
    """Return the (V, 3) displacement that adds 1 mm of soft tissue to the cheeks and under the chin."""
    x, y, z = head.shape.mean.T
    cheeks = smoothstep(np.abs(x), *_CHEEK_X_MM) * smoothstep(y, *_CHEEK_Y_MM)
    submental = smoothstep(y, *_SUBMENTAL_Y_MM) * smoothstep(z, *_SUBMENTAL_Z_MM)
    weights = np.maximum(cheeks, submental) * smoothstep(y, *_FULLNESS_Y_MM) * smoothstep(z, *_FULLNESS_Z_MM)
    normals = compute_vertex_normals(head.shape.mean, head.mesh.triangles)
    return (normals * (weights * (1 - head.mesh.regions["ears"]))[:, None]).astype(np.float32)
