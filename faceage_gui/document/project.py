"""Conversion between a `Project` and the `.faceage` file, whose records are in `io.schemas.project`."""

import datetime
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.document.photo import ProjectPhoto
from faceage_gui.document.state import FaceObservation, Project, Reconstruction, Subject, Visit, Workspace
from faceage_gui.document.validation import (
    validate_choice,
    validate_index,
    validate_mask_strokes,
    validate_project,
    validate_unique_ids,
)
from faceage_gui.io.concurrency import FileVersion, check_file_version, lock_file, read_file_version
from faceage_gui.io.images import decode_photo
from faceage_gui.io.paths import decode_reference, encode_reference
from faceage_gui.io.schemas import project as project_schema
from faceage_gui.io.schemas.mesh import decode_head_mesh, encode_head_mesh
from faceage_gui.io.schemas.observation import (
    decode_detection,
    decode_landmarks,
    decode_mask_stroke,
    encode_detection,
    encode_landmarks,
    encode_mask_stroke,
)
from faceage_gui.io.schemas.project import (
    ObservationRecord,
    PhotoRecord,
    ProjectRecord,
    ReconstructionRecord,
    SubjectRecord,
    VisitRecord,
)
from faceage_gui.io.schemas.reconstruction import (
    decode_age_estimate,
    decode_fit,
    decode_texture,
    encode_age_estimate,
    encode_fit,
    encode_texture,
)
from faceage_gui.io.schemas.settings import (
    decode_age_settings,
    decode_planning,
    decode_pose,
    encode_age_settings,
    encode_planning,
    encode_pose,
)
from faceage_gui.models.bundled import load_head_model
from faceage_gui.models.model_set import ModelSet

PROJECT_SUFFIX = ".faceage"


def is_project_file(path: Path) -> bool:
    return path.suffix.lower() == PROJECT_SUFFIX


def write_project(path: Path, project: Project) -> None:
    """Write a private file, unless `read_project` would refuse it."""
    try:
        validate_project(project, load_head_model().mesh)
    except FaceAgeError as error:
        raise FaceAgeError(f"{path}: not saved, since it could not be opened again ({error})") from error
    directory = _get_real_directory(path)
    project = _map_model_paths(project, lambda model_path: encode_reference(Path(model_path), directory))
    project_schema.FORMAT.write(path, encode_project(project), is_private=True)


def replace_project_file(path: Path, project: Project, expected_version: FileVersion) -> FileVersion:
    """Write `path` and return its new version. Raise `FileChangedError` if it is not at `expected_version`."""
    with lock_file(path):
        check_file_version(path, expected_version)
        write_project(path, project)
        return read_file_version(path)


def read_project(models: ModelSet, path: Path) -> Project:
    """Read and validate the stored state. `pipeline.opening.open_project` also prepares it for rendering."""
    record, model_mesh = project_schema.FORMAT.read(path), models.head.mesh
    try:
        project = decode_project(record)
        validate_project(project, model_mesh)
    except (FaceAgeError, IndexError, ValueError) as error:
        raise FaceAgeError(f"{path}: damaged ({error})") from error
    directory = _get_real_directory(path)
    return _map_model_paths(project, lambda reference: str(decode_reference(reference, directory)))


def _get_real_directory(path: Path) -> Path:
    return Path(os.path.realpath(path)).parent


def _map_model_paths(project: Project, convert: Callable[[str], str]) -> Project:
    for visit in project.visits.values():
        if visit.age.model is not None:
            project = project.replace_visit(replace(visit, age=replace(visit.age, model=convert(visit.age.model))))
    return project


def encode_project(project: Project) -> ProjectRecord:
    # A detection that was found from clicked points is appended to those of its photo.
    detections = {photo.id: list(photo.detections) for photo in project.photos.values()}
    for observation in (each for visit in project.visits.values() for each in visit.observations):
        if observation.detection and observation.detection not in detections[observation.photo.id]:
            detections[observation.photo.id].append(observation.detection)
    visits = {visit.id: _encode_visit(visit, detections) for visit in project.visits.values()}
    selected = visits[project.selected_visit_id]
    visits[selected.id] = replace(selected, head=None)
    return ProjectRecord(
        photos=tuple(_encode_photo(photo, detections[photo.id]) for photo in project.photos.values()),
        subjects=tuple(
            SubjectRecord(id=subject.id, visits=tuple(visits[visit.id] for visit in subject.visits))
            for subject in project.subjects
        ),
        selected_visit=selected.id,
        workspace=project.workspace.value,
        head=selected.head,
    )


