"""Closed-form pose estimation with no training, by weighted Procrustes alignment of the mean head."""

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.geometry.transforms import estimate_similarity_transform
from faceage_gui.core.head.model import HeadModel


def estimate_pose_closed_form(model: HeadModel, points: FloatArray) -> Pose:
    """Estimate the rotation that aligns the mean head with a `Detection`'s `points` (478, 3)."""
    mean_landmarks = model.landmark_embedding.interpolate_values(model.shape.mean)
    is_embedded = np.isfinite(mean_landmarks).all(axis=1)
    target = points[is_embedded] * (1, -1, -1)  # image axes to head axes
    weights = model.landmark_noise_std[is_embedded] ** -2.0
    return Pose.from_rotation(estimate_similarity_transform(mean_landmarks[is_embedded], target, weights)[1])
