"""The user's editing settings, as stored in a project: plans, expression, rulers and scale calibration."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.head.mesh import SurfacePoints

Side = Literal["both", "left", "right"]
"""Left and right are the person's own, as in a clinic: their left is +x, on the right of a front photo."""


@dataclass(frozen=True)
class Change:
    """One control at `value` mm or degrees."""

    control: str
    value: float
    side: Side = "both"
    enabled: bool = True

    @property
    def name(self) -> str:
        """The command-line name, such as `brow.lift.left`."""
        return self.control if self.side == "both" else f"{self.control}.{self.side}"


@dataclass(frozen=True, eq=False)
class Stroke:
    """One drag of a brush or of the profile line: `vertices` (N,) move by `offsets` (N, 3) mm."""

    tool: str
    vertices: IndexArray
    offsets: FloatArray
    enabled: bool = True

    @property
    def title(self) -> str:
        return "Profile drag" if self.tool == "profile" else f"Brush: {self.tool}"

    @property
    def max_displacement_mm(self) -> float:
        """The largest magnitude among `offsets`."""
        return float((self.offsets**2).sum(axis=1).max(initial=0) ** 0.5)


@dataclass(frozen=True)
class Plan:
    name: str = "Plan 1"
    changes: tuple[Change, ...] = ()
    strokes: tuple[Stroke, ...] = ()
    notes: str = ""

    def set_step_enabled(self, index: int, enabled: bool) -> Plan:
        """Enable or disable a step. `index` counts the changes and then the strokes, as in `remove_step`."""
        offset = len(self.changes)
        changes = tuple(replace(c, enabled=enabled) if i == index else c for i, c in enumerate(self.changes))
        strokes = tuple(replace(s, enabled=enabled) if i == index else s for i, s in enumerate(self.strokes, offset))
        return replace(self, changes=changes, strokes=strokes)

    def remove_step(self, index: int) -> Plan:
        changes = tuple(c for i, c in enumerate(self.changes) if i != index)
        strokes = tuple(s for i, s in enumerate(self.strokes, len(self.changes)) if i != index)
        return replace(self, changes=changes, strokes=strokes)

    @property
    def has_enabled_steps(self) -> bool:
        return any(c.enabled for c in self.changes) or any(s.enabled for s in self.strokes)


@dataclass(frozen=True)
class Expression:
    """Sliders in -1..1, added to the photo's own expression, or to none if `neutral`."""

    smile: float = 0.0
    brows: float = 0.0
    eyes: float = 0.0
    mouth: float = 0.0
    neutral: bool = False


@dataclass(frozen=True, eq=False)
class Ruler:
    """Two points for a distance, or three for the angle at the middle one."""

    name: str
    points: SurfacePoints


@dataclass(frozen=True)
class KnownDistance:
    """The real length, on the unedited face, of the measure or ruler called `measure`."""

    measure: str
    mm: float


@dataclass(frozen=True)
class Planning:
    """Every plan of one face; `plans[active]` is the one shown."""

    plans: tuple[Plan, ...] = (Plan(),)
    active: int = 0
    expression: Expression = Expression()
    rulers: tuple[Ruler, ...] = ()
    known: KnownDistance | None = None
    person: str = ""

    @property
    def plan(self) -> Plan:
        return self.plans[self.active]

    def replace_active_plan(self, plan: Plan) -> Planning:
        """Return a copy in which `plan` replaces the active plan."""
        return replace(self, plans=(*self.plans[: self.active], plan, *self.plans[self.active + 1 :]))

    def add_plan(self, plan: Plan) -> Planning:
        """Append and activate `plan`, renaming it "Plan N" if its name is in use."""
        used_names = [other.name for other in self.plans]
        unique_plan = replace(plan, name=_make_unique_name("Plan", used_names)) if plan.name in used_names else plan
        return replace(self, plans=(*self.plans, unique_plan), active=len(self.plans))

    def remove_active_plan(self) -> Planning:
        plans = self.plans[: self.active] + self.plans[self.active + 1 :] or (Plan(),)
        return replace(self, plans=plans, active=min(self.active, len(plans) - 1))

    def add_ruler(self, points: SurfacePoints) -> Planning:
        name = _make_unique_name("Ruler" if len(points) == 2 else "Angle", [ruler.name for ruler in self.rulers])
        return replace(self, rulers=(*self.rulers, Ruler(name, points)))

    def remove_ruler(self, name: str) -> Planning:
        """Remove ruler `name`, and `known` if it refers to that ruler."""
        known = None if self.known and self.known.measure == name else self.known
        return replace(self, rulers=tuple(r for r in self.rulers if r.name != name), known=known)


def _make_unique_name(prefix: str, used_names: list[str]) -> str:
    return next(name for number in count(1) if (name := f"{prefix} {number}") not in used_names)
