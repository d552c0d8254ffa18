"""`faceage fit`."""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OverwriteOption
from faceage_gui.cli.files import (
    AutomaticOption,
    FaceOutputOption,
    FaceSelectionOption,
    check_output,
    open_input,
    parse_face_selection,
    save_output,
)


def run_fit(
    photos: Annotated[list[Path], typer.Argument(help="Photos of one person; the first is the main one.")],
    output: FaceOutputOption,
    landmarks: Annotated[Path | None, typer.Option(help="A landmark file for the main photo.")] = None,
    age: Annotated[float | None, typer.Option(help="The person's age, 1 to 90. Estimated unless given.")] = None,
    face_text: FaceSelectionOption = None,
    same_person: Annotated[
        bool, typer.Option("--same-person", help="Fit the photos together even if they seem to show different people.")
    ] = False,
    automatic: AutomaticOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Fit a 3D head to photos of one person."""
    selection = parse_face_selection(face_text, output, age=age, same_person=same_person or None)
    if selection == "all" and len(photos) > 1:
        raise typer.BadParameter("--face all takes one photo; several photos are of one person")
    check_output(output, [*photos, landmarks], overwrite)
    face = open_input(
        *photos, age=age, landmark_path=landmarks, selection=selection, same_person=same_person, automatic=automatic
    )
    save_output(face, output, overwrite)
