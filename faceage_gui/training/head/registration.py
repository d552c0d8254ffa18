"""Non-rigid registration of the skin mesh to ICT-FaceKit's head, to transfer its scan-derived modes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.interpolate import RBFInterpolator
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.geometry.mesh_operations import compute_vertex_areas, compute_vertex_normals
from faceage_gui.core.geometry.transforms import align_by_similarity
from faceage_gui.training.head.graphs import (
    build_laplacian,
    build_polyline_weights,
    compute_arc_fractions,
    find_shortest_path,
)
from faceage_gui.training.head.skin import SkinMesh

JAW_OPEN_WEIGHT = 0.3
"""Both heads are registered with the mouth open, so that neither lip is matched to the other."""
_ICT_SKIN_VERTEX_COUNT = 11248
_NORMAL_WEIGHT_MM = 4.0
"""The weight of unit normals, relative to positions in mm, in the nearest-neighbour search."""
_STIFFNESS_SCHEDULE = (3000, 0.4, 22)  # first, last, iteration count
_REFERENCE_VERTEX_AREA_MM2 = 6
_EAR_STIFFNESS_SCALE = 10.0
_MIN_NORMAL_COSINE = 0.03
_EAR_DATA_WEIGHT = 0.3
_CONSTRAINT_WEIGHT = 8.0
_MAX_RELAXATION_STIFFNESS = 30
_EAR_RELAXATION_RATE = 0.1
_SKIN_RELAXATION_RATE = 0.4
_MIN_HEIGHT_ABOVE_CHIN_MM = 20  # excludes the shoulders
_EAR_DEPTH_MM = 6
_CHIN_SEARCH_RANGE_MM = 60
_RBF_SMOOTHING = 2.0
_SAMPLE_SUBDIVISIONS = 4  # of each triangle edge


@dataclass(frozen=True, eq=False)
class AdultHeads:
    """In mm: `mean` (V, 3), `identity` modes (100, V, 3) for standard normal coefficients, `expressions` (E, V, 3)."""

    mean: FloatArray
    identity: FloatArray
    expressions: FloatArray
    expression_names: tuple[str, ...]
    landmarks: FloatArray
    """(68, 3) iBUG landmarks on `mean`."""


def register_skin(skin: SkinMesh, open_mouth_vertices: FloatArray, ict_path: Path) -> AdultHeads:
    """Register `skin` to the model at `ict_path` by non-rigid ICP with decreasing stiffness.

    `open_mouth_vertices` (V, 3) are the skin's vertices with the jaw open by `JAW_OPEN_WEIGHT`.
    """
    ict = np.load(ict_path)
    expression_names = tuple(str(name) for name in ict["expression_names"])
    mean, landmarks = ict["mean_mm"][:_ICT_SKIN_VERTEX_COUNT].astype(float), ict["landmarks68"]
    identity, expressions = (
        ict[key][:, :_ICT_SKIN_VERTEX_COUNT].astype(float) for key in ("identity_mm", "expression_mm")
    )
    triangles = ict["triangles"][ict["triangles"].max(axis=1) < _ICT_SKIN_VERTEX_COUNT]
    target = mean + JAW_OPEN_WEIGHT * expressions[expression_names.index("jawOpen")]

    constrained_indices, constraint_weights = _build_constraints(
        skin, open_mouth_vertices, target, triangles, landmarks
    )
    rest_vertices = _align_coarsely(
        skin, open_mouth_vertices, target, landmarks, constrained_indices, constraint_weights @ target
    )
    samples = _build_surface_samples(triangles, len(target))
    sample_points, sample_normals = samples @ target, samples @ compute_vertex_normals(target, triangles)
    tree = KDTree(np.hstack([sample_points, _NORMAL_WEIGHT_MM * sample_normals]))
    bending_matrix = build_laplacian(open_mouth_vertices, skin.triangles)
    vertex_areas = compute_vertex_areas(open_mouth_vertices, skin.triangles)
    vertex_density = np.clip(_REFERENCE_VERTEX_AREA_MM2 / vertex_areas, 0.5, 4)
    bending_weights = sparse.diags_array(vertex_density * np.where(skin.ear_mask, _EAR_STIFFNESS_SCALE, 1.0))
    bending_matrix = bending_matrix.T @ bending_weights @ bending_matrix

    vertices = rest_vertices
    for stiffness in np.geomspace(*_STIFFNESS_SCHEDULE):
        normals = compute_vertex_normals(vertices, skin.triangles)
        _, nearest_indices = tree.query(np.hstack([vertices, _NORMAL_WEIGHT_MM * normals]))
        target_normals = sample_normals[nearest_indices]
        plane_distances = ((sample_points[nearest_indices] - vertices) * target_normals).sum(axis=1, keepdims=True)
        target_points = vertices + target_normals * plane_distances
        normal_cosines = np.clip((normals * target_normals).sum(axis=1), _MIN_NORMAL_COSINE, 1)
        data_weights = normal_cosines**2 * np.where(skin.ear_mask, _EAR_DATA_WEIGHT, 1.0)
        target_points[constrained_indices] = constraint_weights @ target
        data_weights[constrained_indices] = _CONSTRAINT_WEIGHT
        solve = splu((sparse.diags_array(data_weights) + stiffness * bending_matrix).tocsc()).solve
        vertices = rest_vertices + solve(data_weights[:, None] * (target_points - rest_vertices))
        vertices = (vertices + vertices[skin.mirror_indices] * (-1, 1, 1)) / 2
        if stiffness < _MAX_RELAXATION_STIFFNESS:  # relax the rest shape, which removes MakeHuman's detail and faceting
            relaxation_rates = np.where(skin.ear_mask, _EAR_RELAXATION_RATE, _SKIN_RELAXATION_RATE)
            rest_vertices += relaxation_rates[:, None] * (vertices - rest_vertices)

    correspondences = samples[nearest_indices].tolil()
    correspondences[constrained_indices] = constraint_weights
    weighted_correspondences = sparse.diags_array(data_weights) @ correspondences.tocsr()

    def transfer_modes(modes: FloatArray) -> FloatArray:
        columns = solve(weighted_correspondences @ modes.transpose(1, 0, 2).reshape(len(target), -1))
        return columns.reshape(len(vertices), -1, 3).transpose(1, 0, 2)

    expression_modes = transfer_modes(expressions)
    neutral_vertices = vertices - JAW_OPEN_WEIGHT * expression_modes[expression_names.index("jawOpen")]
    neutral_vertices = (neutral_vertices + neutral_vertices[skin.mirror_indices] * (-1, 1, 1)) / 2
    return AdultHeads(neutral_vertices, transfer_modes(identity), expression_modes, expression_names, mean[landmarks])


def _build_constraints(
    skin: SkinMesh, vertices: FloatArray, target: FloatArray, triangles: IndexArray, landmarks: IndexArray
) -> tuple[IndexArray, sparse.csr_array]:
    """Return the (P,) indices of the eyelid and lip vertices, and the (P, N) weights of their matches on `target`."""
    contours = [
        (skin.eyes[0].upper_indices, [36, 37, 38, 39]),
        (skin.eyes[0].lower_indices, [36, 41, 40, 39]),
        (skin.eyes[1].upper_indices, [45, 44, 43, 42]),
        (skin.eyes[1].lower_indices, [45, 46, 47, 42]),
        (skin.mouth.upper_indices, [60, 61, 62, 63, 64]),
        (skin.mouth.lower_indices, [60, 67, 66, 65, 64]),
        (skin.vermilion.upper_indices, [48, 49, 50, 51, 52, 53, 54]),
        (skin.vermilion.lower_indices, [48, 59, 58, 57, 56, 55, 54]),
    ]
    weights = [
        build_polyline_weights(
            find_shortest_path(target, triangles, landmarks[landmark_indices]),
            target,
            compute_arc_fractions(vertices[polyline]),
        )
        for polyline, landmark_indices in contours
    ]
    contour_indices = np.concatenate([polyline for polyline, _ in contours])
    constrained_indices, first_indices = np.unique(contour_indices, return_index=True)
    # The vermilion's corners differ between the two meshes, so they are unconstrained.
    corners = np.concatenate([polyline[[0, 1, 2, 3, -4, -3, -2, -1]] for polyline, _ in contours[-2:]])
    is_constrained = ~np.isin(constrained_indices, corners)
    return constrained_indices[is_constrained], sparse.vstack(weights).tocsr()[first_indices[is_constrained]]


def _align_coarsely(
    skin: SkinMesh,
    vertices: FloatArray,
    target: FloatArray,
    landmarks: IndexArray,
    constrained_indices: IndexArray,
    target_points: FloatArray,
) -> FloatArray:
    """Warp `vertices` by RBF interpolation so that eyelids, lips, nose, chin, ears and skull approximate `target`."""
    vertices = align_by_similarity(vertices, vertices[constrained_indices], target_points)
    above_shoulders = target[target[:, 1] > target[landmarks[8], 1] + _MIN_HEIGHT_ABOVE_CHIN_MM]

    def find_extreme_points(points: FloatArray) -> FloatArray:
        ear = points[points[:, 0] > points[:, 0].max() - _EAR_DEPTH_MM].mean(axis=0)
        tips = [points[points[:, 2].argmax()], points[points[:, 1].argmax()]]
        back = points[points[:, 1] > ear[1]]
        return np.array([ear, ear * (-1, 1, 1), *np.multiply([*tips, back[back[:, 2].argmin()]], (0, 1, 1))])

    def find_chin(points: FloatArray, lip: FloatArray) -> FloatArray:
        min_y = lip[1] - _CHIN_SEARCH_RANGE_MM
        midline = points[(abs(points[:, 0]) < 1) & (points[:, 1] < lip[1]) & (points[:, 1] > min_y)]
        return midline[(midline[:, 2] - midline[:, 1]).argmax()] * (0, 1, 1)

    lip = target[landmarks[57]]
    sources = np.vstack([vertices[constrained_indices], find_extreme_points(vertices), find_chin(vertices, lip)])
    target_points = np.vstack([target_points, find_extreme_points(above_shoulders), find_chin(target, lip)])
    warp = RBFInterpolator(sources, target_points - sources, kernel="linear", smoothing=_RBF_SMOOTHING)
    return vertices + warp(vertices)


def _build_surface_samples(triangles: IndexArray, vertex_count: int) -> sparse.csr_array:
    """Build the (S, N) barycentric weights of regularly spaced samples on every triangle."""
    steps = _SAMPLE_SUBDIVISIONS
    weights = (np.array([(i, j, steps - 1 - i - j) for i in range(steps) for j in range(steps - i)]) + 1 / 3) / steps
    columns = np.repeat(triangles, len(weights), axis=0)
    rows = np.repeat(np.arange(len(columns)), 3)
    values = np.tile(weights, (len(triangles), 1)).ravel()
    return sparse.csr_array((values, (rows, columns.ravel())), shape=(len(columns), vertex_count))
