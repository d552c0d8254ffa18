"""`faceage measure`."""

import typer

from faceage_gui.cli.console import JsonOption, print_json
from faceage_gui.cli.edit import CalibrationOption, PlanOption, apply_plan_options
from faceage_gui.cli.files import AutomaticOption, FaceNumberOption, InputArgument, open_input


def run_measure(
    source: InputArgument,
    plan: PlanOption = None,
    known: CalibrationOption = None,
    as_json: JsonOption = False,
    face_number: FaceNumberOption = None,
    automatic: AutomaticOption = False,
) -> None:
    """Measure a face: profile angles, thirds, widths and asymmetry, before and after its plan."""
    from faceage_gui.pipeline.measurement import compute_volume_change_ml, format_volume_change, list_caveats

    face = apply_plan_options(open_input(source, selection=face_number, automatic=automatic), plan, known)
    readings, edits = face.measures(), face.state.edits
    if as_json:
        field_names = ("unit", "before", "estimate", "front_only", "side_only")
        rows = {
            reading.name: {"value": reading.after}
            | {field_name: getattr(reading, field_name) for field_name in field_names}
            for reading in readings
        }
        volume_fields = dict(zip(field_names, ("ml", 0.0, edits.known is None, False, False), strict=True))
        print_json(rows | {"volume_change": {"value": compute_volume_change_ml(face.result)} | volume_fields})
        return
    for reading in readings:
        edited_text = (
            f"  →{reading.format_value(reading.after):>11}{reading.change_text:>10}" if reading.change_text else ""
        )
        typer.echo(
            f"{reading.name + reading.footnote_marker:<24}{reading.format_value(reading.before):>11}{edited_text}"
        )
    if edits.plan.has_enabled_steps:
        typer.echo(f"{'volume_change':<24}{format_volume_change(face.result):>11}")
    typer.echo("\n".join(["", *list_caveats(readings)]))
