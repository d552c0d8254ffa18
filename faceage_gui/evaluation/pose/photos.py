"""Pose from real photos: the Pointing'04 set, within 45 degrees."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.ppls.head import learn_head
from faceage_gui.core.ppls.pictures import learn_pictures
from faceage_gui.io.images import read_photo
from faceage_gui.models.model_set import ModelSet
from faceage_gui.workflows.pose_estimation import estimate_pose
from faceage_gui.workflows.training.datasets import read_dataset

_MAX_ANGLE_DEGREES = 45


@dataclass(frozen=True, eq=False)
class _PoseSample:
    subject: str
    series: str
    path: Path
    angles: FloatArray
    points: FloatArray

    @property
    def is_in_range(self) -> bool:
        return bool(np.abs(self.angles).max() <= _MAX_ANGLE_DEGREES)


def run_photo_experiment(data_directory: Path, progress: Progress = ignore_progress) -> list[dict[str, Any]]:
    """Return mean errors against the nominal angles. Personal models train on one series and test on the other."""
    model_set = ModelSet()
    records, samples, in_range_count = read_dataset(data_directory, "pointing04"), [], 0
    for index, record in enumerate(records):
        progress(index / len(records), record.path.name)
        angles = np.array([-float(record.columns["pan"]), float(record.columns["tilt"]), 0.0])
        in_range_count += bool(np.abs(angles).max() <= _MAX_ANGLE_DEGREES)
        detections = model_set.detector.detect_faces(read_photo(record.path).image)
        if detections and detections[0].points is not None:
            samples.append(
                _PoseSample(record.subject, record.columns["series"], record.path, angles, detections[0].points)
            )

    def train_personal_estimator(training_samples: list[_PoseSample]) -> Callable[[_PoseSample], FloatArray]:
        models = {}
        for subject, series in {(sample.subject, sample.series) for sample in training_samples}:
            other_series = [
                sample for sample in training_samples if sample.subject == subject and sample.series != series
            ]
            poses, points = (
                np.array([sample.angles for sample in other_series]),
                np.array([sample.points[:, :2] for sample in other_series]),
            )
            models[subject, series] = learn_pictures(poses, points)
        return lambda sample: models[sample.subject, sample.series].analyse(sample.points)

    test_samples, head = [sample for sample in samples if sample.is_in_range], model_set.head
    mean_head_model = learn_head(head, head.shape.mean, Camera.from_framing((1, 1), Pose(), distance_mm=2000))
    estimators: dict[str, Callable[[_PoseSample], Any]] = {
        "own model, learnt within 45 degrees": train_personal_estimator(test_samples),
        "own model, learnt from the whole series": train_personal_estimator(samples),
        "no training, closed form (faceage pose)": lambda sample: astuple(
            estimate_pose(model_set, sample.path, ignore_sidecars=True)[0] or Pose()
        ),
        "no training, PPLS of the average head": lambda sample: astuple(mean_head_model.estimate_pose(sample.points)),
    }
    rows = []
    for system, estimate_angles in estimators.items():
        yaw, pitch, _ = (
            np.abs([estimate_angles(sample) - sample.angles for sample in test_samples]).mean(axis=0).round(3).tolist()
        )
        rows.append(
            {"system": system, "read": len(test_samples), "photos": in_range_count, "yaw_deg": yaw, "pitch_deg": pitch}
        )
    return rows
