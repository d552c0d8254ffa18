"""faceage bench"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from faceage_gui.cli.console import JsonOption, print_diagnostic, print_json, show_progress

if TYPE_CHECKING:
    from faceage_gui.benchmarks.harness import Metric


def run_bench(
    features: Annotated[list[str] | None, typer.Argument(help="Which to time; all by default.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Small photos only.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Time each feature through window, command line and API."""
    from faceage_gui.benchmarks import runner

    feature_names = runner.list_features()
    if unknown_names := set(features or ()) - set(feature_names):
        raise typer.BadParameter(f"no feature {', '.join(sorted(unknown_names))}; there are {', '.join(feature_names)}")
    with show_progress() as progress:
        results = runner.run_features(features or feature_names, quick, progress)
    rows = [(result.feature, metric) for result in results for metric in result.metrics]
    if as_json:
        print_json([{"feature": feature, **asdict(metric), "met": metric.is_target_met} for feature, metric in rows])
    else:
        _print_table([_format_row(feature, metric) for feature, metric in rows])
    failures = [f"faceage: {result.feature}: {result.error_message}" for result in results if result.error_message]
    for failure in failures:
        print_diagnostic(failure)
    raise typer.Exit(1 if failures else 0)


def _format_row(feature: str, metric: Metric) -> tuple[str, ...]:
    target = ""
    if metric.is_target_met is not None:
        target = f"<= {metric.at_most:g}" if metric.at_most is not None else f">= {metric.at_least:g}"
        target += "" if metric.is_target_met else " MISSED"
    size = f"{metric.megapixels:g}" if metric.megapixels else ""
    return feature, metric.name, metric.route, size, f"{float(f'{metric.value:.3g}'):g} {metric.unit}", target


def _print_table(rows: list[tuple[str, ...]]) -> None:
    """Print `rows` as a Markdown table."""
    header = ("Feature", "Measure", "Through", "Megapixels", "Result", "Target")
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, tuple("-" * width for width in widths), *rows):
        typer.echo(f"| {' | '.join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))} |")
