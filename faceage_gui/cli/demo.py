"""`faceage demo`."""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OverwriteOption
from faceage_gui.cli.files import open_input, save_output

_AGES_AND_POSES: dict[str, tuple[int | None, tuple[int, ...]]] = {
    "age-6.png": (6, ()),
    "age-45.png": (45, ()),
    "age-75.png": (75, ()),
    "turned.png": (None, (20, 5)),
    "age-75-turned.png": (75, (-20,)),
    "head.glb": (None, ()),
    "sample.faceage": (None, ()),
}
"""By file name: the target age in years, and the yaw and pitch in degrees."""


def run_demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The output directory.")],
    overwrite: OverwriteOption = False,
) -> None:
    """Age and turn the sample portrait. Needs no display."""
    from faceage_gui.io.outputs import OutputSet
    from faceage_gui.pipeline.opening import SAMPLE_PATH

    outputs = OutputSet(generated=[output / name for name in _AGES_AND_POSES], input_paths=[SAMPLE_PATH])
    outputs.check_paths(overwrite)
    face = open_input(SAMPLE_PATH)
    with outputs.record_writes():
        for name, (age, pose) in _AGES_AND_POSES.items():
            save_output(face.aged(age).turned(*pose), output / name, overwrite=True)
            typer.echo(output / name)
