"""faceage evaluate ageing"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from faceage_gui.cli.console import (
    JsonOption,
    OverwriteOption,
    print_diagnostic,
    print_json,
    refuse_unused_options,
    show_progress,
)
from faceage_gui.cli.tables import print_tables
from faceage_gui.cli.train_ageing import CacheOption, JobsOption
from faceage_gui.core.errors import FaceAgeError

if TYPE_CHECKING:
    from faceage_gui.workflows.training.dataset_processor import DatasetProcessor

Tables = dict[str, list[dict[str, Any]]]
ExperimentName = Literal["prediction", "estimation", "greying"]


def run_evaluate_ageing(
    source: Annotated[
        Path | None,
        typer.Argument(help="A manifest as for `train ageing`, or the directory of public sets for FG-NET."),
    ] = None,
    stimuli: Annotated[
        Path | None, typer.Option(help="Write faces for the window's rating mode to this directory.")
    ] = None,
    ratings: Annotated[Path | None, typer.Option(help="Summarise the rating mode's ratings.csv.")] = None,
    only: Annotated[ExperimentName | None, typer.Option(help="Run just this part on the public sets.")] = None,
    cache: CacheOption = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Rerun Hunter and Tiddeman's experiments: Table 1 from photos, Tables 2 and 3 from people's ratings.

    On the public sets, also measure the age estimate and, if celebamask is among them, the greying of hair.
    """
    from faceage_gui.workflows.ratings import read_ratings, summarise_ratings
    from faceage_gui.workflows.training.dataset_processor import DatasetProcessor

    if source is None and (stimuli or not ratings):
        raise typer.BadParameter("give a SOURCE, or --ratings alone")
    if source is None:
        refuse_unused_options("without a SOURCE", cache=cache, jobs=jobs)
    if only and not (source and source.is_dir()):
        raise typer.BadParameter("--only needs the directory of public sets as SOURCE")
    if stimuli and only not in (None, "prediction"):
        raise typer.BadParameter(f"--only {only} writes no --stimuli")
    tables: Tables = {}
    if ratings:
        tables["Perceived age"] = summarise_ratings(read_ratings(ratings))
        if not tables["Perceived age"]:
            raise FaceAgeError(f"{ratings}: holds no ratings")
    if source:
        with TemporaryDirectory() as scratch_directory, show_progress(log_if_redirected=True) as progress:
            processor = DatasetProcessor(cache or Path(scratch_directory), jobs, progress)
            tables |= _run_experiments(source, stimuli, only, processor, overwrite)
        for failure in dict.fromkeys(processor.failures):
            print_diagnostic(f"left out: {failure}")
    (print_json if as_json else print_tables)(tables)


def _run_experiments(
    source: Path, stimuli: Path | None, only: ExperimentName | None, processor: DatasetProcessor, overwrite: bool
) -> Tables:
    from faceage_gui.evaluation.ageing.age_estimation import evaluate_age_estimation
    from faceage_gui.evaluation.ageing.greying import evaluate_greying

    tables = _evaluate_prediction(source, stimuli, processor, overwrite) if only in (None, "prediction") else {}
    if source.is_dir() and only in (None, "estimation"):
        tables["Estimated age and sex"] = evaluate_age_estimation(source, processor)
    if only == "greying" or (only is None and (source / "celebamask").is_dir()):
        tables["Greying"] = evaluate_greying(source, processor)
    return tables


def _evaluate_prediction(source: Path, stimuli: Path | None, processor: DatasetProcessor, overwrite: bool) -> Tables:
    from faceage_gui.evaluation.ageing.prediction import (
        CHILD_STRATA,
        run_trial,
        tabulate_explained_variance,
        tabulate_prediction_errors,
    )
    from faceage_gui.evaluation.ageing.stimuli import create_stimulus_outputs, write_stimuli
    from faceage_gui.models.model_set import ModelSet
    from faceage_gui.workflows.training.cohort_fitting import build_cohort, fit_photos, read_ageing_manifest

    records = (
        read_ageing_manifest(source / "fgnet" / "manifest.csv", use_landmarks=False)
        if source.is_dir()
        else read_ageing_manifest(source)
    )
    input_paths = [source, *(record.path for record in records)]
    if stimuli:
        create_stimulus_outputs(stimuli, len(records), input_paths).check_paths(overwrite)
    cohort = build_cohort(fit_photos(records, processor))
    trials = {stratum: trial for stratum in CHILD_STRATA if (trial := run_trial(cohort, stratum, processor.progress))}
    if not trials:
        raise FaceAgeError(f"{source}: needs four people with photos both at 17–23 and at 5–8 or 8–12")
    if stimuli:
        write_stimuli(ModelSet().head, next(iter(trials.values())), stimuli)
    tables = {
        f"From {min_age}-{max_age} to 17-23": tabulate_prediction_errors(trial)
        for (min_age, max_age), trial in trials.items()
    }
    tables["Variance explained"] = tabulate_explained_variance(cohort)
    return tables
