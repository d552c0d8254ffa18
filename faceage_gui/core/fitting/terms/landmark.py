"""The reprojection error of landmarks."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.fitting.basis import FitBasis
from faceage_gui.core.fitting.normal_equations import Correspondences, NormalEquations, apply_cauchy_loss
from faceage_gui.core.fitting.parameters import ViewGeometry
from faceage_gui.core.fitting.parsing_samples import sample_probability
from faceage_gui.core.fitting.terms.protocol import TermContext
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.imaging.filters import smoothstep
from faceage_gui.core.landmarks.scheme import Landmarks
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.parser import FaceParsing
from faceage_gui.core.render.atlas import compute_view_cosine

type LandmarkSource = Literal["automatic", "manual", "ear"]

_NOISE_INFLATION = 4.0
"""Accounts for the correlation between neighbouring face-mesh points that the error modes leave."""
_IRIS_SIGMA_MM = 30.0
_INNER_LIP_SIGMA_FACTOR = 0.6
_FACE_MESH_LOSS_SCALE_MM, _FACE_MESH_LOSS_SCALE_STDS = 3.0, 3
_KEY_POINT_SIGMA_MM = (8.0, 8, 8, 8, 14, 14)
_MANUAL_SIGMA_MM = 0.35
_VARIANCE_DOUBLING_COUNT = 12
_DEFAULT_LOSS_SCALE_MM = 12.0
_QUANTISATION_SIGMA_PX = 0.5
_TANGENTIAL_SIGMA_FACTOR = 3.0
"""The position of a contour landmark along the contour is poorly defined."""
_OCCLUSION_VIEW_COSINES, _OCCLUSION_SIGMA_FACTORS = (-0.4, -0.05), (4.0, 1.0)
_MAX_MARCHING_VIEW_COSINE = 0.1
_OVERRIDE_RADIUS_MM, _OVERRIDE_SIGMA_GAIN = 12.0, 4
_MAX_POSE_SINE = 0.75
_OCCLUDER_SIGMA_GAINS = (((FaceClass.HAIR, FaceClass.HEADWEAR, FaceClass.CLOTHES), 3.0), ((FaceClass.EYEWEAR,), 0.5))
"""Most lenses are transparent, so the eyes behind them are still measured."""
_OCCLUDER_PROBABILITIES = (0.6, 0.95)
"""Above 0.5, which is the probability at a visible contour in front of hair or clothes."""


@dataclass(frozen=True, eq=False)
class LandmarkTerm:
    """N `anchors`, displaced by `bias` (N, 3) mm, should project to `targets` (N, 2).

    sigma, loss_scale_mm: (N,) mm, the standard deviation and the scale of the Cauchy loss.
    contour_indices: the landmarks that mark the silhouette.
    marching_lines, outward_directions: from `FitBasis.find_marching_lines`, for those landmarks.
    """

    source: LandmarkSource
    anchors: SurfacePoints
    bias: FloatArray
    targets: FloatArray
    sigma: FloatArray
    loss_scale_mm: FloatArray
    contour_indices: IndexArray
    marching_lines: IndexArray
    outward_directions: FloatArray
    has_occluded_points: bool = False
    """Whether `targets` includes estimates for self-occluded landmarks."""
    pose_bias: FloatArray | None = None
    error_modes: FloatArray | None = None
    """As in `HeadModel`, along the axes of `compute_residuals`."""
    error_mode_scale: float = 0.5
    """Low by default: without a photometric term, biased landmarks are still the best evidence."""

    def add_to_equations(self, equations: NormalEquations, context: TermContext) -> None:
        context.add_correspondences(equations, self.find_correspondences(context.view_geometry))

    def find_deformation_constraints(self, context: TermContext) -> list[Correspondences]:
        return [] if self.source == "automatic" else [self.find_correspondences(context.view_geometry)]

    def march_anchors(self, view_geometry: ViewGeometry) -> tuple[SurfacePoints, FloatArray]:
        """Move self-occluded contour anchors to the silhouette. Returns all anchors, and (S, 2) contour normals."""
        camera, contour_anchors = view_geometry.camera, self.anchors[self.contour_indices]
        positions = contour_anchors.interpolate_values(view_geometry.vertices)
        normals = self.outward_directions @ camera.rotation[:2].T * (1, -1)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
        line_points = camera.project_points(view_geometry.vertices[self.marching_lines])
        protrusion = ((line_points - camera.project_points(positions)[:, None]) * normals[:, None]).sum(2)
        surface_normals = contour_anchors.interpolate_values(view_geometry.basis.normals)
        view_cosine = compute_view_cosine(positions, surface_normals, camera)
        is_occluded = (protrusion.max(axis=1) > 0) & (view_cosine < _MAX_MARCHING_VIEW_COSINE)
        outermost_indices = self.marching_lines[np.arange(len(protrusion)), protrusion.argmax(axis=1)]
        vertex_indices = self.anchors.vertex_indices.copy()
        vertex_indices[self.contour_indices[is_occluded]] = outermost_indices[is_occluded, None]
        return SurfacePoints(vertex_indices, self.anchors.weights), normals

    def compute_residuals(self, view_geometry: ViewGeometry) -> tuple[SurfacePoints, FloatArray, FloatArray]:
        """Return the marched anchors, two image axes for each (N, 2, 2), and the residuals (N, 2) in pixels."""
        points, normals = self.march_anchors(view_geometry)
        x, y = view_geometry.camera.rotation[:2, 1] / np.linalg.norm(view_geometry.camera.rotation[:2, 1])
        axes = np.tile([[y, x], [-x, y]], (len(points), 1, 1))  # the face's own axes, for any roll
        axes[self.contour_indices] = np.stack([normals, normals[:, ::-1] * (1, -1)], axis=1)
        positions = points.interpolate_values(view_geometry.vertices) + self.bias
        offsets = self.targets - view_geometry.camera.project_points(positions)
        residuals = (axes * offsets[:, None]).sum(axis=2)
        if self.pose_bias is not None:
            bias_mm = np.tensordot(compute_pose_features(view_geometry), self.pose_bias, 1)
            residuals -= bias_mm * view_geometry.pixels_per_mm
        return points, axes, residuals

    def find_correspondences(self, view_geometry: ViewGeometry) -> Correspondences:
        points, axes, residuals = self.compute_residuals(view_geometry)
        sigma_factors = np.ones_like(residuals)
        sigma_factors[self.contour_indices, 1] = _TANGENTIAL_SIGMA_FACTOR
        error_mm = np.linalg.norm(residuals / sigma_factors, axis=1) / view_geometry.pixels_per_mm
        sigma = np.hypot(self.sigma, _QUANTISATION_SIGMA_PX / view_geometry.pixels_per_mm)
        sigma = apply_cauchy_loss(sigma, error_mm, self.loss_scale_mm)
        if self.has_occluded_points:
            positions = points.interpolate_values(view_geometry.vertices)
            normals = points.interpolate_values(view_geometry.basis.normals)
            view_cosine = compute_view_cosine(positions, normals, view_geometry.camera)
            sigma *= np.interp(view_cosine, _OCCLUSION_VIEW_COSINES, _OCCLUSION_SIGMA_FACTORS)
        point_indices = np.repeat(np.arange(len(points)), 2)
        error_modes = None
        if self.error_modes is not None:
            error_modes = self.error_mode_scale * self.error_modes.reshape(-1, residuals.size).T
        axis_sigma = (sigma[:, None] * sigma_factors).ravel()
        return Correspondences(points[point_indices], axes.reshape(-1, 2), residuals.ravel(), axis_sigma, error_modes)

    def downweight_near(self, other: LandmarkTerm, basis: FitBasis) -> LandmarkTerm:
        """Inflate `sigma` near the landmarks of `other`, so that those take precedence."""
        positions = self.anchors.interpolate_values(basis.open_aperture_vertices)
        other_positions = other.anchors.interpolate_values(basis.open_aperture_vertices)
        distance_mm = np.linalg.norm(positions[:, None] - other_positions, axis=2).min(axis=1)
        proximity = np.exp(-((distance_mm / _OVERRIDE_RADIUS_MM) ** 2))
        return replace(self, sigma=self.sigma * (1 + _OVERRIDE_SIGMA_GAIN * proximity))

    def downweight_occluded(self, parsing: FaceParsing) -> LandmarkTerm:
        """Inflate `sigma` where `parsing` shows an occluder: the network only extrapolates those landmarks."""
        factors = np.ones(len(self.targets))
        for classes, gain in _OCCLUDER_SIGMA_GAINS:
            factors += gain * smoothstep(sample_probability(parsing, self.targets, classes), *_OCCLUDER_PROBABILITIES)
        return replace(self, sigma=self.sigma * factors)


def compute_pose_features(view_geometry: ViewGeometry) -> FloatArray:
    """Return the (4,) polynomial features of the view direction in which `pose_bias` is linear."""
    x, y, _ = np.clip(view_geometry.camera.rotation[2], -_MAX_POSE_SINE, _MAX_POSE_SINE)
    return np.array([1.0, x, y, x * x])


def build_face_mesh_term(basis: FitBasis, points: FloatArray) -> LandmarkTerm:
    """Build the term for a detection's face mesh `points` (478, 3)."""
    model = basis.model
    sigma = _NOISE_INFLATION * model.landmark_noise_std
    sigma[face_mesh_indices.PUPILS[0] :] = _IRIS_SIGMA_MM  # the irises move with the gaze
    sigma[face_mesh_indices.INNER_LIPS] *= _INNER_LIP_SIGMA_FACTOR
    return LandmarkTerm(
        "automatic",
        model.landmark_embedding,
        _average_across_lips(model.landmark_bias),
        points[:, :2],
        sigma,
        _FACE_MESH_LOSS_SCALE_MM + _FACE_MESH_LOSS_SCALE_STDS * model.landmark_noise_std,
        np.array(face_mesh_indices.FACE_OVAL),
        *basis.oval_marching_lines,
        has_occluded_points=True,
        pose_bias=_average_across_lips(model.landmark_pose_bias),
        error_modes=_average_across_lips(model.landmark_error_modes),
    )


