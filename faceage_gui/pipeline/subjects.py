"""The numbered faces of a project, and the subjects that are created for them on demand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from faceage_gui.core.ageing.settings import MAX_AGE, MIN_AGE, AgeSettings
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.document.photo import ProjectPhoto
from faceage_gui.document.state import FaceObservation, Project, Subject, Visit
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.fitting import fit_visit

type FaceSelection = int | Literal["all"]
"""A face's number, or every face."""


@dataclass(frozen=True, eq=False)
class ProjectFace:
    """One person. `number` counts from 1. `visit` is None until the face has a subject."""

    number: int
    observation: FaceObservation
    visit: Visit | None
    is_selected: bool

    @property
    def box(self) -> FloatArray:
        """(4,) left, top, right, bottom, in the pixels of `observation.photo`."""
        return _compute_face_box(self.observation)

    def find_box(self, photo: ProjectPhoto) -> FloatArray | None:
        """Return this person's `box` in `photo`, or None if they are not in it."""
        observations = self.visit.observations if self.visit else (self.observation,)
        return next((_compute_face_box(each) for each in observations if each.photo is photo and each.can_fit), None)


def _compute_face_box(observation: FaceObservation) -> FloatArray:
    if observation.detection:
        return observation.detection.box
    assert observation.landmarks
    points = observation.landmarks.points
    return np.concatenate([np.nanmin(points, axis=0), np.nanmax(points, axis=0)])


def list_faces(project: Project) -> list[ProjectFace]:
    """List the faces in the visits' main photos, largest first, then any other subjects. Each subject occurs once."""
    visits = [visit for visit in project.visits.values() if visit.observations]
    subject_ids = {visit.id: subject.id for subject in project.subjects for visit in subject.visits}
    owners = {
        observation.detection: (observation, visit)
        for visit in sorted(visits, key=lambda visit: visit is project.selected_visit)
        for observation in visit.observations
    }
    entries: dict[object, tuple[FaceObservation, Visit | None]] = {}
    for photo in dict.fromkeys(visit.observations[0].photo for visit in visits):
        for detection in photo.detections:
            if owner := owners.get(detection):
                entries.setdefault(subject_ids[owner[1].id], owner)
            else:
                entries[detection] = FaceObservation(photo, detection), None
    for visit in visits:
        if observation := next((each for each in visit.observations if each.can_fit), None):
            entries.setdefault(subject_ids[visit.id], (observation, visit))
    selected_key = subject_ids[project.selected_visit_id]
    return [
        ProjectFace(number, *entry, is_selected=key == selected_key)
        for number, (key, entry) in enumerate(entries.items(), 1)
    ]


def format_face_positions(boxes: Sequence[Sequence[float] | FloatArray]) -> str:
    """Return the number and the centre, in pixels, of each of `boxes` (left, top, right, bottom)."""
    return ", ".join(
        f"{number} at ({(left + right) / 2:.0f}, {(top + bottom) / 2:.0f})"
        for number, (left, top, right, bottom) in enumerate(boxes, 1)
    )


def check_face_number(number: int, boxes: Sequence[FloatArray], file_name: object) -> None:
    if not boxes:
        raise FaceAgeError(f"{file_name}: no face found")
    if not 1 <= number <= len(boxes):
        count = f"{len(boxes)} face{'s' * (len(boxes) > 1)}"
        raise FaceAgeError(f"{file_name}: there is no face {number}; it has {count}: {format_face_positions(boxes)}")


def fit_face(models: ModelSet, face: ProjectFace, progress: Progress = ignore_progress) -> Visit:
    """Return the visit of `face`, created and fitted if necessary. Raise `FaceAgeError` naming it if the fit fails."""
    visit = face.visit or Visit((face.observation,))
    if visit.reconstruction:
        return visit
    try:
        return fit_visit(models, visit, progress)
    except (FaceAgeError, np.linalg.LinAlgError) as error:
        raise FaceAgeError(f"face {face.number} cannot be fitted ({error})") from error


