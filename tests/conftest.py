import atexit
import os
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from faceage_gui.benchmarks.display import ensure_display
from faceage_gui.cli.app import main
from faceage_gui.runtime.process import limit_blas_threads

ROOT = Path(__file__).resolve().parents[1]
USER_DIRECTORY_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")

limit_blas_threads()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture(scope="session", autouse=True)
def user_directories(tmp_path_factory):
    """Redirect settings, logs and recovery files to a temporary home directory."""
    home = tmp_path_factory.mktemp("home")
    os.environ.update({name: str(home / name.lower()) for name in USER_DIRECTORY_VARIABLES})
    return home


@pytest.fixture(scope="session")
def display():
    """Qt's offscreen platform cannot draw the 3D view, so the window is tested on a real X server."""
    stack = ExitStack()
    # Qt aborts if the X server exits first, so the server outlives the session.
    atexit.register(stack.close)
    os.environ.update(stack.enter_context(ensure_display()))


@pytest.fixture(scope="session")
def qapp_args(display):
    return ["faceage"]


@pytest.fixture(scope="session")
def shared_data():
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("needs the research data sets in ../shared/data")
    return directory


@pytest.fixture(scope="session")
def sample_path():
    return ROOT / "resources" / "sample.jpg"


@pytest.fixture
def faceage(capsys):
    """Return a function that runs the command in-process."""

    def run_command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as raised:
            main([str(argument) for argument in arguments])
        return CommandResult(raised.value.code, *capsys.readouterr())

    return run_command
