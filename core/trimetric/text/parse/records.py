"""JSON, JSON Lines and Python reprs as units, tied so that any allowed choice of them is still well formed."""

import re
from itertools import pairwise

from trimetric.text.parse.brackets import SMALL, STRING, Container
from trimetric.text.parse.folded import COLUMNS, SHARED
from trimetric.text.parse.sentences import add_sentences
from trimetric.text.units import JSON, NO_UNIT, Kind, Units

# At a line's start, or after a short label such as "Result: ".
OPENING = r"""\ufeff?[ \t]{0,40}+(?:[\w\ ]{1,60}+[:=]\ ?)?(?P<bracket>(?=
    \{\s*+(?:["']|\d+:|$) | \[\s*+(?:["'{\[(]|$|[\w.+-]++\s*+(?:,|\]$|$)|[\w.]{1,60}\()
))"""

_MAX_RECORD = 4000  # characters; a larger member is a collection, and the records are inside it
_MAX_NAMING_FIELDS = 3
_MAX_CELLS = 200  # a longer list within a list is a series, and no row
_MAX_SINGLE_ITEMS = 10_000  # a longer list of tiny items is cut in runs, to bound memory
_RUN = 48  # characters
KEY = re.compile(rf"(?>({STRING}|\w+))\s*:\s*")
_STRING = re.compile(STRING)
_NAMING_KEY = re.compile(
    r"(?:\b|_)(?i:id|uuid|key|sku|name|title|number|code|slug|email|username|url)\W?$|[a-z](?:Id|ID|Name|Number)\W?$"
)
_FOLDED_KEYS = f'"{COLUMNS}"', f'"{SHARED}"'
_ESCAPE = re.compile(r"\\.")


def add_value(units: Units, text: str, root: Container, kind: str, whole_chunk: bool) -> None:
    size = root.end - root.start
    units.open_section()
    if root.is_opaque or (size <= SMALL and not whole_chunk):
        units.add(root.start, root.end, kind)
    else:
        first, is_record = len(units), kind == Kind.RECORD and size <= _MAX_RECORD
        _add_container(units, text, root.start, root, kind, is_record)
        if is_record:
            units.kin.append(units.since(first))
    units.open_section()


def members_of(units: Units) -> dict[int, list[int]]:
    """The first unit of each member, by its container's. Values that stand side by side have no container."""
    members: dict[int, list[int]] = {}
    for unit, (kind, container) in enumerate(zip(units.kinds, units.containers, strict=True)):
        if kind in JSON and kind != Kind.CLOSE:
            members.setdefault(container, []).extend([unit] * units.runs.get(unit, 1))
    return members


def main_items(text: str, units: Units) -> list[int]:
    """The first unit of each item in the text's main list: the longest that lies in no other. Folding keeps it so."""
    members = members_of(units)
    values = members.get(NO_UNIT, [])
    if len(values) > 1:
        return values
    lists, containers = [], list(values)
    for container in containers:
        own = members.get(container, [])
        if own and units.kinds[own[0]] == Kind.ELEMENT:
            lists.append(own)
        else:
            containers += [unit for unit in own if not text.startswith(_FOLDED_KEYS, units.starts[unit])]
    return max(sorted(lists), key=len, default=[])


def value_end(units: Units, unit: int) -> int:
    closers = (other for other in units.needs.get(unit, ()) if units.kinds[other] == Kind.CLOSE)
    return units.ends[max(closers, default=unit)]


def _add_container(units: Units, text: str, start: int, container: Container, kind: str, in_record: bool) -> None:
    outer_heading = units.heading
    opener = units.heading = units.add(start, container.start + 1, kind)
    nested = {child.end: child for child in container.large}
    fields: list[tuple[int, str]] = []
    # The cells of a row are known only by their places, so none may be missing.
    is_row = kind == Kind.ELEMENT and text[container.start] != "{" and len(container.commas) < _MAX_CELLS
    step, total = _items_per_unit(text, container), len(container.commas) + 1
    borders = [container.start, *container.commas[step - 1 :: step], container.end - 1]
    for at, (left, right) in enumerate(pairwise(borders)):
        padded = text[left + 1 : right]
        if not (member := padded.strip()):
            continue
        first = right - len(padded.lstrip())
        last = first + len(member)
        key = KEY.match(member) if text[container.start] == "{" else None
        value = first + (key.end() if key else 0)
        unit, member_kind = len(units), Kind.FIELD if key else Kind.ELEMENT
        if not in_record:
            units.open_section()
        if last in nested:
            _add_container(units, text, first, nested[last], member_kind, in_record or len(member) <= _MAX_RECORD)
        elif (
            step == 1
            and last - value > 2 * SMALL
            and text[value] == text[last - 1]
            and _STRING.fullmatch(text, value, last)
        ):
            _add_long_string(units, text, first, value, last, member_kind)
        else:
            units.add(first, last, member_kind)
            if key and len(member) <= SMALL // 2:
                fields.append((unit, key[1]))
        _place(units, unit, opener)
        if step > 1:
            units.runs[unit] = min(step, total - at * step) - member.endswith(",")
        if is_row:
            units.require(opener, unit)
        if key and key[1] in _FOLDED_KEYS and len(member) <= _MAX_RECORD:  # a row means nothing without these
            units.needs.setdefault(opener, []).extend(units.since(unit))
        if not in_record and last in nested and len(member) <= _MAX_RECORD:
            units.kin.append(units.since(unit))
    naming = [unit for unit, key in fields if _NAMING_KEY.search(key[-12:])]
    # A record with no telling key is usually known by its first field.
    first_field = [unit for unit, _ in fields[:1] if kind != Kind.FIELD]
    for unit in dict.fromkeys(first_field + naming[:_MAX_NAMING_FIELDS]):
        units.require(opener, unit)
    _close(units, opener, container.end, outer_heading)


def _items_per_unit(text: str, container: Container) -> int:
    if len(container.commas) < _MAX_SINGLE_ITEMS or container.large or text[container.start] != "[":
        return 1
    return max(_RUN * len(container.commas) // (container.end - container.start), 1)


def _add_long_string(units: Units, text: str, start: int, quote: int, end: int, kind: str) -> None:
    """Prose inside a string is pruned by sentence. Cuts fall on white space, so never inside an escape."""
    outer_heading = units.heading
    opener = units.heading = units.add(start, quote + 1, kind)
    body = _ESCAPE.sub(lambda escape: " \n" if escape[0] == "\\n" else escape[0], text[quote + 1 : end - 1])
    offset = quote + 1
    for line in body.split("\n"):
        if line.strip():
            add_sentences(units, line.strip(), offset + len(line) - len(line.lstrip()))
        offset += len(line) + 1
    for unit in range(opener + 1, len(units)):
        _place(units, unit, opener)
    _close(units, opener, end, outer_heading)


def _place(units: Units, member: int, opener: int) -> None:
    units.containers[member] = opener
    units.require(member, opener)


def _close(units: Units, opener: int, end: int, outer_heading: int) -> None:
    units.heading = NO_UNIT
    units.bind(opener, units.add(end - 1, end, Kind.CLOSE))
    units.heading = outer_heading
