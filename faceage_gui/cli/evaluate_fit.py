"""`faceage evaluate fit`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from faceage_gui.cli.console import JsonOption, print_json, refuse_unused_options, show_progress

ExperimentName = Literal[
    "scans", "profiles", "selfies", "coverage", "speed", "side-views", "yaw", "warnings", "identity"
]


def run_evaluate_fit(
    data: Annotated[Path, typer.Argument(help="The directory with the data sets.", exists=True)],
    only: Annotated[
        ExperimentName | None,
        typer.Option(help="Run just this part. Side-views, yaw, warnings and identity run only so."),
    ] = None,
    tools: Annotated[
        Path | None, typer.Option(help="The directory with score_shape.py and peer_eos.py; by default beside DATA.")
    ] = None,
    eos_python: Annotated[Path | None, typer.Option(help="A Python that has eos-py, to time the fit against.")] = None,
    stride: Annotated[int, typer.Option(min=1, help="In those four parts, use only every Nth photo or subject.")] = 1,
    as_json: JsonOption = False,
) -> None:
    """Measure the fit against scans, side photos, selfies and marked points, beside the mean head."""
    from faceage_gui.evaluation.fit.experiments import FitExperiments
    from faceage_gui.evaluation.fit.ordinary_photos import OrdinaryPhotoExperiments

    if only == "speed" and eos_python is None:
        raise typer.BadParameter("timing needs a Python that has eos-py", param_hint="--eos-python")
    if only not in (None, "speed"):
        refuse_unused_options(f"to --only {only}", eos_python=eos_python)
    if eos_python is None:
        refuse_unused_options("without --eos-python", tools=tools)
    with show_progress(log_if_redirected=True) as progress:
        experiments = FitExperiments(data, tools or data.resolve().parent / "tools", progress)
        experiments_by_name = {
            "scans": experiments.evaluate_scans,
            "profiles": experiments.evaluate_profiles,
            "selfies": experiments.evaluate_selfies,
            "coverage": experiments.evaluate_coverage,
        }
        if only:
            ordinary = OrdinaryPhotoExperiments(data, progress, stride)
            experiments_by_name |= {
                "side-views": ordinary.evaluate_side_views,
                "yaw": ordinary.evaluate_yaw,
                "warnings": ordinary.evaluate_warnings,
                "identity": ordinary.evaluate_identity,
            }
        tables = {
            name: run_experiment() for name, run_experiment in experiments_by_name.items() if only in (None, name)
        }
        if eos_python and only in (None, "speed"):
            tables["speed"] = experiments.evaluate_speed(eos_python)
    if as_json:
        print_json(tables)
        return
    for name, table in tables.items():
        columns = list(next(iter(table.values())))
        typer.echo(
            f"\n{name}: {experiments_by_name.get(name, experiments.evaluate_speed).__doc__}\n{'':<20}"
            + "".join(f"{column:>20}" for column in columns)
        )
        for label, row in table.items():
            typer.echo(
                f"{label:<20}" + "".join(f"{row[column]:>20.4g}" if column in row else " " * 20 for column in columns)
            )
