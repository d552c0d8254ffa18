"""Landmark benchmarks: delineation, dragging, opening a directory and averaging."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric, measure_seconds
from faceage_gui.models.model_set import ModelSet
from faceage_gui.workflows.photo_directories import delineate_file

RESEARCH_MEGAPIXELS = 2.0
"""About the size of a London Set photo."""
BATCH_PHOTO_COUNT = 40


def _link_photo_copies(context: BenchmarkContext, copy_count: int) -> Path:
    directory = context.scratch_directory / f"{copy_count}-photos"
    directory.mkdir(exist_ok=True)
    for index in range(copy_count):
        os.link(context.get_photo_path(RESEARCH_MEGAPIXELS), directory / f"{index}.jpg")
    return directory


def run_benchmarks(context: BenchmarkContext) -> Iterator[Metric]:
    for megapixels in context.megapixel_sizes:
        delineate = partial(delineate_file, ModelSet(), context.get_photo_path(megapixels), "frl189")
        delineate()
        yield Metric("read and delineate a photo", measure_seconds(delineate), "s", "api", megapixels)
    input_directory, output_directory = (
        _link_photo_copies(context, BATCH_PHOTO_COUNT),
        context.scratch_directory / "delineated",
    )
    seconds_per_photo = (
        context.run_command("landmarks", input_directory, "-o", output_directory).seconds / BATCH_PHOTO_COUNT
    )
    yield Metric(
        f"delineate, each of {BATCH_PHOTO_COUNT} photos",
        seconds_per_photo,
        "s",
        "command",
        RESEARCH_MEGAPIXELS,
        at_most=0.3,
    )
    seconds_per_photo = (
        context.run_command("average", input_directory, "-o", output_directory / "average.png").seconds
        / BATCH_PHOTO_COUNT
    )
    yield Metric(
        f"delineate and average, each of {BATCH_PHOTO_COUNT} photos",
        seconds_per_photo,
        "s",
        "command",
        RESEARCH_MEGAPIXELS,
    )
    yield Metric(
        "convert a template",
        context.run_command("convert", output_directory / "0.tem", output_directory / "0.pts").seconds,
        "s",
        "command",
    )
    megapixels = context.megapixel_sizes[0] if context.is_quick else 24.0
    process = context.run_module(
        "faceage_gui.benchmarks.gui.landmarks",
        context.get_photo_path(megapixels),
        _link_photo_copies(context, 2000),
        needs_display=True,
    )
    measurements = json.loads(process.stdout.splitlines()[-1])
    yield Metric("drag a landmark", measurements["drag"], "fps", "window", megapixels, at_least=50)
    yield Metric(
        "open a folder of 2,000 photos", measurements["directory"], "s", "window", RESEARCH_MEGAPIXELS, at_most=1
    )
