"""The real window at 1280×720: starting, opening, dragging, saving, stalls and memory."""

import json
import sys
import time
from collections.abc import Iterator

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric

DRIVER_MODULE = "faceage_gui.benchmarks.gui.window"
MAX_VALUE_BY_METRIC = {
    "window on screen": 1.0,
    "open to head": 2.0,
    "longest stall while starting": 100.0,
    "longest stall in use": 100.0,
    "memory growth over 50 opens": 10.0,
}
MAX_PEAK_MB_BY_SIZE = {12.0: 1200.0, 48.0: 2500.0}
MIN_FPS = 15.0
STARTUP_METRIC_NAMES = ("window on screen", "ready, with the 3D view")


def run_benchmarks(context: BenchmarkContext) -> Iterator[Metric]:
    for size in context.megapixel_sizes:
        process = context.run_module(
            DRIVER_MODULE, "use", context.get_photo_path(size), time.time(), needs_display=True
        )
        for metric in _parse_metrics(process.stdout, size):
            if metric.name not in STARTUP_METRIC_NAMES or size == context.megapixel_sizes[0]:
                yield metric
        yield Metric("peak memory", process.peak_mb, "MB", "window", size, at_most=MAX_PEAK_MB_BY_SIZE.get(size))
    if sys.platform == "linux" and not context.is_quick:
        size = context.megapixel_sizes[1]
        process = context.run_module(
            DRIVER_MODULE, "opens", context.get_photo_path(size), time.time(), needs_display=True
        )
        yield from (
            metric for metric in _parse_metrics(process.stdout, size) if metric.name not in STARTUP_METRIC_NAMES
        )


def _parse_metrics(json_lines: str, size: float) -> Iterator[Metric]:
    for name, value, unit in map(json.loads, json_lines.splitlines()):
        megapixels = None if name in STARTUP_METRIC_NAMES else size
        yield Metric(
            name, value, unit, "window", megapixels, MAX_VALUE_BY_METRIC.get(name), MIN_FPS if unit == "fps" else None
        )
