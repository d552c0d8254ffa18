"""The difference between the photo and the shaded albedo model: the Lucas-Kanade part of the fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image, IndexArray
from faceage_gui.core.fitting.basis import COARSE_BLUR_TEXELS, FINE_BLUR_TEXELS
from faceage_gui.core.fitting.normal_equations import (
    Correspondences,
    NormalEquations,
    accumulate_jacobian,
    apply_cauchy_loss,
)
from faceage_gui.core.fitting.parameters import (
    CAMERA_PARAMETER_COUNT,
    LIGHT_PARAMETER_COUNT,
    FitParameters,
    ViewGeometry,
)
from faceage_gui.core.fitting.parsing_samples import OCCLUDER_CLASSES, sample_probability
from faceage_gui.core.fitting.terms.protocol import TermContext
from faceage_gui.core.imaging.colour import PHOTOMETRIC_OPPONENT_MATRIX, to_log
from faceage_gui.core.imaging.crop import OrientedCrop
from faceage_gui.core.imaging.filters import sample_bilinear, smoothstep
from faceage_gui.core.imaging.gradients import stack_gradients
from faceage_gui.core.parsing.parser import FaceParsing
from faceage_gui.core.render.atlas import compute_view_cosine
from faceage_gui.core.render.draw import compute_visibility
from faceage_gui.core.render.lighting import compute_shading_gradient, evaluate_harmonics

_CROP_SIDE_MM = 280
_NOISE_STD = np.array([0.06, 0.025, 0.03])
"""The residual of unoccluded skin, in log brightness, redness and yellowness."""
_NOISE_INFLATION = 3.2
"""Accounts for the correlation between neighbouring samples."""
_LOSS_SCALE = 2.5
_SHARED_DETAIL_FRACTION = 0.7
"""The fraction of a view's residual that is due to albedo, and not to illumination."""
_CHANNEL_OFFSET_INDICES = (0, 9, 10)
"""The light parameter that is added to each channel."""
_CHANNEL_STRIDES = (1, 2, 5)
"""Chroma varies more slowly than brightness, so it is subsampled."""
_CROP_CENTRE_MM = np.array([0.0, -10.0, 45.0])
_BLUR_SIGMA_PX = 0.9
_MIN_COARSE_BLUR_MM = 2
_MAX_GREYSCALE_CHROMA = 0.02
_GREYSCALE_NOISE_FACTOR = 1.2
"""Without chroma, hair cannot be distinguished from shadow."""
_NOISE_SCALE_EXPONENT = 1.5
_EAR_WEIGHT, _EYE_WEIGHT_REDUCTION, _MAX_MOUTH_WEIGHT = 0.5, 0.5, 0.6
_MIN_VIEW_COSINE, _VIEW_COSINE_TRANSITION = 0.12, 0.25
_MAX_VERTEX_AREA_MM2, _REFERENCE_VERTEX_AREA_MM2 = 12, 8
_MIN_SAMPLE_WEIGHT = 0.1
_FOREHEAD_HEIGHTS_MM, _FOREHEAD_ERROR_FACTORS = (45, 60), (1, 3)
"""Hair often covers the forehead, so a sample there becomes an outlier sooner."""
_OCCLUSION_RANGE = (0.8, 0.4)
"""The occluder probabilities at which a sample has no weight, and full weight."""
_EMPTY_VIEW_COST = 10
_DETAIL_REGULARISATION = 0.1


