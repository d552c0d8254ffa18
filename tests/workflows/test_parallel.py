import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from faceage_gui.core.errors import Cancelled, FaceAgeError
from faceage_gui.io.tables import read_table
from faceage_gui.workflows.parallel import map_photos

TIMEOUT_SECONDS = 60
# The real command, with a worker function that completes a.jpg and blocks on every other photo.
BLOCKING_BATCH_SCRIPT = """
import os, signal, time
from faceage_gui.cli.app import main
from faceage_gui.workflows import batch

def age_photo(job):
    if job.photo_path.stem != "a":
        job.photo_path.with_name(f"{os.getpid()}.pid").touch()
        time.sleep(120)
    return batch.PhotoOutcome(30.0, 1)

for number in (signal.SIGINT, signal.SIGHUP):  # the test runner may have inherited them as ignored
    signal.signal(number, signal.SIG_DFL)
batch._age_photo, batch._initialise_worker = age_photo, None
main()
"""


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_process_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("worker_count", [1, 3])
def test_map_photos_yields_results_and_named_errors_in_order(worker_count):
    def compute_reciprocal(number):
        if number == 70:
            raise FaceAgeError("no face")
        return 1 / number

    fractions = []
    results = dict(
        map_photos(
            compute_reciprocal,
            range(100),
            get_path="{}.jpg".format,
            worker_count=worker_count,
            progress=lambda fraction, _: fractions.append(fraction),
        )
    )
    assert list(results) == list(range(100))
    assert str(results[0]).startswith("0.jpg: unexpected ZeroDivisionError")
    assert (results[4], str(results[70])) == (0.25, "70.jpg: no face")
    assert fractions == [count / 100 for count in range(1, 101)]


def test_map_photos_unordered_yields_fast_result_first():
    event = threading.Event()
    results = map_photos(lambda is_fast: is_fast or event.wait(10), [False, True], worker_count=2, is_ordered=False)
    assert next(results) == (True, True)
    event.set()
    assert list(results) == [(False, True)]


@pytest.mark.filterwarnings("error")
def test_map_photos_cancellation_skips_pending_items_and_waits_for_running_ones():
    started, finished = [], []

    def process_item(item):
        started.append(item)
        time.sleep(0.05)
        finished.append(item)

    def raise_cancelled(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        list(map_photos(process_item, range(200), worker_count=2, progress=raise_cancelled))
    assert len(started) == len(finished) < 200


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGKILL"])
def test_batch_workers_stop_when_parent_is_signalled(signal_name, tmp_path):
    (tmp_path / "list.csv").write_text("file\na.jpg\nb.jpg\nc.jpg\nd.jpg")
    arguments = ["batch", tmp_path / "list.csv", "--to", "70", "--jobs", "2", "-o", tmp_path]
    process, number = (
        subprocess.Popen([sys.executable, "-c", BLOCKING_BATCH_SCRIPT, *arguments]),
        signal.Signals[signal_name],
    )
    try:
        wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
        wait_until(lambda: "a_70.png" in (tmp_path / ".faceage-batch.jsonl").read_text())
        time.sleep(0.1)
        os.kill(process.pid, number)
        exit_code = process.wait(TIMEOUT_SECONDS)
    finally:
        process.kill()
    wait_until(lambda: not any(is_process_running(path.stem) for path in tmp_path.glob("*.pid")))
    if number != signal.SIGKILL:
        assert exit_code == 128 + number
        statuses = [row["status"] for row in read_table(tmp_path / "results.csv", ["status"])]
        assert statuses == ["ok", "waiting", "waiting", "waiting"]
