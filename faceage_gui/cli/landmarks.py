"""faceage landmarks"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from faceage_gui.cli.average import PhotosArgument
from faceage_gui.cli.console import OutputOption, OverwriteOption, print_diagnostic, show_progress
from faceage_gui.cli.files import AutomaticOption
from faceage_gui.core.errors import FaceAgeError

FormatName = Literal["tem", "pts", "tps", "ljson", "xml", "csv", "mrk.json"]
SCHEME_HELP = "frl189, pl179, ibug68, fgnet68, anatomical, profile, or a .template file."


def run_landmarks(
    photos: PhotosArgument,
    output: OutputOption,
    scheme: Annotated[str | None, typer.Option(help=SCHEME_HELP, show_default="each file's own, or frl189")] = None,
    format: Annotated[FormatName, typer.Option(case_sensitive=False, help="The kind of file to write.")] = "tem",
    overwrite: OverwriteOption = False,
    automatic: AutomaticOption = False,
) -> None:
    """Write OUTPUT/<name>.<format> for each photo: the landmarks beside it, or else automatic ones.

    Manual landmarks beside a photo are replaced only with both --overwrite and --automatic.
    """
    from dataclasses import replace

    from faceage_gui.io.outputs import OutputSet
    from faceage_gui.io.sidecar_paths import is_sidecar_path
    from faceage_gui.models.landmark_schemes import SCHEME_NAMES
    from faceage_gui.models.model_set import ModelSet
    from faceage_gui.pipeline.sidecars import read_scheme_file
    from faceage_gui.workflows.landmark_export import LandmarkExporter
    from faceage_gui.workflows.photo_directories import check_unique_stems, collect_photo_paths, map_delineation

    is_scheme_path = bool(scheme and Path(scheme).suffix)
    if scheme not in (None, *SCHEME_NAMES, "profile") and not is_scheme_path:
        raise typer.BadParameter(f"{scheme!r} is not one of {SCHEME_HELP}", param_hint="--scheme")
    requested_scheme = read_scheme_file(Path(scheme)) if scheme and is_scheme_path else scheme
    photo_paths = collect_photo_paths(photos)
    check_unique_stems(photo_paths)

    models = ModelSet()
    exporter = LandmarkExporter(models, output, format, requested_scheme, ignore_sidecars=automatic)
    output_paths = {photo_path: exporter.get_output_path(photo_path) for photo_path in photo_paths}
    # A sidecar is in force, so even an unedited one is replaced only on request.
    sidecar_paths = {path for photo_path, path in output_paths.items() if is_sidecar_path(path, photo_path)}
    outputs = OutputSet(
        generated=[path for path in output_paths.values() if path not in sidecar_paths],
        input_paths=[*photo_paths, *([Path(scheme)] if scheme and is_scheme_path else [])],
    )
    if overwrite:
        replace(outputs, protected=list(sidecar_paths)).check_paths(overwrite)
    else:
        skipped_paths = frozenset([*outputs.list_foreign_paths(), *filter(Path.exists, sidecar_paths)])
        exporter = replace(exporter, skipped_paths=skipped_paths)
        replace(outputs, generated=[path for path in outputs.generated if path not in skipped_paths]).check_paths()
    has_failed, scheme_labels = False, set()
    with show_progress() as progress, outputs.record_writes():
        for _, outcome in map_delineation(models, photo_paths, exporter.export_photo, progress):
            if isinstance(outcome, FaceAgeError):
                has_failed = True
                print_diagnostic(str(outcome))
                continue
            for message in outcome.messages:
                print_diagnostic(message)
            if outcome.scheme:
                scheme_labels.add(f"{outcome.scheme.name.partition('_')[0]} ({len(outcome.scheme)} points)")
    if len(scheme_labels) > 1:
        print_diagnostic(f"{output}: the files are in mixed templates: {', '.join(sorted(scheme_labels))}")
    if has_failed:
        raise typer.Exit(1)
