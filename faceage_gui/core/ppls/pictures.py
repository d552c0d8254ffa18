"""PPLS training from photos and their landmarks, without a 3D model."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image, IndexArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.geometry.transforms import compute_mean_shape
from faceage_gui.core.imaging.crop import OrientedCrop
from faceage_gui.core.ppls.gabor import VIEW_SIZE_PX, compute_jets
from faceage_gui.core.ppls.head import LANDMARK_INDICES, learn_views
from faceage_gui.core.ppls.model import PoseModel
from faceage_gui.core.ppls.pose_sampling import cluster_poses
from faceage_gui.core.ppls.settings import PICTURES, PplsSetting
from faceage_gui.core.ppls.shape import MIN_LANDMARK_COUNT
from faceage_gui.core.ppls.views import Views

_RMS_RADIUS_PX = 24.0
"""RMS distance of a view's landmarks from their centroid, approximately that of a rendered view."""
_MAX_LANDMARK_COUNT = 70
_IMPUTATION_ITERATION_COUNT = 5


def learn_pictures(
    angles: FloatArray, points: FloatArray, photos: Iterable[Image] | None = None, setting: PplsSetting = PICTURES
) -> PoseModel:
    """Train from M photos' `angles` (M, 3) and `points` (M, N, 2), NaN where occluded; `photos` adds texture."""
    pose_clusters = cluster_poses(angles)
    landmark_indices = _select_landmarks(points)
    shapes = points[:, landmark_indices]
    is_occluded: BoolArray = ~np.asarray(np.isfinite(shapes).all(axis=2))
    for photo_number, shape in enumerate(np.where(is_occluded[..., None], np.nan, shapes), 1):
        if np.isfinite(shape[:, 0]).sum() < MIN_LANDMARK_COUNT or not np.nanstd(shape, axis=0).any():
            raise FaceAgeError(f"picture {photo_number} shows fewer than {MIN_LANDMARK_COUNT} separate landmarks")
    centroids, scales = _estimate_normalisation(shapes, is_occluded)
    view_points = (shapes - centroids[:, None]) * scales[:, None, None] + (VIEW_SIZE_PX - 1) / 2
    jets = None
    if photos is not None:
        crops = (
            cv2.cvtColor(
                OrientedCrop(x, y, VIEW_SIZE_PX / scale, VIEW_SIZE_PX).extract_image(photo), cv2.COLOR_RGB2GRAY
            )
            for photo, (x, y), scale in zip(photos, centroids, scales, strict=True)
        )
        jets = np.array(
            [
                compute_jets(crop, shape.clip(0, VIEW_SIZE_PX - 1))
                for crop, shape in zip(crops, view_points, strict=True)
            ]
        )
    model = learn_views(pose_clusters, Views(view_points, is_occluded, jets), setting)
    return replace(model, scheme_point_count=points.shape[1], landmark_indices=landmark_indices)


def _select_landmarks(points: FloatArray) -> IndexArray:
    """Return the landmark indices to train on: those visible at least once, subsampled evenly if dense."""
    visible_indices = np.flatnonzero(np.isfinite(points).all(axis=2).any(axis=0))
    if not len(visible_indices):
        raise FaceAgeError("every landmark is hidden in every picture")
    if len(visible_indices) == face_mesh_indices.POINT_COUNT:
        return LANDMARK_INDICES
    return visible_indices[:: -(-len(visible_indices) // _MAX_LANDMARK_COUNT)]


def _estimate_normalisation(shapes: FloatArray, is_occluded: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Return each shape's centroid (M, 2) and scale (M,), imputing occluded points from the mean shape."""
    shapes = np.where(is_occluded[..., None], np.nan, shapes)
    imputed = shapes
    for _ in range(_IMPUTATION_ITERATION_COUNT):
        centroids = np.nanmean(imputed, axis=1)
        scales = _RMS_RADIUS_PX / np.sqrt(np.nanvar(imputed, axis=1).sum(axis=1))
        mean = compute_mean_shape((shapes - centroids[:, None]) * scales[:, None, None])
        imputed = np.where(is_occluded[..., None], mean / scales[:, None, None] + centroids[:, None], shapes)
    return centroids, scales
