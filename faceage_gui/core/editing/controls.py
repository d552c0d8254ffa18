"""The controls that a plan can set, and their presets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from faceage_gui.core.editing.catalogue import MEASURES
from faceage_gui.core.editing.plan import Change, Plan, Side
from faceage_gui.core.errors import FaceAgeError

UNILATERAL_SIDES: tuple[Side, ...] = ("left", "right")


@dataclass(frozen=True)
class Control:
    """A shape parameter whose value is `sign` times the change in `measure`.

    pairing: "width" if each side contributes half of a linked change, "each" if both sides move by all of it.
    """

    name: str
    title: str
    minimum: float
    maximum: float
    measure: str
    tooltip: str
    pairing: Literal["none", "width", "each"] = "none"
    sign: int = 1

    @property
    def region(self) -> str:
        return self.name.partition(".")[0]

    @property
    def unit(self) -> str:
        return MEASURES[self.measure].unit

    def get_side_fraction(self, side: Side) -> float:
        """Return the value of `side` for each unit of the linked control."""
        return 0.5 if self.pairing == "width" and side != "both" else 1.0

    def get_limits(self, side: Side = "both") -> tuple[float, float]:
        return self.minimum * self.get_side_fraction(side), self.maximum * self.get_side_fraction(side)


# fmt: off
CONTROLS = {control.name: control for control in [
    Control("nose.hump", "Hump", -5, 4, "dorsal_height", "Lowers or raises the middle of the bridge"),
    Control("nose.bridge_width", "Bridge width", -5, 5, "bridge_width", "Moves the bony side walls", "width"),
    Control("nose.tip_projection", "Tip projection", -5, 5, "tip_projection", "Moves the tip back or forward"),
    Control("nose.tip_rotation", "Tip rotation", -10, 15, "nasolabial_angle", "Turns the tip down or up"),
    Control("nose.tip_width", "Tip width", -4, 4, "tip_width", "Narrows or widens the domes", "width"),
    Control("nose.alar_width", "Alar width", -7, 6, "alar_width", "Moves the wings in or out", "width"),
    Control("nose.length", "Length", -5, 4, "nose_length", "Moves the tip along the bridge"),
    Control("chin.projection", "Projection", -8, 10, "chin_projection", "Moves the chin back or forward"),
    Control("chin.height", "Height", -6, 8, "chin_height", "Shortens or lengthens the chin"),
    Control("chin.width", "Width", -8, 8, "chin_width", "Narrows or squares the chin", "width"),
    Control("jaw.width", "Jaw width", -12, 12, "jaw_width", "Moves the angles of the jaw", "width"),
    Control("cheek.volume", "Cheek volume", -4, 5, "cheek_projection", "Hollows or fills the cheekbone", "each"),
    Control("lips.upper_volume", "Upper volume", -3, 4, "upper_lip_projection", "Thins or fills the upper lip"),
    Control("lips.lower_volume", "Lower volume", -3, 4, "lower_lip_projection", "Thins or fills the lower lip"),
    Control("brow.lift", "Brow lift", -3, 6, "brow_height", "Lowers or lifts the brow", "each"),
    Control("eyes.upper_lid", "Upper lid", -1, 3, "lid_fold_height", "Lifts the fold off the lashes", "each"),
    Control("eyes.bags", "Eye bags", -3, 3, "lower_lid_projection", "Flattens or fills under the eye", "each"),
    Control("face.lift", "Face lift", 0, 6, "jowl_drop", "Draws the jowl up towards the ear", "each", -1),
    Control("neck.lift", "Neck lift", -4, 10, "throat_depth", "Deepens the angle under the chin"),
    Control("ears.setback", "Ear set-back", -4, 7, "ear_protrusion", "Brings the ear to the head", "each", -1),
    Control("face.weight", "Weight", -10, 14, "cheek_width", "Slims or fills cheeks, jowls and neck"),
]}

PRESETS: dict[str, dict[str, float]] = {
    "Reduction rhinoplasty": {"nose.hump": -2.5, "nose.bridge_width": -2, "nose.tip_projection": -1.5,
                              "nose.tip_rotation": 6, "nose.tip_width": -1.5},
    "Augmentation rhinoplasty": {"nose.hump": 2, "nose.tip_projection": 2.5, "nose.alar_width": -2},
    "Tip refinement": {"nose.tip_rotation": 5, "nose.tip_width": -2.5, "nose.alar_width": -2},
    "Chin implant": {"chin.projection": 5, "chin.height": 1},
    "Jaw slimming": {"jaw.width": -7, "chin.width": -3},
    "Cheek filler": {"cheek.volume": 2.5},
    "Lip filler": {"lips.upper_volume": 2, "lips.lower_volume": 1.5},
    "Blepharoplasty and brow lift": {"eyes.upper_lid": 1.5, "eyes.bags": -1.5, "brow.lift": 3},
    "Face and neck lift": {"face.lift": 4, "neck.lift": 6},
    "Otoplasty": {"ears.setback": 5},
}
# fmt: on


def apply_change(plan: Plan, change: Change) -> Plan:
    """Replace the control's value in `plan` with `change`. A unilateral change unlinks the sides; zero removes it."""
    control = CONTROLS[change.control]
    changes = {
        c.name: c for c in plan.changes if change.side != "both" or c.control != control.name or c.side == "both"
    }
    if change.side != "both" and (linked_change := changes.pop(control.name, None)):
        side_changes = [
            replace(linked_change, side=side, value=linked_change.value * control.get_side_fraction(side))
            for side in UNILATERAL_SIDES
        ]
        changes |= {side_change.name: side_change for side_change in side_changes}
    changes[change.name] = change
    return replace(plan, changes=tuple(c for c in changes.values() if c.value))


