"""Training examples: photos with their detections and published landmarks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.imaging.colour import convert_to_grey, to_uint8
from faceage_gui.io.images import read_photo
from faceage_gui.io.landmark_files import read_landmarks
from faceage_gui.models.model_set import ModelSet
from faceage_gui.workflows.training.datasets import read_dataset

_FACE_WIDTH_RANGE_PIXELS = (80, 260)
_LOG_ILLUMINATION_STD = 0.22
_ILLUMINATION_GRID_SHAPE = (6, 6)
_LOG_GAMMA_STD = 0.25
_LOG_GAIN_MEAN = -0.1  # of each channel
_LOG_GAIN_STD = 0.06
_MAX_NOISE_STD_LEVELS = 4
_GREY_PROBABILITY = 0.5


@dataclass(frozen=True, eq=False)
class TrainingExample:
    subject: str
    image: Image
    detection: Detection
    points: FloatArray


def read_examples(data_directory: Path, dataset_name: str, stride: int = 1) -> Iterator[TrainingExample]:
    """Yield every `stride`-th delineated photo of `dataset_name`, skipping those without a detected face mesh."""
    detector = ModelSet().detector
    records = [record for record in read_dataset(data_directory, dataset_name) if record.columns.get("landmarks")]
    for record in records[::stride]:
        image = read_photo(record.path).image
        points = read_landmarks(data_directory / dataset_name / record.columns["landmarks"])[0].points
        detections = detector.detect_faces(image)
        if detections and detections[0].points is not None:
            yield TrainingExample(record.subject, image, detections[0], points)


def degrade_image(example: TrainingExample, rng: np.random.Generator) -> Image:
    """Augment `example.image` with random blur, noise, uneven illumination and conversion to grey."""
    height, width = example.image.shape[:2]
    face_width = example.detection.box[2] - example.detection.box[0]
    scale = min(1.0, rng.uniform(*_FACE_WIDTH_RANGE_PIXELS) / face_width)
    downscaled = cv2.resize(example.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    coarse_illumination = rng.normal(0, _LOG_ILLUMINATION_STD, _ILLUMINATION_GRID_SHAPE)
    log_illumination = cv2.resize(coarse_illumination, downscaled.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    gamma = np.exp(rng.normal(0, _LOG_GAMMA_STD))
    gain = np.exp(log_illumination[..., None] + rng.normal(_LOG_GAIN_MEAN, _LOG_GAIN_STD, 3))
    levels = (downscaled / 255) ** gamma * gain
    downscaled = to_uint8(255 * levels + rng.normal(0, rng.uniform(0, _MAX_NOISE_STD_LEVELS), downscaled.shape))
    degraded = convert_to_grey(downscaled) if rng.random() < _GREY_PROBABILITY else downscaled
    return cv2.resize(degraded, (width, height), interpolation=cv2.INTER_CUBIC)
