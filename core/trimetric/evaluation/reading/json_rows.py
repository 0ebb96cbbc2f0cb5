"""The rows of a JSON or JSON Lines file. One reader takes both, because people use either name for either."""

import json
import re
from collections.abc import Iterator
from typing import Any

from trimetric.evaluation.reading import fields

_VALUE_START = re.compile(r"\S")


def json_rows(text: str, name: str) -> fields.Rows:
    values = list(_values(text, name))
    for line, value in values:
        rows = list(_rows_in(value))
        if len(values) == 1 and rows != [value]:
            yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))
        else:
            yield from ((f"line {line}", row) for row in rows)


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Yield each value with the number of the line that it starts on."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while found := _VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{name}, line {line} is not JSON ({error})") from None
        yield line, value


def _rows_in(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _rows_in(item)
    elif not isinstance(value, dict):
        yield value
    elif isinstance(value.get("qas"), list):  # SQuAD gives a context once, with all the questions about it
        yield from ({"context": value.get("context")} | each for each in value["qas"] if isinstance(each, dict))
    elif _is_by_column(value):
        labels = next(iter(value.values()))
        yield from ({name: column[label] for name, column in value.items()} for label in labels)
    elif wrapped := _wrapped_rows(value):
        yield from _rows_in(wrapped)
    else:
        yield value


def _is_by_column(value: dict[str, Any]) -> bool:
    """This is what pandas' `to_json` writes by default: `{"question": {"0": …, "1": …}, "context": {"0": …`."""
    columns = list(value.values())
    return _has_content(value) and all(isinstance(each, dict) and each.keys() == columns[0].keys() for each in columns)


def _wrapped_rows(value: dict[str, Any]) -> list[Any]:
    """An object that is no row itself may hold the rows in its one list, as `{"version": 1, "data": […]}` does."""
    lists = [each for each in value.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
    return lists[0] if len(lists) == 1 and not _has_content(value) else []


def _has_content(value: dict[str, Any]) -> bool:
    return any(fields.field_name(name) in fields.CONTENT for name in value)
