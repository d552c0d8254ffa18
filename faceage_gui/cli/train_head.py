"""`faceage train head`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OutputOption, OverwriteOption, refuse_unused_options, show_progress

DEFAULT_COMPONENT_COUNT = 40


def run_train_head(
    directory: Annotated[
        Path, typer.Argument(help="The directory with ict, london, fairface and congress; or your meshes.")
    ],
    output: OutputOption,
    meshes: Annotated[bool, typer.Option("--meshes", help="DIRECTORY holds meshes in correspondence.")] = False,
    components: Annotated[
        int | None,
        typer.Option(
            min=1, help="How many components to keep of your meshes.", show_default=str(DEFAULT_COMPONENT_COUNT)
        ),
    ] = None,
    cache: Annotated[Path | None, typer.Option(help="The directory that caches finished stages.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Build the head model, or a shape PCA (.npz) of your own meshes."""
    from faceage_gui.io.atomic import PRIVATE_DIRECTORY_MODE
    from faceage_gui.io.outputs import create_model_outputs

    if meshes:
        from faceage_gui.workflows.shape_pca import train_shape_pca

        if output.suffix.lower() != ".npz":
            raise typer.BadParameter("the PCA of your meshes is written as .npz", param_hint="--output")
        refuse_unused_options("with --meshes", cache=cache)
        create_model_outputs(output, ".npz").check_paths(overwrite)
        variance_ratios = train_shape_pca(directory, components or DEFAULT_COMPONENT_COUNT, output)
        typer.echo(f"{output}: {len(variance_ratios)} components hold {variance_ratios.sum():.1%} of the variance")
        return

    from platformdirs import user_cache_path

    from faceage_gui.models.bundled import HEAD_MODEL
    from faceage_gui.training.head.build import build_head_model

    refuse_unused_options("without --meshes", components=components)
    create_model_outputs(output, ".model").check_paths(overwrite)
    cache = cache or user_cache_path("faceage") / "head"
    with suppress(OSError):  # the build reports an unusable cache
        cache.mkdir(PRIVATE_DIRECTORY_MODE, parents=True)
    with show_progress(log_if_redirected=True) as progress:
        model = build_head_model(directory, cache, progress)
    HEAD_MODEL.write(output, model)
    typer.echo(f"{output}: {len(model.shape)} shape and {len(model.colour)} colour components")
