"""Memory management for the long-running window."""

import gc
import sys

from PySide6.QtCore import QObject, QTimer

_COLLECTION_INTERVAL_MS = 500


class GarbageCollector(QTimer):
    """Runs garbage collection on the GUI thread, because Qt objects must not be destroyed on a worker thread."""

    def __init__(self, application: QObject) -> None:
        super().__init__(application, interval=_COLLECTION_INTERVAL_MS)
        self._module_count = 0
        gc.disable()
        self.timeout.connect(self._collect_garbage)

    def _collect_garbage(self) -> None:
        if len(sys.modules) != self._module_count:  # imported objects are permanent, and slow to traverse
            self._module_count = len(sys.modules)
            gc.freeze()
        elif gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect()
