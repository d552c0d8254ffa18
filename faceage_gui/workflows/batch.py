"""Parallel, resumable ageing of every photo in a manifest."""

import gc
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.io.concurrency import check_file_version, read_file_version
from faceage_gui.io.outputs import OutputSet, record_generated_files, write_generated_file
from faceage_gui.io.schemas.batch_journal import OutcomeRecord
from faceage_gui.io.sidecar_paths import list_sidecars
from faceage_gui.io.tables import TableRow, encode_table, read_table
from faceage_gui.runtime.process import configure_allocator
from faceage_gui.workflows.batch_journal import BatchJournal
from faceage_gui.workflows.batch_migration import (
    HASHES_LOGGED_KEY,
    RESULT_COLUMNS,
    RESULTS_FILE_NAME,
    list_unlogged_outputs,
)
from faceage_gui.workflows.parallel import map_photos


@dataclass(frozen=True)
class PhotoOutcome:
    """The outcome of one manifest row. `age` is the present age that was used, given or estimated."""

    age: float | None = None
    faces: int | None = None
    warning: str = ""
    error: str = ""
    is_age_from_project: bool = False


@dataclass(frozen=True)
class _Job:
    """`output_paths` is by target age. `fingerprint` changes whenever the outputs would."""

    row_index: int
    photo_path: Path
    settings: AgeSettings
    output_paths: dict[float, Path]
    fingerprint: str
    stem_entry: tuple[str, str]
    ignore_sidecars: bool


def process_batch(
    manifest_path: Path,
    target_ages: Sequence[float],
    output_directory: Path,
    method: str = AgeSettings.method,
    worker_count: int | None = None,
    progress: Progress = ignore_progress,
    overwrite: bool = False,
    ignore_sidecars: bool = False,
) -> list[PhotoOutcome]:
    """Write <stem>_<age>.png for each row and target age, unless it is up to date.

    results.csv is written even if the run is interrupted.
    """
    for target in target_ages:
        AgeSettings(target, method=method)
    rows = read_table(manifest_path, ["file"], ["age", "sex"])
    if not rows:
        raise FaceAgeError(f"{manifest_path}: lists no photos")
    journal = BatchJournal(output_directory)
    jobs, outcomes = _create_jobs(rows, target_ages, output_directory, method, journal, ignore_sidecars)
    pending_jobs = []
    for index, job in jobs.items():
        recorded = {
            age: _get_recorded_outcome(journal, path, job.fingerprint) for age, path in job.output_paths.items()
        }
        if missing_paths := {age: path for age, path in job.output_paths.items() if recorded[age] is None}:
            pending_jobs.append(replace(job, output_paths=missing_paths))
        else:
            outcomes[index] = recorded[target_ages[0]] or PhotoOutcome()
    results_path = output_directory / RESULTS_FILE_NAME
    results_version = read_file_version(results_path)
    output_paths = [results_path, *(path for job in pending_jobs for path in job.output_paths.values())]
    own_paths = set(list_unlogged_outputs(output_directory, journal, output_paths))
    OutputSet(
        replaceable=[path for path in output_paths if path in own_paths],
        generated=[path for path in output_paths if path not in own_paths],
        input_paths=[manifest_path, *(row.get_path("file") for row in rows if row["file"])],
    ).check_paths(overwrite)
    record_generated_files(own_paths)
    journal.append_entries(dict(job.stem_entry for job in jobs.values()) | {HASHES_LOGGED_KEY: "yes"})
    # Invalidate first: a kill could otherwise leave a new image under an old record.
    journal.append_entries({path.name: None for job in pending_jobs for path in job.output_paths.values()})

    def report_progress(*_: object) -> None:
        progress(len(outcomes) / len(rows), f"{len(outcomes)} of {len(rows)} photos")

    results = map_photos(
        _age_photo,
        pending_jobs,
        get_path=lambda job: job.photo_path,
        worker_count=worker_count,
        use_processes=True,
        initializer=_initialise_worker,
        is_ordered=False,
        progress=report_progress,
    )
    try:
        report_progress()
        with closing(results):
            for job, outcome in results:
                if isinstance(outcome, FaceAgeError):
                    outcomes[job.row_index] = PhotoOutcome(error=str(outcome))
                else:
                    entry = {job.fingerprint: _encode_outcome(outcome)}
                    journal.append_entries({path.name: entry for path in job.output_paths.values()})
                    outcomes[job.row_index] = outcome
    finally:
        check_file_version(results_path, results_version)
        _write_results(results_path, rows, target_ages, jobs, outcomes)
    return [outcomes[index] for index in range(len(rows))]