@dataclass(frozen=True, eq=False)
class PhotometricTerm:
    """One pyramid level of the photo, compared with the model at `vertex_indices` (N,) with `weights` (N,).

    `image_with_gradients` holds the opponent channels, from `stack_gradients`. `view_cosine` (N,) is that of each
    sample, and `detail` (N, 3) is its albedo outside the colour model, from other views.
    """

    crop: OrientedCrop
    image_with_gradients: FloatArray
    albedo_basis: FloatArray
    vertex_indices: IndexArray
    weights: FloatArray
    channel_count: int
    view_cosine: FloatArray
    detail: FloatArray | float = 0.0

    @staticmethod
    def from_photo(
        photo: Image, view_geometry: ViewGeometry, blur_mm: float, parsing: FaceParsing | None = None
    ) -> PhotometricTerm:
        """Sample the vertices that face the camera, except those that `parsing` shows to be occluded."""
        basis, camera = view_geometry.basis, view_geometry.camera
        centre = camera.project_points(_CROP_CENTRE_MM)
        crop = OrientedCrop.from_centre(
            centre, _CROP_SIDE_MM * view_geometry.pixels_per_mm, int(_CROP_SIDE_MM / blur_mm)
        )
        log_image = cv2.GaussianBlur(to_log(crop.extract_image(photo)), (0, 0), _BLUR_SIGMA_PX)
        opponent_image = cv2.transform(log_image, PHOTOMETRIC_OPPONENT_MATRIX)
        is_greyscale = float(np.abs(opponent_image[..., 1:]).mean()) < _MAX_GREYSCALE_CHROMA

        regions = basis.model.mesh.regions
        weights = (regions["face"] + _EAR_WEIGHT * regions["ears"]) * (regions["mouth"] < _MAX_MOUTH_WEIGHT)
        weights = weights * (1 - _EYE_WEIGHT_REDUCTION * regions["eyes"])
        view_cosine = compute_view_cosine(view_geometry.vertices, view_geometry.normals, camera)
        weights = weights * np.clip((view_cosine - _MIN_VIEW_COSINE) / _VIEW_COSINE_TRANSITION, 0, 1)
        weights *= compute_visibility(view_geometry.vertices, view_geometry.vertices, basis.triangles, camera)
        image_points = camera.project_points(view_geometry.vertices)
        if parsing is not None:
            weights *= smoothstep(sample_probability(parsing, image_points, OCCLUDER_CLASSES), *_OCCLUSION_RANGE)
        is_in_image = crop.contains_points(image_points, photo.shape)
        weights *= is_in_image * np.sqrt(np.minimum(basis.areas, _MAX_VERTEX_AREA_MM2) / _REFERENCE_VERTEX_AREA_MM2)
        vertex_indices = np.flatnonzero(weights > _MIN_SAMPLE_WEIGHT)
        stride = max(1, round(blur_mm))
        vertex_indices = vertex_indices[::stride]
        blur_texels = FINE_BLUR_TEXELS if blur_mm < _MIN_COARSE_BLUR_MM else COARSE_BLUR_TEXELS
        albedo = basis.get_albedo_basis(blur_texels)[vertex_indices]
        noise_std = np.broadcast_to(basis.model.colour_noise_std, len(view_cosine))
        weights = np.sqrt(weights[vertex_indices] * stride) / noise_std[vertex_indices]
        return PhotometricTerm(
            crop,
            stack_gradients(opponent_image),
            albedo,
            vertex_indices,
            weights,
            1 if is_greyscale else 3,
            view_cosine[vertex_indices],
        )

    def compute_residuals(
        self, parameters: FitParameters, view_index: int, view_geometry: ViewGeometry
    ) -> tuple[FloatArray, FloatArray]:
        """Return the photo minus the model (N, 3), and the image gradient (N, 3, 2) per photo pixel."""
        if not len(self.vertex_indices):
            return np.zeros((0, 3)), np.zeros((0, 3, 2))
        samples, predicted = (
            self.sample_photo(view_geometry),
            self.predict_colours(parameters, view_index, view_geometry),
        )
        return samples[..., 0] - predicted - self.detail, samples[..., 1:] * self.crop.scale

    def sample_photo(self, view_geometry: ViewGeometry) -> FloatArray:
        """Return (N, 3, 3): each channel's value, then its derivatives in x and y per crop pixel."""
        image_points = view_geometry.camera.project_points(view_geometry.vertices[self.vertex_indices])
        samples = sample_bilinear(self.image_with_gradients, self.crop.from_photo(image_points))
        return samples.reshape(-1, 3, 3).transpose(0, 2, 1)

    def predict_colours(self, parameters: FitParameters, view_index: int, view_geometry: ViewGeometry) -> FloatArray:
        """Return the (N, 3) shaded albedo of the model, without `detail`."""
        light = parameters.values[parameters.view_columns[view_index].light]
        colour = np.r_[1, parameters.values[parameters.colour_columns]].astype(np.float32)
        predicted = (self.albedo_basis.reshape(-1, len(colour)) @ colour).reshape(-1, 3) + np.r_[0, light[9:]]
        predicted[:, 0] += evaluate_harmonics(view_geometry.normals[self.vertex_indices]) @ light[:9]
        return predicted

    def standardise_residuals(self, residuals: FloatArray) -> FloatArray:
        """Divide `residuals` (N, 3) by the noise; the chroma channels of a greyscale photo become zero."""
        return residuals / _NOISE_STD * (np.arange(3) < self.channel_count)

    def compute_normalised_error(self, residuals: FloatArray) -> FloatArray:
        """Return each sample's RMS standardised residual (N,), which is large under hair, glasses and hands."""
        return np.sqrt((self.standardise_residuals(residuals) ** 2).sum(axis=1) / self.channel_count)

    def estimate_noise_scale(self, normalised_error: FloatArray) -> float:
        """Return the median error, at least 1. Hard shadows and film grain raise it, and so downweight the term."""
        noise_scale = max(1.0, float(np.median(normalised_error))) if len(normalised_error) else 1.0
        return noise_scale if self.channel_count == 3 else _GREYSCALE_NOISE_FACTOR * noise_scale

    def compute_photometric_cost(
        self, parameters: FitParameters, view_index: int, view_geometry: ViewGeometry
    ) -> float:
        """Return the mean Cauchy cost per sample."""
        residuals, _ = self.compute_residuals(parameters, view_index, view_geometry)
        costs = np.log1p(self.compute_normalised_error(residuals) ** 2)
        return float((costs.sum() + _EMPTY_VIEW_COST) / (len(costs) + 1))

    def compute_jacobian(
        self,
        parameters: FitParameters,
        view_index: int,
        view_geometry: ViewGeometry,
        gradient: FloatArray,
        channel: int,
        rows: slice,
    ) -> FloatArray:
        """Return the (N, geometry + colour + light) derivatives of the model minus the photo, in `channel`."""
        basis, vertex_indices = view_geometry.basis, self.vertex_indices[rows]
        geometry_count, colour_count = basis.modes.shape[2] + CAMERA_PARAMETER_COUNT, len(parameters.colour_columns)
        jacobian = np.zeros((len(vertex_indices), geometry_count + colour_count + LIGHT_PARAMETER_COUNT), np.float32)
        point_jacobian, camera_jacobian = view_geometry.compute_projection_jacobian(
            view_geometry.vertices[vertex_indices], -gradient[rows, channel]
        )
        accumulate_jacobian(np.arange(len(vertex_indices)), vertex_indices, point_jacobian, basis.modes, jacobian)
        jacobian[:, geometry_count - CAMERA_PARAMETER_COUNT : geometry_count] = camera_jacobian
        jacobian[:, geometry_count:-LIGHT_PARAMETER_COUNT] = self.albedo_basis[rows, channel, 1:]
        jacobian[:, _CHANNEL_OFFSET_INDICES[channel] - LIGHT_PARAMETER_COUNT] = 1
        if channel == 0:
            jacobian[:, -LIGHT_PARAMETER_COUNT:-2] = evaluate_harmonics(view_geometry.normals[vertex_indices])
            light = parameters.values[parameters.view_columns[view_index].light[:9]]
            _add_shading_jacobian(jacobian, view_geometry, vertex_indices, light)
        return jacobian

    def find_deformation_constraints(self, context: TermContext) -> list[Correspondences]:
        return []

    def add_to_equations(self, equations: NormalEquations, context: TermContext) -> None:
        if not len(self.vertex_indices):
            return
        parameters, view_index, view_geometry = context.parameters, context.view_index, context.view_geometry
        residuals, gradient = self.compute_residuals(parameters, view_index, view_geometry)
        normalised_error = self.compute_normalised_error(residuals)
        noise_scale = self.estimate_noise_scale(normalised_error)
        heights_mm = view_geometry.basis.adult_vertices[self.vertex_indices, 1]
        hair_factor = np.interp(heights_mm, _FOREHEAD_HEIGHTS_MM, _FOREHEAD_ERROR_FACTORS)
        sigma = _NOISE_INFLATION * noise_scale**_NOISE_SCALE_EXPONENT / self.weights
        sigma = apply_cauchy_loss(sigma, normalised_error * hair_factor, _LOSS_SCALE * noise_scale)
        geometry_columns = parameters.get_geometry_columns(view_index)
        light_columns = parameters.view_columns[view_index].light
        columns = np.concatenate([geometry_columns, parameters.colour_columns, light_columns])
        for channel in range(self.channel_count):
            rows = slice(None, None, _CHANNEL_STRIDES[channel])
            jacobian = self.compute_jacobian(parameters, view_index, view_geometry, gradient, channel, rows)
            equations.add_residuals(columns, jacobian, residuals[rows, channel], sigma[rows] * _NOISE_STD[channel])


