"""Benchmark metrics, timers and subprocess execution."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from faceage_gui.benchmarks.display import ensure_display
from faceage_gui.core.errors import FaceAgeError

MEGAPIXEL_SIZES = (0.3, 12.0, 48.0)


@dataclass(frozen=True)
class Metric:
    """One measurement, with its target if it has one."""

    name: str
    value: float
    unit: str
    route: Literal["window", "command", "api"] = "api"
    megapixels: float | None = None
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_target_met(self) -> bool | None:
        if self.at_most is not None:
            return bool(self.value <= self.at_most)
        return None if self.at_least is None else bool(self.value >= self.at_least)


@dataclass(frozen=True)
class ProcessResult:
    """The cost of a process from start to exit. `peak_mb` is the largest peak RSS among it and its children."""

    seconds: float
    peak_mb: float
    stdout: str


def measure_seconds(function: Callable[[], object], repeat_count: int = 5) -> float:
    """Return the median wall-clock time of `repeat_count` calls to `function`."""
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


@dataclass(frozen=True)
class BenchmarkContext:
    """A scratch directory and the photo sizes to time; a quick run has only the smallest size."""

    scratch_directory: Path
    megapixel_sizes: tuple[float, ...] = MEGAPIXEL_SIZES

    @property
    def is_quick(self) -> bool:
        return self.megapixel_sizes != MEGAPIXEL_SIZES

    def get_photo_path(self, megapixels: float) -> Path:
        """Return the sample portrait as a 3:4 JPEG of `megapixels`, with sensor noise for realistic compression."""
        path = self.scratch_directory / f"portrait-{megapixels:g}.jpg"
        if not path.exists():
            _write_portrait(path, megapixels)
        return path

    def run_command(self, *arguments: object, needs_display: bool = False) -> ProcessResult:
        return self.run_module("faceage_gui", *arguments, needs_display=needs_display)

    def run_module(self, name: str, *arguments: object, needs_display: bool = False) -> ProcessResult:
        """Run `python -m name` with isolated XDG directories; raise `FaceAgeError` on a non-zero exit status."""
        if getattr(sys, "frozen", False) or not hasattr(os, "wait4"):
            raise FaceAgeError("the benchmark needs FaceAge installed in Python, on Linux or macOS")
        xdg_variables = {
            f"XDG_{kind}_HOME": str(self.scratch_directory / "home") for kind in ("CONFIG", "DATA", "STATE")
        }
        module_arguments = [name, *map(str, arguments)]
        timer_command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("_process_timer.py"))]
        with ExitStack() as stack:
            display_variables = stack.enter_context(ensure_display()) if needs_display else {}
            command, environment = (
                [*timer_command, sys.executable, "-m", *module_arguments],
                os.environ | xdg_variables | display_variables,
            )
            process = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        stdout, _, timer_line = process.stdout.rpartition("\n")
        status, elapsed_seconds, peak_bytes = timer_line.split()
        if int(status):
            last_error_line = process.stderr.strip().rpartition("\n")[2]
            raise FaceAgeError(f"{' '.join(module_arguments)} exited with {status}: {last_error_line}")
        return ProcessResult(float(elapsed_seconds), int(peak_bytes) / 1e6, stdout)


def _write_portrait(path: Path, megapixels: float) -> None:
    import cv2
    import numpy as np
    from PIL import Image, ImageOps

    from faceage_gui.models.bundled import RESOURCE_DIRECTORY

    unit_px = round((megapixels * 1e6 / 12) ** 0.5)
    with Image.open(RESOURCE_DIRECTORY / "sample.jpg") as sample:
        image = np.asarray(ImageOps.fit(sample.convert("RGB"), (3 * unit_px, 4 * unit_px), Image.Resampling.BICUBIC))
    noise = np.random.default_rng(0).integers(0, 5, image.shape[:2], np.uint8)
    Image.fromarray(cv2.subtract(image, cv2.merge([noise] * 3))).save(path, quality=92)
