"""faceage transform"""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OutputOption, OverwriteOption, print_diagnostic
from faceage_gui.cli.files import AutomaticOption


def run_transform(
    photo: Annotated[Path, typer.Argument(help="The face to change.")],
    start: Annotated[Path, typer.Option("--from", help="The average to move away from.")],
    end: Annotated[Path, typer.Option("--to", help="The average to move towards.")],
    output: OutputOption,
    shape: Annotated[float, typer.Option(min=-300, max=300, help="Per cent of the difference in shape.")] = 50,
    colour: Annotated[float, typer.Option(min=-300, max=300, help="Per cent of the difference in colour.")] = 50,
    automatic: AutomaticOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Move a face along the difference between two averages, writing a .png or .jpg with its .tem."""
    from math import isnan

    from faceage_gui.models.model_set import ModelSet
    from faceage_gui.workflows.averaging import (
        FaceSet,
        apply_prototype_transform,
        create_image_outputs,
        save_image_and_sidecar,
    )

    if isnan(shape + colour):
        raise typer.BadParameter("--shape and --colour must be numbers")
    outputs = create_image_outputs(output, [photo, start, end])
    outputs.check_paths(overwrite)
    faces = FaceSet.from_photos(ModelSet(), [photo, start, end], automatic)
    transformed = apply_prototype_transform(
        faces.scheme, faces.load_face(0), faces.load_face(1), faces.load_face(2), shape / 100, colour / 100
    )
    with outputs.record_writes():
        for warning in save_image_and_sidecar(output, transformed, faces.scheme):
            print_diagnostic(warning)
