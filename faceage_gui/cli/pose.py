"""faceage pose"""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import JsonOption, OverwriteOption, print_diagnostic, print_json, refuse_unused_options
from faceage_gui.cli.files import AutomaticOption, FaceNumberOption


def run_pose(
    photos: Annotated[
        list[Path], typer.Argument(help="Photos; in each, the largest face is read unless --face is given.")
    ],
    model: Annotated[Path | None, typer.Option(help="This person's own model, from `faceage train pose`.")] = None,
    views: Annotated[
        Path | None, typer.Option(help="With --model: a directory for its view at each photo's pose, <stem>_view.png.")
    ] = None,
    as_json: JsonOption = False,
    face_number: FaceNumberOption = None,
    automatic: AutomaticOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Read the head's yaw, pitch and roll, in degrees, from photos."""
    from dataclasses import astuple

    import numpy as np

    from faceage_gui.core.detection.face_mesh_indices import POINT_COUNT
    from faceage_gui.core.errors import FaceAgeError
    from faceage_gui.core.ppls.pose_sampling import AXES
    from faceage_gui.io.images import encode_image
    from faceage_gui.io.outputs import OutputSet, write_generated_file
    from faceage_gui.models.model_set import ModelSet
    from faceage_gui.workflows.pose_estimation import estimate_pose

    if views and not model:
        raise typer.BadParameter("--views needs --model")
    view_paths = {photo: views / f"{photo.stem}_view.png" for photo in photos} if views else {}
    if len(set(view_paths.values())) < len(view_paths):
        raise FaceAgeError(f"{views}: two photos have the same name, so one's view would replace the other's")
    OutputSet(generated=list(view_paths.values()), input_paths=[*photos, *filter(None, [model])]).check_paths(overwrite)
    pose_model = None
    if model:
        from faceage_gui.io.pose_model import POSE_MODEL

        pose_model = POSE_MODEL.read(model)
        if pose_model.scheme_point_count != POINT_COUNT:
            refuse_unused_options(
                "to a model that was trained on landmark files", automatic=automatic or None, face=face_number
            )

    rows = []
    for photo in photos:
        try:
            pose, face_count = estimate_pose(
                ModelSet(), photo, pose_model, ignore_sidecars=automatic, face_number=face_number
            )
        except FaceAgeError as error:
            print_diagnostic(str(error))
            continue
        if face_count > 1:
            print_diagnostic(f"{photo}: {face_count} faces; took the largest. --face counts from it, by size")
        angles = {axis: pose and round(getattr(pose, axis), 2) + 0.0 for axis in AXES}
        rows.append({"file": str(photo), **angles})
        if pose_model and pose and views:
            view = pose_model.reconstruct(np.array(astuple(pose)))
            write_generated_file(view_paths[photo], encode_image(view, ".png"))
        if not as_json:
            description = (
                ", ".join(f"{axis} {angle:+.1f}" for axis, angle in angles.items()) if pose else "no face found"
            )
            typer.echo(f"{photo}: {description}")
    if as_json and rows:
        print_json(rows)
    if len(rows) < len(photos):
        raise typer.Exit(1)
