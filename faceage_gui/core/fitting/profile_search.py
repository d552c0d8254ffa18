"""Multi-start initialisation of a profile view. The silhouette has local minima: a chin can match a lower lip."""

from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from faceage_gui.core.detection.profile_yaw import (
    FULL_PROFILE_INITIAL_YAW_DEGREES,
    PARTIAL_PROFILE_INITIAL_YAWS_DEGREES,
    SATURATING_MESH_YAW_RANGE_DEGREES,
)
from faceage_gui.core.fitting import camera_initialisation
from faceage_gui.core.fitting.initialisation import can_determine_pose, initialise_view
from faceage_gui.core.fitting.parameters import FitParameters, ViewGeometry, pack_camera_parameters
from faceage_gui.core.fitting.priors import ShapePrior, ViewPrior
from faceage_gui.core.fitting.problem import FitProblem, ViewTerms
from faceage_gui.core.fitting.terms.photometric import PhotometricTerm
from faceage_gui.core.geometry.camera import Camera, Pose

_APPEARANCE_WEIGHT = 3.0
_SHAPE_CHANGE_WEIGHT = 0.01
_MAX_MESH_CANDIDATE_YAW_DEGREES = 60.0
_FACE_MESH_ALLOWANCE = 0.4
"""A head that is also fitted to the face mesh follows the silhouette less closely, even when it is right."""
_EXPECTED_YAW_RANGE_DEGREES = (55.0, FULL_PROFILE_INITIAL_YAW_DEGREES)
"""The most probable yaws at the ends of `SATURATING_MESH_YAW_RANGE_DEGREES`."""
_UNIT_COST_YAW_DEGREES = 30.0


@dataclass(frozen=True, eq=False)
class _Candidate:
    view_terms: ViewTerms
    camera: Camera
    cost: float


def initialise_profile_view(problem: FitProblem, view_index: int) -> None:
    """Select the view's terms and camera: a full or a partial profile by its silhouette, or else the face mesh."""
    parameters, view_terms = problem.parameters, problem.view_terms[view_index]
    fit_input, geometry = view_terms.fit_input, parameters.compute_view_geometry(view_index)
    detection, silhouette_term = fit_input.detection, view_terms.silhouette_term

    def evaluate_profile_camera(camera: Camera) -> _Candidate:
        prior = ViewPrior(pack_camera_parameters(camera), is_profile=True)
        return _evaluate_candidate(problem, replace(view_terms, prior=prior), camera)

    cameras = [geometry.camera]
    if silhouette_term and detection:
        cameras = camera_initialisation.estimate_cameras_from_silhouette(
            parameters.basis, geometry.vertices, detection, silhouette_term.face_edge
        )
    manual_term = view_terms.get_landmark_term("manual")
    if manual_term and can_determine_pose(manual_term):
        cameras = [
            camera_initialisation.estimate_camera_from_landmarks(parameters.basis, manual_term, cameras[0].pose.yaw)
        ]
    best = min(map(evaluate_profile_camera, cameras), key=attrgetter("cost"))
    if silhouette_term and detection and not manual_term:
        candidates, pose, mesh_yaw = [best], best.camera.pose, np.inf
        for yaw in PARTIAL_PROFILE_INITIAL_YAWS_DEGREES:
            camera = _rotate_about_nose(best.camera, geometry, Pose(np.sign(pose.yaw) * yaw, pose.pitch))
            candidates.append(evaluate_profile_camera(camera))
        if detection.points is not None:
            face_mesh_terms = initialise_view(parameters, view_index, fit_input, allow_profile=False)
            face_mesh_terms.add_term(silhouette_term)
            camera = parameters.compute_view_geometry(view_index).camera
            mesh_yaw = abs(camera.pose.yaw)
            if mesh_yaw < _MAX_MESH_CANDIDATE_YAW_DEGREES:
                candidate = _evaluate_candidate(problem, face_mesh_terms, camera)
                candidates.append(replace(candidate, cost=candidate.cost - _FACE_MESH_ALLOWANCE))
        expected_yaw = np.interp(mesh_yaw, SATURATING_MESH_YAW_RANGE_DEGREES, _EXPECTED_YAW_RANGE_DEGREES)
        best = min(
            candidates,
            key=lambda trial: trial.cost + abs(abs(trial.camera.pose.yaw) - expected_yaw) / _UNIT_COST_YAW_DEGREES,
        )
    problem.view_terms[view_index] = best.view_terms
    parameters.set_camera(view_index, best.camera)


def _rotate_about_nose(camera: Camera, geometry: ViewGeometry, pose: Pose) -> Camera:
    """Return `camera` at `pose`, with the projection of the nose tip unchanged."""
    nose = geometry.vertices[geometry.vertices[:, 2].argmax()]
    return replace(
        camera.replace_pose(pose),
        principal_point=camera.principal_point
        + camera.project_points(nose)
        - camera.replace_pose(pose).project_points(nose),
    )


def _evaluate_candidate(problem: FitProblem, view_terms: ViewTerms, camera: Camera) -> _Candidate:
    """Fit a copy of the head to this view alone, and sum its silhouette, shape-change and photometric costs."""
    shape = problem.parameters.values[problem.parameters.shape_columns]
    parameters = FitParameters(problem.parameters.basis, 1)
    parameters.values[parameters.shape_columns], parameters.shape_offset = shape, problem.parameters.shape_offset
    parameters.set_camera(0, camera)
    trial = FitProblem(parameters, [view_terms], ShapePrior(shape, 2 * np.eye(len(shape))))
    for trial.tolerance_mm, block_names in ((6.0, ["camera"]), (4.0, ["camera", "shape"]), (2.0, ["camera", "shape"])):
        trial.run_iterations(1, *block_names)
    geometry = parameters.compute_view_geometry(0)
    if view_terms.silhouette_term is None:
        return _Candidate(view_terms, geometry.camera, 0.0)
    error_mm, shape_change = (
        view_terms.silhouette_term.compute_profile_error_mm(geometry),
        ((parameters.values[parameters.shape_columns] - shape) ** 2).sum(),
    )

    photometric_term = PhotometricTerm.from_photo(
        view_terms.fit_input.image, geometry, 2.5, view_terms.fit_input.parsing
    )
    trial.view_terms = [replace(view_terms, terms=(photometric_term,))]
    trial.run_iterations(2, "colour", "light")
    cost = (
        error_mm
        + _SHAPE_CHANGE_WEIGHT * shape_change
        + _APPEARANCE_WEIGHT * photometric_term.compute_photometric_cost(parameters, 0, geometry)
    )
    return _Candidate(view_terms, geometry.camera, float(cost))
