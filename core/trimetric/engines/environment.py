"""Changes environment variables for a library that reads nothing else, and leaves them as they were found."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

_this_thread = threading.local()


@contextmanager
def temporary_environment(values: Mapping[str, str]) -> Iterator[None]:
    """Set these variables for the block, and then put back what was there."""
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        _restore(values, before)


@contextmanager
def changes_undone() -> Iterator[None]:
    """Undo whatever this thread does to the environment in the block. Other threads' changes stay."""
    _watch_environment()
    before, changed = dict(os.environ), set[str]()
    _this_thread.changed = changed
    try:
        yield
    finally:
        del _this_thread.changed
        _restore(changed, before)


def _restore(names: Iterable[str], before: Mapping[str, str]) -> None:
    for name in names:
        if name in before:
            os.environ[name] = before[name]
        else:
            os.environ.pop(name, None)


@cache
def _watch_environment() -> None:
    """An audit hook is the only way to learn which thread made a change. It cannot be removed, so it is added late."""

    def note_change(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("os.putenv", "os.unsetenv") and hasattr(_this_thread, "changed"):
            _this_thread.changed.add(os.fsdecode(arguments[0]))

    sys.addaudithook(note_change)
