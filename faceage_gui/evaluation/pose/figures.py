"""Reproductions of the paper's Figures 5 to 8."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.ppls.gabor import stretch_contrast
from faceage_gui.evaluation.pose.heads import (
    COMPONENT_COUNTS,
    INTERMEDIATE_POSES,
    LARGE_ANGLE_POSES,
    HeadExperimentResults,
)
from faceage_gui.io.atomic import open_atomic
from faceage_gui.io.outputs import OutputSet

_TITLES = {"paper": "PPLS, paper", "default": "PPLS, default", "LPCMAP": "LPCMAP"}


def create_figure_outputs(output_directory: Path) -> OutputSet:
    stems = "figure5_pose_error", "figure6_shape_error", "figure7_large_angles", "figure8_between_centres"
    return OutputSet(generated=[output_directory / f"{stem}.png" for stem in stems])


def write_figures(results: HeadExperimentResults, views: dict[str, list[Image]], output_directory: Path) -> None:
    split_index = len(LARGE_ANGLE_POSES)
    figures = (
        _plot_error_curves(results, "pose", "Pose error (degrees)"),
        _plot_error_curves(results, "shape", "Shape error (pixels)"),
        _plot_reconstructions({caption: row[:split_index] for caption, row in views.items()}, LARGE_ANGLE_POSES),
        _plot_reconstructions({caption: row[split_index:] for caption, row in views.items()}, INTERMEDIATE_POSES),
    )
    outputs = create_figure_outputs(output_directory)
    with outputs.record_writes():
        for path, figure in zip(outputs.generated, figures, strict=True):
            with open_atomic(path) as stream:
                figure.savefig(stream, format="png", dpi=100)


def _plot_error_curves(results: HeadExperimentResults, measure: str, label: str) -> Figure:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    titles = {"training": "Accuracy: training poses", "near": "Generalisation: near poses"}
    for axes, (poses, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        for system, marker in (("paper", "^"), ("LPCMAP", "v")):
            means = [
                np.mean(
                    [
                        getattr(errors, measure)
                        for errors in results.errors_by_component_count[system, poses, component_count]
                    ]
                )
                for component_count in COMPONENT_COUNTS
            ]
            axes.plot(COMPONENT_COUNTS, means, marker=marker, label=_TITLES[system])
        default = np.mean([getattr(errors, measure) for errors in results.errors["default", poses]])
        axes.axhline(float(default), color="grey", linestyle="--", label=f"{_TITLES['default']} (8 components)")
        axes.set(title=title, xlabel="Shape components", ylabel=label, yscale="log", xticks=COMPONENT_COUNTS)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "25" else "")
        axes.grid(alpha=0.3, which="both")
        axes.label_outer()
    figure.axes[-1].legend()
    return figure


def _plot_reconstructions(rows: dict[str, list[Image]], poses: FloatArray) -> Figure:
    figure = Figure(figsize=(1.3 * len(poses) + 0.3, 1.3 * len(rows) + 0.3), layout="constrained")
    grid = figure.subplots(len(rows), len(poses), subplot_kw={"xticks": [], "yticks": []})
    for axes_row, (caption, views) in zip(grid, rows.items(), strict=True):
        axes_row[0].set_ylabel(_TITLES.get(caption, caption), fontsize=9)
        for axes, view in zip(axes_row, views, strict=True):
            axes.imshow(view if caption == "Test view" else stretch_contrast(view), cmap="gray", vmin=0, vmax=255)
    for axes, pose in zip(grid[0], poses, strict=True):
        axes.set_title(", ".join(f"{angle:g}°" for angle in pose), fontsize=9)
    return figure
