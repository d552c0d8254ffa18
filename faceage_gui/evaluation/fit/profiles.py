"""Silhouette error on London's profiles, both fitted and held out."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.detection.profile_yaw import PROFILE_EVALUATION_MIN_FITTED_YAW_DEGREES
from faceage_gui.core.fitting.basis import get_fit_basis
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_camera, fit_head
from faceage_gui.core.fitting.parameters import ViewGeometry, pack_camera_parameters
from faceage_gui.core.fitting.terms.silhouette import find_silhouette
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.filters import (
    compute_signed_distance,
    inpaint_push_pull,
    sample_bilinear,
    select_seeded_components,
)

MAX_SILHOUETTE_ERROR = 0.015
"""In pupil distances. A profile counts as fitted if its error is at most this and its yaw is correct."""
_BORDER_PX = 8
_MAX_BACKGROUND_GRADIENT, _MAX_BACKGROUND_CHROMA, _MIN_BACKGROUND_LEVEL = 7, 14, 110
_MAX_BACKGROUND_DISTANCE = 38
"""These four are in 8-bit levels."""
_BLUR_SIGMA_PX = 0.7
_CHIN_MARGIN_MM = 25
_HEIGHT_SAMPLE_COUNT = 200


@dataclass(frozen=True)
class ProfileErrors:
    """One subject's errors in pupil distances. Each list has the left profile, then the right."""

    own: list[float]
    from_other_profile: list[float]
    from_front: list[float]
    mean_head: list[float]


def compute_profile_errors(
    model: HeadModel, front_input: FitInput, profile_inputs: Sequence[FitInput]
) -> ProfileErrors:
    """Evaluate one subject. `profile_inputs` face the image's left, then its right."""
    distance_maps = [compute_silhouette_distance_map(fit_input.image) for fit_input in profile_inputs]
    fits = [fit_head(model, [front_input, fit_input]) if fit_input.detection else None for fit_input in profile_inputs]

    def compute_fitted_error(side: int) -> float:
        fit = fits[side]
        if fit is None or fit.views[1].camera.pose.yaw * (-1, 1)[side] < PROFILE_EVALUATION_MIN_FITTED_YAW_DEGREES:
            return np.inf
        return compute_silhouette_error(model, fit.compute_vertices(1), fit.views[1].camera, distance_maps[side])

    def compute_held_out_error(vertices: FloatArray | None, side: int) -> float:
        if vertices is None or fits[side] is None:
            return np.inf
        return compute_silhouette_error(
            model, vertices, fit_camera(model, profile_inputs[side], vertices), distance_maps[side]
        )

    front_vertices = fit_head(model, [front_input]).neutral_vertices
    other_side_vertices = [fit.neutral_vertices if fit else None for fit in fits[::-1]]
    return ProfileErrors(
        own=[compute_fitted_error(side) for side in (0, 1)],
        from_other_profile=[compute_held_out_error(other_side_vertices[side], side) for side in (0, 1)],
        from_front=[compute_held_out_error(front_vertices, side) for side in (0, 1)],
        mean_head=[compute_held_out_error(get_fit_basis(model).adult_vertices, side) for side in (0, 1)],
    )


def compute_silhouette_distance_map(image: Image) -> FloatArray:
    """Return the signed distance in pixels outside the person, by colour keying, independently of the fit's mask."""
    colour = cv2.GaussianBlur(image.astype(np.float32), (0, 0), _BLUR_SIGMA_PX)
    seeds, shoulder_row = np.zeros(image.shape[:2], bool), len(image) * 3 // 4
    seeds[:_BORDER_PX] = seeds[:shoulder_row, :_BORDER_PX] = seeds[:shoulder_row, -_BORDER_PX:] = True
    gradient = cv2.morphologyEx(cv2.blur(colour, (3, 3)), cv2.MORPH_GRADIENT, np.ones((5, 5))).max(axis=2)
    is_light_grey = (np.ptp(colour, axis=2) < _MAX_BACKGROUND_CHROMA) & (colour.min(axis=2) > _MIN_BACKGROUND_LEVEL)
    is_background = select_seeded_components((gradient < _MAX_BACKGROUND_GRADIENT) & is_light_grey, seeds)
    background = inpaint_push_pull(colour, cv2.erode(is_background.astype(np.float32), np.ones((7, 7))))
    matches_background = np.linalg.norm(colour - background, axis=2) < _MAX_BACKGROUND_DISTANCE
    return compute_signed_distance(~select_seeded_components(matches_background, seeds))


def compute_silhouette_error(model: HeadModel, vertices: FloatArray, camera: Camera, distance_map: FloatArray) -> float:
    """Return the mean of |`distance_map`| along the silhouette, from brow to chin, in pupil distances."""
    geometry = ViewGeometry(get_fit_basis(model), vertices, pack_camera_parameters(camera))
    points = model.landmark_embedding.interpolate_values(vertices)
    contour_indices, _ = find_silhouette(geometry)
    brow_height, chin = points[face_mesh_indices.BROWS[0], 1].mean(), points[face_mesh_indices.CHIN]
    _, y, z = vertices[contour_indices].T
    contour_indices = contour_indices[(y < brow_height) & (y > chin[1]) & (z > chin[2] - _CHIN_MARGIN_MM)]
    if len(contour_indices) < 2:
        return np.inf
    contour_indices = contour_indices[np.argsort(vertices[contour_indices, 1])]
    distances_px = abs(sample_bilinear(distance_map, camera.project_points(vertices[contour_indices])))
    pupil_distance_px = np.linalg.norm(np.subtract(*points[face_mesh_indices.PUPILS])) * geometry.pixels_per_mm
    heights = np.linspace(chin[1], brow_height, _HEIGHT_SAMPLE_COUNT)
    return float(np.interp(heights, vertices[contour_indices, 1], distances_px).mean() / pupil_distance_px)
