"""Training of each landmark scheme's mean shape and surface anchors, by ray casting annotations to fitted heads."""

from collections.abc import Sequence

import numpy as np
from trimesh.triangles import closest_point, points_to_barycentric

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.editing.anatomy import SIDE_SIGNS, Anatomy
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_landmarks
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.landmarks.anchoring import project_to_surface
from faceage_gui.core.landmarks.delineator import Delineator
from faceage_gui.core.landmarks.initialiser import FLIP_X
from faceage_gui.models.landmark_schemes import (
    SchemePlacement,
    SchemePlacements,
    derive_scheme_points,
    get_flag_mask,
    get_mirror_indices,
    load_scheme_definition,
)
from faceage_gui.training.landmarks.examples import TrainingExample

_MAX_YAW_DEGREES = 10
_ADULT_AGE_YEARS = 30
_HELIX_DEPTH_MM = 6
_CANDIDATE_TRIANGLE_COUNT = 60
_MIN_EAR_WEIGHT = 0.9
_MAX_MOUTH_WEIGHT = 0.9


def train_scheme_placements(
    model: HeadModel,
    delineator: Delineator,
    london_examples: Sequence[TrainingExample],
    fgnet_examples: Sequence[TrainingExample],
) -> SchemePlacements:
    """Place every scheme on the mean adult head, from the near-frontal examples or from anatomical definitions."""
    initialiser = delineator.initialiser
    head_vertices = model.shape.synthesise(model.growth.interpolate_coefficients(_ADULT_AGE_YEARS)).astype(float)

    def train_placement(scheme_name: str, examples: Sequence[TrainingExample]) -> SchemePlacement:
        shapes, positions = [], []
        for example in examples:
            face_mesh_points = example.detection.points
            assert face_mesh_points is not None
            aligned = initialiser.align_detection(face_mesh_points)
            if aligned.yaw_and_pitch[0] < _MAX_YAW_DEGREES:
                points = (
                    derive_scheme_points(scheme_name, example.points, face_mesh_points[:, :2])
                    if scheme_name == "ibug68"
                    else example.points
                )
                fit = fit_landmarks(model, [FitInput(example.image, example.detection)])
                shapes.append(aligned.map_from_photo(points))
                camera = fit.views[0].camera
                surface_points = project_to_surface(points, fit.compute_vertices(), model.mesh.triangles, camera)
                positions.append(surface_points.interpolate_values(head_vertices))
        mirror_indices = get_mirror_indices(scheme_name)
        mean_shape, hits = np.median(shapes, axis=0), np.ma.masked_invalid(positions)
        samples = np.ma.concatenate([hits, hits[:, mirror_indices] * (-1, 1, 1)])
        anchors = _compute_anchors(scheme_name, np.ma.median(samples, axis=0).filled(np.nan), head_vertices, model)
        return SchemePlacement((mean_shape + mean_shape[mirror_indices] * FLIP_X) / 2, anchors)

    placements = {
        "frl189": train_placement("frl189", london_examples),
        "ibug68": train_placement("ibug68", london_examples),
        "fgnet68": train_placement("fgnet68", fgnet_examples),
    }
    return SchemePlacements(placements | _build_anatomical_placements(model, head_vertices))


def _build_anatomical_placements(model: HeadModel, head_vertices: FloatArray) -> dict[str, SchemePlacement]:
    """Place the schemes whose landmarks have geometric definitions."""
    points_by_name = dict(Anatomy(model, head_vertices).points)
    for side, sign in SIDE_SIGNS.items():
        ear = head_vertices[(model.mesh.regions["ears"] > _MIN_EAR_WEIGHT) & (head_vertices[:, 0] * sign > 0)]
        helix = ear[ear[:, 0] * sign > (ear[:, 0] * sign).max() - _HELIX_DEPTH_MM]
        points_by_name[f"superaurale_{side}"] = helix[helix[:, 1].argmax()]
        points_by_name[f"subaurale_{side}"] = ear[ear[:, 1].argmin()]
    pupils = np.array([points_by_name["pupil_right"], points_by_name["pupil_left"]])
    placements = {}
    # A face that looks to the image's left shows its anatomical left side.
    for scheme_name, side, x_axis in (
        ("anatomical", "", (1, 0, 0)),
        ("profile_left", "left", (0, 0, -1)),
        ("profile_right", "right", (0, 0, 1)),
    ):
        point_names = [point["name"] for point in load_scheme_definition(scheme_name)["points"]]
        positions = np.array(
            [
                points_by_name[point] if point in points_by_name else points_by_name[f"{point}_{side}"]
                for point in point_names
            ]
        )
        mean_shape = (positions - pupils.mean(axis=0)) @ np.transpose([x_axis, (0, -1, 0)]) / np.ptp(pupils[:, 0])
        anchors = _compute_anchors(scheme_name, positions, head_vertices, model)
        placements[scheme_name] = SchemePlacement(mean_shape, anchors)
    return placements


def _compute_anchors(
    scheme_name: str, positions: FloatArray, head_vertices: FloatArray, model: HeadModel
) -> SurfacePoints:
    """Anchor `positions` (N, 3) at the nearest points of `head_vertices`, within each landmark's defined part."""
    triangles, regions = model.mesh.triangles, model.mesh.regions
    # Closed lips coincide, so their inner contours are anchored on a head with an open mouth.
    lip_offsets = model.landmark_embedding[face_mesh_indices.LIP_CENTRES].interpolate_values(model.expressions.basis)
    gaps = np.diff(lip_offsets[..., 1], axis=1)
    open_mouth_vertices = head_vertices + model.expressions.basis[gaps.argmin()]
    inner_lip_indices = face_mesh_indices.INNER_LIPS
    lips = {
        "upper lip": model.landmark_embedding[inner_lip_indices[:11]],
        "lower lip": model.landmark_embedding[inner_lip_indices[:1] + inner_lip_indices[:9:-1]],
    }
    vertex_indices, weights = np.zeros((len(positions), 3), int), np.full((len(positions), 3), np.nan)
    for index in np.flatnonzero(~get_flag_mask(scheme_name, "loose") & np.isfinite(positions[:, 0])):
        part = load_scheme_definition(scheme_name)["points"][index].get("part")
        position = positions[index]
        vertices = head_vertices
        is_allowed = regions["ears"] > 0.5 if part == "ear" else regions["mouth"] < _MAX_MOUTH_WEIGHT
        if lip := lips.get(part):
            closed_x = lip.interpolate_values(head_vertices)[:, 0]
            open_contour = lip.interpolate_values(open_mouth_vertices)
            position = np.array([np.interp(position[0], closed_x, axis) for axis in open_contour.T])
            vertices = open_mouth_vertices
        candidates = triangles[is_allowed[triangles].all(axis=1)]
        distances = np.linalg.norm(vertices[candidates].mean(axis=1) - position, axis=1)
        candidates = candidates[distances.argsort()[:_CANDIDATE_TRIANGLE_COUNT]]
        nearest = closest_point(vertices[candidates], np.tile(position, (len(candidates), 1)))
        best_index = np.linalg.norm(nearest - position, axis=1).argmin()
        vertex_indices[index] = candidates[best_index]
        weights[index] = points_to_barycentric(vertices[candidates[best_index]][None], nearest[best_index][None])[0]
    return SurfacePoints(vertex_indices, weights)
