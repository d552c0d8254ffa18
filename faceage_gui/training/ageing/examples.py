"""Training examples: photos of known age warped to the reference frame, with their nuisance attributes."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay

from faceage_gui.core.ageing.appearance.reference_frame import (
    EYE_CORNER_POSITIONS,
    FRAME_SHAPE,
    MESH_POINT_COUNT,
    ReferenceFrame,
    append_boundary_points,
)
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.geometry import transforms
from faceage_gui.core.imaging.colour import log_to_opponent, to_log
from faceage_gui.core.imaging.filters import blur_gaussian, make_pixel_grid, smoothstep
from faceage_gui.io.images import read_photo
from faceage_gui.models.model_set import ModelSet
from faceage_gui.workflows.training.dataset_processor import DatasetProcessor, PhotoFeatures
from faceage_gui.workflows.training.datasets import PhotoRecord, is_tight_crop, read_dataset

_GROUPS = {"white": 0, "black": 1, "asian": 2, "east asian": 2, "east_asian": 2, "southeast asian": 2, "indian": 3}
_OTHER_GROUP = 4
_LIP_GAP_PX = 0.8
_WEBP_QUALITY = 92
_EYE_REGION = np.s_[62:90, 30:146]
_SHARPNESS_SIGMAS_PX = (0.9, 1.5, 3.5)  # the high-pass filter, then the two of the band-pass filter
_BRIDGE_SIGMA_PX, _BRIDGE_TOP_PX, _BRIDGE_BOTTOM_PX, _BRIDGE_HALF_WIDTH_PX = 0.8, 10, 16, 6
_SPECTACLE_GRADIENT_RANGE = (0.04, 0.12)
_LIGHT_SAMPLE_STRIDE = 9
_MAX_YAW_DEGREES, _MIN_PITCH_DEGREES, _MAX_PITCH_DEGREES = 25, -14, 28
_MIN_VISIBLE_FRACTION, _MIN_LOG_CHROMA, _MIN_LOG_SHARPNESS = 0.65, 0.08, -1.55
_MOUTH_GROWTH_YEARS = 8
_MAX_Z_SCORE = 3
_MIN_EXAMPLE_WEIGHT, _LOG_SHARPNESS_WEIGHT_RANGE, _STUDIO_EXTRA_WEIGHT = 0.2, (-1.35, -0.7), 2


@dataclass(frozen=True, eq=False)
class TrainingExamples:
    """encoded_images: `ReferenceFrame.warp_to_frame` outputs as WebP bytes. ages, is_male: (N,).

    attributes: (N, T) what ageing must preserve, each of about unit variance. weights: (N,) sampling weights.
    """

    encoded_images: list[NDArray[np.uint8]]
    ages: FloatArray
    is_male: FloatArray
    attributes: FloatArray
    weights: FloatArray


def read_cross_sectional_records(data_directory: Path) -> list[PhotoRecord]:
    """Return the training split's frontal photos of known age and sex. FG-NET is held out."""
    records = [record for name in ("london", "fairface", "utkface") for record in read_dataset(data_directory, name)]
    return [r for r in records if r.age and r.sex and not r.is_test_split and r.columns.get("view", "front") == "front"]


def prepare_examples(data_directory: Path, processor: DatasetProcessor) -> tuple[ReferenceFrame, TrainingExamples]:
    records = read_cross_sectional_records(data_directory)

    def detect_face(record: PhotoRecord) -> Detection:
        return processor.detect_face(record, read_photo(record.path).image, is_tight_crop(record))

    neutral_records = [record for record in records if record.columns.get("expression") == "neutral"]
    features = processor.map_records(
        "Computing the reference frame",
        neutral_records,
        lambda record: {"points": np.asarray(detect_face(record).points)},
    )
    frame = _fit_reference_frame(np.stack([row["points"][:MESH_POINT_COUNT, :2] for _, row in features]))

    def get_features(record: PhotoRecord) -> PhotoFeatures:
        return processor.get_or_compute(
            "reference_frames",
            record,
            frame.mean_points.sum(),
            lambda: _compute_features(frame, record.path, detect_face(record)),
        )

    usable_photos = [
        (record, features)
        for record, features in processor.map_records("Warping the photos", records, get_features)
        if _is_usable(features)
    ]
    return frame, _build_examples([record for record, _ in usable_photos], [features for _, features in usable_photos])


def _fit_reference_frame(points: FloatArray) -> ReferenceFrame:
    _, mean = transforms.align_generalised_procrustes(points.astype(np.float64))
    similarity = transforms.estimate_similarity_2d(mean[face_mesh_indices.OUTER_EYE_CORNERS], EYE_CORNER_POSITIONS)
    mean_points = transforms.apply_affine(mean, similarity)
    mean_points[face_mesh_indices.INNER_LIPS[1:10], 1] -= _LIP_GAP_PX  # leaves an area for the teeth
    mean_points[face_mesh_indices.INNER_LIPS[11:], 1] += _LIP_GAP_PX
    return ReferenceFrame(
        mean_points.round(2), Delaunay(append_boundary_points(mean_points)).simplices.astype(np.int32)
    )