def fit_faces(
    models: ModelSet, faces: Sequence[ProjectFace], progress: Progress = ignore_progress
) -> tuple[list[Visit], list[str]]:
    """Return the visits of those of `faces` that can be fitted, and an error message for each of the others."""
    visits, failures = [], []
    for index, face in enumerate(faces):

        def report_progress(fraction: float, step: str, index: int = index) -> None:
            progress((index + fraction) / len(faces), f"Face {index + 1} of {len(faces)}: {step}")

        report_progress(0.0, "Fitting")
        try:
            visits.append(fit_face(models, face, report_progress))
        except FaceAgeError as error:
            failures.append(str(error))
    return visits, failures


def select_faces(
    models: ModelSet,
    project: Project,
    selection: FaceSelection,
    file_name: object,
    present_age: float | None = None,
    progress: Progress = ignore_progress,
) -> tuple[Project, list[str]]:
    """Fit the faces of `selection` and select one of them. Also return the error of each face that "all" omits.

    `file_name` prefixes the messages of raised errors. `present_age` is for a numbered face that is not yet fitted.
    """
    faces = list_faces(project)
    check_face_number(1 if selection == "all" else selection, [face.box for face in faces], file_name)
    if selection == "all":
        visits, failures = fit_faces(models, faces, progress)
    else:
        face = faces[selection - 1]
        visit = face.visit or Visit((face.observation,), age=AgeSettings(present=present_age))
        try:
            visits, failures = [fit_face(models, replace(face, visit=visit), progress)], []
        except FaceAgeError as error:
            visits, failures = [], [str(error)]
    if not visits:
        raise FaceAgeError(f"{file_name}: {'; '.join(failures)}")
    for visit in visits:
        project = project.replace_visit(visit) if visit.id in project.visits else project.add_subject(Subject((visit,)))
    if failures:  # a visit that cannot be fitted would stop a saved project from opening
        failed_visits = [visit for visit in project.visits.values() if visit.needs_fit and not visit.reconstruction]
        subjects = tuple(subject for subject in project.subjects if subject.visits[0] not in failed_visits)
        project = replace(project, subjects=subjects)
    selected = next((visit for visit in visits if visit.id == project.selected_visit_id), visits[0])
    project = project.select_visit(selected.id)
    photo = next(face.observation.photo for face in list_faces(project) if face.is_selected)
    selected = replace(selected, selected_index=choose_observation_index(selected, photo))
    return project.replace_visit(selected), failures


def choose_observation_index(visit: Visit, photo: ProjectPhoto) -> int:
    """Return the index of `photo` in `visit`. A posed visit keeps its selected photo, to which the pose belongs."""
    indices = [index for index, observation in enumerate(visit.observations) if observation.photo is photo]
    return indices[0] if indices and visit.pose is None else visit.selected_index


def offset_target_age(visit: Visit, years: float) -> Visit:
    """Set the target age of a fitted `visit` to its present age plus `years`, clamped to the supported range."""
    assert visit.reconstruction
    present_age = visit.age.present or visit.reconstruction.age_estimate.age
    target = float(min(max(present_age + years, MIN_AGE), MAX_AGE)) if years else None
    return replace(visit, age=replace(visit.age, target=target))


def is_unedited(visit: Visit) -> bool:
    """Whether `visit` holds nothing but the automatic fit of one face."""
    observation, default = visit.observations[0], Visit()
    return (
        len(visit.observations) == 1
        and (visit.edits, visit.age, visit.pose) == (default.edits, default.age, default.pose)
        and not observation.mask_strokes
        and (observation.landmarks is None or bool(observation.landmarks.is_automatic.all()))
    )


def remove_duplicate_subjects(project: Project) -> Project:
    """Remove the unedited subjects whose face has been assigned to the selected visit."""
    detections = {observation.detection for observation in project.selected_visit.observations} - {None}
    subjects = tuple(
        subject
        for subject in project.subjects
        if subject is project.selected_subject
        or not all(is_unedited(visit) and visit.observations[0].detection in detections for visit in subject.visits)
    )
    return replace(project, subjects=subjects)
