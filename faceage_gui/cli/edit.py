"""`faceage edit`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from faceage_gui.cli.console import OverwriteOption, print_diagnostic, refuse_unused_options
from faceage_gui.cli.files import (
    AutomaticOption,
    FaceNumberOption,
    FaceOutputOption,
    InputArgument,
    check_output,
    open_input,
    save_output,
)
from faceage_gui.core.errors import FaceAgeError

if TYPE_CHECKING:
    from faceage_gui.face import Face

PlanOption = Annotated[str | None, typer.Option(help="One of a project's plans. The active one, unless given.")]
CalibrationOption = Annotated[
    str | None, typer.Option(metavar="MEASURE=MM", help="A real distance that sizes the head: pupil_distance=61.5")
]


def _list_controls(is_requested: bool) -> None:
    if not is_requested:
        return
    from faceage_gui.core.editing.controls import CONTROLS, PRESETS

    for control in CONTROLS.values():
        value_range = f"{control.minimum:g} to {control.maximum:g} {control.unit}"
        side_suffixes = "" if control.pairing == "none" else "; also .left and .right"
        typer.echo(f"{control.name:<21}{value_range:<15}{control.measure:<22}{control.tooltip}{side_suffixes}")
    typer.echo(f"\nPresets: {', '.join(PRESETS)}")
    raise typer.Exit


def parse_assignment(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise FaceAgeError(f"{text!r} is not NAME=NUMBER") from None


def apply_plan_options(
    face: Face, plan_name: str | None, calibration: str | None, create_if_missing: bool = False
) -> Face:
    """Return `face` with `plan_name` active, scaled by `calibration` (`MEASURE=MM`)."""
    from faceage_gui.core.editing.plan import KnownDistance, Plan

    edits = face.state.edits
    names = [plan.name for plan in edits.plans]
    if plan_name in names:
        edits = replace(edits, active=names.index(plan_name))
    elif plan_name and create_if_missing:
        edits = (
            edits.replace_active_plan(Plan(plan_name)) if edits.plans == (Plan(),) else edits.add_plan(Plan(plan_name))
        )
    elif plan_name:
        raise FaceAgeError(f"no plan is called {plan_name!r}; the plans are {', '.join(names)}")
    if calibration:
        edits = replace(edits, known=KnownDistance(*parse_assignment(calibration)))
    is_recalibrated, face = edits.known != face.state.edits.known, face.planned(edits)
    # This raises for a distance that is out of range, before it is saved.
    if is_recalibrated and (warning := face.result.calibration_warning):
        print_diagnostic(f"--known: {warning}")
    return face


def run_edit(
    source: InputArgument,
    output: FaceOutputOption,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A control, in mm or degrees; repeatable.")
    ] = None,
    extra_assignments: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", show_default=False)
    ] = None,
    presets: Annotated[list[str] | None, typer.Option("--preset", help="A procedure; --set overrules it.")] = None,
    plan: Annotated[str | None, typer.Option(help="The plan to change, or the name of a new one.")] = None,
    known: CalibrationOption = None,
    name: Annotated[str | None, typer.Option(help="The person's name, for the report.")] = None,
    notes: Annotated[str | None, typer.Option(help="Notes on the plan, for the report.")] = None,
    list_controls: Annotated[
        bool, typer.Option("--list", callback=_list_controls, is_eager=True, help="Name the controls and presets.")
    ] = False,
    face_number: FaceNumberOption = None,
    automatic: AutomaticOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Reshape a face with controls in mm and degrees."""
    from faceage_gui.core.editing.controls import get_preset_values, parse_change

    values = [pair for preset in presets or () for pair in get_preset_values(preset).items()]
    values += [parse_assignment(text) for text in (*(assignments or ()), *(extra_assignments or ()))]
    for control, value in values:  # validate before the fit
        parse_change(control, value)
    check_output(output, [source], overwrite)
    if output.suffix.lower() not in (".pdf", ".faceage"):
        refuse_unused_options(f"to {output.suffix}; only a report or a project holds text", name=name, notes=notes)
    face = open_input(source, selection=face_number, automatic=automatic)
    face = apply_plan_options(face, plan, known, create_if_missing=True).edited(dict(values))
    edits = face.state.edits
    if notes is not None:
        edits = edits.replace_active_plan(replace(edits.plan, notes=notes))
    save_output(face.planned(edits if name is None else replace(edits, person=name)), output, overwrite)