def _compute_features(frame: ReferenceFrame, path: Path, detection: Detection) -> PhotoFeatures:
    """Warp the photo at `path` and measure its attributes. The keys are stored in the on-disk cache."""
    image, points = read_photo(path).image, np.asarray(detection.points)
    face = frame.warp_to_frame(image, points, ModelSet().parser.parse_face(image, detection.box, detection.keypoints))
    log_colour, is_visible = to_log(np.ascontiguousarray(face[..., :3])), face[..., 3] > 0
    tone = frame.compute_skin_tone(log_colour, is_visible)
    luminance = np.ascontiguousarray(log_to_opponent(log_colour - tone)[..., 0])
    fine, medium, coarse = (blur_gaussian(luminance, sigma) for sigma in _SHARPNESS_SIGMAS_PX)
    x, y = np.rint(frame.mean_points[face_mesh_indices.NASION]).astype(int)
    bridge_region = np.s_[
        y - _BRIDGE_TOP_PX : y + _BRIDGE_BOTTOM_PX, x - _BRIDGE_HALF_WIDTH_PX : x + _BRIDGE_HALF_WIDTH_PX
    ]
    bridge = blur_gaussian(luminance, _BRIDGE_SIGMA_PX)[bridge_region].mean(axis=1)
    plane_design = np.column_stack(
        [make_pixel_grid(FRAME_SHAPE)[is_visible] / (FRAME_SHAPE[1] // 2) - 1, np.ones(is_visible.sum())]
    )
    stride = _LIGHT_SAMPLE_STRIDE
    plane = np.linalg.lstsq(plane_design[::stride], luminance[is_visible][::stride])[0]
    x_axis = np.subtract(*points[face_mesh_indices.OUTER_EYE_CORNERS[::-1]])
    y_axis = points[face_mesh_indices.CHIN] - points[face_mesh_indices.FOREHEAD]
    eye_distance = np.linalg.norm(x_axis)
    face[..., 3] |= 1  # WebP discards the colour of fully transparent pixels
    features = {
        "picture": cv2.imencode(".webp", face[..., [2, 1, 0, 3]], [cv2.IMWRITE_WEBP_QUALITY, _WEBP_QUALITY])[1].ravel(),
        "seen": is_visible.sum() / frame.face_mask.sum(),
        "sharpness": np.log((luminance - fine)[_EYE_REGION].std() / (medium - coarse)[_EYE_REGION].std()),
        "spectacles": smoothstep(np.abs(np.diff(bridge)).max(), *_SPECTACLE_GRADIENT_RANGE),
        "light": plane[:2],
        "turn": np.degrees(np.arcsin([x_axis[2] / eye_distance, y_axis[2] / np.linalg.norm(y_axis)])),
        "mouth": [
            np.linalg.norm(np.subtract(*points[pair])) / eye_distance
            for pair in (face_mesh_indices.LIP_CENTRES, face_mesh_indices.MOUTH_CORNERS)
        ],
        "tone": [tone.mean(), tone[0] - tone[2]],
    }
    return {name: np.asarray(value) for name, value in features.items()}


def _is_usable(features: PhotoFeatures) -> bool:
    """Return whether the face is frontal, mostly unoccluded, in colour and sharp enough."""
    yaw, pitch = features["turn"]
    is_frontal = abs(yaw) < _MAX_YAW_DEGREES and _MIN_PITCH_DEGREES < pitch < _MAX_PITCH_DEGREES
    is_visible, is_colour = features["seen"] > _MIN_VISIBLE_FRACTION, features["tone"][1] > _MIN_LOG_CHROMA
    return bool(is_frontal and is_visible and is_colour and features["sharpness"] > _MIN_LOG_SHARPNESS)


def _build_examples(records: list[PhotoRecord], features: list[PhotoFeatures]) -> TrainingExamples:
    def stack_feature(name: str) -> FloatArray:
        return np.array([row[name] for row in features]).reshape(len(features), -1)

    ages = np.array([record.age for record in records], float)
    names = [record.columns.get("race", record.columns.get("ethnicity", "")).lower() for record in records]
    group = np.array([_GROUPS.get(name, _OTHER_GROUP) for name in names])
    mouth = stack_feature("mouth")
    age_design = np.column_stack([np.exp(-ages / _MOUTH_GROWTH_YEARS), np.ones(len(ages))])
    # Regress age out of the mouth's width, so that it measures expression alone.
    mouth[:, 1] -= age_design @ np.linalg.lstsq(age_design, mouth[:, 1])[0]
    light_slope, pose = stack_feature("light"), stack_feature("turn")
    antisymmetric = np.hstack([light_slope[:, :1], pose[:, :1]])
    symmetric = np.hstack([light_slope[:, 1:], pose[:, 1:], stack_feature("sharpness"), stack_feature("tone"), mouth])
    scores = np.hstack(
        [antisymmetric / antisymmetric.std(axis=0), (symmetric - symmetric.mean(axis=0)) / symmetric.std(axis=0)]
    )
    scores = scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
    # The first two columns change sign under a horizontal flip.
    attributes = np.hstack([scores, 2 * stack_feature("spectacles"), 2 * np.eye(_OTHER_GROUP + 1)[group]])
    is_studio = np.array(["expression" in record.columns for record in records])
    sharpness_weights = _MIN_EXAMPLE_WEIGHT + smoothstep(stack_feature("sharpness")[:, 0], *_LOG_SHARPNESS_WEIGHT_RANGE)
    weights = sharpness_weights * (1 + (group == _GROUPS["black"])) * (1 + _STUDIO_EXTRA_WEIGHT * is_studio)
    is_male = np.array([record.sex == "m" for record in records], float)
    return TrainingExamples([row["picture"] for row in features], ages, is_male, attributes, weights)
