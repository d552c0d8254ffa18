import logging
import stat
import sys
from pathlib import Path

import pytest

from faceage_gui.ui.app import create_log_handler
from faceage_gui.ui.messages import get_log_path
from faceage_gui.ui.recent_files import RecentFiles
from faceage_gui.ui.settings import get_settings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tests the modes of files that only Linux uses")


def test_clear_paths_removes_last_directory_and_second_window_does_not_restore_list(qapp):
    settings_path = Path(get_settings().fileName())
    settings_path.chmod(0o644)
    first = RecentFiles()
    first.add_path(Path("/patients/ann.jpg"))
    second = RecentFiles()
    assert "patients" in settings_path.read_text()
    first.clear_paths()
    assert "patients" not in settings_path.read_text()
    second.add_path(Path("/other/bob.jpg"))
    assert "patients" not in settings_path.read_text()
    assert stat.S_IMODE(settings_path.stat().st_mode) == 0o600
    second.clear_paths()


def test_log_files_have_mode_600_after_rollover():
    handler = create_log_handler()
    for _ in range(2):
        handler.emit(logging.makeLogRecord({"msg": "x" * handler.maxBytes}))
    handler.close()
    assert [stat.S_IMODE(path.stat().st_mode) for path in get_log_path().parent.iterdir()] == [0o600, 0o600]
