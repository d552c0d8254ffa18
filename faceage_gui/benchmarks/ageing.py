"""Ageing benchmarks: cache warm-up, one slider step and export."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric, measure_seconds
from faceage_gui.core.ageing.method_table import AGEING_METHODS, DEFAULT_METHOD_NAME
from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.document.state import Project
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.opening import open_photos
from faceage_gui.pipeline.project_evaluator import ProjectEvaluator
from faceage_gui.workflows.exports import export_file

_AGES = np.linspace(1, 90, 40).tolist()


def run_benchmarks(context: BenchmarkContext) -> Iterator[Metric]:
    models = ModelSet()
    visit = open_photos(models, [context.get_photo_path(context.megapixel_sizes[0])])
    yield Metric(
        "prepare a face for every age",
        measure_seconds(lambda: HeadEvaluator(models, visit).get_age_transformer().warm_caches(AgeSettings()), 3),
        "s",
    )
    for method in [DEFAULT_METHOD_NAME] if context.is_quick else list(AGEING_METHODS):
        step_seconds = _time_slider_step(HeadEvaluator(models, visit), method)
        yield Metric(f"age step, {method}: shape, texture and photo", 1000 * step_seconds, "ms", at_most=10)
    for megapixels in context.megapixel_sizes:
        yield Metric(
            "export an aged JPEG",
            _time_export(models, context, megapixels),
            "s",
            "api",
            megapixels,
            at_most=2 if megapixels <= 12 else None,
        )


def _time_slider_step(evaluator: HeadEvaluator, method: str) -> float:
    transformer, preview = evaluator.get_age_transformer(), evaluator.get_source_image(max_side=640)

    def sweep_ages() -> None:
        for age in _AGES:
            transform = transformer.compute_transform(AgeSettings(age, method=method))
            transformer.age_texture(transform)
            transformer.age_photo(transform, preview)

    sweep_ages()
    return measure_seconds(sweep_ages, 3) / len(_AGES)


def _time_export(models: ModelSet, context: BenchmarkContext, megapixels: float) -> float:
    """Return the seconds to export a face whose aged preview is already cached, as in the window."""
    visit = replace(open_photos(models, [context.get_photo_path(megapixels)]), age=AgeSettings(75))
    evaluator = ProjectEvaluator(models, Project.from_visit(visit)).precompute_stages()
    evaluator.render_preview(640)
    return measure_seconds(lambda: export_file(evaluator, context.scratch_directory / "aged.jpg"), 1)
