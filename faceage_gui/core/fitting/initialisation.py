"""The initial terms and camera of a view, from its face mesh, profile silhouette or manual landmarks."""

import numpy as np

from faceage_gui.core.detection.profile_yaw import PROFILE_FIT_MIN_MESH_YAW_DEGREES, needs_profile_fit
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.fitting import camera_initialisation
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.parameters import FitParameters, pack_camera_parameters
from faceage_gui.core.fitting.priors import ViewPrior
from faceage_gui.core.fitting.problem import ViewTerms
from faceage_gui.core.fitting.terms.landmark import (
    LandmarkTerm,
    build_face_mesh_term,
    build_key_point_term,
    build_manual_term,
)
from faceage_gui.core.fitting.terms.silhouette import SilhouetteTerm

_MIN_LANDMARK_COUNT = 3
_MIN_LANDMARK_EXTENT_PX = 4


def initialise_view(
    parameters: FitParameters, view_index: int, fit_input: FitInput, allow_profile: bool = True
) -> ViewTerms:
    """Return the terms of `fit_input`, and store its initial camera in `parameters` at `view_index`."""
    basis, detection = parameters.basis, fit_input.detection
    manual_term = build_manual_term(basis, fit_input.landmarks)
    automatic_term, silhouette_term, is_profile = None, None, False
    if detection is not None:
        if detection.points is None:
            automatic_term = build_key_point_term(basis, detection.keypoints)
            camera = camera_initialisation.estimate_camera_from_landmarks(basis, automatic_term)
            is_profile = needs_profile_fit(detection.keypoints, None)
        else:
            camera = camera_initialisation.estimate_camera_from_face_mesh(basis, detection.points)
            is_profile = allow_profile and needs_profile_fit(detection.keypoints, camera.pose.yaw)
            automatic_term = (
                build_key_point_term(basis, detection.keypoints)
                if is_profile
                else build_face_mesh_term(basis, detection.points)
            )
        if fit_input.parsing and is_profile:
            silhouette_term = SilhouetteTerm.from_parsing(fit_input.image, detection, fit_input.parsing, is_profile)
        elif fit_input.parsing:
            automatic_term = automatic_term.downweight_occluded(fit_input.parsing)
        automatic_term = automatic_term.downweight_near(manual_term, basis) if manual_term else automatic_term
    elif not can_determine_pose(manual_term):
        raise FaceAgeError("no face was found; place at least three landmarks, spread over the face")
    if manual_term and can_determine_pose(manual_term) and (detection is None or detection.points is None):
        camera = camera_initialisation.estimate_camera_from_landmarks(basis, manual_term)
        is_profile = is_profile or abs(camera.pose.yaw) > PROFILE_FIT_MIN_MESH_YAW_DEGREES
    parameters.set_camera(view_index, camera)
    prior = ViewPrior(pack_camera_parameters(camera), is_manual_only=detection is None)
    terms = (term for term in (automatic_term, manual_term, silhouette_term) if term)
    return ViewTerms(fit_input, prior, (*terms, *fit_input.extra_terms), is_profile)


def can_determine_pose(manual_term: LandmarkTerm | None) -> bool:
    """Return whether `manual_term` has enough landmarks, far enough apart, to constrain a camera."""
    return (
        manual_term is not None
        and len(manual_term.targets) >= _MIN_LANDMARK_COUNT
        and bool(np.ptp(manual_term.targets, axis=0).max() > _MIN_LANDMARK_EXTENT_PX)
    )
