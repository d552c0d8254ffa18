"""The distance between the mesh's silhouette and the edge of the parsed person or face."""

from dataclasses import dataclass, replace

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image, IndexArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.fitting.basis import FitBasis
from faceage_gui.core.fitting.edge_field import EdgeField
from faceage_gui.core.fitting.normal_equations import (
    Correspondences,
    NormalEquations,
    apply_cauchy_loss,
    make_vertex_points,
)
from faceage_gui.core.fitting.parameters import ViewGeometry
from faceage_gui.core.fitting.parsing_samples import FACE_CLASSES, sample_probability
from faceage_gui.core.fitting.terms.protocol import TermContext
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.imaging.crop import OrientedCrop
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.parser import FaceParsing
from faceage_gui.core.render.rasteriser import rasterise_triangles

_CROP_SIDE_PX = 576
_CROP_TO_BOX_RATIO = 2.1
_COLLAR_HEIGHT_MM = -115.0
_MIN_HAIR_THICKNESS_MM, _MEAN_HAIR_THICKNESS_MM = 2.0, 12.0
_SIGMA_MM = 1.3
_MAX_DISTANCE_MM = 10.0
_DEFORMATION_TOLERANCE_MM = 2.0
_PROFILE_DEFORMATION_GAIN = 3.0
"""The PCA basis cannot follow every detail of a profile, so it is fitted with a larger sigma than the deformation."""
_SCALP_SIGMA_GAIN = 20
_PERSON_CLASSES = tuple(face_class for face_class in FaceClass if face_class != FaceClass.BACKGROUND)
_CLASS_SAMPLE_DEPTH_MM = 3.5
"""The classes on either side of an edge are sampled this far from it: about one pixel of the parsing."""
_BEARD_CONFIDENCE, _OCCLUDING_EDGE_CONFIDENCE = 0.5, 0.7


def find_silhouette(view_geometry: ViewGeometry) -> tuple[IndexArray, FloatArray]:
    """Return the indices (N,) of the vertices on the outer occluding contour, and their image normals (N, 2)."""
    triangles = view_geometry.basis.triangles
    points, depth = view_geometry.camera.project_with_depth(view_geometry.vertices)
    x, y = points[:, 0][triangles.T], points[:, 1][triangles.T]
    is_front_facing = (x[1] - x[0]) * (y[2] - y[0]) < (y[1] - y[0]) * (x[2] - x[0])
    is_adjacent = np.zeros((2, len(points)), bool)
    is_adjacent[0, triangles[is_front_facing]] = is_adjacent[1, triangles[~is_front_facing]] = True
    contour_indices = np.flatnonzero(is_adjacent[0] & is_adjacent[1])
    normals = view_geometry.normals[contour_indices] @ view_geometry.camera.rotation[:2].T * (1, -1)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9

    points_mm = (points - points.min(axis=0)) / view_geometry.pixels_per_mm + 4
    width, height = np.minimum(points_mm.max(axis=0) + 4, 600).astype(int)
    mask = rasterise_triangles(points_mm, depth, triangles, (width, height), cull_back_faces=True).mask
    columns, rows = np.minimum(np.rint(points_mm[contour_indices] + normals).astype(int), (width - 1, height - 1)).T
    is_outer = ~mask[rows, columns]
    return contour_indices[is_outer], normals[is_outer]


def find_profile_contour(view_geometry: ViewGeometry) -> IndexArray:
    """Return the indices of the silhouette vertices on the far side of the face, from brow to chin."""
    basis, (contour_indices, _) = view_geometry.basis, find_silhouette(view_geometry)
    midline, (x, y, z) = basis.adult_vertices[basis.profile_indices], basis.adult_vertices[contour_indices].T
    is_far_side = x * np.sign(view_geometry.camera.rotation[2, 0]) < 15
    is_on_face = (y < midline[:, 1].max()) & (y > midline[:, 1].min()) & (z > midline[:, 2].min() - 10)
    return contour_indices[is_on_face & is_far_side]


def _select_front_vertices(basis: FitBasis) -> BoolArray:
    """Return the (V,) mask of the face and the throat."""
    regions = basis.model.mesh.regions
    return (regions["face"] > 0.3) | ((basis.adult_vertices[:, 2] > 25) & (regions["neck"] > 0.5))


