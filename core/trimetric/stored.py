"""Files that users keep: JSON with a format number."""

import json
import os
from collections.abc import Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Whole or not at all, so that an interruption never costs the file that was there."""
    partial = unused_path(path.with_name(path.name + ".partial"))
    partial.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    partial.replace(path)


def unused_path(path: Path) -> Path:
    """Return the path if nothing is there, or else the first free one of `name-2.ext`, `name-3.ext` and so on."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(each for each in chain([path], numbered) if not os.path.lexists(each))


def read_json(path: Path, command: str, newest_format: int, key: str) -> dict[str, Any]:
    """A file that `trimetric COMMAND` wrote, known by having `key`."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON ({error})") from None
    if not isinstance(content, dict) or not {"format", key} <= content.keys():
        raise ValueError(f"{path} was not written by `trimetric {command}`")
    if content["format"] not in range(1, newest_format + 1):
        raise ValueError(
            f"{path} has format {content['format']!r}, and this release reads up to {newest_format}; upgrade Trimetric"
        )
    return content


def first_fault(errors: Sequence[Mapping[str, Any]]) -> str:
    """Of pydantic's list of errors, without the input."""
    return f"{'.'.join(map(str, errors[0]['loc']))}: {errors[0]['msg']}"
