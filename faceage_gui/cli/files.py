"""The input and output handling that the face commands share."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faceage_gui.cli.console import print_diagnostic, refuse_unused_options, show_progress

if TYPE_CHECKING:
    from faceage_gui.face import Face
    from faceage_gui.pipeline.subjects import FaceSelection

InputArgument = Annotated[Path, typer.Argument(metavar="INPUT", help="A photo or a project.")]
AutomaticOption = Annotated[bool, typer.Option("--automatic", help="Ignore the templates beside the photos.")]
FaceNumberOption = Annotated[
    int | None, typer.Option("--face", min=1, metavar="N", help="One of several faces, counting from 1, the largest.")
]
FaceSelectionOption = Annotated[
    str | None,
    typer.Option("--face", metavar="N|all", help="One of several faces, counting from 1, the largest; or everybody."),
]
FaceOutputOption = Annotated[
    Path,
    typer.Option(
        "--output",
        "-o",
        help="The extension picks what is written: .png .jpg .obj .ply .glb .stl .mp4 .gif .pdf .mrk.json .faceage",
    ),
]


def check_output(path: Path, input_paths: Sequence[Path | None], overwrite: bool) -> None:
    """Raise `FaceAgeError` for an unknown extension or a file that must not be replaced, before any slow work."""
    from faceage_gui.document.project import is_project_file
    from faceage_gui.io.outputs import is_same_file
    from faceage_gui.workflows.exports import create_export_outputs

    paths = list(filter(None, input_paths))
    if not (is_project_file(path) and is_project_file(paths[0]) and is_same_file(path, paths[0])):
        create_export_outputs(path, paths).check_paths(overwrite)


def parse_face_selection(text: str | None, output: Path, **personal_options: object) -> FaceSelection | None:
    """Parse `--face`. With `all`, refuse `personal_options` and an `output` that holds one head."""
    from faceage_gui.workflows.exports import GROUP_SUFFIXES, match_suffix

    if text is None:
        return None
    if text.lower() != "all":
        with suppress(ValueError):
            if int(text) >= 1:
                return int(text)
        raise typer.BadParameter(f"{text!r} is neither a number from 1 nor all", param_hint="--face")
    refuse_unused_options("to --face all; give --face N for one person", **personal_options)
    if (suffix := match_suffix(output)) not in GROUP_SUFFIXES:
        raise typer.BadParameter(f"--face all does not apply to {suffix}, which holds one head; give --face N")
    return "all"


def open_input(
    path: Path,
    *extra_paths: Path,
    age: float | None = None,
    landmark_path: Path | None = None,
    selection: FaceSelection | None = None,
    same_person: bool = False,
    automatic: bool = False,
) -> Face:
    """Open a face, and report on stderr an ambiguous choice of face and the fit's warnings."""
    from faceage_gui.document.project import is_project_file
    from faceage_gui.face import Face

    if is_project_file(path):
        refuse_unused_options("to a project", automatic=automatic or None, same_person=same_person or None)
    with show_progress() as progress:
        face = Face.open(
            path,
            *extra_paths,
            landmarks=landmark_path,
            age=age,
            face=selection,
            same_person=same_person,
            automatic=automatic,
            progress=progress,
        )
    if selection in (None, "all"):
        _print_face_numbers(path, face, is_all_selected=selection == "all")
    for observation in face.state.observations[1:]:
        is_ambiguous = len(observation.detections) > 1 and observation.detection is observation.detections[0]
        if observation.path and is_ambiguous:
            print_diagnostic(f"{observation.path}: {len(observation.detections)} faces found; using the largest")
    for warning in face.warnings:
        print_diagnostic(f"{path}: {warning}")
    return face


def _print_face_numbers(path: Path, face: Face, is_all_selected: bool) -> None:
    from faceage_gui.pipeline.subjects import format_face_positions

    summaries = face.list_faces()
    if len(summaries) > 1:
        number = next(summary.number for summary in summaries if summary.is_selected)
        choice = "all" if is_all_selected else "the largest" if number == 1 else f"face {number}"
        positions = format_face_positions([summary.box for summary in summaries])
        print_diagnostic(f"{path}: {len(summaries)} faces found; using {choice}. For --face they are {positions}")


def save_output(face: Face, path: Path, overwrite: bool) -> None:
    with show_progress() as progress:
        face.save(path, progress, overwrite=overwrite)
