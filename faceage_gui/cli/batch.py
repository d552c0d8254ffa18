"""faceage batch"""

from pathlib import Path
from typing import Annotated

import typer

from faceage_gui.cli.console import OutputOption, OverwriteOption, print_diagnostic, show_progress
from faceage_gui.cli.files import AutomaticOption
from faceage_gui.core.ageing.method_table import DEFAULT_METHOD_NAME

MAX_PRINTED_ERROR_COUNT = 10


def run_batch(
    manifest: Annotated[Path, typer.Argument(help="A CSV file with the columns file and, if known, age and sex.")],
    to: Annotated[str, typer.Option(help="The ages to make, such as 6,45,75.")],
    output: OutputOption,
    method: Annotated[str, typer.Option(help="As for faceage age.")] = DEFAULT_METHOD_NAME,
    jobs: Annotated[int | None, typer.Option(min=1, help="Photos at once; one for each core by default.")] = None,
    automatic: AutomaticOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Age every photo in a list.

    Writes <stem>_<age>.png and results.csv to the output directory. Run it again to resume.
    """
    from faceage_gui.workflows.batch import RESULTS_FILE_NAME, process_batch

    try:
        target_ages = list(dict.fromkeys(round(float(age), 2) for age in to.split(",")))
    except ValueError:
        raise typer.BadParameter(f"{to!r} is not a list of ages such as 6,45,75", param_hint="--to") from None
    with show_progress(log_if_redirected=True) as progress:
        outcomes = process_batch(
            manifest, target_ages, output, method, jobs, progress, overwrite, ignore_sidecars=automatic
        )
    errors = [outcome.error for outcome in outcomes if outcome.error]
    for error in errors[:MAX_PRINTED_ERROR_COUNT]:
        print_diagnostic(f"faceage: {error}")
    print_diagnostic(f"{len(outcomes) - len(errors)} done, {len(errors)} failed; see {output / RESULTS_FILE_NAME}")
    raise typer.Exit(1 if errors else 0)
