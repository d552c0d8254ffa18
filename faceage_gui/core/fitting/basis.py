"""Arrays derived from the head model, computed once for all fits."""

from functools import cached_property, lru_cache

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.geometry.mesh_operations import compute_vertex_areas, compute_vertex_normals
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.colour import PHOTOMETRIC_OPPONENT_MATRIX
from faceage_gui.core.render.atlas import sample_at_vertices
from faceage_gui.core.render.lighting import compute_ambient_shading

FINE_BLUR_TEXELS, COARSE_BLUR_TEXELS = 0.3, 1.3
"""Gaussian sigmas of the colour model at the fine and the coarse pyramid level."""
ADULT_AGE_YEARS = 30.0
_PROFILE_MARGIN_MM = 25
_PROFILE_SPACING_MM = 3
_MARCHING_VERTEX_COUNT = 32
_MARCHING_LENGTH_MM = 45
_HORIZONTAL_SLOPE = 0.35
"""A marching direction with a smaller slope than this is made horizontal."""
_MAX_FEATURE_WEIGHT = 0.05
_EXCLUSION_PENALTY_MM = 1000


class FitBasis:
    """`modes` (V, 3, K + E) holds the shape components, then the expressions."""

    def __init__(self, model: HeadModel) -> None:
        self.model = model
        self.triangles = model.mesh.triangles
        self.mean = model.shape.mean
        components = np.concatenate([model.shape.basis, model.expressions.basis])
        self.modes = np.ascontiguousarray(components.transpose(1, 2, 0), np.float32)
        self.adult_vertices = model.shape.synthesise(model.growth.interpolate_coefficients(ADULT_AGE_YEARS))
        self.landmarks = model.landmark_embedding.interpolate_values(self.adult_vertices)
        self.face_indices = np.flatnonzero((model.mesh.regions["face"] > 0.5) & (model.mesh.regions["mouth"] == 0))

    def synthesise_vertices(self, weights: FloatArray) -> FloatArray:
        """Return (V, 3) mm for `weights`: the shape coefficients followed by the expression weights."""
        return self.mean + (self.modes.reshape(-1, len(weights)) @ weights.astype(np.float32)).reshape(-1, 3)

    @cached_property
    def areas(self) -> FloatArray:
        return compute_vertex_areas(self.adult_vertices, self.triangles)

    @cached_property
    def normals(self) -> FloatArray:
        return compute_vertex_normals(self.adult_vertices, self.triangles)

    @cached_property
    def ambient_shading(self) -> FloatArray:
        return compute_ambient_shading(self.adult_vertices, self.model.mesh)

    @cached_property
    def profile_indices(self) -> IndexArray:
        """Midline vertices about 3 mm apart, from above the brows to under the chin."""
        mesh, (_, y, z) = self.model.mesh, self.adult_vertices.T
        is_below_forehead = y < self.landmarks[face_mesh_indices.NASION, 1] + _PROFILE_MARGIN_MM
        is_anterior = (z > self.landmarks[face_mesh_indices.CHIN, 2] - _PROFILE_MARGIN_MM) & (
            mesh.regions["mouth"] == 0
        )
        midline = np.flatnonzero((mesh.mirror_indices == np.arange(len(y))) & is_below_forehead & is_anterior)
        cells = np.rint(self.adult_vertices[midline] / _PROFILE_SPACING_MM)
        return midline[np.unique(cells, axis=0, return_index=True)[1]]

    @cached_property
    def open_aperture_vertices(self) -> FloatArray:
        """(V, 3) with the mouth and eyes wide open, so that distance kernels do not couple opposite lips or lids."""
        weights = {"jawOpen": 0.7, "eyeWide_L": 2.0, "eyeWide_R": 2.0}
        expressions = self.model.expressions
        return self.adult_vertices + expressions.compute_offset(
            np.array([weights.get(name, 0.0) for name in expressions.names])
        )

    @cached_property
    def half_edges(self) -> IndexArray:
        """(4, S) start, end, left and right vertex of each interior edge, in both directions."""
        start, end, left = (np.roll(self.triangles, -shift, axis=1).ravel().astype(np.int64) for shift in range(3))
        keys, reverse_keys = start * len(self.mean) + end, end * len(self.mean) + start
        order = np.argsort(keys)
        twin = order[np.minimum(np.searchsorted(keys[order], reverse_keys), len(keys) - 1)]
        return np.array([start, end, left, left[twin]])[:, order[(keys[twin] == reverse_keys)[order]]]

    @lru_cache(maxsize=2)  # noqa: B019 - one instance lives as long as its model
    def get_albedo_basis(self, blur_texels: float) -> FloatArray:
        """Return (V, 3, 1 + C): the colour model's mean and components at the vertices, in opponent channels."""
        colour = self.model.colour
        atlases = (cv2.GaussianBlur(a.astype(np.float32), (0, 0), blur_texels) for a in (colour.mean, *colour.basis))
        return PHOTOMETRIC_OPPONENT_MATRIX @ np.stack(
            [sample_at_vertices(atlas, self.model.mesh) for atlas in atlases], axis=-1
        )

    def find_marching_lines(self, anchors: SurfacePoints) -> tuple[IndexArray, FloatArray]:
        """Find the candidates for landmark marching of N contour `anchors`.

        Returns (N, M) vertex indices from each anchor towards the nose, and (N, 3) outward directions.
        """
        positions = anchors.interpolate_values(self.adult_vertices)
        outward = (positions - self.landmarks[face_mesh_indices.SUBNASALE]) * (1, 1, 0)
        outward[:, 1] = np.sign(outward[:, 1]) * np.maximum(
            abs(outward[:, 1]) - _HORIZONTAL_SLOPE * abs(outward[:, 0]), 0
        )
        outward /= np.linalg.norm(outward, axis=1, keepdims=True) + 1e-9
        regions = self.model.mesh.regions
        feature_weights = regions["nose"] + regions["lips"] + regions["eyes"]
        skin_indices = self.face_indices[feature_weights[self.face_indices] < _MAX_FEATURE_WEIGHT]
        offsets = self.adult_vertices[skin_indices] - positions[:, None]
        lateral_distance = abs(offsets[..., 0] * outward[:, 1:2] - offsets[..., 1] * outward[:, :1])
        is_excluded = (offsets[..., 2] < 0) | ((offsets * outward[:, None]).sum(axis=2) < -_MARCHING_LENGTH_MM)
        order = np.argpartition(lateral_distance + _EXCLUSION_PENALTY_MM * is_excluded, _MARCHING_VERTEX_COUNT, axis=1)
        return skin_indices[order[:, :_MARCHING_VERTEX_COUNT]], outward

    @cached_property
    def oval_marching_lines(self) -> tuple[IndexArray, FloatArray]:
        return self.find_marching_lines(self.model.landmark_embedding[face_mesh_indices.FACE_OVAL])


@lru_cache(maxsize=2)
def get_fit_basis(model: HeadModel) -> FitBasis:
    return FitBasis(model)
