"""Validation of the public API's arguments, and their conversion to the built-in types that a project stores."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import isfinite
from numbers import Number
from pathlib import Path
from reprlib import repr as abbreviate
from typing import Any, get_args

import numpy as np

from faceage_gui.core.ageing.method_table import AGEING_METHODS, SettingName
from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.editing.plan import Change, Expression, KnownDistance, Plan, Planning, Ruler, Side, Stroke
from faceage_gui.core.errors import FaceAgeError, Progress
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.document.validation import validate_choice, validate_planning

_METHOD_SETTING_NAMES = get_args(SettingName.__value__)


def _create_error(name: str, value: object, expected: str) -> FaceAgeError:
    return FaceAgeError(f"{name} is {' '.join(abbreviate(value).split())}; expected {expected}")


def require_type[T](value: object, expected_type: type[T], name: str) -> T:
    if not isinstance(value, expected_type):
        raise _create_error(name, value, f"a {expected_type.__name__}")
    return value


def require_number(value: Any, name: str) -> float:
    """Accept any real scalar but a bool. NaN is left to the range checks, whose messages name the range."""
    scalar = value.item() if isinstance(value, np.ndarray | np.generic) and not value.ndim else value
    if isinstance(scalar, Number) and not isinstance(scalar, bool):
        with suppress(TypeError, ValueError, OverflowError):
            return float(scalar)  # type: ignore[arg-type]
    raise _create_error(name, value, "a number")


def require_integer(value: object, name: str) -> int:
    number = require_number(value, name)
    if not number.is_integer():
        raise _create_error(name, value, "an integer")
    return int(number)


def require_pixel_length(value: object, name: str) -> int:
    number = require_number(value, name)
    if not (isfinite(number) and number >= 1):
        raise _create_error(name, value, "at least 1 pixel")
    return int(number)


def require_flag(value: object, name: str) -> bool:
    if not isinstance(value, int | np.bool | np.integer | None):
        raise _create_error(name, value, "True or False")
    return bool(value)


def require_path(value: Any, name: str) -> Path:
    with suppress(TypeError, ValueError):
        if (encoded := os.fsencode(value)) and b"\0" not in encoded:
            return Path(os.fsdecode(value))
    raise _create_error(name, value, "a path")


def require_progress(value: Progress) -> Progress:
    if not callable(value):
        raise _create_error("progress", value, "a function of a fraction and a message")
    return value


def convert_angles(**angles: object) -> dict[str, float]:
    """Return those of `angles` that are not None, in degrees."""
    converted = {name: require_number(angle, name) for name, angle in angles.items() if angle is not None}
    for name, angle in converted.items():
        if not abs(angle) <= 90:
            raise FaceAgeError(f"the {name} must be from -90 to 90 degrees, not {angle:g}")
    return converted


def convert_control_values(values: object) -> dict[str, float]:
    """Accept a mapping, or pairs, of control names and numbers."""
    try:
        pairs = dict(values).items()  # type: ignore[call-overload]
    except (TypeError, ValueError) as error:
        raise _create_error("values", values, "a mapping from control names to numbers") from error
    return {require_type(name, str, "a control's name"): require_number(value, name) for name, value in pairs}


def update_age_settings(current: AgeSettings, target: object, settings: Mapping[str, object]) -> AgeSettings:
    """Return `current` with `target` and `settings`, each of which must apply to the resulting method."""
    changes: dict[str, Any] = {"target": None if target is None else require_number(target, "the target age")}
    for name, value in settings.items():
        if value is None and name in ("present", "sex", "model"):
            changes[name] = None
        elif name in ("present", "shape", "skin", "grey"):
            changes[name] = require_number(value, name)
        elif name in ("sex", "method"):
            changes[name] = str(require_type(value, str, name))
        elif name == "variant":
            changes[name] = require_integer(value, name)
        elif name == "model":
            changes[name] = os.path.realpath(require_path(value, name))
        else:
            raise _create_error("a setting's name", name, f"one of present, method, {', '.join(_METHOD_SETTING_NAMES)}")
    updated = replace(current, **changes)
    _check_applicable_settings(updated.method, [name for name, value in settings.items() if value is not None])
    return updated


def _check_applicable_settings(method_name: str, names: Collection[str]) -> None:
    # Like the present age, the sex describes the person, so it may be stated with any method.
    applicable_names = AGEING_METHODS[method_name].applicable_settings | {"sex"}
    if unused_names := [name for name in _METHOD_SETTING_NAMES if name in names and name not in applicable_names]:
        verb = "does" if len(unused_names) == 1 else "do"
        raise FaceAgeError(
            f"{' and '.join(unused_names)} {verb} not apply to the method {method_name}, "
            f"which takes {', '.join(sorted(applicable_names))}"
        )


def convert_planning(value: object, vertex_count: int) -> Planning:
    """Return a valid copy of `value` that can be saved: with tuples, built-in scalars and its own arrays."""
    planning = require_type(value, Planning, "edits")
    expression = require_type(planning.expression, Expression, "edits.expression")
    sliders = {
        name: require_number(getattr(expression, name), f"edits.expression.{name}")
        for name in ("smile", "brows", "eyes", "mouth")
    }
    converted = replace(
        planning,
        plans=tuple(map(_convert_plan, _require_items(planning.plans, Plan, "edits.plans"))),
        active=require_integer(planning.active, "edits.active"),
        expression=Expression(**sliders, neutral=require_flag(expression.neutral, "edits.expression.neutral")),
        rulers=tuple(map(_convert_ruler, _require_items(planning.rulers, Ruler, "edits.rulers"))),
        known=None if planning.known is None else _convert_known_distance(planning.known),
        person=require_type(planning.person, str, "edits.person"),
    )
    if -len(converted.plans) <= converted.active < 0:
        converted = replace(converted, active=converted.active + len(converted.plans))
    validate_planning(converted, vertex_count, "edits")
    return converted


def _require_items[T](values: object, item_type: type[T], name: str) -> list[T]:
    if not isinstance(values, Sequence):
        raise _create_error(name, values, f"a tuple of {item_type.__name__}")
    return [require_type(value, item_type, f"{name}[{index}]") for index, value in enumerate(values)]


def _require_array(value: Any, name: str) -> np.ndarray:
    try:
        return np.array(value)
    except ValueError as error:
        raise _create_error(name, value, "an array") from error


def _convert_plan(plan: Plan) -> Plan:
    return replace(
        plan,
        name=require_type(plan.name, str, "a plan's name"),
        changes=tuple(map(_convert_change, _require_items(plan.changes, Change, "a plan's changes"))),
        strokes=tuple(map(_convert_stroke, _require_items(plan.strokes, Stroke, "a plan's strokes"))),
        notes=require_type(plan.notes, str, "a plan's notes"),
    )


def _convert_change(change: Change) -> Change:
    control = require_type(change.control, str, "a change's control")
    validate_choice(require_type(change.side, str, f"the side of {control}"), get_args(Side), f"the side of {control}")
    return replace(change, value=require_number(change.value, control), enabled=require_flag(change.enabled, "enabled"))


def _convert_stroke(stroke: Stroke) -> Stroke:
    return Stroke(
        require_type(stroke.tool, str, "a stroke's tool"),
        _require_array(stroke.vertices, "a stroke's vertices"),
        _require_array(stroke.offsets, "a stroke's offsets"),
        require_flag(stroke.enabled, "enabled"),
    )


def _convert_ruler(ruler: Ruler) -> Ruler:
    points = require_type(ruler.points, SurfacePoints, "a ruler's points")
    arrays = [_require_array(array, "a ruler's points") for array in (points.vertex_indices, points.weights)]
    return Ruler(require_type(ruler.name, str, "a ruler's name"), SurfacePoints(*map(np.atleast_2d, arrays)))


def _convert_known_distance(value: object) -> KnownDistance:
    known = require_type(value, KnownDistance, "edits.known")
    measure = require_type(known.measure, str, "edits.known.measure")
    return KnownDistance(measure, require_number(known.mm, "edits.known.mm"))
