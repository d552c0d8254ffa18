"""faceage convert"""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OverwriteOption, print_diagnostic


def run_convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A .tem, .pts, .tps, .ljson, .xml or .csv file.")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="Any of those, or .mrk.json.")],
    image: Annotated[
        Path | None, typer.Option(help="The photo: picks its face, and gives the size that TPS and fractions need.")
    ] = None,
    face: Annotated[int | None, typer.Option(min=1, help="Only this face of several, counting from 1.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Convert a landmark file to the format that OUT's extension names."""
    from faceage_gui.io.landmark_files import get_landmark_format
    from faceage_gui.io.outputs import OutputSet
    from faceage_gui.pipeline.landmark_conversion import convert_landmark_file

    get_landmark_format(target)  # so that --overwrite is not suggested for another kind of file
    OutputSet(protected=[target], input_paths=[source, *filter(None, [image])]).check_paths(overwrite)
    for warning in convert_landmark_file(source, target, image, face):
        print_diagnostic(warning)