def decode_project(record: ProjectRecord) -> Project:
    """Return the stored state, without mattes. Only the references that decoding follows are validated."""
    validate_unique_ids((photo.id for photo in record.photos), "photos")
    validate_choice(record.workspace, [workspace.value for workspace in Workspace], "workspace")
    photos = {photo.id: _decode_photo(photo) for photo in record.photos}
    subjects = []
    for subject_index, subject in enumerate(record.subjects):
        visits = []
        for index, visit in enumerate(subject.visits):
            name, is_selected = f"subjects[{subject_index}].visits[{index}]", visit.id == record.selected_visit
            if is_selected and visit.head:
                raise FaceAgeError(f"{name}.head is an object; expected null in the selected visit")
            visits.append(_decode_visit(replace(visit, head=record.head) if is_selected else visit, photos, name))
        subjects.append(Subject(tuple(visits), subject.id))
    return Project(tuple(subjects), record.selected_visit, Workspace(record.workspace))


def _encode_photo(photo: ProjectPhoto, detections: list[Detection]) -> PhotoRecord:
    return PhotoRecord(id=photo.id, name=photo.name, data=photo.data, faces=tuple(map(encode_detection, detections)))


def _decode_photo(record: PhotoRecord) -> ProjectPhoto:
    detections = tuple(map(decode_detection, record.faces))
    return ProjectPhoto.from_photo(decode_photo(record.data, record.name), record.id, detections)


def _encode_visit(visit: Visit, detections: Mapping[str, list[Detection]]) -> VisitRecord:
    return VisitRecord(
        id=visit.id,
        date=None if visit.date is None else visit.date.isoformat(),
        observations=tuple(_encode_observation(each, detections[each.photo.id]) for each in visit.observations),
        head=None if visit.reconstruction is None else _encode_reconstruction(visit.reconstruction),
        stale=visit.is_stale,
        current=visit.selected_index,
        edits=encode_planning(visit.edits),
        age=encode_age_settings(visit.age),
        pose=None if visit.pose is None else encode_pose(visit.pose),
    )


def _decode_visit(record: VisitRecord, photos: Mapping[str, ProjectPhoto], name: str) -> Visit:
    try:
        date = None if record.date is None else datetime.date.fromisoformat(record.date)
    except ValueError as error:
        raise FaceAgeError(f"{name}.date is {record.date!r}; expected YYYY-MM-DD") from error
    return Visit(
        id=record.id,
        date=date,
        observations=tuple(
            _decode_observation(observation, photos, f"{name}.observations[{index}]")
            for index, observation in enumerate(record.observations)
        ),
        reconstruction=None if record.head is None else _decode_reconstruction(record.head),
        is_stale=record.stale,
        selected_index=record.current,
        edits=decode_planning(record.edits),
        age=decode_age_settings(record.age),
        pose=None if record.pose is None else decode_pose(record.pose),
    )


def _encode_observation(observation: FaceObservation, detections: list[Detection]) -> ObservationRecord:
    return ObservationRecord(
        photo=observation.photo.id,
        face=None if observation.detection is None else detections.index(observation.detection),
        landmarks=None if observation.landmarks is None else encode_landmarks(observation.landmarks),
        mask_strokes=tuple(map(encode_mask_stroke, observation.mask_strokes)),
    )


def _decode_observation(record: ObservationRecord, photos: Mapping[str, ProjectPhoto], name: str) -> FaceObservation:
    validate_choice(record.photo, photos, f"{name}.photo")
    photo = photos[record.photo]
    if record.face is not None:
        validate_index(record.face, len(photo.detections), f"{name}.face")
    validate_mask_strokes(record.mask_strokes, f"{name}.mask_strokes")
    return FaceObservation(
        photo=photo,
        detection=None if record.face is None else photo.detections[record.face],
        landmarks=None if record.landmarks is None else decode_landmarks(record.landmarks),
        mask_strokes=tuple(map(decode_mask_stroke, record.mask_strokes)),
    )


def _encode_reconstruction(reconstruction: Reconstruction) -> ReconstructionRecord:
    return ReconstructionRecord(
        fit=encode_fit(reconstruction.fit),
        mesh=encode_head_mesh(reconstruction.mesh),
        texture=encode_texture(reconstruction.texture),
        estimate=encode_age_estimate(reconstruction.age_estimate),
        model=reconstruction.model_checksum,
    )


def _decode_reconstruction(record: ReconstructionRecord) -> Reconstruction:
    return Reconstruction(
        fit=decode_fit(record.fit),
        mesh=decode_head_mesh(record.mesh),
        texture=decode_texture(record.texture),
        mattes=(),
        age_estimate=decode_age_estimate(record.estimate),
        model_checksum=record.model,
    )
