"""Face detection and head fitting benchmarks."""

from collections.abc import Iterator

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric, measure_seconds
from faceage_gui.core.arrays import Image
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_head, fit_landmarks
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.matting.mattes import compute_mattes
from faceage_gui.core.render.draw import composite_on_background, draw_head
from faceage_gui.core.texturing.bake import bake_texture
from faceage_gui.io.images import read_photo
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.parsing import attach_parsing

_MODELS = ModelSet()


def run_benchmarks(context: BenchmarkContext) -> Iterator[Metric]:
    for megapixels in context.megapixel_sizes:
        yield from _time_single_photo(context, megapixels)

    model, front_input = (
        _MODELS.head,
        _create_fit_input(read_photo(context.get_photo_path(context.megapixel_sizes[0])).image),
    )
    fit, size = fit_head(model, [front_input]), (800, 800)
    texture = bake_texture(model, fit, [front_input], [compute_mattes(model, fit, front_input)]).lit
    profile_images = [
        draw_head(fit.neutral_vertices, model.mesh, Camera.from_framing(size, Pose(yaw), 420), size, texture)
        for yaw in (-85, 85)
    ]
    fit_inputs = [
        front_input,
        *(
            _create_fit_input(composite_on_background(profile_image, (225, 225, 225)))
            for profile_image in profile_images
        ),
    ]
    yield Metric(
        "fit a front and two profiles", measure_seconds(lambda: fit_head(model, fit_inputs), 3), "s", at_most=3
    )


def _time_single_photo(context: BenchmarkContext, megapixels: float) -> Iterator[Metric]:
    model, image = _MODELS.head, read_photo(context.get_photo_path(megapixels)).image
    fit_inputs = [_create_fit_input(image)]
    operations = {
        "find the face": lambda: _MODELS.detector.detect_faces(image),
        "fit to landmarks": lambda: fit_landmarks(model, fit_inputs),
        "fit with pixels": lambda: fit_head(model, fit_inputs),
    }
    for name, operation in operations.items():
        yield Metric(name, 1000 * measure_seconds(operation), "ms", megapixels=megapixels)


def _create_fit_input(image: Image) -> FitInput:
    return attach_parsing(_MODELS, FitInput(image, _MODELS.detector.detect_faces(image)[0]))
