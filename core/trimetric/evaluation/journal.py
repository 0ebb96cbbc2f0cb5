"""Keeps each measurement as it is made, so that an interrupted run goes on where it stopped."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any


class Journal:
    def __init__(self, path: Path | None, setup: object = None) -> None:
        """Measurements made with another setup are ignored. With no path, they last as long as the object."""
        self._path = path
        self._setup = repr(setup)
        self._known: dict[str, Any] = {}
        if path and path.exists():
            for line in path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # the line that the interruption cut short
                    self._known.update(json.loads(line))

    def recall(self, subject: object, measure: Callable[[], Any]) -> Any:
        key = hashlib.sha256(f"{self._setup}{subject!r}".encode()).hexdigest()
        if key not in self._known:
            self._known[key] = measure()
            if self._path:
                with self._path.open("a", encoding="utf-8") as file:
                    file.write("\n" + json.dumps({key: self._known[key]}))
        return self._known[key]
