"""Head pose estimation for a photo file."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from faceage_gui.core.detection.face_mesh_indices import POINT_COUNT
from faceage_gui.core.detection.profile_yaw import needs_profile_fit
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.ppls.closed_form import estimate_pose_closed_form
from faceage_gui.io.images import read_photo, read_photo_size
from faceage_gui.io.sidecar_paths import list_sidecars
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.sidecars import resolve_landmarks

if TYPE_CHECKING:
    from faceage_gui.core.ppls.model import PoseModel


def estimate_pose(
    models: ModelSet,
    path: Path,
    pose_model: PoseModel | None = None,
    *,
    ignore_sidecars: bool = False,
    face_number: int | None = None,
) -> tuple[Pose | None, int]:
    """Return the pose of the sidecar's or else the largest face, or None, and the number of candidate faces.

    With `pose_model` the estimate is by PPLS. Otherwise it is by a fit to manual landmarks, by a fit to a profile's
    silhouette, or in closed form. `face_number` selects the only candidate, and excludes a sidecar on another face.
    """
    if pose_model and pose_model.scheme_point_count != POINT_COUNT:
        return _estimate_from_sidecar(path, pose_model), 1
    photo = read_photo(path)
    if face_number is not None or (list_sidecars(path) and not ignore_sidecars):
        # This imports the whole fitting pipeline, which most photos do not need.
        from faceage_gui.pipeline.opening import attach_landmark_file, attach_landmarks, create_observation
        from faceage_gui.pipeline.subjects import check_face_number

        observation = create_observation(photo, path, models=models)
        if face_number is not None:
            check_face_number(face_number, [detection.box for detection in observation.detections], path)
            detection = observation.detections[face_number - 1]
            ignore_sidecars = ignore_sidecars or attach_landmarks(observation).detection is not detection
            observation = replace(observation, detection=detection)
        if not ignore_sidecars:
            observation = attach_landmarks(observation) if pose_model else attach_landmark_file(observation)
        landmarks = observation.landmarks
        if not pose_model and landmarks and landmarks.is_manual.any() and observation.can_fit:
            return _estimate_by_fitting(models, observation.fit_input), 1
        detections = [observation.detection] if observation.detection else []
    else:
        detections = list(models.detector.detect_faces(photo.image))
    if not detections:
        return None, 0
    points = detections[0].points
    if points is not None:
        if pose_model:
            return Pose(*pose_model.analyse(points).tolist()), len(detections)
        pose = estimate_pose_closed_form(models.head, points)
        if not needs_profile_fit(detections[0].keypoints, pose.yaw):
            return pose, len(detections)
    silhouette_input = FitInput(photo.image, detections[0], focal_length=photo.focal_length)
    return _estimate_by_fitting(models, silhouette_input), len(detections)


def _estimate_by_fitting(models: ModelSet, fit_input: FitInput) -> Pose:
    from faceage_gui.core.fitting.fitter import fit_landmarks
    from faceage_gui.pipeline.parsing import attach_parsing

    return fit_landmarks(models.head, [attach_parsing(models, fit_input)]).views[0].camera.pose


def _estimate_from_sidecar(path: Path, pose_model: PoseModel) -> Pose:
    source = resolve_landmarks(path, read_photo_size(path))
    if source is None:
        raise FaceAgeError(
            f"{path}: the model needs a file of its {pose_model.scheme_point_count} landmarks beside the photo"
        )
    try:
        return Pose(*pose_model.analyse(source.landmarks.points).tolist())
    except FaceAgeError as error:
        raise FaceAgeError(f"{path}: {error}") from error
