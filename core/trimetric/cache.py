"""Bounded stores for work that depends on the text alone. No result depends on what they hold."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol, TypeVar

from cachetools import LRUCache

MAX_CACHED_BYTES = 128 * 2**20
MAX_MEMO_CHARACTERS = 8 * 2**20
_ENTRY_OVERHEAD = 100  # a dict slot and a string header, so that many tiny keys also fill a memo


class Weighed(Protocol):
    @property
    def nbytes(self) -> int: ...


Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value", bound=Weighed)


class Memo(dict[str, int]):
    """A function of short strings whose hits cost one dict lookup. It starts afresh when full."""

    def __init__(self, compute: Callable[[str], int]) -> None:
        self._compute = compute
        self._size = 0

    def __missing__(self, key: str) -> int:
        value = self[key] = self._compute(key)
        self._grow(len(key) + _ENTRY_OVERHEAD)
        return value

    def store(self, keys: list[str], values: list[int]) -> None:
        self.update(zip(keys, values, strict=True))
        self._grow(sum(map(len, keys)) + _ENTRY_OVERHEAD * len(keys))

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > MAX_MEMO_CHARACTERS:
            self.clear()
            self._size = 0


class Cache:
    """Analysed text, least recently used out first, and one memo per tokenizer."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: LRUCache[Hashable, Any] = LRUCache(MAX_CACHED_BYTES, getsizeof=lambda value: value.nbytes)
        self._memos: dict[Callable[[str], int], Memo] = {}

    def get_many(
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
                    values[key] = entries[kind, key]
                except KeyError:
                    missing.append(key)
        if missing:
            values.update(zip(missing, build(missing), strict=True))
            with self._lock:
                for key in missing:
                    if values[key].nbytes <= MAX_CACHED_BYTES and keep(values[key]):
                        self._entries[kind, key] = values[key]
        return [values[key] for key in keys]

    def memo(self, compute: Callable[[str], int]) -> Memo:
        with self._lock:
            return self._memos.setdefault(compute, Memo(compute))

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._memos.clear()


SHARED = Cache()


def clear_cache() -> None:
    """Forget all text that the process-wide cache holds."""
    SHARED.clear()
