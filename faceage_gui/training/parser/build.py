"""The whole recipe for `parser.onnx`, from prepared samples."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.training.parser.dataset import Dataset
from faceage_gui.training.parser.loop import (
    Schedule,
    compute_f1_scores,
    fill_unknown_labels,
    train_student,
    train_student_on_masks,
    train_teacher,
)
from faceage_gui.training.parser.networks import Student, Teacher
from faceage_gui.training.parser.samples import Sample


class ParserTrainer:
    """Trains on the `samples` that are not held out, on the GPU if there is one."""

    def __init__(self, samples: Sequence[Sample], progress: Progress = ignore_progress) -> None:
        training = [sample for sample in samples if not sample.is_validation]
        validation = [sample for sample in samples if sample.is_validation]
        if not (training and validation):
            raise FaceAgeError(
                f"{len(training)} training and {len(validation)} validation photos; expected some of each"
            )
        torch.manual_seed(0)
        torch.backends.cudnn.benchmark = True
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._progress = progress
        with self._device:
            self._training, self._validation = Dataset(training), Dataset(validation)

    def train_teacher(self, backbone_weights: Mapping[str, Tensor], schedule: Schedule) -> Teacher:
        """Return the teacher, fine-tuned from the DINOv2 state dictionary `backbone_weights`."""
        teacher = Teacher(backbone_weights).to(self._device)
        with self._device:
            return train_teacher(teacher, self._training, schedule, self._progress)

    def train_student(
        self, backbone_weights: Mapping[str, Tensor], teacher: Teacher | None, schedule: Schedule
    ) -> Student:
        """Return the student, trained from the MobileNetV3 `backbone_weights`; on the masks alone without `teacher`."""
        student = Student(backbone_weights).to(self._device)
        with self._device:
            if teacher is None:
                return train_student_on_masks(student, self._training, schedule, self._progress)
            fill_unknown_labels(teacher, self._training, schedule.batch_size)
            return train_student(student, teacher, self._training, schedule, self._progress)

    def validate_network(self, network: nn.Module) -> dict[str, float]:
        """Return the pooled F1 of `network` on the held-out photos, by class name."""
        with self._device:
            scores = compute_f1_scores(network, self._validation, batch_size=8)
        return {face_class.name.lower(): scores[face_class] for face_class in FaceClass}
