import json

import pytest

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.images import read_photo_size


def test_metric_compares_value_with_target():
    targets = [{}, {"at_most": 1}, {"at_most": 2}, {"at_least": 2}, {"at_least": 3}]
    assert [Metric("a", 2, "s", **target).is_target_met for target in targets] == [None, False, True, True, False]


def test_run_module_measures_peak_memory_and_raises_on_failure(tmp_path):
    context = BenchmarkContext(tmp_path)
    assert read_photo_size(context.get_photo_path(0.3)) == (474, 632)
    small_peak_mb, large_peak_mb = (
        context.run_module("timeit", "-n1", "-r1", f"b'x' * {size}").peak_mb for size in (1, 200 * 10**6)
    )
    assert large_peak_mb - small_peak_mb == pytest.approx(200, abs=10)
    with pytest.raises(FaceAgeError, match="exited with 2"):
        context.run_command("nonsense")


def test_bench_json_labels_each_metric_with_feature(faceage):
    result = faceage("bench", "files", "--quick", "--json")
    rows = json.loads(result.stdout)
    assert result.exit_code == 0
    assert {row["feature"] for row in rows} == {"files"}
    assert {row["megapixels"] for row in rows} == {0.3, None}
    assert all(row["value"] > 0 for row in rows)