def _create_jobs(
    rows: list[TableRow],
    target_ages: Sequence[float],
    output_directory: Path,
    method: str,
    journal: BatchJournal,
    ignore_sidecars: bool,
) -> tuple[dict[int, _Job], dict[int, PhotoOutcome]]:
    """Return the jobs of the valid `rows` and the outcomes of the invalid ones, both by row index."""
    valid_rows, failures = {}, {}
    for index, row in enumerate(rows):
        try:
            valid_rows[index] = row.get_path("file"), _parse_settings(row, method)
        except FaceAgeError as error:
            failures[index] = PhotoOutcome(error=str(error))
    stem_entries = journal.assign_stems([photo_path for photo_path, _ in valid_rows.values()])
    jobs = {}
    for (index, (photo_path, settings)), (key, stem) in zip(valid_rows.items(), stem_entries, strict=True):
        output_paths = {age: output_directory / f"{stem}_{age:g}.png" for age in target_ages}
        fingerprint = _compute_fingerprint(photo_path, settings, ignore_sidecars)
        jobs[index] = _Job(index, photo_path, settings, output_paths, fingerprint, (key, stem), ignore_sidecars)
    return jobs, failures


def _parse_settings(row: TableRow, method: str) -> AgeSettings:
    age, sex = row.get_number("age"), row.get_sex()
    try:
        return AgeSettings(present=age, sex=sex, method=method)
    except FaceAgeError as error:
        raise row.create_error(str(error)) from error


def _compute_fingerprint(photo_path: Path, settings: AgeSettings, ignore_sidecars: bool) -> str:
    """Identify the inputs of a photo's outputs: the photo, its landmark sidecars and `settings`."""
    try:
        sidecar_paths = [] if ignore_sidecars else list_sidecars(photo_path)
        statuses = [path.stat() for path in (photo_path, *sidecar_paths)]
    except OSError, ValueError:
        return ""
    file_versions = " ".join(f"{status.st_size} {status.st_mtime_ns}" for status in statuses)
    return f"{file_versions} {settings.present} {settings.sex} {settings.method}"


def _get_recorded_outcome(journal: BatchJournal, output_path: Path, fingerprint: str) -> PhotoOutcome | None:
    entry = journal.get_entry(output_path.name)
    record = entry.get(fingerprint) if isinstance(entry, dict) else None
    return _decode_outcome(record) if record and output_path.is_file() else None


def _encode_outcome(outcome: PhotoOutcome) -> OutcomeRecord:
    return OutcomeRecord(
        age=outcome.age,
        faces=outcome.faces,
        warning=outcome.warning,
        error=outcome.error,
        is_age_from_project=outcome.is_age_from_project,
    )


def _decode_outcome(record: OutcomeRecord) -> PhotoOutcome:
    return PhotoOutcome(record.age, record.faces, record.warning, record.error, record.is_age_from_project)


def _initialise_worker() -> None:
    import cv2

    import_module("faceage_gui.face")
    cv2.setNumThreads(1)  # the other cores have workers of their own
    configure_allocator()
    gc.freeze()


def _age_photo(job: _Job) -> PhotoOutcome:
    # Only the workers load the models and the kernels.
    from faceage_gui.document.project import is_project_file
    from faceage_gui.io.images import encode_image
    from faceage_gui.models.model_set import ModelSet
    from faceage_gui.pipeline.opening import open_photo_or_project
    from faceage_gui.pipeline.project_evaluator import ProjectEvaluator

    models = ModelSet()
    project = open_photo_or_project(models, job.photo_path, job.settings.present, ignore_sidecars=job.ignore_sidecars)
    evaluator = ProjectEvaluator(models, project)
    visit = evaluator.visit
    if is_project_file(job.photo_path):  # its photos are known only now
        OutputSet(replaceable=list(job.output_paths.values()), photos=evaluator.project.photos.values()).check_paths()
    for target, path in job.output_paths.items():
        settings = replace(
            job.settings,
            target=target,
            present=visit.age.present,
            sex=job.settings.sex or visit.age.sex,
            model=visit.age.model,
        )
        image = evaluator.replace_visit(replace(visit, age=settings)).render_image()
        write_generated_file(path, encode_image(image, path.suffix))
    return PhotoOutcome(
        round(float(evaluator.head.present_age), 1),
        len(visit.selected_observation.detections),
        " ".join(evaluator.head.warning_messages),
        is_age_from_project=job.settings.present is None and visit.age.present is not None,
    )


def _write_results(
    path: Path,
    rows: list[TableRow],
    target_ages: Sequence[float],
    jobs: dict[int, _Job],
    outcomes: dict[int, PhotoOutcome],
) -> None:
    def format_row(index: int, row: TableRow) -> tuple[object, ...]:
        outcome = outcomes.get(index)
        if outcome is None or outcome.error:
            status, error = ("failed", outcome.error) if outcome else ("waiting", "")
            return row["file"], status, error, *[""] * (len(header) - 3)
        source = "given" if outcome.is_age_from_project or jobs[index].settings.present is not None else "estimated"
        names = (output_path.name for output_path in jobs[index].output_paths.values())
        return row["file"], "ok", "", outcome.age, source, outcome.faces, outcome.warning, *names

    header = [*RESULT_COLUMNS, *(f"to_{age:g}" for age in target_ages)]
    write_generated_file(path, encode_table(header, (format_row(index, row) for index, row in enumerate(rows))))
