"""Automatic landmarks in any scheme, from the detection, the photo and the fitted head."""

from dataclasses import replace

import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.detection.profile_yaw import PROFILE_MIN_FITTED_YAW_DEGREES, PROFILE_SCHEME_MIN_MESH_YAW_DEGREES
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_landmarks
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.geometry.transforms import (
    align_points_2d,
    apply_affine,
    compute_affine_scale,
    estimate_similarity_2d,
)
from faceage_gui.core.landmarks.anchoring import find_silhouette_anchors, project_anchors, project_to_surface
from faceage_gui.core.landmarks.correction import initialise_from_points, move_points, transfer_corrections
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.core.render.draw import draw_head
from faceage_gui.models.landmark_schemes import derive_scheme_points, load_landmark_scheme
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.parsing import attach_parsing

PosedHead = tuple[FloatArray, Camera]
"""A fitted head's (V, 3) vertices, and the photo's camera."""

REGRESSED_SCHEME_NAMES = ("frl189", "pl179", "ibug68")
# In pupil distances, from midway between the pupils.
_FACE_CENTRE, _FACE_RADIUS, _MAX_CLICK_ERROR = np.array([0.0, 0.45]), 1.4, 0.2


def is_profile(models: ModelSet, detection: Detection | None, posed_head: PosedHead | None = None) -> bool:
    if posed_head is not None:
        return abs(posed_head[1].pose.yaw) > PROFILE_MIN_FITTED_YAW_DEGREES
    if detection is None:
        return False
    return (
        detection.points is None
        or models.delineator.initialiser.align_detection(detection.points).yaw_and_pitch[0]
        > PROFILE_SCHEME_MIN_MESH_YAW_DEGREES
    )


def delineate_face(
    models: ModelSet,
    image: Image,
    detection: Detection | None,
    scheme: LandmarkScheme | str | None = None,
    posed_head: PosedHead | None = None,
) -> Landmarks:
    """Compute automatic landmarks. Without a `scheme`, use FRL-189 or a profile scheme, according to the yaw.

    A scheme that is projected from the head runs a landmark-only fit if `posed_head` is None.
    """
    if scheme is None:
        scheme = "profile" if is_profile(models, detection, posed_head) else "frl189"
    if scheme == "profile":
        posed_head = posed_head or _fit_posed_head(models, image, detection)
        scheme = "profile_right" if posed_head[1].pose.yaw > 0 else "profile_left"
    if isinstance(scheme, str):
        scheme = load_landmark_scheme(scheme)
    uncertainty = None
    if detection and _is_regressed(models, scheme, detection):
        assert detection.points is not None
        points, uncertainty = models.delineator(image, detection)
        if scheme.name != "frl189":
            points = derive_scheme_points(
                scheme.name, points, models.delineator.snap_oval_to_silhouette(detection.points)
            )
            uncertainty = derive_scheme_points(scheme.name, uncertainty, np.zeros(len(detection.points)))
    elif not has_anchors(scheme):
        raise FaceAgeError(f"the template {scheme.title} has no map to the head; map it on a delineated photo first")
    else:
        points = project_anchors(scheme, *(posed_head or _fit_posed_head(models, image, detection)))
    return Landmarks(scheme, points, np.zeros(len(points), bool), automatic_points=points, uncertainty=uncertainty)


def update_automatic_landmarks(
    models: ModelSet, landmarks: Landmarks, image: Image, detection: Detection | None, posed_head: PosedHead | None
) -> Landmarks:
    """Recompute the automatic points, keeping every manual, occluded and missing point."""
    return transfer_corrections(delineate_face(models, image, detection, landmarks.scheme, posed_head), landmarks)


def depends_on_fit(models: ModelSet, landmarks: Landmarks, detection: Detection | None) -> bool:
    """Whether a new fit moves the automatic points."""
    scheme = landmarks.scheme
    return bool(landmarks.is_automatic.any()) and has_anchors(scheme) and not _is_regressed(models, scheme, detection)


