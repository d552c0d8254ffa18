"""PPLS on the sample's head: learning, analysis, synthesis and reconstruction."""

from collections.abc import Callable, Iterator
from typing import Any

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric, measure_seconds
from faceage_gui.core.ppls import gabor
from faceage_gui.core.ppls.head import learn_head
from faceage_gui.core.ppls.settings import DEFAULT, PAPER
from faceage_gui.evaluation.pose.trials import sample_cube_poses
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.opening import open_photos


def run_benchmarks(context: BenchmarkContext) -> Iterator[Metric]:
    models = ModelSet()
    evaluator = HeadEvaluator(models, open_photos(models, [context.get_photo_path(context.megapixel_sizes[0])]))
    subject = evaluator.model, evaluator.edited_vertices, evaluator.camera
    head = learn_head(*subject, DEFAULT, evaluator.texture)
    yield Metric("learn a person's shape", measure_seconds(lambda: learn_head(*subject)), "s", at_most=0.2)
    training_seconds = measure_seconds(
        lambda: learn_head(*subject, DEFAULT, evaluator.texture), repeat_count=1 if context.is_quick else 3
    )
    yield Metric("learn a person's shape and texture", training_seconds, "s", at_most=5)

    poses, model = sample_cube_poses(100), head.model
    landmark_sets = head.renderer.render_views(poses).landmarks
    graphs = [(model.shape.synthesise(pose), model.jets(pose)) for pose in poses]
    yield _time_per_input("analyse a face", model.shape.analyse, landmark_sets, 1)
    if not context.is_quick:
        yield _time_per_input(
            "analyse a face, paper setting", learn_head(*subject, PAPER).model.shape.analyse, landmark_sets, 1
        )
    yield _time_per_input(
        "synthesise shape and jets", lambda pose: (model.shape.synthesise(pose), model.jets(pose)), poses, 1
    )
    yield _time_per_input("reconstruct a view", lambda graph: gabor.reconstruct_image(*graph), graphs, 10)
    for megapixels in context.megapixel_sizes:
        yield Metric(
            "faceage pose",
            context.run_command("pose", context.get_photo_path(megapixels), "--json").seconds,
            "s",
            "command",
            megapixels,
        )


def _time_per_input(name: str, function: Callable[[Any], object], inputs: Any, at_most_ms: float) -> Metric:
    return Metric(
        name,
        1000 * measure_seconds(lambda: [function(item) for item in inputs]) / len(inputs),
        "ms",
        at_most=at_most_ms,
    )
