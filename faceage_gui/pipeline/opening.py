"""From files to a fitted visit or project."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.document.history import Document
from faceage_gui.document.photo import ProjectPhoto
from faceage_gui.document.project import is_project_file, read_project
from faceage_gui.document.state import FaceObservation, Project, Subject, Visit, generate_id
from faceage_gui.io.concurrency import read_file_version
from faceage_gui.io.images import Photo, read_photo
from faceage_gui.io.schemas.project_limits import MAX_VISIT_PHOTO_COUNT
from faceage_gui.models.bundled import RESOURCE_DIRECTORY
from faceage_gui.models.landmark_schemes import NOSE_BASE_SCHEME_TITLE, NOSE_TIP_SCHEME_TITLE, load_five_point_scheme
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.fitting import fit_stale_visits, fit_visit, restore_visit
from faceage_gui.pipeline.sidecars import resolve_landmarks
from faceage_gui.pipeline.subjects import check_face_number

MAX_PHOTO_COUNT = MAX_VISIT_PHOTO_COUNT
SAMPLE_PATH = RESOURCE_DIRECTORY / "sample.jpg"


def create_observation(photo: Photo, path: Path | None = None, *, models: ModelSet | None = None) -> FaceObservation:
    """Detect the faces in `photo` and select the largest. `models` defaults to the bundled set."""
    detections = tuple((models or ModelSet()).detector.detect_faces(photo.image))
    return FaceObservation(
        ProjectPhoto.from_photo(photo, generate_id(), detections, path), next(iter(detections), None)
    )


def read_observations(
    models: ModelSet, paths: Sequence[Path], progress: Progress = ignore_progress, existing_count: int = 0
) -> tuple[FaceObservation, ...]:
    if existing_count + len(paths) > MAX_PHOTO_COUNT:
        raise FaceAgeError(f"a head is fitted to at most {MAX_PHOTO_COUNT} photos of one person")
    observations: list[FaceObservation] = []
    for path in paths:
        progress(0.15 * len(observations) / len(paths), f"Finding the face in {path.name}")
        observations.append(create_observation(read_photo(path), path, models=models))
    return tuple(observations)


def attach_landmarks(observation: FaceObservation, custom_schemes: tuple[LandmarkScheme, ...] = ()) -> FaceObservation:
    """Attach the sidecar's landmarks in any scheme, as the editor needs."""
    source = resolve_landmarks(_get_photo_path(observation), observation.image_size, custom_schemes)
    return select_landmarked_face(replace(observation, landmarks=source.landmarks)) if source else observation


def attach_landmark_file(observation: FaceObservation, path: Path | None = None) -> FaceObservation:
    """Attach the landmarks of `path`, by default the sidecar. Raise `FaceAgeError` if a fit could not use them."""
    photo_path = _get_photo_path(observation)
    source = resolve_landmarks(photo_path, observation.image_size, landmark_path=path)
    if source is None:
        return observation
    landmarks = source.landmarks
    if landmarks.scheme.anchors is None and not source.has_manual_work:
        return observation
    remedy = "" if path else "; move or rename the file to use automatic landmarks"
    if landmarks.scheme.anchors is None:
        raise FaceAgeError(
            f"{source.path}: its {len(landmarks.points)} points are in no known template, or in another order, "
            f"so the head cannot be fitted to them{remedy}"
        )
    if landmarks.is_missing.all():
        raise FaceAgeError(f"{source.path}: all its points are missing{remedy}")
    if landmarks.is_manual.all() and observation.detections and not find_landmarked_face(observation, landmarks):
        raise FaceAgeError(
            f"{source.path}: its points lie on no face of {photo_path.name}; was it made for another size?{remedy}"
        )
    return select_landmarked_face(replace(observation, landmarks=landmarks))


def find_landmarked_face(observation: FaceObservation, landmarks: Landmarks) -> Detection | None:
    """Return the detection whose box contains the centroid of `landmarks`."""
    centroid = landmarks.points[~landmarks.is_missing].mean(axis=0)
    candidates = (
        detection
        for detection in observation.detections
        if (detection.box[:2] <= centroid).all() and (centroid <= detection.box[2:]).all()
    )
    return next(candidates, None)


def select_landmarked_face(observation: FaceObservation) -> FaceObservation:
    """Select the detection that the landmarks lie on, or else the photo's only detection."""
    if observation.landmarks is None or observation.landmarks.is_missing.all():
        return observation
    fallback = observation.detection if len(observation.detections) == 1 else None
    detection = find_landmarked_face(observation, observation.landmarks) or fallback
    return replace(observation, detection=detection, landmarks=_identify_nose_point(observation.landmarks, detection))


def _identify_nose_point(landmarks: Landmarks, detection: Detection | None) -> Landmarks:
    """Decide whether the third of five points is the nose's tip or base. Shape alone confounds that with pitch."""
    titles = NOSE_TIP_SCHEME_TITLE, NOSE_BASE_SCHEME_TITLE
    if landmarks.scheme.title not in titles or len(landmarks.points) != 5 or not detection or detection.points is None:
        return landmarks
    candidates = detection.points[[face_mesh_indices.NOSE_TIP, face_mesh_indices.SUBNASALE], :2]
    title = titles[int(np.linalg.norm(candidates - landmarks.points[2], axis=1).argmin())]
    return landmarks if title == landmarks.scheme.title else replace(landmarks, scheme=load_five_point_scheme(title))


