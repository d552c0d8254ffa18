"""Training of the shape initialiser: the mean shapes, and the weights from face-mesh points to FRL-189 landmarks."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.landmarks.cascade import Symmetry
from faceage_gui.core.landmarks.initialiser import AlignedDetection, ShapeInitialiser

SHAPE_COMPONENT_COUNT = 50
_CORRELATION_LENGTH = 0.4  # in pupil distances
_UPPER_LIP = face_mesh_indices.OUTER_LIPS[:11] + face_mesh_indices.INNER_LIPS[:11]
_LOWER_LIP = [
    contour[index]
    for contour in (face_mesh_indices.OUTER_LIPS, face_mesh_indices.INNER_LIPS)
    for index in (0, *range(10, 20))
]
# (landmark indices, face-mesh indices): parts that move independently depend only on their own face-mesh points.
_INDEPENDENT_PARTS = [
    ([*range(88, 93), *range(94, 99)], _UPPER_LIP),
    (list(range(99, 109)), _LOWER_LIP),
    ([0, *range(4, 9)], [face_mesh_indices.PUPILS[0], *face_mesh_indices.IRIS_CONTOURS[0]]),
    ([1, *range(12, 17)], [face_mesh_indices.PUPILS[1], *face_mesh_indices.IRIS_CONTOURS[1]]),
    ([19, 20, 21], face_mesh_indices.EYELIDS[0][9:]),
    ([24, 25, 26], face_mesh_indices.EYELIDS[1][9:]),
    ([28, 29, 30], face_mesh_indices.EYELIDS[0][:9]),
    ([31, 32, 33], face_mesh_indices.EYELIDS[1][:9]),
]
# Landmark: (iris landmark, eyelid landmark). The top of the iris is annotated where the eyelid occludes it.
_OCCLUDED_IRIS_POINTS = {2: (0, 20), 3: (4, 19), 9: (8, 21), 10: (1, 25), 11: (12, 24), 17: (16, 26)}
# Frontal photos give no depth outside the face mesh. These depths are in pupil distances behind the face's sides.
_DEPTH_OFFSETS = [(range(115, 125), 0.3), (range(145, 158), 0.25), ((183, 184), -0.35)]
_FACE_SIDE_INDICES = [234, 454]
_PROCRUSTES_ITERATION_COUNT = 4
_DEPTH_DISTANCE_OFFSET = 0.02  # in pupil distances
_DEPTH_DISTANCE_EXPONENT = 6
_MAX_PART_POINT_COUNT = 100
_PART_CONSTANT_COVARIANCE = 10
_NUGGET_VARIANCE = 0.05
_IRIS_WEIGHT = 0.7
_EYELID_WEIGHT = 0.3


def train_shape_initialiser(
    face_mesh_points: Sequence[FloatArray], annotated_points: Sequence[FloatArray], symmetry: Symmetry
) -> tuple[ShapeInitialiser, FloatArray]:
    """Train on `face_mesh_points` (478, 3) and `annotated_points` (189, 2) of each photo, in pixels.

    Return the initialiser and the annotations' mean asymmetry (189, 2).
    """
    flip = np.array([-1, 1, 1])
    mean_mesh = face_mesh_points[0]
    for _ in range(_PROCRUSTES_ITERATION_COUNT):
        aligned_offsets = [AlignedDetection.from_points(points, mean_mesh).offsets for points in face_mesh_points]
        mean_mesh = _normalise_face_mesh(mean_mesh + np.mean(aligned_offsets, axis=0))
        mirror_indices = linear_sum_assignment(cdist(mean_mesh, mean_mesh * flip, "sqeuclidean"))[1]
        mean_mesh = (mean_mesh + mean_mesh[mirror_indices] * flip) / 2
    aligned_detections = [AlignedDetection.from_points(points, mean_mesh) for points in face_mesh_points]
    offsets = np.array([aligned.offsets for aligned in aligned_detections])
    mesh_bias = offsets.mean(axis=0)
    mirrored_offsets = (offsets - mesh_bias)[:, mirror_indices] * flip
    samples = np.concatenate([offsets - mesh_bias, mirrored_offsets]).reshape(2 * len(face_mesh_points), -1)
    _, std, components = np.linalg.svd(samples / np.sqrt(len(samples)), full_matrices=False)
    component_count = min(SHAPE_COMPONENT_COUNT, len(face_mesh_points))
    basis = (components[:component_count] / std[:component_count, None]).reshape(component_count, -1, 3)

    aligned_landmarks = np.array(
        [aligned.map_from_photo(points) for aligned, points in zip(aligned_detections, annotated_points, strict=True)]
    )
    mean_shape = symmetry.stack_with_mirror(aligned_landmarks.mean(axis=0)).mean(axis=0)
    mean_landmarks = np.column_stack([mean_shape, _interpolate_depths(mean_shape, mean_mesh)])
    weights = _compute_kriging_weights(mean_landmarks, mean_mesh)
    initialiser = ShapeInitialiser(mean_mesh, mirror_indices, mesh_bias, basis, mean_landmarks, weights)
    predictions = [initialiser.predict_landmarks(initialiser.align_detection(points)) for points in face_mesh_points]
    mean_residual = np.mean(aligned_landmarks - predictions, axis=0)
    symmetric_residual = symmetry.stack_with_mirror(mean_residual).mean(axis=0)
    mean_landmarks[:, :2] += symmetric_residual
    return initialiser, mean_residual - symmetric_residual


def _normalise_face_mesh(points: FloatArray) -> FloatArray:
    """Rotate `points` (478, 3) about y and z to level the pupils, and put these one unit apart about the origin."""
    left, right = points[face_mesh_indices.PUPILS]
    x_axis = (right - left) / np.linalg.norm(right - left)
    z_axis = np.cross(x_axis, (0, 1, 0))
    z_axis /= np.linalg.norm(z_axis)
    rotation = np.array([x_axis, np.cross(z_axis, x_axis), z_axis])
    return (points - (left + right) / 2) @ rotation.T / np.linalg.norm(right - left)


def _interpolate_depths(mean_shape: FloatArray, mean_mesh: FloatArray) -> FloatArray:
    """Interpolate the (N,) depths of `mean_shape` (N, 2) from `mean_mesh` by inverse distance weighting."""
    weights = 1 / (cdist(mean_shape, mean_mesh[:, :2]) + _DEPTH_DISTANCE_OFFSET) ** _DEPTH_DISTANCE_EXPONENT
    depths = weights @ mean_mesh[:, 2] / weights.sum(axis=1)
    for indices, depth_offset in _DEPTH_OFFSETS:
        depths[list(indices)] = mean_mesh[_FACE_SIDE_INDICES, 2].mean() + depth_offset
    return depths


def _compute_kriging_weights(mean_landmarks: FloatArray, mean_mesh: FloatArray) -> FloatArray:
    """Return the (N, 478) kriging weights from `mean_mesh` to `mean_landmarks`, with an exponential covariance."""
    weights = np.zeros((len(mean_landmarks), len(mean_mesh)))
    for indices, mesh_indices in [
        (list(range(len(mean_landmarks))), list(range(face_mesh_indices.PUPILS[0]))),
        *_INDEPENDENT_PARTS,
    ]:
        # A constant covariance term lets a small part translate with its face-mesh points.
        constant = 0 if len(mesh_indices) > _MAX_PART_POINT_COUNT else _PART_CONSTANT_COVARIANCE
        kernel = np.exp(-cdist(mean_mesh[mesh_indices], mean_mesh[mesh_indices]) / _CORRELATION_LENGTH)
        covariance = constant + kernel + _NUGGET_VARIANCE * np.eye(len(mesh_indices))
        cross_distances = cdist(mean_mesh[mesh_indices], mean_landmarks[indices])
        cross_covariance = constant + np.exp(-cross_distances / _CORRELATION_LENGTH)
        weights[indices] = 0
        weights[np.ix_(indices, mesh_indices)] = np.linalg.solve(covariance, cross_covariance).T
    for index, (iris, eyelid) in _OCCLUDED_IRIS_POINTS.items():
        weights[index] = _IRIS_WEIGHT * weights[iris] + _EYELID_WEIGHT * weights[eyelid]
    return weights
