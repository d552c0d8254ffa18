"""Anatomical 3D landmarks of one head, bound to its surface so that they follow any edit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.editing.profile import Profile, find_profile
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.head.model import HeadModel

SIDE_SIGNS = {"right": -1, "left": 1}
"""The sign of x on each of the person's own sides."""

_ADULT_NASION_TO_CHIN_MM = 118.0
_MEDIAL_BROW_INDICES = [107, 55, 336, 285]
_BILATERAL_FACE_MESH_INDICES = {
    "pupil": face_mesh_indices.PUPILS,
    "endocanthion": face_mesh_indices.INNER_EYE_CORNERS,
    "exocanthion": face_mesh_indices.OUTER_EYE_CORNERS,
    "cheilion": face_mesh_indices.MOUTH_CORNERS,
    "alare": face_mesh_indices.ALAE,
    "palpebrale_superius": [159, 386],
    "palpebrale_inferius": [145, 374],
    "superciliare": [105, 334],
}
_PROFILE_SEED_INDICES = [face_mesh_indices.NOSE_TIP, face_mesh_indices.LIP_CENTRES[0], face_mesh_indices.CHIN]

_MAX_FOREHEAD_DEPTH_MM = 70  # behind the brow
_MIN_FOREHEAD_HEIGHT_MM = 35  # hair that starts lower is a fringe
_EAR_ROOT_QUANTILE = 0.4  # of the ear's lateral coordinates
_TRAGUS_INSET_MM = 10  # behind the front of the ear region
_MAX_SKIN_EAR_WEIGHT = 0.05
_ALA_HALF_HEIGHT_MM, _ALA_DEPTH_MARGIN_MM = 6, 1
_ALAR_CREASE_OFFSET_MM = 1.5  # lateral to alare
_MIN_CREASE_DEPTH_MM, _MAX_CREASE_DEPTH_MM = 2, 20  # behind alare
_FRONT_SEARCH_RADIUS_MM, _SIDE_SEARCH_RADIUS_MM = 3, 5
_PROMINENCE_WEIGHT = 0.2  # score for each mm towards the viewer
_SCORE_TOLERANCE_MM = 2
_DISTANCE_SOFTENING_MM, _INVERSE_DISTANCE_POWER = 0.5, 3


