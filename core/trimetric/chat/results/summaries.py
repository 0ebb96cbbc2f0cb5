"""Says what omitted records and rows held, so that "how many", "the largest" and "the total" can still be answered."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cached_property, partial
from itertools import compress
from typing import Any

from trimetric.chat.results.tables import FEWEST_ROWS
from trimetric.text.parse.folded import COLUMNS
from trimetric.text.parse.records import KEY, members_of
from trimetric.text.tokens import Count
from trimetric.text.units import NO_UNIT, Kind, Units

_FEW_VALUES = 8  # in a column whose values are counted
_MOST_COLUMNS = 40
_LONGEST_VALUE = 40  # characters
_NUMBER = re.compile(r"-?\d{1,18}(?:\.\d{1,30})?")
_GROUPED = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d[\d:.TZ +-]{0,25}")
_LABEL = re.compile(r"(?:\b|_)(?i:p?id|no|number|code|year|zip|port|index)$|[a-z]I[dD]$")  # a sum would mean nothing
_UNQUOTABLE = re.compile(r'["\\\x00-\x1f]')  # a mark may stand in a JSON string
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_WORDS = {True: "true", False: "false", None: "null"}
_ABSENT = "null"

Record = dict[str, str]
Description = Callable[[list[bool]], str]  # of one column, given which records are omitted


class Listing:
    """A JSON list, the lines of JSON Lines, or a table."""

    def __init__(self, members: list[int], read: Callable[[], list[Record]]) -> None:
        """`members` are the records' first units. `read` gives no records if it cannot be sure of them all."""
        self.members, self._read = members, read

    def summary(self, state: bytearray, tokens: float, count: Count) -> str:
        omitted = [not state[unit] for unit in self.members]
        if sum(omitted) < FEWEST_ROWS:
            return ""
        summary = lead = f". In all, {sum(omitted)} of {len(omitted)} are omitted"
        for describe in self._columns:
            if (part := describe(omitted)) and count(longer := f"{summary}; {part}") <= tokens:
                summary = longer
        return _UNQUOTABLE.sub("'", summary) if summary != lead else ""

    @cached_property
    def _columns(self) -> list[Description]:
        records = self._read()
        names = Counter(name for record in records for name in record)
        columns = {
            name: [record.get(name, _ABSENT) for record in records] for name, _ in names.most_common(_MOST_COLUMNS)
        }
        has_totals = any("total" in next(iter(record.values()), "").lower() for record in records)
        # The range of a label says the least, so it is the first to find no room.
        ranked = sorted(columns, key=lambda name: bool(_LABEL.search(name)))
        return list(filter(None, (_description(name, columns[name], has_totals) for name in ranked)))


def json_listings(text: str, units: Units) -> Iterator[Listing]:
    for container, members in members_of(units).items():
        if len(members) >= FEWEST_ROWS and members[0] not in units.runs:
            yield Listing(members, partial(_json_records, text, units, container, members))


def _description(name: str, cells: list[str], has_totals: bool) -> Description | None:
    counts = Counter(cells)
    given = counts.keys() - {_ABSENT, ""}
    is_label = bool(_LABEL.search(name))
    is_few = len(counts) <= min(_FEW_VALUES, len(cells) / 2) and max(map(len, counts)) <= _LONGEST_VALUE
    if not given:
        return None
    if all(_NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell) for cell in given) and not (is_few and is_label):
        numbers = [Decimal(cell.replace(",", "")) if cell in given else None for cell in cells]
        whole = None if is_label or has_totals else sum(filter(None, numbers))
        ranged = partial(_ranged, name, numbers, whole)
        if not is_few:
            return ranged
        return lambda omitted: _counted(name, cells, counts, omitted) + _summed(numbers, whole, omitted)
    if is_few:
        return partial(_counted, name, cells, counts)
    if all(map(_DATE.fullmatch, given)):
        return partial(_ranged, name, [cell if cell in given else None for cell in cells], None)
    return None


def _counted(name: str, cells: list[str], counts: Counter[str], omitted: list[bool]) -> str:
    own = Counter(compress(cells, omitted)).most_common()
    return f"{name}: " + ", ".join(f"{value or 'empty'} ×{count} of {counts[value]}" for value, count in own)


def _ranged(name: str, values: list[Any], whole: Decimal | int | None, omitted: list[bool]) -> str:
    own = [value for value in compress(values, omitted) if value is not None]
    return f"{name}: {min(own)} to {max(own)}{_summed(values, whole, omitted)}" if own else ""


def _summed(numbers: list[Any], whole: Decimal | int | None, omitted: list[bool]) -> str:
    return "" if whole is None else f", sum {sum(filter(None, compress(numbers, omitted)))} of {whole}"


def _json_records(text: str, units: Units, container: int, members: list[int]) -> list[Record]:
    try:
        values = [_value_at(text, units, unit) for unit in members]
        columns = _folded_columns(text, units, container)
    except (ValueError, RecursionError):  # it is a Python repr
        return []
    if units.kinds[members[0]] == Kind.FIELD and not all(isinstance(value, dict) for value in values):
        return []  # the fields of one record have nothing in common
    return [
        _flat(dict(zip(columns, value, strict=False)) if isinstance(value, list) else value, "") for value in values
    ]


def _value_at(text: str, units: Units, unit: int) -> Any:
    key = KEY.match(text, units.starts[unit]) if units.kinds[unit] == Kind.FIELD else None
    return _DECODER.raw_decode(text, key.end() if key else units.starts[unit])[0]


def _folded_columns(text: str, units: Units, container: int) -> list[str]:
    table = NO_UNIT if container == NO_UNIT else units.containers[container]
    if table == NO_UNIT or not text.startswith(f'"{COLUMNS}"', units.starts[table + 1]):
        return []
    columns = _value_at(text, units, table + 1)
    names = columns if isinstance(columns, list) else []
    return [".".join(map(str, name)) if isinstance(name, list) else str(name) for name in names]


def _flat(value: Any, name: str) -> Record:
    if isinstance(value, str):
        return {name or "value": value}
    if not isinstance(value, dict):
        return {} if isinstance(value, list) else {name or "value": _WORDS[value]}
    record: Record = {}
    for key, each in value.items():
        if isinstance(each, str):
            record[f"{name}.{key}" if name else key] = each
        else:
            record |= _flat(each, f"{name}.{key}" if name else key)
    return record
