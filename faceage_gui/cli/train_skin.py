"""faceage train skin"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OutputOption, OverwriteOption, show_progress
from faceage_gui.cli.train_ageing import CacheOption, JobsOption
from faceage_gui.core.errors import FaceAgeError


def run_train_skin(
    data: Annotated[Path, typer.Argument(help="The directory with utkface, fairface and london.")],
    output: OutputOption,
    cache: CacheOption = None,
    jobs: JobsOption = None,
    effort: Annotated[float, typer.Option(min=0.0, help="Scales the length of training.")] = 1.0,
    overwrite: OverwriteOption = False,
) -> None:
    """Rebuild the networks that estimate age and sex and that age skin. Needs PyTorch, and in practice a GPU."""
    if find_spec("torch") is None:
        raise FaceAgeError("training the skin networks needs PyTorch: pip install 'faceage-gui[train]'")
    from faceage_gui.io.outputs import create_model_outputs
    from faceage_gui.models.ageing_models import SKIN_MODEL
    from faceage_gui.training.ageing.skin import train_skin_model
    from faceage_gui.workflows.training.dataset_processor import DatasetProcessor, get_cache_directory

    create_model_outputs(output, ".model").check_paths(overwrite)
    with show_progress(log_if_redirected=True) as progress:
        processor = DatasetProcessor(cache or get_cache_directory(output), jobs, progress)
        SKIN_MODEL.write(output, train_skin_model(data, processor, effort))
    typer.echo(f"{output}: no face was found in {len(processor.failures)} photos")
