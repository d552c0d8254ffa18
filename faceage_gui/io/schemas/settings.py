"""Records of a project's plans, age settings and pose. `project` has their version and migrations."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.editing.plan import Change, Expression, KnownDistance, Plan, Planning, Ruler, Stroke
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.io.schemas.mesh import SurfacePointsRecord, decode_surface_points, encode_surface_points


@dataclass(frozen=True, eq=False, kw_only=True)
class ChangeRecord:
    control: str
    value: float
    side: Literal["both", "left", "right"]
    enabled: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class StrokeRecord:
    tool: str
    vertices: np.ndarray
    offsets: np.ndarray
    enabled: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class PlanRecord:
    name: str
    changes: tuple[ChangeRecord, ...]
    strokes: tuple[StrokeRecord, ...]
    notes: str


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpressionRecord:
    smile: float
    brows: float
    eyes: float
    mouth: float
    neutral: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class RulerRecord:
    name: str
    points: SurfacePointsRecord


@dataclass(frozen=True, eq=False, kw_only=True)
class KnownDistanceRecord:
    measure: str
    mm: float


@dataclass(frozen=True, eq=False, kw_only=True)
class PlanningRecord:
    plans: tuple[PlanRecord, ...]
    active: int
    expression: ExpressionRecord
    rulers: tuple[RulerRecord, ...]
    known: KnownDistanceRecord | None
    person: str


@dataclass(frozen=True, eq=False, kw_only=True)
class AgeSettingsRecord:
    target: float | None
    present: float | None
    sex: str | None
    method: str
    shape: float
    skin: float
    grey: float
    variant: int
    model: str | None


@dataclass(frozen=True, eq=False, kw_only=True)
class PoseRecord:
    yaw: float
    pitch: float
    roll: float


def encode_change(change: Change) -> ChangeRecord:
    return ChangeRecord(control=change.control, value=change.value, side=change.side, enabled=change.enabled)


def decode_change(record: ChangeRecord) -> Change:
    return Change(control=record.control, value=record.value, side=record.side, enabled=record.enabled)


def encode_stroke(stroke: Stroke) -> StrokeRecord:
    return StrokeRecord(tool=stroke.tool, vertices=stroke.vertices, offsets=stroke.offsets, enabled=stroke.enabled)


def decode_stroke(record: StrokeRecord) -> Stroke:
    return Stroke(tool=record.tool, vertices=record.vertices, offsets=record.offsets, enabled=record.enabled)


def encode_plan(plan: Plan) -> PlanRecord:
    return PlanRecord(
        name=plan.name,
        changes=tuple(map(encode_change, plan.changes)),
        strokes=tuple(map(encode_stroke, plan.strokes)),
        notes=plan.notes,
    )


def decode_plan(record: PlanRecord) -> Plan:
    return Plan(
        name=record.name,
        changes=tuple(map(decode_change, record.changes)),
        strokes=tuple(map(decode_stroke, record.strokes)),
        notes=record.notes,
    )


def encode_expression(expression: Expression) -> ExpressionRecord:
    return ExpressionRecord(
        smile=expression.smile,
        brows=expression.brows,
        eyes=expression.eyes,
        mouth=expression.mouth,
        neutral=expression.neutral,
    )


def decode_expression(record: ExpressionRecord) -> Expression:
    return Expression(
        smile=record.smile, brows=record.brows, eyes=record.eyes, mouth=record.mouth, neutral=record.neutral
    )


def encode_ruler(ruler: Ruler) -> RulerRecord:
    return RulerRecord(name=ruler.name, points=encode_surface_points(ruler.points))


def decode_ruler(record: RulerRecord) -> Ruler:
    return Ruler(name=record.name, points=decode_surface_points(record.points))


def encode_known_distance(distance: KnownDistance) -> KnownDistanceRecord:
    return KnownDistanceRecord(measure=distance.measure, mm=distance.mm)


def decode_known_distance(record: KnownDistanceRecord) -> KnownDistance:
    return KnownDistance(measure=record.measure, mm=record.mm)


def encode_planning(planning: Planning) -> PlanningRecord:
    return PlanningRecord(
        plans=tuple(map(encode_plan, planning.plans)),
        active=planning.active,
        expression=encode_expression(planning.expression),
        rulers=tuple(map(encode_ruler, planning.rulers)),
        known=None if planning.known is None else encode_known_distance(planning.known),
        person=planning.person,
    )


def decode_planning(record: PlanningRecord) -> Planning:
    return Planning(
        plans=tuple(map(decode_plan, record.plans)),
        active=record.active,
        expression=decode_expression(record.expression),
        rulers=tuple(map(decode_ruler, record.rulers)),
        known=None if record.known is None else decode_known_distance(record.known),
        person=record.person,
    )


def encode_age_settings(settings: AgeSettings) -> AgeSettingsRecord:
    return AgeSettingsRecord(
        target=settings.target,
        present=settings.present,
        sex=settings.sex,
        method=settings.method,
        shape=settings.shape,
        skin=settings.skin,
        grey=settings.grey,
        variant=settings.variant,
        model=settings.model,
    )


def decode_age_settings(record: AgeSettingsRecord) -> AgeSettings:
    return AgeSettings(
        target=record.target,
        present=record.present,
        sex=record.sex,
        method=record.method,
        shape=record.shape,
        skin=record.skin,
        grey=record.grey,
        variant=record.variant,
        model=record.model,
    )


def encode_pose(pose: Pose) -> PoseRecord:
    return PoseRecord(yaw=pose.yaw, pitch=pose.pitch, roll=pose.roll)


def decode_pose(record: PoseRecord) -> Pose:
    return Pose(yaw=record.yaw, pitch=record.pitch, roll=record.roll)
