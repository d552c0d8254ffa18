"""faceage evaluate landmarks"""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import JsonOption, print_json, show_progress


def run_evaluate_landmarks(
    data: Annotated[Path, typer.Argument(help="The directory that holds london and fgnet.")],
    as_json: JsonOption = False,
) -> None:
    """Cross-validate automatic delineation by person. Errors are per cent of the pupil distance."""
    from faceage_gui.evaluation.landmarks import evaluate_delineation

    with show_progress() as progress:
        tables = evaluate_delineation(data, progress)
    if as_json:
        print_json(tables)
        return
    for title, rows in tables.items():
        typer.echo(title)
        for name, value in rows.items():
            typer.echo(f"  {name:44}{value:7.2f}")