def has_anchors(scheme: LandmarkScheme) -> bool:
    return (
        scheme.mean_shape is not None and scheme.anchors is not None and np.isfinite(scheme.anchors.weights).sum() >= 6
    )


def anchor_scheme(models: ModelSet, landmarks: Landmarks, posed_head: PosedHead) -> LandmarkScheme:
    """Return the scheme of `landmarks`, anchored where its points project on to `posed_head`."""
    vertices, camera = posed_head
    triangles = models.head.mesh.triangles
    anchors = project_to_surface(
        np.where(landmarks.is_occluded[:, None], np.nan, landmarks.points), vertices, triangles, camera
    )
    scheme = replace(
        landmarks.scheme, anchors=anchors, is_silhouette=find_silhouette_anchors(anchors, vertices, triangles, camera)
    )
    if not has_anchors(scheme):
        raise FaceAgeError(f"fewer than two points of {scheme.title} lie on the head")
    return scheme


def delineate_from_clicks(
    models: ModelSet, image: Image, detection: Detection | None, scheme: LandmarkScheme, clicked_points: FloatArray
) -> tuple[Detection | None, Landmarks]:
    """Delineate the face at `clicked_points` (M, 2), the scheme's guided points, detecting again in that region."""
    indices = list(scheme.guided_indices)
    initial_landmarks = initialise_from_points(scheme, indices, clicked_points)
    assert scheme.mean_shape is not None
    similarity = estimate_similarity_2d(scheme.mean_shape, initial_landmarks.points)
    if detection is not None and np.linalg.norm(
        detection.keypoints.mean(axis=0) - clicked_points.mean(axis=0)
    ) > compute_affine_scale(similarity):
        detection = None
    if scheme.name not in REGRESSED_SCHEME_NAMES:
        return detection, initial_landmarks
    centre, radius = apply_affine(_FACE_CENTRE, similarity), _FACE_RADIUS * compute_affine_scale(similarity)
    local_detection = models.detector.detect_face_in_box(image, np.concatenate([centre - radius, centre + radius]))
    for face in (detection, local_detection):
        if face is not None and face.points is not None:
            automatic = delineate_face(models, image, face, scheme)
            if np.linalg.norm(
                automatic.points[indices] - clicked_points, axis=1
            ).max() < _MAX_CLICK_ERROR * compute_affine_scale(similarity):
                return face, move_points(automatic, indices, clicked_points)
    return None, initial_landmarks


def render_scheme_guide(models: ModelSet, scheme: LandmarkScheme, side_px: int) -> tuple[Image | None, FloatArray]:
    """Return a square RGBA image of the mean head and `scheme`'s points on it; without anchors, its mean shape."""
    assert scheme.mean_shape is not None
    if not has_anchors(scheme):
        return None, scheme.mean_shape
    model = models.head
    head = model.shape.synthesise(model.growth.interpolate_coefficients(30))
    cameras = [Camera.from_framing((side_px, side_px), Pose(yaw)) for yaw in (0, -90, 90)]
    views = [(project_anchors(scheme, head, camera), camera) for camera in cameras]
    mean_shape = scheme.mean_shape
    points, camera = min(views, key=lambda view: np.nansum((align_points_2d(view[0], mean_shape) - mean_shape) ** 2))
    return draw_head(head, model.mesh, camera, (side_px, side_px)), points


def _is_regressed(models: ModelSet, scheme: LandmarkScheme, detection: Detection | None) -> bool:
    return scheme.name in REGRESSED_SCHEME_NAMES and detection is not None and not is_profile(models, detection)


def _fit_posed_head(models: ModelSet, image: Image, detection: Detection | None) -> PosedHead:
    if detection is None:
        raise FaceAgeError("no face was found; place the landmarks by hand")
    fit_input = FitInput(image, detection)
    if is_profile(models, detection):  # a profile is fitted to the silhouette of its parsing
        fit_input = attach_parsing(models, fit_input)
    fit = fit_landmarks(models.head, [fit_input])
    return fit.compute_vertices(), fit.views[0].camera
