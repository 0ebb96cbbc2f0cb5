"""Writes a list of like records as columns and rows, which loses nothing and names each key once.

`[{"id": 1, "unit": "kg"}, {"id": 2, "unit": "kg"}, …]` becomes
`{"columns":["id"],"in_every_row":{"unit":"kg"},"rows":[[1],[2],…]}`. A record with other keys stays an object among the
rows. A field that holds a like object in every record becomes several columns, each named by a list of two keys.
"""

import json
from collections import Counter
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import Any

from trimetric.text.parse.folded import COLUMNS, ROWS, SHARED

_FEWEST_RECORDS = 3  # two records are about as short as they stand


class _Number(str):
    """A number as it was written, since `1.10` and `1e400` would not survive being read."""


def fold(text: str) -> str:
    """The JSON or JSON Lines with its lists folded and no spaces, or the text itself if it has no such list."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    writer = _Writer(is_escaped=text.isascii())
    try:
        folded = writer.write(_read(text))
    except (ValueError, RecursionError):
        return text
    return folded if writer.has_folded else text


def unfold(value: Any) -> Any:
    """The records that a folded JSON value stands for."""
    if isinstance(value, list):
        return list(map(unfold, value))
    if not isinstance(value, dict):
        return value
    if not _looks_folded(value):
        return {key: unfold(each) for key, each in value.items()}
    return [unfold(_record(value, row) if isinstance(row, list) else row) for row in value[ROWS]]


def _record(table: dict[str, Any], row: list[Any]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for column, value in zip(table[COLUMNS], row, strict=True):
        if isinstance(column, list):
            record.setdefault(column[0], {})[column[1]] = value
        else:
            record[column] = value
    return record | dict(table.get(SHARED, {}))


def _looks_folded(fields: dict[str, Any]) -> bool:
    return fields.keys() - {SHARED} == {COLUMNS, ROWS}


def _read(text: str) -> Any:
    decoder = json.JSONDecoder(
        object_pairs_hook=_fields, parse_float=_Number, parse_int=_Number, parse_constant=_Number
    )
    value, end = decoder.raw_decode(text := text.strip())
    if end == len(text):
        return value
    values = [value]
    while end < len(text):
        while text[end].isspace():
            end += 1
        value, end = decoder.raw_decode(text, end)
        values.append(value)
    return values


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs) or _looks_folded(fields):
        raise ValueError("folding this could not be undone")
    return fields


class _Writer:
    def __init__(self, is_escaped: bool) -> None:
        self._quote = encode_basestring_ascii if is_escaped else encode_basestring
        self.has_folded = False

    def write(self, value: Any) -> str:
        if isinstance(value, str):
            return value if isinstance(value, _Number) else self._quote(value)
        if isinstance(value, dict):
            return self._object({key: self.write(each) for key, each in value.items()})
        if not isinstance(value, list):
            return json.dumps(value)
        if value and all(isinstance(each, dict) for each in value):
            ((keys, count),) = Counter(map(frozenset, value)).most_common(1)
            if keys and count >= _FEWEST_RECORDS:
                return self._table(value, keys)
        return _array(list(map(self.write, value)))

    def _table(self, records: list[dict[str, Any]], keys: frozenset[str]) -> str:
        self.has_folded = True
        alike = [record for record in records if record.keys() == keys]
        columns: dict[str, list[str]] = {}
        shared: dict[str, str] = {}
        for key, first in alike[0].items():
            values = [record[key] for record in alike]
            if _are_like_objects(values):
                columns |= {self.write([key, inner]): [self.write(each[inner]) for each in values] for inner in first}
            elif len(set(cells := list(map(self.write, values)))) == 1 and len(alike) == len(records):
                shared[key] = cells[0]
            else:
                columns[self._quote(key)] = cells
        folded = (_array([cells[row] for cells in columns.values()]) for row in range(len(alike)))
        rows = [next(folded) if record.keys() == keys else self.write(record) for record in records]
        header = {COLUMNS: _array(list(columns))} | ({SHARED: self._object(shared)} if shared else {})
        return self._object(header | {ROWS: _array(rows)})

    def _object(self, written: dict[str, str]) -> str:
        return "{" + ",".join([f"{self._quote(key)}:{value}" for key, value in written.items()]) + "}"


def _are_like_objects(values: list[Any]) -> bool:
    """Whether they are worth a column for each key: objects with the same keys, and not all with the same values."""
    first = values[0]
    return all(isinstance(each, dict) and each.keys() == first.keys() for each in values) and values.count(first) < len(
        values
    )


def _array(written: list[str]) -> str:
    return "[" + ",".join(written) + "]"
