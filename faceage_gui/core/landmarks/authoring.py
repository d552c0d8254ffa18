"""Authoring of a custom landmark scheme: adding, naming, connecting and deleting points."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.landmarks.recognition import create_custom_scheme
from faceage_gui.core.landmarks.scheme import Curves, Landmarks

CUSTOM_SCHEME_TITLE = "My template"


def create_empty_landmarks() -> Landmarks:
    return Landmarks(create_custom_scheme(CUSTOM_SCHEME_TITLE, np.empty((0, 2))), np.empty((0, 2)), np.empty(0, bool))


def add_point(landmarks: Landmarks, point: FloatArray) -> Landmarks:
    point_count = len(landmarks.points)
    return _rebuild_landmarks(landmarks, np.arange(point_count), landmarks.scheme.curves, point)


def delete_points(landmarks: Landmarks, indices: Sequence[int]) -> Landmarks:
    """Delete the points at `indices`, renumbering the rest and removing them from the curves."""
    retained_indices = np.setdiff1d(np.arange(len(landmarks.points)), indices)
    index_map = {int(old_index): new_index for new_index, old_index in enumerate(retained_indices)}
    curves = (tuple(index_map[index] for index in curve if index in index_map) for curve in landmarks.scheme.curves)
    return _rebuild_landmarks(landmarks, retained_indices, tuple(curve for curve in curves if len(curve) > 1))


def toggle_curve(landmarks: Landmarks, indices: Sequence[int]) -> Landmarks:
    """Cycle the curve through `indices` from absent to open, to closed, to absent."""
    curve, curves = tuple(map(int, indices)), landmarks.scheme.curves
    cycle = [curve, (*curve, curve[0]), None] if len(curve) > 2 else [curve, None]
    next_curve = next((after for before, after in pairwise(cycle) if before in curves), curve)
    other_curves = tuple(other for other in curves if other not in cycle)
    return replace(
        landmarks, scheme=replace(landmarks.scheme, curves=other_curves + ((next_curve,) if next_curve else ()))
    )


def rename_point(landmarks: Landmarks, index: int, name: str) -> Landmarks:
    names = landmarks.scheme.point_names
    names = (*names[:index], name.strip() or names[index], *names[index + 1 :])
    return replace(landmarks, scheme=replace(landmarks.scheme, point_names=names))


def update_mean_shape(landmarks: Landmarks) -> Landmarks:
    """Set a custom scheme's mean shape to the current points, unless any is missing."""
    scheme = landmarks.scheme
    if scheme.name != "custom" or landmarks.is_missing.any():
        return landmarks
    return _rebuild_landmarks(landmarks, np.arange(len(scheme)), scheme.curves)


def _rebuild_landmarks(
    landmarks: Landmarks, retained_indices: IndexArray, curves: Curves, added_point: FloatArray | None = None
) -> Landmarks:
    source_scheme = landmarks.scheme

    def select_rows[T: np.generic](values: NDArray[T], added_value: object) -> NDArray[T]:
        return (
            values[retained_indices]
            if added_point is None
            else np.concatenate([values[retained_indices], np.array([added_value], values.dtype)])
        )

    points = select_rows(landmarks.points, added_point)
    title = source_scheme.title if source_scheme.name == "custom" else CUSTOM_SCHEME_TITLE
    scheme = create_custom_scheme(
        title, points, curves, [source_scheme.point_names[index] for index in retained_indices]
    )
    if source_scheme.anchors is not None:
        anchors = SurfacePoints(
            select_rows(source_scheme.anchors.vertex_indices, [0] * 3),
            select_rows(source_scheme.anchors.weights, [np.nan] * 3),
        )
        scheme = replace(scheme, anchors=anchors, is_silhouette=select_rows(source_scheme.is_silhouette, False))
    return Landmarks(scheme, points, select_rows(landmarks.is_manual, True), select_rows(landmarks.is_occluded, False))
