"""Run each benchmark module in its own process, so that none inherits another's caches or memory."""

import json
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from faceage_gui.benchmarks.harness import MEGAPIXEL_SIZES, BenchmarkContext, Metric
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress

_PACKAGE = "faceage_gui.benchmarks"


@dataclass(frozen=True)
class FeatureResult:
    feature: str
    metrics: list[Metric]
    error_message: str | None = None


def list_features() -> list[str]:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    return [name for name in names if name not in ("display", "gui", "harness", "runner") and not name.startswith("_")]


def run_features(
    feature_names: Sequence[str], is_quick: bool, progress: Progress = ignore_progress
) -> list[FeatureResult]:
    """Run the benchmarks of `feature_names`; a failure is recorded and does not stop the others."""
    results = []
    with TemporaryDirectory(prefix="faceage-bench-") as scratch_directory:
        for index, name in enumerate(feature_names):
            progress(index / len(feature_names), name)
            try:
                process = BenchmarkContext(Path(scratch_directory)).run_module(
                    f"{_PACKAGE}.runner", name, scratch_directory, *MEGAPIXEL_SIZES[: 1 if is_quick else None]
                )
                results.append(FeatureResult(name, [Metric(**fields) for fields in json.loads(process.stdout)]))
            except FaceAgeError as error:
                results.append(FeatureResult(name, [], str(error)))
    return results


def _print_feature_metrics(name: str, scratch_directory: str, *megapixel_sizes: str) -> None:
    with redirect_stdout(sys.stderr):
        metrics = list(
            import_module(f"{_PACKAGE}.{name}").run_benchmarks(
                BenchmarkContext(Path(scratch_directory), tuple(map(float, megapixel_sizes)))
            )
        )
    print(json.dumps([asdict(metric) for metric in metrics], default=float))


if __name__ == "__main__":
    _print_feature_metrics(*sys.argv[1:])
