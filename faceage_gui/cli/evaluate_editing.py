"""`faceage evaluate editing`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from faceage_gui.cli.console import JsonOption, print_json, refuse_unused_options

DEFAULT_HEAD_COUNT = 10


def run_evaluate_editing(
    data: Annotated[Path, typer.Argument(help="The directory with london and scans.")],
    only: Annotated[Literal["controls", "profiles"] | None, typer.Option(help="Run just this part.")] = None,
    heads: Annotated[
        int | None,
        typer.Option(
            min=1, help="How many London people to try the controls on.", show_default=str(DEFAULT_HEAD_COUNT)
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check every control on fitted heads, and the profile angles against three scans."""
    from faceage_gui.evaluation.editing.controls import score_controls
    from faceage_gui.evaluation.editing.profiles import score_profiles
    from faceage_gui.face import Face
    from faceage_gui.models.model_set import ModelSet
    from faceage_gui.workflows.training.datasets import read_dataset

    if only == "profiles":
        refuse_unused_options("to --only profiles", heads=heads)
    tables: dict[str, Any] = {}
    if only != "profiles":
        test_records = [record for record in read_dataset(data, "london") if record.is_test_split]
        frontal_paths = [
            record.path
            for record in test_records
            if (record.columns["view"], record.columns["expression"]) == ("front", "neutral")
        ]
        head_vertices = [
            Face.open(photo, automatic=True).vertices for photo in frontal_paths[: heads or DEFAULT_HEAD_COUNT]
        ]
        tables["controls"] = [score.to_row() for score in score_controls(ModelSet().head, head_vertices)]
    if only != "controls":
        tables["profiles"] = score_profiles(data / "scans")
    if as_json:
        print_json(tables)
        return
    for row in tables.get("controls", ()):
        typer.echo("{control:<21}miss {miss:5.1%}  leak {leak:.3f} mm  flips {flips}  peak {peak:.1f} mm".format(**row))
    for scan, rows in tables.get("profiles", {}).items():
        scan_angles = rows.pop("scan")
        typer.echo(f"\n{scan:<20}" + "".join(f"{name:>19}" for name in scan_angles))
        typer.echo(f"{'  scan':<20}" + "".join(f"{angle:>19.1f}" for angle in scan_angles.values()))
        for label, angles in rows.items():
            typer.echo(
                f"  {label:<18}" + "".join(f"{angles[name] - scan_angles[name]:>+19.1f}" for name in scan_angles)
            )
