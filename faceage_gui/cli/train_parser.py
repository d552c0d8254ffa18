"""`faceage train parser`."""

import math
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from faceage_gui.cli.console import OutputOption, show_progress
from faceage_gui.core.errors import FaceAgeError

_REQUIRED_MODULES = ("torch", "timm", "onnx", "safetensors", "huggingface_hub")


def run_train_parser(
    data: Annotated[Path, typer.Argument(help="The directory with masks and the photo sets that it labels.")],
    output: OutputOption,
    steps: Annotated[int, typer.Option(min=1, help="Training steps of the parser.")] = 12_000,
    distil: Annotated[
        bool, typer.Option(help="Train a teacher first, for a quarter of --steps. Too slow on a CPU.")
    ] = True,
    batch_size: Annotated[int, typer.Option(min=2, help="Crops in a step. On a CPU, use about 12.")] = 64,
    minutes: Annotated[
        float | None, typer.Option(min=0.1, help="Shorten the schedule to fit this training time.")
    ] = None,
) -> None:
    """Rebuild the face-parsing network. Needs PyTorch, downloads its backbones, and is far faster on a GPU."""
    if missing := [name for name in _REQUIRED_MODULES if find_spec(name) is None]:
        raise FaceAgeError(f"training the parser needs {', '.join(missing)}: pip install 'faceage-gui[train]'")
    if not output.parent.is_dir():
        raise FaceAgeError(f"{output}: the directory {output.parent} does not exist")
    from faceage_gui.io.atomic import write_bytes
    from faceage_gui.training.parser.backbones import STUDENT_BACKBONE, TEACHER_BACKBONE
    from faceage_gui.training.parser.build import ParserTrainer
    from faceage_gui.training.parser.export import export_onnx
    from faceage_gui.training.parser.loop import Schedule
    from faceage_gui.training.parser.preparation import prepare_samples
    from faceage_gui.training.parser.samples import read_samples, write_samples

    seconds = math.inf if minutes is None else 60 * minutes
    teacher_schedule = Schedule(math.ceil(steps / 4), batch_size // 2, seconds / 4)
    student_schedule = Schedule(steps, batch_size, seconds * 3 / 4 if distil else seconds)
    teacher_weights = TEACHER_BACKBONE.download_weights() if distil else None
    student_weights = STUDENT_BACKBONE.download_weights()
    with show_progress(log_if_redirected=True) as progress, TemporaryDirectory() as temporary_directory:
        archive_path = Path(temporary_directory, "samples.zip")
        write_samples(archive_path, prepare_samples(data, progress))
        trainer = ParserTrainer(read_samples(archive_path), progress)
        teacher = None if teacher_weights is None else trainer.train_teacher(teacher_weights, teacher_schedule)
        student = trainer.train_student(student_weights, teacher, student_schedule)
        write_bytes(output, export_onnx(student))
        scores = trainer.validate_network(student)
    typer.echo(f"{output}: F1 on held-out photos: {', '.join(f'{name} {f1:.3f}' for name, f1 in scores.items())}")