class Anatomy:
    """Locates anatomical landmarks on `neutral_vertices` (V, 3) mm.

    `hair_weights` (V,), in 0..1, give the hairline. `scale` is the nasion-to-chin distance relative to an adult's;
    it multiplies every search distance, so those are in adult mm.
    """

    def __init__(self, model: HeadModel, neutral_vertices: FloatArray, hair_weights: FloatArray | None = None) -> None:
        self.model, self.mesh = model, model.mesh
        self.neutral_vertices = np.asarray(neutral_vertices, float)
        self._hair_weights = hair_weights
        self.face_mesh_points = model.landmark_embedding.interpolate_values(self.neutral_vertices)
        nasion, chin = self.face_mesh_points[[face_mesh_indices.NASION, face_mesh_indices.CHIN]]
        self.scale = float(np.linalg.norm(nasion - chin)) / _ADULT_NASION_TO_CHIN_MM

    def compute_profile(self, vertices: FloatArray) -> Profile:
        """Find the soft-tissue profile of `vertices` (V, 3) mm, seeded by the landmark embedding."""
        seeds = self.model.landmark_embedding[_PROFILE_SEED_INDICES].interpolate_values(vertices)
        return find_profile(vertices, self.mesh.triangles, seeds, self.scale)

    @cached_property
    def points(self) -> dict[str, FloatArray]:
        """The landmarks by name, (3,) mm each. Bilateral names end in `_right` and `_left`."""
        profile = self.compute_profile(self.neutral_vertices)
        brow_y = self.face_mesh_points[_MEDIAL_BROW_INDICES, 1].mean()
        points = profile.points | {"mid_brow": profile.polyline[np.abs(profile.polyline[:, 1] - brow_y).argmin()]}
        points["trichion"] = self._locate_trichion(points["mid_brow"])
        for index, (side, sign) in enumerate(SIDE_SIGNS.items()):
            side_points = {
                name: self.face_mesh_points[pair[index]] for name, pair in _BILATERAL_FACE_MESH_INDICES.items()
            }
            side_points |= self._locate_lateral_points(points | side_points, sign)
            points |= {f"{name}_{side}": point for name, point in side_points.items()}
        return points

    def locate_landmarks(self, vertices: FloatArray) -> Landmarks3D:
        return Landmarks3D(self, vertices)

    def displace_points(self, displacement: FloatArray) -> dict[str, FloatArray]:
        """Return `points` after the vertices have moved by `displacement` (V, 3) mm."""
        offsets = self._surface_binding.interpolate_values(displacement)
        return {name: point + offset for (name, point), offset in zip(self.points.items(), offsets, strict=True)}

    @cached_property
    def _surface_binding(self) -> SurfacePoints:
        return bind_to_nearest_vertices(np.array(list(self.points.values())), self.neutral_vertices)

    def _locate_trichion(self, brow: FloatArray) -> FloatArray:
        """Locate trichion above `brow` (3,); for a bald head or a fringe, use the edge of the scalp region."""
        y, z = self.neutral_vertices[:, 1], self.neutral_vertices[:, 2]
        is_midline = self.mesh.mirror_indices == np.arange(len(y))
        is_forehead = is_midline & (y > brow[1]) & (z > brow[2] - _MAX_FOREHEAD_DEPTH_MM * self.scale)
        indices_by_height = np.flatnonzero(is_forehead)[np.argsort(y[is_forehead])]
        for coverage in (self._hair_weights, self.mesh.regions["scalp"]):
            hairline_index = indices_by_height[0 if coverage is None else np.argmax(coverage[indices_by_height] > 0.5)]
            if y[hairline_index] > brow[1] + _MIN_FOREHEAD_HEIGHT_MM * self.scale:
                return self.neutral_vertices[hairline_index]
        return self.neutral_vertices[indices_by_height[-1]]

    def _locate_lateral_points(self, landmarks: dict[str, FloatArray], sign: int) -> dict[str, FloatArray]:
        """Locate the landmarks that the face mesh lacks, on the side where x has `sign`, from the surface.

        The returned table defines each one by its offsets from `landmarks`, in adult mm.
        """
        scale, (x, y, z) = self.scale, self.neutral_vertices.T
        lateral = (x - landmarks["pronasale"][0]) * sign
        is_ear = (self.mesh.regions["ears"] > 0.5) & (lateral > 0)
        ear_root = self.neutral_vertices[is_ear][lateral[is_ear] < np.quantile(lateral[is_ear], _EAR_ROOT_QUANTILE)]
        # The ear's region includes a strip of cheek in front of the tragus.
        tragion_distance = np.hypot(z - z[is_ear].max() + _TRAGUS_INSET_MM * scale, y - ear_root[:, 1].mean())
        tragion = self._select_point(is_ear, -tragion_distance)
        regions = self.mesh.regions
        is_skin = (regions["ears"] < _MAX_SKIN_EAR_WEIGHT) & (regions["mouth"] < 0.5) & (lateral > 0)

        def project_from_front(lateral_mm: float, y_mm: float) -> FloatArray:
            distance = np.hypot(lateral - lateral_mm, y - y_mm)
            score = _PROMINENCE_WEIGHT * z - np.maximum(distance - _FRONT_SEARCH_RADIUS_MM * scale, 0)
            return self._select_point(is_skin, score, distance)

        def project_from_side(y_mm: float, z_mm: float) -> FloatArray:
            distance = np.hypot(z - z_mm, y - y_mm)
            score = _PROMINENCE_WEIGHT * lateral - np.maximum(distance - _SIDE_SEARCH_RADIUS_MM * scale, 0)
            return self._select_point(is_skin, score, distance)

        def interpolate_cheek_z(fraction: float) -> float:
            return float(landmarks["cheilion"][2] + fraction * (tragion[2] - landmarks["cheilion"][2]))

        pupil_x = abs(landmarks["pupil"][0] - landmarks["pronasale"][0])
        ala, stomion_y, menton_y = landmarks["alare"], landmarks["stomion"][1], landmarks["menton"][1]
        is_ala = (np.abs(y - ala[1]) < _ALA_HALF_HEIGHT_MM * scale) & (z > ala[2] + _ALA_DEPTH_MARGIN_MM * scale)
        is_ala &= regions["nose"] > 0.5
        alare = self._select_point(is_ala, lateral)
        alare_x = abs(alare[0] - landmarks["pronasale"][0])
        crease_distance = np.hypot(lateral - alare_x - _ALAR_CREASE_OFFSET_MM * scale, y - alare[1])
        min_z, max_z = alare[2] - _MAX_CREASE_DEPTH_MM * scale, alare[2] - _MIN_CREASE_DEPTH_MM * scale
        is_behind_alare = is_skin & (z < max_z) & (z > min_z)
        lid_to_brow = landmarks["superciliare"][1] - landmarks["palpebrale_superius"][1]
        return {
            "tragion": tragion,
            # On a flat ear `lateral` is nearly constant along the rim, so exclude the rim's attached front part.
            "helix": self._select_point(is_ear & (y > tragion[1]) & (z < (tragion[2] + z[is_ear].min()) / 2), lateral),
            "alare": alare,
            "alar_crease": self._select_point(is_behind_alare, -crease_distance, crease_distance),
            "dome": project_from_front(8 * scale, landmarks["pronasale"][1] + 1 * scale),
            "sidewall": project_from_front(8 * scale, landmarks["rhinion"][1] + 2 * scale),
            "lid_fold": project_from_front(
                pupil_x + 2 * scale, landmarks["palpebrale_superius"][1] + 0.28 * lid_to_brow
            ),
            "lower_lid": project_from_front(pupil_x, landmarks["palpebrale_inferius"][1] - 8 * scale),
            "malar": project_from_front(pupil_x + 13 * scale, landmarks["palpebrale_inferius"][1] - 22 * scale),
            "zygion": project_from_side(landmarks["palpebrale_inferius"][1] - 8 * scale, interpolate_cheek_z(0.62)),
            "buccal": project_from_side(stomion_y + 6 * scale, interpolate_cheek_z(0.36)),
            "gonion": project_from_side(stomion_y - 7 * scale, interpolate_cheek_z(0.72)),
            "jowl": project_from_side(stomion_y + 0.45 * (menton_y - stomion_y), interpolate_cheek_z(0.22)),
            "tubercle": project_from_front(19 * scale, landmarks["pogonion"][1]),
        }

    def _select_point(self, mask: BoolArray, score: FloatArray, distance: FloatArray | None = None) -> FloatArray:
        """Return the position (3,) of the vertex in `mask` (V,) with the highest `score` (V,).

        With `distance` (V,) mm, return the inverse-distance-weighted mean of the vertices that score nearly as high.
        """
        score = np.where(mask, score, -np.inf)
        if distance is None:
            return self.neutral_vertices[score.argmax()]
        candidates = np.flatnonzero(score > score.max() - _SCORE_TOLERANCE_MM * self.scale)
        weights = 1 / (distance[candidates] + _DISTANCE_SOFTENING_MM) ** _INVERSE_DISTANCE_POWER
        return np.average(self.neutral_vertices[candidates], axis=0, weights=weights)


