"""Timing against eos, which runs in its own Python process."""

import json
import subprocess
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_head, fit_landmarks
from faceage_gui.core.head.model import HeadModel
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.delineation import delineate_face
from faceage_gui.pipeline.sidecars import save_landmarks


def time_against_eos(
    tools_directory: Path, eos_python: Path, model: HeadModel, fit_input: FitInput
) -> dict[str, float]:
    """Return the milliseconds that each fitter takes on `fit_input`, excluding landmark detection."""
    size = fit_input.image.shape[1], fit_input.image.shape[0]
    with TemporaryDirectory() as directory:
        landmark_path = Path(directory) / "face.pts"
        save_landmarks(
            landmark_path,
            delineate_face(ModelSet(head=model), fit_input.image, fit_input.detection, "ibug68"),
            size,
            "face.jpg",
        )
        eos_timings = _run_json_script(eos_python, tools_directory / "peer_eos.py", landmark_path, *size)
    return {
        "landmark fit": _measure_milliseconds(lambda: fit_landmarks(model, [fit_input])),
        "eos, 5 iterations": eos_timings["ms_5_iterations"],
        "whole fit": _measure_milliseconds(lambda: fit_head(model, [fit_input])),
        "eos, 50 iterations": eos_timings["ms_50_iterations"],
    }


def _measure_milliseconds(function: Callable[[], object]) -> float:
    return 1000 * median(timeit.repeat(function, number=1, repeat=5))


def _run_json_script(python: Path | str, script: Path, *arguments: object) -> dict[str, float]:
    try:
        process = subprocess.run([python, script, *map(str, arguments)], capture_output=True, text=True, check=False)
    except OSError as error:
        raise FaceAgeError(f"{python}: {error.strerror}") from error
    if process.returncode:
        raise FaceAgeError(f"{script}: {process.stderr.strip().rpartition(chr(10))[2]}")
    return json.loads(process.stdout)
