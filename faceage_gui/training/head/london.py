"""Anchoring of the London set's published FRL-189 landmarks on the head mesh, for training the colour model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.fitting.basis import get_fit_basis
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_landmarks
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.core.render.draw import cast_rays
from faceage_gui.training.head.skin import SkinMesh

_POINT_COUNT = 189
_RAY_CAST_INDICES = [55, *range(61, 87)]
"""Nostrils and brows."""
_JAW_INDICES = [110, 111, 113, 114, *range(125, 134)]
_EAR_INDICES_BY_SIGN = {-1: [115, 116, 117, 118, 119], 1: [120, 121, 122, 123, 124]}
_EAR_ANGLES_RADIANS = np.radians([80, 25, -5, -30, -85])
_AGE_YEARS = 30
_MIN_FACE_WEIGHT = 0.3


def attach_manual_landmarks(
    model: HeadModel, skin: SkinMesh, frontal_inputs: Sequence[FitInput], landmark_points: Sequence[FloatArray]
) -> list[FitInput]:
    """Return `frontal_inputs` with their FRL-189 `landmark_points` (189, 2) as manual landmarks.

    Eyelids, lips and ears are anchored to the mesh's edge loops, which aligns the trained colours with the geometry.
    """
    adult_vertices, triangles = get_fit_basis(model).adult_vertices, model.mesh.triangles
    ray_hits = []
    for fit_input, points in zip(frontal_inputs, landmark_points, strict=True):
        fit = fit_landmarks(model, [fit_input], age=_AGE_YEARS)
        hits = cast_rays(points, fit.compute_vertices(), triangles, fit.views[0].camera)
        ray_hits.append(hits.interpolate_values(adult_vertices))
    contours = {
        (18, 19, 20, 21, 22): skin.eyes[0].upper_indices,
        (28, 29, 30): skin.eyes[0].lower_indices,
        (23, 24, 25, 26, 27): skin.eyes[1].upper_indices,
        (31, 32, 33): skin.eyes[1].lower_indices,
        (88, 89, 90, 91, 92): skin.vermilion.upper_indices,
        (104, 105, 106, 107, 108): skin.vermilion.lower_indices,
        (94, 95, 96, 97, 98): skin.mouth.upper_indices,
        (99, 100, 101, 102, 103): skin.mouth.lower_indices,
    }
    # The anchor vertex of each landmark; -1 where it has none.
    anchor_indices = np.full(_POINT_COUNT, -1)
    face_indices = np.flatnonzero(model.mesh.regions["face"] > _MIN_FACE_WEIGHT)
    for point_indices, candidates in {**contours, tuple(_RAY_CAST_INDICES + _JAW_INDICES): face_indices}.items():
        positions = np.nanmedian(np.array(ray_hits)[:, point_indices], axis=0)
        distances = np.linalg.norm(adult_vertices[candidates] - positions[:, None], axis=2)
        anchor_indices[list(point_indices)] = candidates[distances.argmin(axis=1)]
    anchor_indices[[18, 22, 27, 23]] = [eye.upper_indices[end] for eye in skin.eyes for end in (0, -1)]
    anchor_indices[[87, 93]] = skin.mouth.upper_indices[[0, -1]]
    for sign, helix_indices in _EAR_INDICES_BY_SIGN.items():
        ear_indices = np.flatnonzero(skin.ear_mask & (sign * adult_vertices[: len(skin.ear_mask), 0] > 0))
        directions = np.column_stack([sign * np.cos(_EAR_ANGLES_RADIANS), np.sin(_EAR_ANGLES_RADIANS)])
        anchor_indices[helix_indices] = ear_indices[(adult_vertices[ear_indices, :2] @ directions.T).argmax(axis=0)]

    anchor_weights = np.where(anchor_indices[:, None] < 0, np.nan, [1.0, 0, 0])
    anchors = SurfacePoints(np.repeat(anchor_indices[:, None], 3, axis=1), anchor_weights)
    identity_indices = np.arange(_POINT_COUNT)
    is_outline = np.isin(identity_indices, _JAW_INDICES)
    scheme = LandmarkScheme("london", tuple(map(str, identity_indices)), (), identity_indices, anchors, is_outline)
    is_manual = np.ones(_POINT_COUNT, bool)
    return [
        replace(fit_input, landmarks=Landmarks(scheme, points, is_manual))
        for fit_input, points in zip(frontal_inputs, landmark_points, strict=True)
    ]
