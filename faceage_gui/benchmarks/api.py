"""`Face` API benchmarks, in a warmed-up process."""

from collections.abc import Iterator
from pathlib import Path

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric, measure_seconds
from faceage_gui.face import Face


def run_benchmarks(context: BenchmarkContext) -> Iterator[Metric]:
    Face.open(context.get_photo_path(context.megapixel_sizes[0])).aged(70).turned(15).picture()
    for megapixels in context.megapixel_sizes:
        yield from _time_operations(context.get_photo_path(megapixels), context.scratch_directory, megapixels)
    face = Face.open(context.get_photo_path(context.megapixel_sizes[0])).aged(70)
    video_seconds = measure_seconds(lambda: face.save(context.scratch_directory / "film.mp4"), 1)
    yield Metric("ageing film, .mp4", video_seconds, "s", "api", context.megapixel_sizes[0])


def _time_operations(photo_path: Path, scratch_directory: Path, megapixels: float) -> Iterator[Metric]:
    """Time each operation once, since `Face` caches its results."""
    face, project_path = Face.open(photo_path), scratch_directory / "api.faceage"
    operations = {
        "open a photo": lambda: Face.open(photo_path),
        "first aged picture": lambda: face.aged(70).picture(),
        "another age": lambda: face.aged(8).picture(),
        "turned picture": lambda: face.turned(15).picture(),
        "save a project": lambda: face.save(project_path, overwrite=True),
        "open a project": lambda: Face.open(project_path),
    }
    for name, operation in operations.items():
        yield Metric(name, measure_seconds(operation, 1), "s", "api", megapixels)
