"""faceage train pose"""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OverwriteOption, print_diagnostic, show_progress


def run_train_pose(
    manifest: Annotated[
        Path, typer.Argument(help="A CSV with columns file, yaw, pitch, roll (degrees) and, optionally, landmarks.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The model's file. By default MANIFEST's name with .ppls.")
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Learn one person's pose model from photos of them at known angles."""
    from faceage_gui.core.ppls.pose_sampling import AXES
    from faceage_gui.io.outputs import create_model_outputs
    from faceage_gui.io.pose_model import POSE_MODEL
    from faceage_gui.workflows.training.pose import read_pose_manifest, train_pose_model

    pose_manifest = read_pose_manifest(manifest)
    is_named, output = output is not None, output or manifest.with_suffix(".ppls")
    outputs = create_model_outputs(output, ".ppls", list(pose_manifest.input_paths), is_named)
    outputs.check_paths(overwrite)
    with show_progress() as progress:
        model, skipped_paths = train_pose_model(pose_manifest, progress)
    for photo in skipped_paths:
        print_diagnostic(f"{photo}: left out, since too few landmarks of a face are to be seen")
    with outputs.record_writes():
        POSE_MODEL.write(output, model)
    shape = model.shape
    ranges = (
        f"{axis} {low:g} to {high:g}" if is_varying else f"{axis} left out"
        for axis, is_varying, (low, high) in zip(AXES, shape.is_axis_varying, shape.angle_limits.T, strict=True)
    )
    used_count = len(pose_manifest.photo_paths) - len(skipped_paths)
    typer.echo(f"{output}: {used_count} photos, {len(shape.centres)} local models; {', '.join(ranges)}")
