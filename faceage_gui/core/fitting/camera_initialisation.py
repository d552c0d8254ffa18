"""Initial cameras within the convergence basin of Gauss-Newton."""

from dataclasses import replace
from operator import itemgetter

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.detection.profile_yaw import FULL_PROFILE_INITIAL_YAW_DEGREES
from faceage_gui.core.fitting.basis import FitBasis
from faceage_gui.core.fitting.edge_field import EdgeField
from faceage_gui.core.fitting.priors import DEFAULT_DISTANCE_MM
from faceage_gui.core.fitting.terms.landmark import LandmarkTerm
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.geometry.transforms import estimate_similarity_transform

_DETECTION_BOX_WIDTH_MM = 145.0
_FACE_MESH_SCALE_FACTOR = 0.93
_YAW_GRID_DEGREES = range(-90, 91, 15)
_PITCH_GRID_DEGREES = range(-48, 49, 6)
_SCALE_GRID = np.geomspace(0.68, 1.5, 16)
_KEY_POINT_WEIGHT, _KEY_POINT_LOSS_SCALE_MM = 1.5, 18
_NOSE_SEARCH_RADIUS_MM = 45
_MAX_NOSE_POSITION_COUNT = 60
_MAX_EDGE_DISTANCE_MM = 8
_UNIT_COST_YAW_DEGREES, _UNIT_COST_PITCH_DEGREES = 90, 60
"""Deviations that cost as much as 1 mm of alignment error."""
_MAX_CAMERA_COUNT = 3
_COST_MARGIN_MM = 1.0


def _make_camera(rotation: FloatArray, pixels_per_mm: float, point: FloatArray, image_point: FloatArray) -> Camera:
    """Return the camera at the default distance that projects the head's `point` (3,) to `image_point` (2,)."""
    translation, focal_length = np.array([0, 0, -DEFAULT_DISTANCE_MM]), pixels_per_mm * DEFAULT_DISTANCE_MM
    camera = Camera(rotation, translation, focal_length, np.zeros(2))
    return replace(camera, principal_point=image_point - camera.project_points(point))


def estimate_camera_from_face_mesh(basis: FitBasis, points: FloatArray) -> Camera:
    """Estimate a camera by similarity alignment to the face mesh `points` (478, 3)."""
    scale, rotation, _ = estimate_similarity_transform(basis.landmarks, points * (1, -1, -1))
    return _make_camera(
        rotation, _FACE_MESH_SCALE_FACTOR * scale, basis.landmarks.mean(axis=0), points[:, :2].mean(axis=0)
    )


def estimate_camera_from_landmarks(basis: FitBasis, term: LandmarkTerm, prior_yaw_degrees: float = 0.0) -> Camera:
    """Estimate a camera from three or more landmarks, by a grid search over yaw with a 2D similarity at each."""
    positions, targets = term.anchors.interpolate_values(basis.adult_vertices), term.targets * (1, -1)
    weights = term.sigma**-2.0
    candidates = []
    for yaw in _YAW_GRID_DEGREES:
        rotation = Pose(yaw).rotation
        projected = positions @ rotation[:2].T
        scale, roll_rotation, translation = estimate_similarity_transform(projected, targets, weights)
        residuals = scale * projected @ roll_rotation.T + translation - targets
        error_mm = np.sqrt((residuals**2).sum(axis=1).mean()) / max(scale, 1e-9)
        rotation[:2] = roll_rotation @ rotation[:2]
        roll_radians = np.arctan2(roll_rotation[1, 0], roll_rotation[0, 0])
        pose_penalty = abs(yaw - prior_yaw_degrees) / _UNIT_COST_YAW_DEGREES + abs(roll_radians)
        camera = _make_camera(rotation, max(scale, 1e-3), positions.mean(axis=0), term.targets.mean(axis=0))
        candidates.append((error_mm + pose_penalty, camera))
    return min(candidates, key=itemgetter(0))[1]


def estimate_cameras_from_silhouette(
    basis: FitBasis, vertices: FloatArray, detection: Detection, face_edge: EdgeField
) -> list[Camera]:
    """Return the best few full-profile cameras of a grid search over scale, pitch and the position of the nose.

    It aligns the midline of `vertices` to `face_edge`, and their nose, near eye, mouth and near ear to the key points.
    """
    nose = detection.keypoints[2]
    side = np.sign(nose[0] - detection.keypoints[4:, 0].mean()) or 1.0
    near_index = int(side < 0)
    key_points = detection.keypoints[[2, near_index, 3, 4 + near_index]]
    anchor_indices = [
        face_mesh_indices.NOSE_TIP,
        face_mesh_indices.PUPILS[near_index],
        face_mesh_indices.LIP_CENTRES[0],
        face_mesh_indices.EAR_FRONTS[near_index],
    ]
    anchors = basis.model.landmark_embedding[anchor_indices].interpolate_values(vertices)
    box_scale = float(detection.box[2] - detection.box[0]) / _DETECTION_BOX_WIDTH_MM

    edge_points = face_edge.find_edge_points()
    nearby_points = edge_points[np.linalg.norm(edge_points - nose, axis=1) < _NOSE_SEARCH_RADIUS_MM * box_scale]
    nose_positions = np.vstack([nose, nearby_points[:: 1 + len(nearby_points) // _MAX_NOSE_POSITION_COUNT]])
    pitches = np.array(_PITCH_GRID_DEGREES, float)
    rotations = [Pose(side * FULL_PROFILE_INITIAL_YAW_DEGREES, pitch).rotation for pitch in pitches]
    head_points = np.vstack([anchors, vertices[basis.profile_indices]])
    unit_offsets = np.array(
        [_make_camera(rotation, 1.0, anchors[0], np.zeros(2)).project_points(head_points) for rotation in rotations]
    )

    def search_at_scale(scale: float) -> tuple[float, Camera]:
        positions = nose_positions[:, None] + scale * unit_offsets[:, None]  # (pitch, nose position, point, 2)
        key_point_mm = np.linalg.norm(positions[:, :, : len(anchors)] - key_points, axis=3) / box_scale
        midline = positions[:, :, len(anchors) :]
        distances_mm = abs(face_edge.sample_distance(midline.reshape(-1, *midline.shape[2:]))) / scale
        costs = np.minimum(distances_mm, _MAX_EDGE_DISTANCE_MM).mean(axis=1).reshape(positions.shape[:2])
        costs += _KEY_POINT_WEIGHT * np.log1p((key_point_mm / _KEY_POINT_LOSS_SCALE_MM) ** 2).mean(axis=2)
        costs += (pitches[:, None] / _UNIT_COST_PITCH_DEGREES) ** 2 + np.log(scale / box_scale) ** 2
        pitch_index, nose_index = np.unravel_index(costs.argmin(), costs.shape)
        return costs.min(), _make_camera(rotations[pitch_index], scale, anchors[0], nose_positions[nose_index])

    candidates = [search_at_scale(scale) for scale in box_scale * _SCALE_GRID]
    costs = np.array([cost for cost, _ in candidates])
    cameras: list[Camera] = []
    max_cost = costs.min() + _COST_MARGIN_MM
    while len(cameras) < _MAX_CAMERA_COUNT and costs.min() < max_cost:
        best_index = int(costs.argmin())
        cameras.append(candidates[best_index][1])
        costs[max(best_index - 1, 0) : best_index + 2] = np.inf
    return cameras
