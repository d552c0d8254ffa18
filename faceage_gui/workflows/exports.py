"""Export of a project in the format that the output path's extension names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceage_gui.core.editing.measures import locate_anthropometric_points
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.document.project import PROJECT_SUFFIX, write_project
from faceage_gui.document.state import Project
from faceage_gui.io.images import OUTPUT_IMAGE_SUFFIXES, encode_image, write_image
from faceage_gui.io.meshes import MESH_SUFFIXES, encode_material, list_mesh_output_paths, write_geometry
from faceage_gui.io.outputs import OutputSet, has_content
from faceage_gui.io.video import VIDEO_SUFFIXES, write_video
from faceage_gui.pipeline.project_evaluator import ProjectEvaluator
from faceage_gui.workflows.age_series import render_age_strip, render_video_frames


@dataclass(frozen=True)
class Exporter:
    """`list_paths` returns every path that `write` creates or replaces, starting with the one that it is given.

    is_protected: the format can hold manual work, so replacing a file needs `overwrite`.
    """

    write: Callable[[Path, ProjectEvaluator, Progress], object]
    list_paths: Callable[[Path], list[Path]] = lambda path: [path]
    is_protected: bool = False


def _export_image(path: Path, evaluator: ProjectEvaluator, progress: Progress) -> None:
    image = evaluator.render_image()
    progress(0.7, f"Writing {path.name}")
    write_image(path, image)


def _export_mesh(path: Path, evaluator: ProjectEvaluator, progress: Progress) -> None:
    write_geometry(path, evaluator.head.get_neutral_geometry())


def _export_video(path: Path, evaluator: ProjectEvaluator, progress: Progress) -> None:
    write_video(path, render_video_frames(evaluator, progress))


def _export_markups(path: Path, evaluator: ProjectEvaluator, progress: Progress) -> None:
    from faceage_gui.io.landmark_files.slicer import write_markups

    points = locate_anthropometric_points(evaluator.head.model, evaluator.head.neutral_vertices)
    write_markups(path, list(points), np.array(list(points.values())))


def _export_project(path: Path, evaluator: ProjectEvaluator, progress: Progress) -> None:
    write_project(path, evaluator.project)


def _export_report(path: Path, evaluator: ProjectEvaluator, progress: Progress) -> None:
    from faceage_gui.report.pdf import write_report  # imports Qt

    write_report(path, evaluator, progress)


EXPORTERS = {
    **dict.fromkeys(OUTPUT_IMAGE_SUFFIXES, Exporter(_export_image)),
    **dict.fromkeys(MESH_SUFFIXES, Exporter(_export_mesh, list_mesh_output_paths)),
    **dict.fromkeys(VIDEO_SUFFIXES, Exporter(_export_video)),
    ".mrk.json": Exporter(_export_markups, is_protected=True),
    PROJECT_SUFFIX: Exporter(_export_project, is_protected=True),
    ".pdf": Exporter(_export_report),
}
EXPORT_SUFFIXES = tuple(EXPORTERS)
GROUP_SUFFIXES = (*OUTPUT_IMAGE_SUFFIXES, PROJECT_SUFFIX)
"""The formats that hold every subject. The others are of the selected one."""


def match_suffix(path: Path, allowed_suffixes: Sequence[str] = EXPORT_SUFFIXES) -> str:
    suffix = next((suffix for suffix in allowed_suffixes if path.name.lower().endswith(suffix)), None)
    if suffix is None:
        raise FaceAgeError(f"{path}: the name must end in one of {', '.join(allowed_suffixes)}")
    return suffix


def list_export_paths(path: Path) -> list[Path]:
    """Return every path that an export to `path` writes: `path`, then its side files."""
    return EXPORTERS[match_suffix(path)].list_paths(path)


def create_project_outputs(project: Project | None, outputs: OutputSet) -> OutputSet:
    """Return `outputs` with the photos and ageing models of `project` among the files that are never replaced."""
    if project is None:
        return outputs
    photos = list(project.photos.values())
    model_paths = [Path(visit.age.model) for visit in project.visits.values() if visit.age.model]
    input_paths = [*outputs.input_paths, *(photo.path for photo in photos if photo.path), *model_paths]
    return replace(outputs, input_paths=input_paths, photos=photos)


def create_export_outputs(
    path: Path, input_paths: Sequence[Path] = (), evaluator: ProjectEvaluator | None = None
) -> OutputSet:
    """Classify the files of an export to `path`. Without `evaluator`, as before a fit, the set is provisional."""
    _, *side_paths = list_export_paths(path)
    if side_paths:
        # Replacing a file by identical content is harmless. Beside FaceAge's own material, the texture may be so.
        material_path, texture_path = side_paths
        if has_content(material_path, encode_material(texture_path)):
            is_foreign = evaluator and OutputSet(generated=[texture_path]).list_foreign_paths()
            is_identical = not evaluator or (is_foreign and _has_texture(texture_path, evaluator))
            side_paths = [] if is_identical else [texture_path]
    named_paths = [each for each in list_export_paths(path) if each not in side_paths]
    if EXPORTERS[match_suffix(path)].is_protected:
        outputs = OutputSet(protected=named_paths, generated=side_paths, input_paths=input_paths)
    else:
        outputs = OutputSet(replaceable=named_paths, generated=side_paths, input_paths=input_paths)
    return create_project_outputs(evaluator.project if evaluator else None, outputs)


def _has_texture(path: Path, evaluator: ProjectEvaluator) -> bool:
    texture = evaluator.head.get_neutral_geometry().skin.texture
    return texture is not None and has_content(path, encode_image(texture, path.suffix))


def export_file(
    evaluator: ProjectEvaluator,
    path: Path,
    progress: Progress = ignore_progress,
    input_paths: Sequence[Path] = (),
    overwrite: bool = False,
) -> None:
    create_export_outputs(path, input_paths, evaluator).check_paths(overwrite)
    progress(0.0, f"Making {path.name}")
    with OutputSet(generated=list_export_paths(path)[1:]).record_writes():
        EXPORTERS[match_suffix(path)].write(path, evaluator, progress)


def export_age_series(
    evaluator: ProjectEvaluator, path: Path, progress: Progress = ignore_progress, input_paths: Sequence[Path] = ()
) -> None:
    """Write the ageing video, or the age strip if `path` has an image suffix."""
    if match_suffix(path, (*OUTPUT_IMAGE_SUFFIXES, *VIDEO_SUFFIXES)) in VIDEO_SUFFIXES:
        export_file(evaluator, path, progress, input_paths)
    else:
        create_export_outputs(path, input_paths, evaluator).check_paths()
        write_image(path, render_age_strip(evaluator, progress=progress))
