"""An Xvfb display for headless machines."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from faceage_gui.core.errors import FaceAgeError


@contextmanager
def ensure_display() -> Iterator[dict[str, str]]:
    """Yield the environment variables for a display: none on a desktop, otherwise those of a new Xvfb server."""
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        yield {}
        return
    if not shutil.which("Xvfb"):
        raise FaceAgeError("the window needs a display, or Xvfb (Debian: apt-get install xvfb)")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            display_number = server.stdout.readline().strip() if server.stdout else ""
            if not display_number:
                raise FaceAgeError("Xvfb did not start")
            yield {"DISPLAY": f":{display_number}", "QT_QPA_PLATFORM": "xcb"}
        finally:
            server.terminate()
