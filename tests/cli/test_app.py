import json
import subprocess
import sys
import types

import numba
import numpy as np
import pytest

from faceage_gui.cli import app, console
from faceage_gui.runtime.compilation import COMPILATION_MESSAGE, report_compilation


def test_help_lists_every_command_without_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-m", "faceage_gui", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    for name in (*app.COMMANDS, *app.COMMAND_GROUPS):
        assert f"\n  {name} " in done.stdout
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not loaded & {"numpy", "numba", "cv2", "PIL", "PySide6", "rich", "scipy", "pydantic"}


@pytest.mark.parametrize("arguments", [["agee"], ["age"], ["train"], ["--nope"], ["bench", "nope"], ["a.jpg", "b.jpg"]])
def test_main_with_bad_usage_prints_one_line_and_exits_2(arguments, faceage):
    result = faceage(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)


def test_main_with_bad_input_prints_one_line_and_exits_1(faceage, tmp_path):
    result = faceage("age", tmp_path / "two\nlines\x1b[31m é.jpg", "--to", 70, "-o", tmp_path / "out.png")
    assert result.exit_code == 1
    assert result.stderr == f"faceage: {tmp_path}/two\\nlines\\x1b[31m é.jpg: no such file\n"


@pytest.mark.parametrize("arguments", [[], ["photo.jpg"], ["directory/age"], ["work.faceage"]])
def test_main_with_one_path_or_none_opens_window(arguments, faceage, monkeypatch):
    opened = []
    monkeypatch.setitem(
        sys.modules, "faceage_gui.ui.app", types.SimpleNamespace(run_application=lambda p: opened.append(p) or 0)
    )
    assert faceage(*arguments).exit_code == 0
    assert [path.as_posix() for path in opened if path] == arguments
    assert len(opened) == 1


def test_print_json_writes_nan_as_null(capsys):
    console.print_json({"a": np.array([1.5, np.nan]), "b": (np.int64(2), float("inf"))})
    assert json.loads(capsys.readouterr().out) == {"a": [1.5, None], "b": [2, None]}


def test_report_compilation_reports_each_kernel_once():
    said = []
    kernel = numba.njit(lambda x: x + 1)
    with report_compilation(said.append):
        assert (kernel(1), kernel(2)) == (2, 3)
    assert said == [f"{COMPILATION_MESSAGE} (part 1)", None]
