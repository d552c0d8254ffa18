"""Fine-tuning of the teacher, and its distillation into the student, on torch's default device."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.parsing.classes import CLASS_COUNT, UNKNOWN_LABEL
from faceage_gui.core.parsing.crop import FACE_CENTRE, OUTPUT_STRIDE, normalise_image
from faceage_gui.training.parser.dataset import CLASSES, RGB, Dataset
from faceage_gui.training.parser.degradation import degrade_images
from faceage_gui.training.parser.networks import FEATURE_STRIDE, Student, Teacher
from faceage_gui.training.parser.random_fields import compute_input_coordinates
from faceage_gui.training.parser.scenes import compose_scenes

_CLASS_WEIGHTS = (1.0, 1.0, 1.2, 1.6, 1.5, 1.5, 1.0)
_BATCHES_PER_COMPOSITION = 4
"""Scenes are composed for several batches at once, which amortises kernel launches."""
_STUDENT_REPEAT_COUNT = 2
"""The student sees each scene this often, degraded differently: composing and labelling it cost more than a step."""
_WINDOW_SIZE = 224
_TEACHER_WEIGHT = 0.5
_DICE_WEIGHT, _TOKEN_WEIGHT = 0.3, 0.4
_WARM_UP_FRACTION = 0.03
_EMA_DECAY = 0.998
_LOG_INTERVAL_STEPS = 50

type Batch = tuple[Tensor, ...]


@dataclass(frozen=True)
class Schedule:
    """Training ends after `step_count` steps or `seconds`, whichever is first, and the learning rate follows."""

    step_count: int
    batch_size: int
    seconds: float = math.inf


def train_teacher(
    teacher: Teacher, dataset: Dataset, schedule: Schedule, progress: Progress = ignore_progress
) -> Teacher:
    """Fine-tune `teacher` on the masks, and return the moving average of its weights."""
    class_weights = torch.tensor(_CLASS_WEIGHTS).view(1, -1, 1, 1)

    def generate_batches() -> Iterator[Batch]:
        while True:
            layers, coverage = compose_scenes(dataset, schedule.batch_size * _BATCHES_PER_COMPOSITION)
            images = _create_input(degrade_images(layers[:, RGB]), coverage)
            targets = functional.avg_pool2d(layers[:, CLASSES] * coverage, OUTPUT_STRIDE)
            yield from zip(images.split(schedule.batch_size), targets.split(schedule.batch_size), strict=True)

    def compute_loss(images: Tensor, targets: Tensor) -> Tensor:
        return _compute_segmentation_loss(teacher(images), targets, class_weights)

    def get_learning_rate(name: str) -> float:
        """Early blocks change least, which preserves what pretraining learnt of real photos."""
        if name.startswith("encoder.blocks."):
            return 6e-5 * 0.8 ** (11 - int(name.split(".")[2]))
        return 4e-6 if name.startswith("encoder.") else 1.5e-3

    return _optimise_network(teacher, compute_loss, generate_batches(), get_learning_rate, schedule, progress)


@torch.no_grad()
def fill_unknown_labels(teacher: Teacher, dataset: Dataset, batch_size: int) -> None:
    """Replace the unknown labels of `dataset`, whole photos included, with the predictions of `teacher`."""
    for images, labels in zip(dataset.images.split(batch_size), dataset.labels.split(batch_size), strict=True):
        with _create_autocast_context():
            logits = teacher(_create_input(images / 255, 1.0))
        predicted = functional.interpolate(logits.float(), size=labels.shape[2:], mode="bilinear").argmax(1, True)
        labels.copy_(torch.where(labels == UNKNOWN_LABEL, predicted, labels))
    dataset.has_mask.fill_(True)


def train_student(
    student: Student, teacher: Teacher, dataset: Dataset, schedule: Schedule, progress: Progress = ignore_progress
) -> Student:
    """Train `student` on degraded scenes, against the masks and the output of `teacher` for the clean scenes."""
    class_weights = torch.tensor(_CLASS_WEIGHTS).view(1, -1, 1, 1)

    def generate_batches() -> Iterator[Batch]:
        while True:
            layers, coverage = compose_scenes(dataset, schedule.batch_size * _BATCHES_PER_COMPOSITION)
            with torch.no_grad(), _create_autocast_context():
                logits, tokens = teacher.predict_with_tokens(_create_input(layers[:, RGB], coverage))
            labels = functional.avg_pool2d(layers[:, CLASSES], OUTPUT_STRIDE) * (1 - _TEACHER_WEIGHT)
            targets = labels + logits.float().softmax(1) * (1 - labels.sum(1, keepdim=True))
            targets = (targets * functional.avg_pool2d(coverage, OUTPUT_STRIDE)).contiguous()
            token_weights = functional.avg_pool2d(coverage, FEATURE_STRIDE)
            tokens = functional.normalize(tokens.float(), dim=1) * token_weights
            for _ in range(_STUDENT_REPEAT_COUNT):
                images = _create_input(degrade_images(layers[:, RGB]), coverage)
                yield from zip(*(part.split(schedule.batch_size) for part in (images, targets, tokens)), strict=True)

    def compute_loss(images: Tensor, targets: Tensor, tokens: Tensor) -> Tensor:
        pyramid = student.encode_pyramid(images)
        similarity = (functional.normalize(student.predict_tokens(pyramid).float(), dim=1) * tokens).sum(1)
        token_loss = (tokens.norm(dim=1) - similarity).mean()
        return _compute_segmentation_loss(student.decoder(pyramid), targets, class_weights) + _TOKEN_WEIGHT * token_loss

    loss_function = torch.compile(compute_loss, mode="reduce-overhead") if _is_cuda() else compute_loss
    return _optimise_network(student, loss_function, generate_batches(), _get_student_learning_rate, schedule, progress)


def train_student_on_masks(
    student: Student, dataset: Dataset, schedule: Schedule, progress: Progress = ignore_progress
) -> Student:
    """Train `student` with no teacher, on windows of the scenes: on a CPU, the teacher would take most of the time."""
    class_weights = torch.tensor(_CLASS_WEIGHTS).view(1, -1, 1, 1)

    def generate_batches() -> Iterator[Batch]:
        while True:
            scenes = torch.cat(compose_scenes(dataset, schedule.batch_size * _BATCHES_PER_COMPOSITION), dim=1)
            for _ in range(_STUDENT_REPEAT_COUNT):
                windows = torch.stack([_extract_window(scenes[index]) for index in torch.randperm(len(scenes))])
                coverage = windows[:, -1:]
                images = _create_input(degrade_images(windows[:, RGB]), coverage)
                targets = functional.avg_pool2d(windows[:, CLASSES] * coverage, OUTPUT_STRIDE)
                yield from zip(images.split(schedule.batch_size), targets.split(schedule.batch_size), strict=True)

    def compute_loss(images: Tensor, targets: Tensor) -> Tensor:
        return _compute_segmentation_loss(student(images), targets, class_weights)

    return _optimise_network(student, compute_loss, generate_batches(), _get_student_learning_rate, schedule, progress)


@torch.no_grad()
def compute_f1_scores(network: nn.Module, dataset: Dataset, batch_size: int) -> list[float]:
    """Return the pooled F1 of each class over the unaugmented crops of `dataset`."""
    confusion = torch.zeros(CLASS_COUNT**2)
    for indices in torch.arange(len(dataset.labels)).split(batch_size):
        layers, coverage = dataset.render_layers(indices, compute_input_coordinates())
        with _create_autocast_context():
            logits = network(_create_input(layers[:, RGB], coverage))
        predicted = functional.interpolate(logits.float(), size=layers.shape[2:], mode="bilinear").argmax(1)
        fractions, expected = (layers[:, CLASSES] * coverage).max(1)
        confusion += (expected * CLASS_COUNT + predicted)[fractions > 0.5].bincount(minlength=CLASS_COUNT**2)
    confusion = confusion.view(CLASS_COUNT, CLASS_COUNT)
    return (2 * confusion.diag() / (confusion.sum(0) + confusion.sum(1))).tolist()


def _get_student_learning_rate(name: str) -> float:
    return 1e-3 if name.startswith("encoder.") else 3e-3


def _extract_window(scene: Tensor) -> Tensor:
    """Return a random square of `scene` (C, H, W), mostly near the face."""
    origin = torch.tensor(FACE_CENTRE) - _WINDOW_SIZE / 2 + 28 * torch.randn(2)
    left, top = origin.minimum(torch.tensor(scene.shape[:0:-1]) - _WINDOW_SIZE).clamp(min=0).int().tolist()
    return scene[:, top : top + _WINDOW_SIZE, left : left + _WINDOW_SIZE]


def _is_cuda() -> bool:
    return torch.empty(0).is_cuda


def _create_autocast_context() -> torch.autocast:
    return torch.autocast("cuda", torch.bfloat16, enabled=_is_cuda())


def _create_input(rgb: Tensor, coverage: Tensor | float) -> Tensor:
    return (normalise_image(rgb * 255) * coverage).contiguous(memory_format=torch.channels_last)


def _compute_segmentation_loss(logits: Tensor, targets: Tensor, class_weights: Tensor) -> Tensor:
    """Return cross-entropy plus Dice loss, pooled over the batch. Pixels whose `targets` sum to 0 are ignored."""
    log_probabilities = logits.float().log_softmax(1)
    cross_entropy = -(log_probabilities * targets * class_weights).sum() / targets.sum().clamp(min=1)
    probabilities = log_probabilities.exp() * targets.sum(1, keepdim=True)
    overlap, total = (
        (probabilities * targets).sum((0, 2, 3)),
        (probabilities.square() + targets.square()).sum((0, 2, 3)),
    )
    return cross_entropy + _DICE_WEIGHT * (1 - (2 * overlap + 100) / (total + 100)).mean()


def _optimise_network[Network: nn.Module](
    network: Network,
    compute_loss: Callable[..., Tensor],
    batches: Iterator[Batch],
    get_learning_rate: Callable[[str], float],
    schedule: Schedule,
    progress: Progress,
) -> Network:
    """Run AdamW with warm-up and linear decay, and return the moving average of `network`, in evaluation mode."""
    network.to(memory_format=torch.channels_last).train()
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        groups.setdefault((get_learning_rate(name), 0.05 if parameter.ndim > 1 else 0.0), []).append(parameter)
    optimiser = torch.optim.AdamW(
        [{"params": group, "peak_lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()],
        betas=(0.9, 0.99),
        fused=_is_cuda(),
    )
    average = copy.deepcopy(network).eval().requires_grad_(False)
    averaged_state, current_state, parameters = (
        _get_float_state(average),
        _get_float_state(network),
        [*network.parameters()],
    )

    start_time = time.monotonic()
    for step, batch in enumerate(batches):
        fraction = max(
            step / schedule.step_count, (time.monotonic() - start_time) / schedule.seconds if step > 1 else 0
        )
        if fraction >= 1:
            break
        for group in optimiser.param_groups:
            group["lr"] = group["peak_lr"] * min(0.02 + fraction / _WARM_UP_FRACTION, 1 - fraction)
        with _create_autocast_context():
            loss = compute_loss(*batch)
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 2.0)
        optimiser.step()
        optimiser.zero_grad()
        torch._foreach_lerp_(averaged_state, current_state, max(1 - _EMA_DECAY, 9 / (9 + step)))
        if step % _LOG_INTERVAL_STEPS == 0 or not _is_cuda():
            progress(fraction, f"{type(network).__name__}, step {step}, loss {loss.item():.4f}")
        if step == 0:  # compilation is not part of the schedule
            start_time = time.monotonic()
    return average


def _get_float_state(network: nn.Module) -> Sequence[Tensor]:
    return [value for value in network.state_dict().values() if value.is_floating_point()]
