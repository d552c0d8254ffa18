"""faceage train landmarks"""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OutputOption, OverwriteOption, show_progress


def run_train_landmarks(
    data: Annotated[Path, typer.Argument(help="The directory that holds london and fgnet.")],
    output: OutputOption,
    placements_only: Annotated[
        bool, typer.Option("--placements-only", help="Keep the delineator; only map the templates to the head again.")
    ] = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Learn automatic delineation, and where each template lies on the head, into the directory OUTPUT."""
    from faceage_gui.io.outputs import OutputSet
    from faceage_gui.models import landmark_schemes
    from faceage_gui.models.model_set import ModelSet
    from faceage_gui.training.landmarks.cascade import train_delineator
    from faceage_gui.training.landmarks.examples import read_examples
    from faceage_gui.training.landmarks.placements import train_scheme_placements

    names = [
        landmark_schemes.PLACEMENTS_FILE_NAME,
        *([] if placements_only else [landmark_schemes.DELINEATOR_FILE_NAME]),
    ]
    outputs = OutputSet(generated=[output / name for name in names])
    outputs.check_paths(overwrite)
    with show_progress() as progress, outputs.record_writes():
        progress(0, "Finding the faces")
        london, fgnet = list(read_examples(data, "london")), list(read_examples(data, "fgnet", stride=6))
        if placements_only:
            delineator = ModelSet().delineator
        else:
            delineator = train_delineator(london, landmark_schemes.get_mirror_indices("frl189"), progress=progress)
            landmark_schemes.DELINEATOR.write(output / landmark_schemes.DELINEATOR_FILE_NAME, delineator)
        progress(1, "Mapping the templates to the head")
        placements = train_scheme_placements(ModelSet().head, delineator, london, fgnet)
        landmark_schemes.PLACEMENTS.write(output / landmark_schemes.PLACEMENTS_FILE_NAME, placements)
