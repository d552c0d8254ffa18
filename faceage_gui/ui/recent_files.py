"""The list of recently opened files."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from faceage_gui.ui.settings import LAST_DIRECTORY_KEY, RECENT_FILES_KEY, get_settings

MAX_RECENT_FILE_COUNT = 8


class RecentFiles(QObject):
    """Keeps no copy of the list, so that it cannot restore entries that another window has cleared."""

    changed = Signal()

    @property
    def paths(self) -> list[Path]:
        return [Path(name) for name in get_settings().value(RECENT_FILES_KEY, [], list)]  # type: ignore[attr-defined]

    def add_path(self, path: Path) -> None:
        path = path.absolute()
        paths = [path, *(other for other in self.paths if other != path)][:MAX_RECENT_FILE_COUNT]
        settings = get_settings()
        settings.setValue(LAST_DIRECTORY_KEY, str(path.parent))
        settings.setValue(RECENT_FILES_KEY, list(map(str, paths)))
        settings.sync()
        self.changed.emit()

    def clear_paths(self) -> None:
        """Remove the list and the last directory from the settings."""
        settings = get_settings()
        settings.remove(RECENT_FILES_KEY)
        settings.remove(LAST_DIRECTORY_KEY)
        settings.sync()
        self.changed.emit()
