"""The sample portrait: an average of several faces, with the detail lost in averaging restored."""

from pathlib import Path

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.geometry.transforms import align_generalised_procrustes
from faceage_gui.core.imaging.colour import to_uint8
from faceage_gui.core.imaging.filters import blur_gaussian, compute_signed_distance, lerp, make_pixel_grid, smoothstep
from faceage_gui.core.landmarks.morph import DelineatedImage, warp_face
from faceage_gui.io.images import read_photo
from faceage_gui.io.landmark_files import read_landmarks
from faceage_gui.workflows.training.datasets import read_dataset

SUBJECT_IDS = ("009", "019", "034", "064", "118", "124", "134", "144")
"""Subjects of London's training split whose hair is tied back, which averages cleanly. The first has a bare neck."""
IMAGE_SIZE = (800, 900)
_PUPIL_INDICES, _FACE_INDICES = [0, 1], slice(145)  # later points outline the head and neck
_PUPIL_DISTANCE_PIXELS, _EYE_Y_PIXELS = 168, 410
_BAND_SIGMAS_PIXELS = (0.7, 1.5, 3.0)
_FLOW_DISTANCE_RANGE_PIXELS = (6, -60)  # signed distance from the face's convex hull
_NECK_Y_RANGE_PIXELS = (_EYE_Y_PIXELS + 60, _EYE_Y_PIXELS + 130)
_FLOW_SIGMAS_PIXELS = (18.0, 12.0, 8.0, 6.0)
_FLOW_PATCH_PIXELS = 16
_DETAIL_GAIN = 1.15
_MAX_DETAIL_GAIN = 3
_ERROR_SIGMA_PIXELS = 2.0
_OUTLIER_THRESHOLD_LEVELS = 40
_NECK_OUTLIER_THRESHOLD_LEVELS = 21


def build_sample_portrait(data_directory: Path) -> Image:
    """Average the faces of `SUBJECT_IDS` from the London set in `data_directory`."""
    faces = [
        DelineatedImage(
            read_photo(record.path).image,
            read_landmarks(data_directory / "london" / record.columns["landmarks"])[0].points,
        )
        for record in read_dataset(data_directory, "london")
        if record.subject in SUBJECT_IDS and record.columns["landmarks"]
    ]
    if len(faces) < len(SUBJECT_IDS):
        raise FaceAgeError(
            f"{data_directory / 'london'} has delineated frontal photos of {len(faces)} of the required subjects; "
            f"expected {', '.join(SUBJECT_IDS)}"
        )
    mean_shape = align_generalised_procrustes(np.array([face.points for face in faces]))[1]
    left, right = mean_shape[_PUPIL_INDICES]
    eye_centre = (IMAGE_SIZE[0] / 2, _EYE_Y_PIXELS)
    mean_shape = (mean_shape - (left + right) / 2) * _PUPIL_DISTANCE_PIXELS / np.linalg.norm(right - left) + eye_centre
    images = [warp_face(face, mean_shape, IMAGE_SIZE) for face in faces]
    # Most ponytails hang on one side. Mirroring the last two faces makes them outliers on both sides.
    images[-2:] = [cv2.flip(image, 1) for image in images[-2:]]
    hull_points = cv2.convexHull(mean_shape[_FACE_INDICES].astype(np.int32))
    hull_mask = cv2.fillConvexPoly(np.zeros(IMAGE_SIZE[::-1], np.uint8), hull_points, (1,))
    flow_weight = smoothstep(compute_signed_distance(hull_mask > 0), *_FLOW_DISTANCE_RANGE_PIXELS)
    return compute_sharp_average(images, flow_weight)


def compute_sharp_average(faces: list[Image], flow_weight: FloatArray) -> Image:
    """Return the robust mean of the roughly aligned `faces`, with each frequency band at its mean local amplitude.

    Optical flow refines the alignment where `flow_weight` (H, W) is 1, that is, where no landmarks constrain it.
    """
    neck_weight = smoothstep(make_pixel_grid(flow_weight.shape)[..., 1], *_NECK_Y_RANGE_PIXELS)
    for flow_sigma in _FLOW_SIGMAS_PIXELS:
        target = to_uint8(lerp(np.median(faces, axis=0), faces[0].astype(float), neck_weight))
        flows = np.array([blur_gaussian(_compute_optical_flow(target, face), flow_sigma) for face in faces])
        flows -= flows.mean(axis=0) * (1 - neck_weight)[..., None]
        sample_coordinates = make_pixel_grid(flow_weight.shape) + flows * flow_weight[..., None]
        faces = [
            cv2.remap(
                face, coordinates[..., 0], coordinates[..., 1], cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE
            )
            for face, coordinates in zip(faces, sample_coordinates, strict=True)
        ]
    stack = np.array(faces, np.float32)
    weights = _compute_robust_weights(stack, neck_weight * smoothstep(flow_weight, 0, 0.03))
    average, finer = (stack * weights[..., None]).sum(axis=0), stack.mean(axis=3)
    for sigma in _BAND_SIGMAS_PIXELS:
        coarser = np.array([blur_gaussian(face, sigma) for face in finer])
        bands, finer = finer - coarser, coarser
        mean_amplitude = np.sum(weights * [blur_gaussian(np.abs(band), 3 * sigma) for band in bands], axis=0)
        band = (bands * weights).sum(axis=0)
        amplitude = blur_gaussian(np.abs(band), 3 * sigma) + 0.001
        gain = np.clip(_DETAIL_GAIN * mean_amplitude / (amplitude), 1, _MAX_DETAIL_GAIN)
        average += (band * (gain - 1))[..., None]
    return to_uint8(average)


def _compute_robust_weights(stack: FloatArray, first_face_weight: FloatArray) -> FloatArray:
    """Return (S, H, W) weights that reject outliers, such as a ponytail.

    The reference is the median of `stack`, or its first face where `first_face_weight` (H, W) is 1.
    """
    reference = lerp(np.median(stack, axis=0), stack[0], first_face_weight)
    squared_error = np.array(
        [blur_gaussian(((face - reference) ** 2).mean(axis=2), _ERROR_SIGMA_PIXELS) for face in stack]
    )
    threshold = lerp(
        np.float32(_OUTLIER_THRESHOLD_LEVELS), np.float32(_NECK_OUTLIER_THRESHOLD_LEVELS), first_face_weight
    )
    weights = 1 / (1 + (squared_error / threshold**2) ** 4)
    return weights / weights.sum(axis=0)


def _compute_optical_flow(target: Image, face: Image) -> FloatArray:
    """Return the (H, W, 2) optical flow from `target` to `face`, in pixels."""
    flow_estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow_estimator.setPatchSize(_FLOW_PATCH_PIXELS)
    target_grey, face_grey = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (target, face))
    return flow_estimator.calc(target_grey, face_grey, np.zeros((*target_grey.shape, 2), np.float32))
