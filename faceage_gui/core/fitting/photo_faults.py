"""Tests of a fitted view's photo: whether the face is cut off, covered or blurred."""

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, Image
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.fitting.face_samples import FaceSamples, correlate_columns, subtract_trend
from faceage_gui.core.fitting.parameters import ViewGeometry
from faceage_gui.core.imaging.crop import OrientedCrop
from faceage_gui.core.parsing.classes import FaceClass

_MAX_OUTSIDE_FRACTION = 0.2
_MAX_OBJECT_FRACTION = 0.07
_MID_FACE_HEIGHTS_MM, _MID_FACE_HALF_WIDTH_MM = (-20, 15), 50
_MAX_MID_FACE_HAIR_FRACTION = 0.25
"""Fringes, hats and beards leave the nose and cheeks visible."""
_FEATURE_ELLIPSES = (
    (face_mesh_indices.PUPILS[0], 3, (24, 20)),
    (face_mesh_indices.PUPILS[1], 3, (24, 20)),
    (face_mesh_indices.SUBNASALE, 6, (24, 16)),
    (face_mesh_indices.LIP_CENTRES[0], 0, (34, 16)),
)
"""The landmark, the height of the centre above it, and the radii, in mm."""
_MIN_FEATURE_DEPTH_MM = 50
_MIN_FEATURE_SAMPLE_COUNT = 20
_MIN_FEATURE_VIEW_COSINE = 0.35
_MAX_WORN_FRACTION = 0.3
"""A feature with more hair, beard, headwear or eyewear than this is not tested."""
_TYPICAL_CORRELATION = 0.75
_MIN_FEATURE_CORRELATION = 0.35
"""For the mean of the two lowest: hard light often hides one feature."""
_MIN_RELATIVE_CONTRAST = 0.12
"""Of a feature in the photo, relative to the model and to the other features."""
_BLUR_CROP_CENTRE_MM, _BLUR_CROP_SIDE_MM = np.array([0.0, -5.0, 95.0]), 110
_BLUR_SIGMAS_MM = (1, 2, 4)
_EDGE_PERCENTILE = 97
_MIN_SHARPNESS = 0.43
"""Reached by a Gaussian blur of about 2.3 mm."""


def find_cut_off_samples(samples: FaceSamples) -> BoolArray | None:
    """Return the (F,) mask of the samples outside the photo, if they are too many."""
    is_outside = ~samples.is_in_photo
    return is_outside if samples.image_areas @ is_outside > _MAX_OUTSIDE_FRACTION else None


def find_covered_samples(samples: FaceSamples) -> BoolArray | None:
    """Return the (F,) mask of the samples that the parsing shows to be covered, if they are too many."""
    areas = samples.image_areas * samples.is_in_photo
    is_object = (samples.sum_probabilities(FaceClass.CLOTHES, FaceClass.BACKGROUND) > 0.5) & (areas > 0)
    if areas @ is_object > _MAX_OBJECT_FRACTION:
        return is_object
    x, y, _ = samples.positions.T
    is_mid_face = (abs(x) < _MID_FACE_HALF_WIDTH_MM) & (y > _MID_FACE_HEIGHTS_MM[0]) & (y < _MID_FACE_HEIGHTS_MM[1])
    is_hidden = (samples.sum_probabilities(FaceClass.HAIR, FaceClass.HEADWEAR) > 0.5) & (areas > 0) | is_object
    if areas @ (is_hidden & is_mid_face) > _MAX_MID_FACE_HAIR_FRACTION * (areas @ is_mid_face):
        return is_hidden
    return None


def find_missing_features(samples: FaceSamples) -> BoolArray | None:
    """Return the (F,) mask of the eyes, nose or mouth that the photo lacks, as under a hand, which is parsed as skin.

    A feature is present if the photo correlates with the model in brightness or in redness, and is not uniform.
    """
    positions, areas = samples.positions, samples.image_areas * samples.is_in_photo
    worn = samples.sum_probabilities(FaceClass.HAIR, FaceClass.BEARD, FaceClass.HEADWEAR, FaceClass.EYEWEAR)
    masks = np.zeros((len(_FEATURE_ELLIPSES), len(positions)), bool)
    correlations, contrasts = np.full(len(masks), _TYPICAL_CORRELATION), np.full(len(masks), np.nan)
    for index, (landmark_index, height_mm, radii_mm) in enumerate(_FEATURE_ELLIPSES):
        offsets = positions[:, :2] - samples.geometry.basis.landmarks[landmark_index, :2] - (0, height_mm)
        is_feature = (((offsets / radii_mm) ** 2).sum(axis=1) < 1) & (positions[:, 2] > _MIN_FEATURE_DEPTH_MM)
        view_cosine = np.average(samples.view_cosine[is_feature], weights=samples.surface_areas[is_feature])
        mask = is_feature & (areas > 0)
        if (
            mask.sum() < _MIN_FEATURE_SAMPLE_COUNT
            or view_cosine < _MIN_FEATURE_VIEW_COSINE
            or worn[is_feature].mean() > _MAX_WORN_FRACTION
        ):
            continue
        design, weights = np.column_stack([np.ones(mask.sum()), offsets[mask]]), areas[mask]
        observed = subtract_trend(samples.observed[mask], design, weights)
        predicted = subtract_trend(samples.predicted[mask], design, weights)
        masks[index] = mask
        correlations[index] = correlate_columns(observed, predicted, weights)[: 1 + samples.has_chroma].max()
        contrasts[index] = np.sqrt(weights @ observed[:, 0] ** 2 / (weights @ predicted[:, 0] ** 2 + 1e-18))
    is_missing = contrasts < _MIN_RELATIVE_CONTRAST * min(1.0, np.nanmax(contrasts, initial=0.0))
    if np.sort(correlations)[:2].mean() < _MIN_FEATURE_CORRELATION:
        is_missing |= correlations < _MIN_FEATURE_CORRELATION
    return masks[is_missing].any(axis=0) if is_missing.any() else None


def is_blurred(image: Image, geometry: ViewGeometry) -> bool:
    """Compare the strongest edges of the central face in two frequency bands, which is independent of contrast."""
    centre = geometry.camera.project_points(_BLUR_CROP_CENTRE_MM)
    crop = OrientedCrop.from_centre(centre, _BLUR_CROP_SIDE_MM * geometry.pixels_per_mm, _BLUR_CROP_SIDE_MM)
    grey = cv2.cvtColor(crop.extract_image(image), cv2.COLOR_RGB2GRAY).astype(np.float32)
    bands = np.diff([cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in _BLUR_SIGMAS_MM], axis=0)
    fine, coarse = np.percentile(abs(bands), _EDGE_PERCENTILE, axis=(1, 2))
    return bool(fine < _MIN_SHARPNESS * coarse)
