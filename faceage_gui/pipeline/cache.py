"""Memoisation of pipeline stages, so that a change recomputes only the stages that depend on it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import RLock
from typing import Any

import numpy as np

CACHE_SIZE = 3
"""Entries for each stage and partition."""

type _Entry = tuple[tuple[Any, ...], Any]


def _is_same(a: object, b: object) -> bool:
    if a is b:
        return True
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_is_same, a, b, strict=True))
    return type(a) is type(b) and not isinstance(a, np.ndarray) and a == b


@dataclass
class _LruEntries:
    entries: tuple[_Entry, ...] = ()
    lock: RLock = field(default_factory=RLock)

    def find_entry(self, arguments: tuple[Any, ...]) -> _Entry | None:
        match = next((entry for entry in self.entries if _is_same(entry[0], arguments)), None)
        if match:
            self.entries = (match, *(entry for entry in self.entries if entry is not match))
        return match


class StageCache:
    """An LRU cache that compares arrays by identity and all else by `==`. Concurrent equal calls compute once."""

    def __init__(self) -> None:
        self._partitions: dict[Hashable, _LruEntries] = {}

    def clear_cache(self) -> None:
        self._partitions = {}

    def get_or_compute[T](self, stage: Callable[..., T], *arguments: Any, partition: Hashable = None) -> T:
        """Return `stage(*arguments)`. Calls with different `partition`s do not evict each other's entries."""
        lru = self._partitions.setdefault((stage, partition), _LruEntries())
        entry = lru.find_entry(arguments)
        if entry is None:
            with lru.lock:
                entry = lru.find_entry(arguments)
                if entry is None:
                    entry = arguments, stage(*arguments)
                    lru.entries = (entry, *lru.entries[: CACHE_SIZE - 1])
        value: T = entry[1]
        return value
