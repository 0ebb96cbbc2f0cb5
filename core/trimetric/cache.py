"""What the threads of a process share: a bounded cache, and locks that survive a fork.

The cache holds work that depends on the text alone, so no result depends on what is in it.
"""

import os
import sys
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from operator import itemgetter
from typing import Any, Protocol
from weakref import WeakSet

from cachetools import LRUCache

MAX_CACHED_BYTES = 128 * 2**20
_ENTRY_BYTES = 700  # what the LRU cache spends on an entry besides its key and value, measured with tracemalloc


class Weighed(Protocol):
    @property
    def nbytes(self) -> int: ...


class ForkSafeLock:
    """A re-entrant lock that is free in a forked child, where the thread that held it does not exist."""

    def __init__(self) -> None:
        self.renew()
        _locks.add(self)

    def renew(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


_locks: WeakSet[ForkSafeLock] = WeakSet()


def _renew_locks() -> None:
    for lock in _locks:
        lock.renew()


class Cache:
    """Analysed text, least recently used out first."""

    def __init__(self, max_bytes: int = MAX_CACHED_BYTES, lock: ForkSafeLock | None = None) -> None:
        """A cache that several threads use needs a lock."""
        self._lock = lock or nullcontext()
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(max_bytes, getsizeof=itemgetter(1))

    def get_many[Key: Hashable, Value: Weighed](
        self,
        kind: object,
        keys: Sequence[Key],
        build: Callable[[list[Key]], list[Value]],
        keep: Callable[[Value], bool] = lambda _: True,
    ) -> list[Value]:
        """The value for each key. Those that are missing are built together, each once."""
        kind, entries = frozenset([kind]), self._entries  # a frozenset works out its hash only once
        values: dict[Key, Any] = {}
        missing = []
        with self._lock:
            for key in dict.fromkeys(keys):
                try:
                    values[key] = entries[kind, key][0]
                except KeyError:
                    missing.append(key)
        if missing:
            values.update(zip(missing, build(missing), strict=True))
            overhead = _ENTRY_BYTES + _weight(kind)
            sizes = {key: overhead + _weight(key) + values[key].nbytes for key in missing if keep(values[key])}
            with self._lock:
                for key, size in sizes.items():
                    if size <= entries.maxsize:
                        entries[kind, key] = values[key], size
        return [values[key] for key in keys]

    def take(self, kind: object, key: Hashable) -> object:
        """Remove and return the value that `put` stored, or None."""
        with self._lock:
            return self._entries.pop((frozenset([kind]), key), (None,))[0]

    def put(self, kind: object, key: Hashable, value: Weighed) -> None:
        if (size := _ENTRY_BYTES + _weight(kind) + _weight(key) + value.nbytes) <= self._entries.maxsize:
            with self._lock:
                self._entries[frozenset([kind]), key] = value, size

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()


def _weight(key: object) -> int:
    return sys.getsizeof(key) + (sum(map(_weight, key)) if isinstance(key, tuple | frozenset) else 0)


_shared_lock = ForkSafeLock()
SHARED = Cache(lock=_shared_lock)

if hasattr(os, "register_at_fork"):
    # A fork waits for the cache, so that the child never gets it half changed.
    os.register_at_fork(
        before=_shared_lock.__enter__, after_in_parent=_shared_lock.__exit__, after_in_child=_renew_locks
    )


def clear_cache() -> None:
    """Forget all text that the process-wide cache holds."""
    SHARED.clear()
