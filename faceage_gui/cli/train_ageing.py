"""faceage train ageing"""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OverwriteOption, print_diagnostic, show_progress

CacheOption = Annotated[
    Path | None, typer.Option(help="The directory that caches per-photo results, so that a run can resume.")
]
JobsOption = Annotated[int | None, typer.Option(min=1, help="How many photos at once. By default one for each core.")]


def run_train_ageing(
    source: Annotated[
        Path,
        typer.Argument(
            help="A CSV with columns file, subject, age and, optionally, sex and landmarks. "
            "Or the directory of public sets, to rebuild the bundled model."
        ),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The model's file. By default SOURCE's name with .model.")
    ] = None,
    cache: CacheOption = None,
    jobs: JobsOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Learn ageing paths from photos of the same people at several ages."""
    from faceage_gui.io.outputs import create_model_outputs
    from faceage_gui.training.ageing.build import train_bundled_model_to_file
    from faceage_gui.workflows.training.ageing import train_custom_model_to_file
    from faceage_gui.workflows.training.dataset_processor import DatasetProcessor, get_cache_directory

    is_named, output = output is not None, output or source.resolve().with_suffix(".model")
    outputs = create_model_outputs(output, ".model", [source], is_named)
    outputs.check_paths(overwrite)
    train_to_file = train_bundled_model_to_file if source.is_dir() else train_custom_model_to_file
    with show_progress(log_if_redirected=True) as progress, outputs.record_writes():
        processor = DatasetProcessor(cache or get_cache_directory(output), jobs, progress)
        try:
            model = train_to_file(source, output, processor)
        finally:
            for failure in processor.failures:
                print_diagnostic(f"left out: {failure}")
    subject_counts = ", ".join(f"{segment.subject_counts.sum():.0f}" for segment in model.segments)
    typer.echo(
        f"{output}: {len(processor.failures)} photos left out; people followed between the age bands: {subject_counts}"
    )
