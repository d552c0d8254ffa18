"""Matting, texture baking and compositing benchmarks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric, measure_seconds
from faceage_gui.core.compositing.compositor import HeadCompositor
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_head
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.matting.mattes import compute_mattes
from faceage_gui.core.texturing.bake import bake_texture, refresh_texture
from faceage_gui.io.images import read_photo
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.parsing import attach_parsing

_PREVIEW_SIDE_PX = 640


def run_benchmarks(context: BenchmarkContext) -> Iterator[Metric]:
    for megapixels in context.megapixel_sizes:
        yield from _time_stages(context, megapixels)


def _time_stages(context: BenchmarkContext, megapixels: float) -> Iterator[Metric]:
    models = ModelSet()
    model, image = models.head, read_photo(context.get_photo_path(megapixels)).image
    detection = models.detector.detect_faces(image)[0]
    fit_input = attach_parsing(models, FitInput(image, detection))
    fit = fit_head(model, [fit_input])
    mattes = compute_mattes(model, fit, fit_input)
    texture = bake_texture(model, fit, [fit_input], [mattes])
    compositor = HeadCompositor(model, fit, fit_input, mattes)
    aged_vertices = fit.compute_vertices() + model.shape.compute_offset(
        model.growth.interpolate_coefficients(75) - model.growth.interpolate_coefficients(25)
    )
    rotated_pose = replace(fit.views[0].camera.pose, yaw=20.0)
    preview = Crop.from_box(compositor.box, _PREVIEW_SIDE_PX).extract_image(image)

    create_metric = partial(Metric, unit="s", megapixels=megapixels)
    parse_face = partial(models.parser.parse_face, image, detection.box, detection.keypoints)
    yield create_metric("parsing", measure_seconds(parse_face), at_most=0.04)
    yield create_metric("mattes", measure_seconds(lambda: compute_mattes(model, fit, fit_input)))
    yield create_metric(
        "texture", measure_seconds(lambda: bake_texture(model, fit, [fit_input], [mattes])), at_most=0.4
    )
    yield create_metric(
        "texture during a drag", measure_seconds(lambda: refresh_texture(texture, model, fit, [fit_input], [mattes]))
    )
    yield create_metric("photo into layers", measure_seconds(lambda: HeadCompositor(model, fit, fit_input, mattes)))
    for name, pose in (("reshaped", None), ("reshaped and turned", rotated_pose)):
        render_preview = partial(compositor.render_image, preview, aged_vertices, pose, texture.lit, compositor.box)
        yield create_metric(f"preview, {name}", measure_seconds(render_preview, repeat_count=21))
        render_full_size = partial(compositor.render_image, image, aged_vertices, pose, texture.lit)
        yield create_metric(
            f"whole photo, {name}",
            measure_seconds(render_full_size, repeat_count=3),
            at_most=1.0 if megapixels == 12 else None,
        )
