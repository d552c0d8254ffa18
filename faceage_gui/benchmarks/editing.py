"""Editing benchmarks: control and brush updates, measures and the PDF report."""

from collections.abc import Iterator
from functools import partial

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric, measure_seconds
from faceage_gui.core.editing.controls import CONTROLS, set_control_values
from faceage_gui.core.editing.editor import ShapeEditor
from faceage_gui.core.editing.measures import compute_readings
from faceage_gui.core.editing.plan import Plan, Planning
from faceage_gui.core.editing.sculpt import StrokeBuilder
from faceage_gui.face import Face

_CONTROL_VALUES = {"nose.hump": -2.0, "nose.tip_rotation": 5.0, "chin.projection": 4.0}


def run_benchmarks(context: BenchmarkContext) -> Iterator[Metric]:
    evaluator = Face.open(context.get_photo_path(context.megapixel_sizes[0])).result
    editor, neutral_vertices = (
        ShapeEditor(evaluator.model, evaluator.fit.neutral_vertices),
        evaluator.fit.neutral_vertices,
    )
    yield Metric("locate a head's anatomy", 1000 * measure_seconds(lambda: editor.anatomy.points, 1), "ms")
    slowest_seconds = max(
        measure_seconds(partial(editor.compute_displacement, set_control_values(Plan(), {name: 2})), 1)
        for name in CONTROLS
    )
    yield Metric("edit step, slowest first use of a control", 1000 * slowest_seconds, "ms", at_most=10)
    plan = set_control_values(Plan(), dict.fromkeys(CONTROLS, 2.0))
    yield Metric(
        "edit step, every control set",
        1000 * measure_seconds(lambda: editor.compute_displacement(plan), 21),
        "ms",
        at_most=10,
    )
    stroke_builder, cheek_point = (
        StrokeBuilder(neutral_vertices, evaluator.mesh, "pull"),
        editor.anatomy.points["malar_left"],
    )
    yield Metric(
        "brush dab",
        1000 * measure_seconds(lambda: stroke_builder.apply_brush("pull", cheek_point, 20, 0.1), 21),
        "ms",
        at_most=10,
    )
    fitted_landmarks, edited_vertices = (
        editor.anatomy.locate_landmarks(neutral_vertices),
        neutral_vertices + editor.compute_displacement(plan),
    )
    measurement_seconds = measure_seconds(
        lambda: compute_readings(
            fitted_landmarks, editor.anatomy.locate_landmarks(edited_vertices), Planning(), False, True
        ),
        11,
    )
    yield Metric("all measures", 1000 * measurement_seconds, "ms", at_most=10)

    set_options = [argument for name, value in _CONTROL_VALUES.items() for argument in ("--set", f"{name}={value}")]
    for megapixels in context.megapixel_sizes:
        photo_path, report_path = context.get_photo_path(megapixels), context.scratch_directory / "plan.pdf"
        face = Face.open(photo_path).edited(_CONTROL_VALUES)
        yield Metric(
            "PDF report", measure_seconds(partial(face.save, report_path), 1), "s", "api", megapixels, at_most=3
        )
        yield Metric(
            "faceage edit, to PDF",
            context.run_command("edit", photo_path, *set_options, "-o", report_path).seconds,
            "s",
            "command",
            megapixels,
        )
        yield Metric(
            "faceage measure", context.run_command("measure", photo_path, "--json").seconds, "s", "command", megapixels
        )
