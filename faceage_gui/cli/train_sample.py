"""`faceage train sample`."""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OutputOption


def run_train_sample(
    data: Annotated[Path, typer.Argument(help="The directory that holds london/.")], output: OutputOption
) -> None:
    """Make the sample portrait, an average of eight London faces."""
    from faceage_gui.io.images import write_image
    from faceage_gui.io.outputs import OutputSet
    from faceage_gui.training.sample import build_sample_portrait

    OutputSet(replaceable=[output], input_paths=list((data / "london").rglob("*"))).check_paths()
    write_image(output, build_sample_portrait(data))
