"""`faceage age`."""

from math import isfinite
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from faceage_gui.cli.console import OverwriteOption, refuse_unused_options, show_progress
from faceage_gui.cli.files import (
    AutomaticOption,
    FaceOutputOption,
    FaceSelectionOption,
    InputArgument,
    check_output,
    open_input,
    parse_face_selection,
    save_output,
)
from faceage_gui.core.ageing.settings import AgeSettings

MethodName = Literal["lifespan", "pls", "individual", "prototype"]
StrengthOption = Annotated[
    float | None, typer.Option(help="Strength of this part of the change, 0 to 1.5; 1 is typical.")
]


def run_age(
    source: InputArgument,
    output: FaceOutputOption,
    to: Annotated[float | None, typer.Option(help="The age to show, 1 to 90.")] = None,
    by: Annotated[float | None, typer.Option(help="In place of --to: years to add, or with - to remove.")] = None,
    strip: Annotated[bool, typer.Option("--strip", help="Instead of --to: many ages in one image.")] = False,
    face_text: FaceSelectionOption = None,
    present: Annotated[float | None, typer.Option("--from", help="The age now. Estimated unless given.")] = None,
    sex: Annotated[Literal["f", "m"] | None, typer.Option(help="Estimated unless given.")] = None,
    method: Annotated[MethodName | None, typer.Option(help="lifespan, unless a project has another.")] = None,
    variant: Annotated[int | None, typer.Option(help="Which of four plausible ways to age, 0 to 3.")] = None,
    shape: StrengthOption = None,
    skin: StrengthOption = None,
    grey: StrengthOption = None,
    model: Annotated[Path | None, typer.Option(help="A model from `faceage train ageing`.")] = None,
    yaw: Annotated[float | None, typer.Option(help="Degrees from facing the camera; + is to the right.")] = None,
    pitch: Annotated[float | None, typer.Option(help="Degrees; + lifts the nose.")] = None,
    roll: Annotated[float | None, typer.Option(help="Degrees; + is clockwise.")] = None,
    automatic: AutomaticOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Show a face, or everybody in the photo, at another age, and turned if you wish."""
    from faceage_gui.io.images import OUTPUT_IMAGE_SUFFIXES
    from faceage_gui.io.meshes import MESH_SUFFIXES
    from faceage_gui.workflows.arguments import convert_angles, update_age_settings
    from faceage_gui.workflows.exports import match_suffix

    if strip + (to is not None) + (by is not None) != 1:
        raise typer.BadParameter("give either --to AGE, --by YEARS or --strip")
    if by is not None and not isfinite(by):
        raise typer.BadParameter(f"{by} is not a number of years", param_hint="--by")
    selection = parse_face_selection(face_text, output, **{"from": present, "sex": sex, "strip": strip or None})
    options = {"sex": sex, "method": method, "variant": variant, "shape": shape, "skin": skin, "grey": grey}
    settings: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if model:
        settings["model"] = str(model.resolve())
    # Validate before the fit. A project's own method is known only once it is open.
    update_age_settings(AgeSettings(), to, settings | {"present": present})
    convert_angles(yaw=yaw, pitch=pitch, roll=roll)
    suffix = match_suffix(output, OUTPUT_IMAGE_SUFFIXES) if strip else match_suffix(output)
    if suffix in (*MESH_SUFFIXES, ".mrk.json"):
        refuse_unused_options(f"to {suffix}, which holds the head at rest", yaw=yaw, pitch=pitch, roll=roll)
    if suffix in (".stl", ".mrk.json"):
        refuse_unused_options(f"to {suffix}, which holds no colour", skin=skin, grey=grey)
    check_output(output, [source, model], overwrite)
    face = open_input(source, age=present, selection=selection, automatic=automatic)
    face = face.aged(to, by=by, **settings).turned(yaw, pitch, roll)
    if strip:
        with show_progress() as progress:
            face.save_strip(output, progress)
    else:
        save_output(face, output, overwrite)
