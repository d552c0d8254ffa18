"""Training of the face mesh's barycentric embedding, from detections on synthetic portraits of known shape."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from faceage_gui.core.arrays import FloatArray, Image, IndexArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.detection.detector import FaceDetector
from faceage_gui.core.fitting.basis import FitBasis
from faceage_gui.core.fitting.parameters import ViewGeometry, pack_camera_parameters
from faceage_gui.core.fitting.terms.landmark import build_face_mesh_term, compute_pose_features
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.head.pca import build_pca
from faceage_gui.core.render.draw import cast_rays
from faceage_gui.training.head.synthetic_portraits import SyntheticPortrait, generate_portrait

_PORTRAIT_COUNT = 400
_ERROR_MODE_COUNT = 24
_ADULT_AGE_YEARS = 30
_REFERENCE_JAW_OPEN_WEIGHT = 0.25
_MIN_JAW_OPEN_WEIGHT = 0.1
_EMBEDDING_ITERATION_COUNT = 3
_MAX_RESIDUAL_MM = 12
_IRLS_ITERATION_COUNT = 4
_CAUCHY_SCALE_MM = 2
_RIDGE_PENALTY = 4
_SAMPLE_SUBDIVISIONS = 6  # of each triangle edge


@dataclass(frozen=True, eq=False)
class _DetectedPortrait:
    portrait: SyntheticPortrait
    points: FloatArray


def train_landmark_embedding(model: HeadModel, detector: FaceDetector, textures: Sequence[Image]) -> HeadModel:
    """Return `model` with its landmark embedding, biases, error modes and noise, trained on renders of `textures`."""
    samples = list(_generate_samples(model, detector, textures))
    expression_names = model.expressions.names
    open_mouth_vertices = model.shape.synthesise(model.growth.interpolate_coefficients(_ADULT_AGE_YEARS))
    jaw_open = _REFERENCE_JAW_OPEN_WEIGHT * (np.array(expression_names) == "jawOpen")
    open_mouth_vertices = open_mouth_vertices + model.expressions.compute_offset(jaw_open)
    project_points = _SurfaceProjector(model, open_mouth_vertices)

    # Only an open mouth separates the points of the upper and lower lips.
    open_mouth_samples = [
        sample
        for sample in samples
        if sample.portrait.expression[expression_names.index("jawOpen")] > _MIN_JAW_OPEN_WEIGHT
    ]
    ray_hits = [
        cast_rays(sample.points, sample.portrait.vertices, model.mesh.triangles, sample.portrait.camera)
        for sample in open_mouth_samples
    ]
    positions = np.nanmedian([hits.interpolate_values(open_mouth_vertices) for hits in ray_hits], axis=0)
    mirror_indices = linear_sum_assignment(cdist(positions, positions * (-1, 1, 1), "sqeuclidean"))[1]

    def symmetrise_vectors(vectors: FloatArray) -> FloatArray:
        return (vectors + vectors[mirror_indices] * (-1, 1, 1)) / 2

    point_count = face_mesh_indices.POINT_COUNT
    model = replace(model, landmark_noise_std=np.ones(point_count), landmark_pose_bias=np.zeros((4, point_count, 2)))
    for _ in range(_EMBEDDING_ITERATION_COUNT):
        embedding = project_points(symmetrise_vectors(positions))
        model = replace(model, landmark_embedding=embedding, landmark_bias=np.zeros((point_count, 3)))
        bias = _triangulate_offsets(*_compute_residuals(model, samples)[:2])
        positions = model.landmark_embedding.interpolate_values(open_mouth_vertices) + bias
    model = replace(model, landmark_bias=symmetrise_vectors(bias))

    _, residuals, pose_features = _compute_residuals(model, samples)
    pose_bias = np.tensordot(np.linalg.pinv(pose_features), residuals, 1)
    residuals = np.clip(residuals - np.tensordot(pose_features, pose_bias, 1), -_MAX_RESIDUAL_MM, _MAX_RESIDUAL_MM)
    error_modes, coefficients = build_pca(residuals, _ERROR_MODE_COUNT)
    noise_std = (residuals - np.tensordot(coefficients, error_modes.basis, 1)).std(axis=(0, 2))
    return replace(
        model,
        landmark_pose_bias=pose_bias,
        landmark_error_modes=error_modes.basis,
        landmark_noise_std=(noise_std + noise_std[mirror_indices]) / 2,
    )


def _generate_samples(
    model: HeadModel, detector: FaceDetector, textures: Sequence[Image]
) -> Iterator[_DetectedPortrait]:
    rng = np.random.default_rng(1)
    for index in range(_PORTRAIT_COUNT):
        portrait = generate_portrait(model, textures[index % len(textures)], rng)
        detections = detector.detect_faces(portrait.image)
        if detections and detections[0].points is not None:
            yield _DetectedPortrait(portrait, detections[0].points[:, :2])


def _compute_residuals(
    model: HeadModel, samples: Sequence[_DetectedPortrait]
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the projection Jacobians (S, 478, 2, 3), residuals (S, 478, 2) in mm and pose features (S, 4)."""
    basis, jacobians, residuals, pose_features = FitBasis(model), [], [], []
    for sample in samples:
        geometry = ViewGeometry(basis, sample.portrait.vertices, pack_camera_parameters(sample.portrait.camera))
        correspondences = build_face_mesh_term(basis, sample.points).find_correspondences(geometry)
        anchor_points = correspondences.points.interpolate_values(geometry.vertices)
        jacobian = geometry.compute_projection_jacobian(anchor_points, correspondences.directions)[0]
        jacobians.append(jacobian / geometry.pixels_per_mm)
        residuals.append(correspondences.residuals / geometry.pixels_per_mm)
        pose_features.append(compute_pose_features(geometry))
    return (
        np.reshape(jacobians, (len(pose_features), -1, 2, 3)),
        np.reshape(residuals, (len(pose_features), -1, 2)),
        np.array(pose_features),
    )