def _get_photo_path(observation: FaceObservation) -> Path:
    return observation.path or Path(observation.photo.name)


def open_photos(
    models: ModelSet,
    paths: Sequence[Path],
    landmark_path: Path | None = None,
    age: float | None = None,
    progress: Progress = ignore_progress,
    *,
    ignore_sidecars: bool = False,
) -> Visit:
    """Fit one visit to photos that each show a face. `landmark_path` belongs to the first, the main photo.

    Evaluation must pass `ignore_sidecars`, or it would be given the ground truth beside each photo.
    """
    settings = AgeSettings(present=age)
    observations = _read_fittable_observations(models, paths, landmark_path, progress, ignore_sidecars)
    return fit_visit(models, Visit(observations, age=settings), progress)


def read_photos_as_project(
    models: ModelSet,
    paths: Sequence[Path],
    landmark_path: Path | None = None,
    age: float | None = None,
    face_number: int | None = None,
    progress: Progress = ignore_progress,
    *,
    ignore_sidecars: bool = False,
) -> Project:
    """Read the arguments of `open_photos` without fitting, and select face `face_number` of the main photo.

    A sidecar that lies on another face becomes a second subject, so that it is used if that face is selected later.
    """
    default, *others = _read_fittable_observations(models, paths, landmark_path, progress, ignore_sidecars)
    main = default
    if face_number is not None:
        boxes = [detection.box for detection in default.detections]
        if default.detection or face_number != len(boxes) + 1:  # a face that only has landmarks is numbered last
            check_face_number(face_number, boxes, paths[0])
            if default.detections[face_number - 1] is not default.detection:
                main = FaceObservation(default.photo, default.detections[face_number - 1])
    project = Project.from_visit(Visit((main, *others), is_stale=True, age=AgeSettings(present=age)))
    if main is default or default.landmarks is None:
        return project
    if landmark_path:
        raise FaceAgeError(f"{landmark_path}: its points do not lie on face {face_number} of {paths[0].name}")
    return project.add_subject(Subject((Visit((default,), is_stale=True),)))


def _read_fittable_observations(
    models: ModelSet, paths: Sequence[Path], landmark_path: Path | None, progress: Progress, ignore_sidecars: bool
) -> tuple[FaceObservation, ...]:
    landmark_paths = [landmark_path, *[None] * (len(paths) - 1)]
    observations = tuple(
        observation if ignore_sidecars and path is None else attach_landmark_file(observation, path)
        for observation, path in zip(read_observations(models, paths, progress), landmark_paths, strict=True)
    )
    for observation in observations:
        if not observation.can_fit:
            raise FaceAgeError(
                f"{observation.path}: no face found; open it in the window to place the landmarks by hand"
            )
    return observations


def open_project(models: ModelSet, path: Path, progress: Progress = ignore_progress) -> Project:
    """Read a project and restore what it does not store. Stale visits stay stale."""
    progress(0.0, f"Reading {path.name}")
    project = read_project(models, path)
    for visit in project.visits.values():
        project = project.replace_visit(restore_visit(models, visit, progress))
    return project


def open_photo_or_project(
    models: ModelSet,
    path: Path,
    age: float | None = None,
    progress: Progress = ignore_progress,
    *,
    ignore_sidecars: bool = False,
) -> Project:
    """Open `path` with every fit up to date. `age` is the selected visit's present age, in years."""
    if not is_project_file(path):
        return Project.from_visit(
            open_photos(models, [path], age=age, progress=progress, ignore_sidecars=ignore_sidecars)
        )
    project = open_project(models, path, progress)
    visit = project.selected_visit
    if not visit.can_fit:
        raise FaceAgeError(f"{path}: has no face yet; open it in the window to place the landmarks")
    if age is not None:
        project = project.replace_visit(replace(visit, age=replace(visit.age, present=age)))
    return fit_stale_visits(models, project, progress)


def list_missing_ageing_models(project: Project) -> list[str]:
    model_paths = dict.fromkeys(visit.age.model for visit in project.visits.values())
    return [path for path in model_paths if path is not None and not os.path.isfile(path)]


def open_document(
    models: ModelSet, paths: Sequence[Path], progress: Progress = ignore_progress
) -> tuple[Document, list[str]]:
    """Open `paths` for the window, where a photo may have no face or an unusable sidecar. Also return warnings."""
    if project_path := next(filter(is_project_file, paths), None):
        file_version = read_file_version(project_path)
        document = Document(open_project(models, project_path, progress), project_path)
        document.file_version = file_version
        ignored_names = ", ".join(path.name for path in paths if path != project_path)
        problem = f"{project_path.name} is a project, which is opened by itself. Not opened: {ignored_names}."
        return document, [problem] if ignored_names else []
    observations, problems = [], []
    for observation in read_observations(models, paths, progress):
        try:
            observation = attach_landmarks(observation)
        except FaceAgeError as error:
            problems.append(f"{error}. The landmarks were found automatically instead.")
        observations.append(observation)
    return Document(Project.from_visit(fit_visit(models, Visit(tuple(observations)), progress))), problems
