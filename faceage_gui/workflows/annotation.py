"""Review of one photo's landmarks: opening it without a fit, and detecting what a save would overwrite."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.document.state import FaceObservation, Visit
from faceage_gui.io.images import read_photo
from faceage_gui.io.landmark_files.photos import ImageSize
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.delineation import delineate_face, has_anchors
from faceage_gui.pipeline.opening import attach_landmarks, create_observation
from faceage_gui.pipeline.sidecars import have_equal_points, load_sidecar_landmarks, resolve_landmarks


def open_for_review(
    models: ModelSet, photo_path: Path, scheme: LandmarkScheme | None, custom_schemes: tuple[LandmarkScheme, ...] = ()
) -> tuple[FaceObservation, FaceAgeError | None]:
    """Return the observation with its sidecar's or else automatic landmarks, and why a sidecar was unusable."""
    observation, sidecar_error = create_observation(read_photo(photo_path), photo_path, models=models), None
    try:
        observation = attach_landmarks(observation, custom_schemes)
    except FaceAgeError as error:
        sidecar_error = error
    if observation.landmarks or observation.detection is None:
        return observation, sidecar_error
    scheme = scheme if scheme and has_anchors(scheme) else None
    landmarks = delineate_face(models, observation.photo.image, observation.detection, scheme)
    return replace(observation, landmarks=landmarks), sidecar_error


def is_same_scheme(first: LandmarkScheme, second: LandmarkScheme) -> bool:
    return (first.name, len(first)) == (second.name, len(second))


def has_sidecar_in_other_scheme(photo_path: Path, landmarks: Landmarks, image_size: ImageSize) -> bool:
    try:
        stored = load_sidecar_landmarks(photo_path, image_size, (landmarks.scheme,))
    except FaceAgeError:
        return False
    return stored is not None and not is_same_scheme(stored.scheme, landmarks.scheme)


def is_accepted(photo_path: Path, landmarks: Landmarks, image_size: ImageSize) -> bool:
    """Whether the sidecar of `photo_path` is reviewed and has the points of `landmarks`."""
    try:
        source = resolve_landmarks(photo_path, image_size)
    except FaceAgeError:
        return False
    return source is not None and source.is_reviewed and has_same_points(source.landmarks, landmarks)


def has_other_manual_work(photo_path: Path, landmarks: Landmarks, image_size: ImageSize) -> bool:
    """Whether the sidecar of `photo_path` is usable, holds manual work and has other points than `landmarks`."""
    try:
        source = resolve_landmarks(photo_path, image_size, (landmarks.scheme,))
    except FaceAgeError:
        return False
    return source is not None and source.has_manual_work and not has_same_points(source.landmarks, landmarks)


def describe_overwrite_loss(photo_path: Path, landmarks: Landmarks, image_size: ImageSize) -> str:
    """Describe what saving `landmarks` would discard from the sidecar of `photo_path`; empty if nothing."""
    try:
        stored = load_sidecar_landmarks(photo_path, image_size, (landmarks.scheme,))
    except FaceAgeError:
        return "could not be used for this photo"
    if stored is None:
        return ""
    if not is_same_scheme(stored.scheme, landmarks.scheme):
        return f"is in another template, {stored.scheme.title}"
    if lost_count := int((~stored.is_automatic & landmarks.is_automatic).sum()):
        return f"has {lost_count} placed point{'s' * (lost_count > 1)} that automatic ones would replace"
    return ""


def has_same_annotations(landmarks: Landmarks, other: Landmarks | None) -> bool:
    """Whether both have the same manual, occluded and missing points. Automatic points may differ after a refit."""
    if other is None or landmarks.scheme is not other.scheme:
        return False
    is_annotated = ~landmarks.is_automatic
    return (
        np.array_equal(landmarks.is_manual, other.is_manual)
        and np.array_equal(is_annotated, ~other.is_automatic)
        and np.array_equal(landmarks.points[is_annotated], other.points[is_annotated], equal_nan=True)
    )


def has_same_points(first: Landmarks, second: Landmarks) -> bool:
    """Whether both have the same points, to the precision of a sidecar."""
    return have_equal_points(first.points, second.points)


def has_only_landmark_edits(visit: Visit) -> bool:
    """Whether a sidecar can hold all the work in `visit`."""
    default = Visit()
    return len(visit.observations) == 1 and (visit.edits, visit.age, visit.pose) == (
        default.edits,
        default.age,
        default.pose,
    )
