"""I/O benchmarks: photo decoding, image encoding and mesh export."""

from collections.abc import Iterator
from functools import partial

import cv2

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric, measure_seconds
from faceage_gui.io.images import read_photo, write_image
from faceage_gui.io.meshes import MESH_SUFFIXES, write_mesh
from faceage_gui.models.bundled import HEAD_MODEL, RESOURCE_DIRECTORY
from faceage_gui.models.model_set import ModelSet


def run_benchmarks(context: BenchmarkContext) -> Iterator[Metric]:
    for megapixels in context.megapixel_sizes:
        photo_path = context.get_photo_path(megapixels)
        yield Metric("read a JPEG", measure_seconds(partial(read_photo, photo_path), 3), "s", megapixels=megapixels)
        image = read_photo(photo_path).image
        for suffix in (".png", ".jpg"):
            write = partial(write_image, context.scratch_directory / f"written{suffix}", image)
            yield Metric(f"write {suffix}", measure_seconds(write, 3), "s", megapixels=megapixels)
    yield Metric(
        "load the head model", measure_seconds(partial(HEAD_MODEL.read, RESOURCE_DIRECTORY / "head.model"), 3), "s"
    )
    model, texture = ModelSet().head, cv2.resize(image, (1024, 1024))
    for suffix in MESH_SUFFIXES:
        write = partial(write_mesh, context.scratch_directory / f"head{suffix}", model.shape.mean, model.mesh, texture)
        yield Metric(f"write {suffix}", measure_seconds(write, 3), "s")