def _triangulate_offsets(jacobians: FloatArray, residuals: FloatArray) -> FloatArray:
    """Return the (478, 3) anchor offsets in mm that best explain `residuals`, by IRLS with a Cauchy loss."""
    offsets = np.zeros((jacobians.shape[1], 3))
    for _ in range(_IRLS_ITERATION_COUNT):
        remaining_residuals = residuals - np.einsum("snak,nk->sna", jacobians, offsets)
        weighted_jacobians = jacobians / (1 + (remaining_residuals / _CAUCHY_SCALE_MM) ** 2)[..., None]
        hessian = np.einsum("snaj,snak->njk", weighted_jacobians, jacobians) + _RIDGE_PENALTY * np.eye(3)
        offsets = np.linalg.solve(hessian, np.einsum("snak,sna->nk", weighted_jacobians, residuals)[..., None])[..., 0]
    return offsets


class _SurfaceProjector:
    """Projects the 478 points to the nearest surface sample: irises to the eye patches, the rest to non-ear skin."""

    def __init__(self, model: HeadModel, vertices: FloatArray) -> None:
        steps, regions, triangles = _SAMPLE_SUBDIVISIONS, model.mesh.regions, model.mesh.triangles
        lattice = [(i, j, steps - i - j) for i in range(steps + 1) for j in range(steps + 1 - i)]
        barycentric_grid = np.array(lattice) / steps
        is_eye = regions["eyes"][triangles].min(axis=1) > 0
        is_excluded = (regions["mouth"][triangles].min(axis=1) > 0) | (regions["ears"][triangles].max(axis=1) > 0)
        self._indices = [
            self._build_index(triangles[mask], barycentric_grid, vertices) for mask in (~is_eye & ~is_excluded, is_eye)
        ]

    @staticmethod
    def _build_index(
        triangles: IndexArray, barycentric_grid: FloatArray, vertices: FloatArray
    ) -> tuple[SurfacePoints, KDTree]:
        weights = np.tile(barycentric_grid, (len(triangles), 1))
        samples = SurfacePoints(np.repeat(triangles, len(barycentric_grid), axis=0), weights)
        return samples, KDTree(samples.interpolate_values(vertices))

    def __call__(self, positions: FloatArray) -> SurfacePoints:
        groups = np.split(positions, [face_mesh_indices.PUPILS[0]])
        nearest = [samples[tree.query(group)[1]] for (samples, tree), group in zip(self._indices, groups, strict=True)]
        vertex_indices = np.vstack([points.vertex_indices for points in nearest])
        return SurfacePoints(vertex_indices, np.vstack([points.weights for points in nearest]))
