"""faceage evaluate pose"""

from pathlib import Path
from typing import Annotated, Any

import typer

from faceage_gui.cli.console import JsonOption, OverwriteOption, print_json, refuse_unused_options, show_progress
from faceage_gui.cli.tables import print_tables

DEFAULT_HEAD_COUNT = 20
DEFAULT_POSE_COUNT = 804
_EXPERIMENT_TITLES = {"sphere": "Toy sphere (section 3)", "heads": "Heads (section 4)", "photos": "Pointing'04"}


def run_evaluate_pose(
    data: Annotated[
        Path | None,
        typer.Argument(help="The directory with scans, london and pointing04. Without it, the sphere only."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A directory for figures 5 to 8.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Run just this part: sphere, heads or photos.")] = None,
    heads: Annotated[
        int | None, typer.Option(min=1, help="How many heads.", show_default=str(DEFAULT_HEAD_COUNT))
    ] = None,
    poses: Annotated[
        int | None,
        typer.Option(min=8, max=2821, help="How many test poses in each set.", show_default=str(DEFAULT_POSE_COUNT)),
    ] = None,
    as_json: JsonOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Rerun Okada and von der Malsburg's experiments, and test pose reading on real photos."""
    from faceage_gui.evaluation.pose.heads import reconstruct_sample_views, run_head_experiment, train_pose_models
    from faceage_gui.evaluation.pose.photos import run_photo_experiment
    from faceage_gui.evaluation.pose.sphere import run_sphere_experiment
    from faceage_gui.evaluation.pose.subjects import list_subject_factories, load_sample_subject

    experiment_names = only or (list(_EXPERIMENT_TITLES) if data else ["sphere"])
    if not set(experiment_names) <= set(_EXPERIMENT_TITLES):
        raise typer.BadParameter(f"--only takes {', '.join(_EXPERIMENT_TITLES)}")
    if data is None and experiment_names != ["sphere"]:
        raise typer.BadParameter("heads and photos need the DATA directory")
    if output and "heads" not in experiment_names:
        raise typer.BadParameter("the figures are of the heads, which need the DATA directory")
    if "heads" not in experiment_names:
        refuse_unused_options("without the heads experiment", heads=heads)
    if set(experiment_names) == {"photos"}:
        refuse_unused_options("to --only photos", poses=poses)
    heads, poses = heads or DEFAULT_HEAD_COUNT, poses or DEFAULT_POSE_COUNT
    if output:
        from faceage_gui.evaluation.pose.figures import create_figure_outputs

        create_figure_outputs(output).check_paths(overwrite)
    tables: dict[str, list[dict[str, Any]]] = {}
    with show_progress() as progress:
        if "sphere" in experiment_names:
            tables["sphere"] = run_sphere_experiment(poses)
        if data and "photos" in experiment_names:
            tables["photos"] = run_photo_experiment(data, progress)
        if data and "heads" in experiment_names:
            results = run_head_experiment(list_subject_factories(data, heads), poses, progress)
            tables["heads"] = results.rows
            if output:
                from faceage_gui.evaluation.pose.figures import write_figures

                subject = load_sample_subject()
                write_figures(results, reconstruct_sample_views(subject, train_pose_models(subject)[0]), output)
    if as_json:
        print_json(tables)
    else:
        print_tables({_EXPERIMENT_TITLES[name]: rows for name, rows in tables.items()})