@dataclass(frozen=True, eq=False)
class Landmarks3D:
    """The landmarks of `anatomy` on edited `vertices` (V, 3) mm."""

    anatomy: Anatomy
    vertices: FloatArray

    @cached_property
    def surface_points(self) -> dict[str, FloatArray]:
        """Every landmark, displaced with the surface."""
        return self.anatomy.displace_points(self.vertices - self.anatomy.neutral_vertices)

    @cached_property
    def profile(self) -> Profile:
        """The profile located again on `vertices`, since an edit can make another vertex the extremum."""
        return self.anatomy.compute_profile(self.vertices)


def compute_squared_distances(points: FloatArray, others: FloatArray) -> FloatArray:
    """Compute the (N, M) squared distances between `points` (N, 3) and `others` (M, 3)."""
    return np.maximum((points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T, 0)


def bind_to_nearest_vertices(points: FloatArray, vertices: FloatArray) -> SurfacePoints:
    """Bind each of `points` (N, 3) to its three nearest `vertices` (V, 3), with inverse-square-distance weights."""
    distances = compute_squared_distances(points, vertices)
    vertex_indices = np.argpartition(distances, 3, axis=1)[:, :3]
    weights = 1 / (np.take_along_axis(distances, vertex_indices, axis=1) + 1e-6)
    return SurfacePoints(vertex_indices, weights / weights.sum(axis=1, keepdims=True))
