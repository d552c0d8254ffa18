"""The user's persistent settings. They hold paths of photos, so only their owner may read them."""

import sys
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QSettings

from faceage_gui.io.atomic import PRIVATE_DIRECTORY_MODE, PRIVATE_FILE_MODE

LAST_DIRECTORY_KEY = "folder"
RECENT_FILES_KEY = "recent"


def create_private_file(path: Path) -> None:
    """Create `path` with mode 600, or restrict it to that mode if it exists."""
    path.parent.mkdir(PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(PRIVATE_FILE_MODE)
    path.chmod(PRIVATE_FILE_MODE)


def get_settings() -> QSettings:
    """Return the settings, including changes made by other processes."""
    settings = QSettings("faceage", "faceage")
    if sys.platform == "linux":  # the registry and macOS preferences are already private
        with suppress(OSError):  # a read-only home directory stores nothing
            create_private_file(Path(settings.fileName()))  # Qt preserves the mode of an existing file
    settings.sync()
    return settings