def _average_across_lips(errors: FloatArray) -> FloatArray:
    """Average `errors` (..., 478, D) over opposite inner-lip points: the network measures their gap accurately."""
    upper, lower, errors = face_mesh_indices.INNER_LIPS[1:10], face_mesh_indices.INNER_LIPS[:10:-1], errors.copy()
    errors[..., upper, :] = errors[..., lower, :] = (errors[..., upper, :] + errors[..., lower, :]) / 2
    return errors


def build_key_point_term(basis: FitBasis, key_points: FloatArray) -> LandmarkTerm:
    """Build the term for the detector's coarse `key_points` (6, 2)."""
    anchors, sigma = basis.model.landmark_embedding[face_mesh_indices.KEY_POINTS], np.array(_KEY_POINT_SIGMA_MM)
    return replace(build_landmark_term(basis, "automatic", anchors, key_points, sigma), has_occluded_points=True)


def build_manual_term(basis: FitBasis, landmarks: Landmarks | None) -> LandmarkTerm | None:
    """Build the term for the manual `landmarks`; None if none of them has an anchor on the mesh."""
    if landmarks is None or landmarks.scheme.anchors is None:
        return None
    anchors = landmarks.scheme.anchors
    is_usable = (
        landmarks.is_manual & np.isfinite(landmarks.points).all(axis=1) & np.isfinite(anchors.weights).all(axis=1)
    )
    indices = np.flatnonzero(is_usable)
    if not len(indices):
        return None
    # A single correction is precise; a full set of landmarks also carries the error of its scheme's anchors.
    sigma = np.full(len(indices), _MANUAL_SIGMA_MM * np.sqrt(1 + len(indices) / _VARIANCE_DOUBLING_COUNT))
    return build_landmark_term(
        basis, "manual", anchors[indices], landmarks.points[indices], sigma, landmarks.scheme.is_silhouette[indices]
    )


def build_landmark_term(
    basis: FitBasis,
    source: LandmarkSource,
    anchors: SurfacePoints,
    targets: FloatArray,
    sigma: FloatArray,
    is_contour: BoolArray | None = None,
) -> LandmarkTerm:
    contour_indices = np.flatnonzero([] if is_contour is None else is_contour)
    bias, loss_scale_mm = np.zeros((len(targets), 3)), np.full(len(targets), _DEFAULT_LOSS_SCALE_MM)
    lines, directions = basis.find_marching_lines(anchors[contour_indices])
    return LandmarkTerm(source, anchors, bias, targets, sigma, loss_scale_mm, contour_indices, lines, directions)