def get_control_value(plan: Plan, name: str, side: Side = "both") -> float:
    """Return the value of control `name` on `side`; for "both", the mean of the sides in linked units."""
    control = CONTROLS[name]
    sides = UNILATERAL_SIDES if side == "both" else (side,)
    changes = [c for c in plan.changes if c.control == name]
    linked_values = [
        c.value / control.get_side_fraction(c.side) for s in sides for c in changes if c.side in (s, "both")
    ]
    return sum(linked_values) / len(sides) * control.get_side_fraction(side)


def set_control_values(plan: Plan, values: Mapping[str, float]) -> Plan:
    """Set controls by name, such as `nose.hump` or `brow.lift.left`."""
    for name, value in values.items():
        plan = apply_change(plan, parse_change(name, value))
    return plan


def get_preset_values(name: str) -> dict[str, float]:
    """Look up the preset `name`, in any case and with spaces, hyphens or underscores."""
    normalised_name = name.strip().capitalize().replace("-", " ").replace("_", " ")
    if normalised_name not in PRESETS:
        raise FaceAgeError(f"unknown preset {name!r}; the presets are {', '.join(PRESETS)}")
    return PRESETS[normalised_name]


def parse_change(name: str, value: float) -> Change:
    """Parse a control `name` with an optional side suffix, and check that `value` is within its limits."""
    normalised_name = name.strip().lower()
    side: Side = next((side for side in UNILATERAL_SIDES if normalised_name.endswith(f".{side}")), "both")
    control = CONTROLS.get(normalised_name if side == "both" else normalised_name.rpartition(".")[0])
    if control is None:
        raise FaceAgeError(f"unknown control {name!r}; the controls are {', '.join(CONTROLS)}")
    if side != "both" and control.pairing == "none":
        bilateral_names = ", ".join(c.name for c in CONTROLS.values() if c.pairing != "none")
        raise FaceAgeError(f"{control.name} has no left and right; the bilateral controls are {bilateral_names}")
    minimum, maximum = control.get_limits(side)
    if not minimum <= value <= maximum:
        raise FaceAgeError(f"{normalised_name} must be from {minimum:g} to {maximum:g} {control.unit}, not {value:g}")
    return Change(control.name, float(value), side)


def describe_change(change: Change) -> str:
    """Return a label such as "Nose: hump" or "Brow lift, left"."""
    control = CONTROLS[change.control]
    needs_region_prefix = control.region in ("nose", "chin", "lips")
    title = f"{control.region.capitalize()}: {control.title.lower()}" if needs_region_prefix else control.title
    return title if change.side == "both" else f"{title}, {change.side}"
