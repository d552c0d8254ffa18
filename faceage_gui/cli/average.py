"""faceage average"""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OutputOption, OverwriteOption, print_diagnostic, show_progress
from faceage_gui.cli.files import AutomaticOption

PhotosArgument = Annotated[list[Path], typer.Argument(metavar="PHOTO...", help="Photos, or directories of them.")]


def run_average(
    photos: PhotosArgument, output: OutputOption, automatic: AutomaticOption = False, overwrite: OverwriteOption = False
) -> None:
    """Make the average face of a set, as a .png or .jpg with its .tem."""
    from faceage_gui.models.model_set import ModelSet
    from faceage_gui.workflows.averaging import FaceSet, create_image_outputs, save_image_and_sidecar
    from faceage_gui.workflows.photo_directories import collect_photo_paths

    photos = collect_photo_paths(photos)
    outputs = create_image_outputs(output, photos)
    outputs.check_paths(overwrite)
    with show_progress() as progress, outputs.record_writes():
        face_set = FaceSet.from_photos(ModelSet(), photos, automatic, progress)
        for warning in save_image_and_sidecar(output, face_set.compute_average_face(progress), face_set.scheme):
            print_diagnostic(warning)