def propagate_albedo_detail(terms: Sequence[PhotometricTerm], parameters: FitParameters) -> Sequence[PhotometricTerm]:
    """Set each term's `detail` from the other views' residuals, so that moles and folds constrain depth."""
    if len(terms) == 1:
        return terms
    details = np.zeros((len(terms), len(parameters.shape_offset), 3))
    weights = np.zeros((*details.shape[:2], 1))
    for view_index, term in enumerate(terms):
        weights[view_index, term.vertex_indices, 0] = term.view_cosine**2
        view_geometry = parameters.compute_view_geometry(view_index)
        details[view_index, term.vertex_indices] = term.compute_residuals(parameters, view_index, view_geometry)[0]
    details *= weights
    other_details = (details.sum(axis=0) - details) / (weights.sum(axis=0) - weights + _DETAIL_REGULARISATION)
    return [
        replace(term, detail=_SHARED_DETAIL_FRACTION * other_details[view_index, term.vertex_indices])
        for view_index, term in enumerate(terms)
    ]


def _add_shading_jacobian(
    jacobian: FloatArray, view_geometry: ViewGeometry, vertex_indices: IndexArray, light: FloatArray
) -> None:
    """Add the shape-from-shading derivatives: moving a vertex's neighbours rotates its normal."""
    vertex_rows = np.full(len(view_geometry.vertices), -1)
    vertex_rows[vertex_indices] = np.arange(len(vertex_indices))
    start, end, left, right = view_geometry.basis.half_edges[:, vertex_rows[view_geometry.basis.half_edges[0]] >= 0]
    rows, normals = vertex_rows[start], view_geometry.normals[vertex_indices]
    opposite_edges = view_geometry.vertices[left] - view_geometry.vertices[right]
    edges = view_geometry.vertices[end] - view_geometry.vertices[start]
    edge_areas = np.einsum("sk,sk->s", np.cross(edges, opposite_edges), normals[rows])
    gradient = compute_shading_gradient(normals, light)
    gradient -= normals * (gradient * normals).sum(axis=1, keepdims=True)
    gradient /= np.bincount(rows, edge_areas / 2, len(vertex_indices))[:, None] + 1e-6
    accumulate_jacobian(rows, end, np.cross(opposite_edges, gradient[rows]), view_geometry.basis.modes, jacobian)