@dataclass(frozen=True, eq=False)
class SilhouetteTerm:
    """The face of a profile follows `face_edge`, since hair may lie beyond it; all else follows `person_edge`.

    In a view that is not a profile, they are the same field.
    """

    parsing: FaceParsing
    photo_shape: tuple[int, ...]
    person_edge: EdgeField
    face_edge: EdgeField
    is_profile: bool

    @staticmethod
    def from_parsing(photo: Image, detection: Detection, parsing: FaceParsing, is_profile: bool) -> SilhouetteTerm:
        box = detection.box.reshape(2, 2)
        crop = OrientedCrop.from_centre(box.mean(axis=0), _CROP_TO_BOX_RATIO * float(np.ptp(box[:, 0])), _CROP_SIDE_PX)
        person_edge = EdgeField.from_parsing(parsing, _PERSON_CLASSES, crop, None if is_profile else photo)
        face_edge = EdgeField.from_parsing(parsing, FACE_CLASSES, crop, photo) if is_profile else person_edge
        return SilhouetteTerm(parsing, photo.shape, person_edge, face_edge, is_profile)

    def add_to_equations(self, equations: NormalEquations, context: TermContext) -> None:
        context.add_correspondences(equations, self.find_correspondences(context.view_geometry, context.tolerance_mm))

    def find_deformation_constraints(self, context: TermContext) -> list[Correspondences]:
        geometry = context.view_geometry
        contour = self.find_correspondences(geometry, _DEFORMATION_TOLERANCE_MM)
        scalp_weights = contour.points.interpolate_values(geometry.basis.model.mesh.regions["scalp"][:, None])[:, 0]
        gain = _PROFILE_DEFORMATION_GAIN if context.is_profile else 1.0
        contour = replace(contour, sigma=contour.sigma * ((1 + _SCALP_SIGMA_GAIN * scalp_weights) / gain))
        return [contour, self.find_midpoint_correspondences(geometry, contour)] if context.is_profile else [contour]

    def compute_profile_error_mm(self, view_geometry: ViewGeometry) -> float:
        """Return the mean distance from the silhouette, brow to chin, to `face_edge`, each truncated at 10 mm.

        Occluded vertices and those outside the photo have little weight.
        """
        contour_indices = find_profile_contour(view_geometry)
        if not len(contour_indices):
            return _MAX_DISTANCE_MM
        points = view_geometry.camera.project_points(view_geometry.vertices[contour_indices])
        distances_mm = abs(self.face_edge.sample_distance(points)) / view_geometry.pixels_per_mm
        occlusion = sample_probability(self.parsing, points, (FaceClass.HAIR, FaceClass.HEADWEAR, FaceClass.EYEWEAR))
        visibility = (1 - occlusion) * self.face_edge.crop.contains_points(points, self.photo_shape)
        weights = np.sqrt(view_geometry.basis.areas[contour_indices]) * (visibility + 0.1)
        return float(np.average(np.minimum(distances_mm, _MAX_DISTANCE_MM), weights=weights))

    def find_correspondences(self, view_geometry: ViewGeometry, tolerance_mm: float) -> Correspondences:
        basis, pixels_per_mm = view_geometry.basis, view_geometry.pixels_per_mm
        contour_indices, normals = find_silhouette(view_geometry)
        points = view_geometry.camera.project_points(view_geometry.vertices[contour_indices])
        is_front = _select_front_vertices(basis)[contour_indices]
        signed_distance, directions = self.person_edge.sample_distance_and_normal(points)
        if self.is_profile and is_front.any():
            signed_distance[is_front], directions[is_front] = self.face_edge.sample_distance_and_normal(
                points[is_front]
            )
        signed_distance = signed_distance / pixels_per_mm

        def sample_beside_edge(depth_mm: float, *classes: FaceClass) -> FloatArray:
            """Return the probability of `classes`, `depth_mm` inside the edge."""
            positions = points - directions * ((signed_distance + depth_mm) * pixels_per_mm)[:, None]
            return sample_probability(self.parsing, positions, classes)

        # An edge beyond the head may be hair, an ear or a collar. It is used if skin lies just inside it.
        person_probability = sample_beside_edge(_CLASS_SAMPLE_DEPTH_MM, *_PERSON_CLASSES) + 1e-6
        skin_probability = sample_beside_edge(_CLASS_SAMPLE_DEPTH_MM, FaceClass.SKIN) / person_probability
        regions, (_, height, _) = basis.model.mesh.regions, basis.adult_vertices[contour_indices].T
        nasion_height = basis.landmarks[face_mesh_indices.NASION, 1]
        # The parsing may lose dark hair against a dark background, so above the brows an inward pull needs skin.
        inward_confidence = 0.5 * (signed_distance > 0) * (height < nasion_height)
        confidence = np.maximum(
            inward_confidence,
            0.6 * skin_probability * (signed_distance > -2 * tolerance_mm - 9 * regions["ears"][contour_indices]),
        )
        confidence *= np.where(height > nasion_height + 20, np.exp(-((np.maximum(signed_distance, 0) / 7) ** 2)), 1)
        is_face = regions["face"][contour_indices] > 0.3
        if self.is_profile:
            # An edge against hair or clothes is the silhouette only if they are behind the face, as a fringe is not.
            is_feature = is_face & (height < nasion_height + 8)
            is_below_eyes = height < nasion_height - 15
            beard_probability = sample_beside_edge(_CLASS_SAMPLE_DEPTH_MM, FaceClass.BEARD) / person_probability
            occluder_probability = sample_beside_edge(
                -_CLASS_SAMPLE_DEPTH_MM, FaceClass.HAIR, FaceClass.HEADWEAR, FaceClass.CLOTHES
            )
            front_confidence = np.where(
                is_feature,
                (skin_probability + _BEARD_CONFIDENCE * beard_probability)
                * (1 - occluder_probability * np.where(is_below_eyes, 1 - _OCCLUDING_EDGE_CONFIDENCE, 1)) ** 2,
                0.6 * skin_probability * (1 - occluder_probability) ** 2,
            )
            confidence = np.where(is_front, front_confidence, confidence)
        # The neck bends, and the parsing is least reliable at the ears and hair.
        confidence *= np.where(is_front, 1.0, 0.3 * np.exp(-((signed_distance / 9) ** 2))) * (
            height > _COLLAR_HEIGHT_MM
        )
        sigma = apply_cauchy_loss(_SIGMA_MM, signed_distance, np.where(is_face, tolerance_mm, 5.0))

        is_under_hair = (
            (regions["scalp"][contour_indices] > 0.5) & (signed_distance < -_MIN_HAIR_THICKNESS_MM) & (height > 50)
        )
        signed_distance = signed_distance + regions["scalp"][contour_indices] * np.where(
            is_under_hair, _MEAN_HAIR_THICKNESS_MM, _MIN_HAIR_THICKNESS_MM
        )
        confidence[is_under_hair], sigma[is_under_hair] = (
            1.0,
            apply_cauchy_loss(30.0, signed_distance[is_under_hair], 8.0),
        )

        edge_points = points - directions * (signed_distance * pixels_per_mm)[:, None]
        confidence *= self.person_edge.crop.contains_points(points, self.photo_shape)
        confidence *= self.person_edge.crop.contains_points(edge_points, self.photo_shape)
        confidence *= np.clip(2 * (directions * normals).sum(axis=1) - 0.6, 0, 1)
        confidence *= np.minimum(basis.areas[contour_indices] / 6, 1) ** 0.25  # the lips are densely tessellated
        is_used = confidence > 0.02
        return Correspondences(
            make_vertex_points(contour_indices[is_used]),
            directions[is_used],
            -signed_distance[is_used] * pixels_per_mm,
            sigma[is_used] / confidence[is_used],
        )

    def find_midpoint_correspondences(
        self, view_geometry: ViewGeometry, correspondences: Correspondences
    ) -> Correspondences:
        """Constrain the midpoints of the edges between `correspondences`, which would cut across the subnasale."""
        sigma = np.full(len(view_geometry.vertices), np.inf)
        sigma[correspondences.points.vertex_indices[:, 0]] = correspondences.sigma
        sigma[~_select_front_vertices(view_geometry.basis)] = np.inf
        start, end = view_geometry.basis.half_edges[:2]
        is_constrained = (start < end) & (np.maximum(sigma[start], sigma[end]) < 2)
        vertex_indices = np.column_stack([start, end, end])[is_constrained]
        midpoints = SurfacePoints(vertex_indices, np.tile([0.5, 0.5, 0], (len(vertex_indices), 1)))
        if not len(midpoints):
            return Correspondences(midpoints, np.zeros((0, 2)), np.zeros(0), np.zeros(0))
        signed_distance, directions = self.face_edge.sample_distance_and_normal(
            view_geometry.camera.project_points(midpoints.interpolate_values(view_geometry.vertices))
        )
        return Correspondences(midpoints, directions, -signed_distance, sigma[vertex_indices[:, :2]].mean(axis=1))
