"""List items. What introduces a list, what an item is nested in and the order of steps are tied later."""

import re

from trimetric.text.parse.lines import Lines, indent_of
from trimetric.text.parse.paragraphs import KEY, ends_sentence
from trimetric.text.parse.sentences import add_sentences
from trimetric.text.units import Kind, Units

MARKER = (
    r"[ \t]{0,40}+(?:[-*+•◦▪–]|(?:Step\ )?\d{1,3}[.)]|Step\ \d{1,3}:|\(?[a-z]\)|\((?:\d{1,2}|[ivx]{1,4})\))[ \t]+\S"
)
_ITEM = re.compile(MARKER)
_NESTED_BLOCK = ("```", "~~~", "|")
_MIN_WRAP, _MAX_WRAP = 50, 140  # the widths at which an item's text gets wrapped


def read_list(units: Units, lines: Lines, index: int) -> int:
    units.open_paragraph()
    while _ITEM.match(row := lines.at(index)):
        stop = index + 1
        while _continues(lines.rows[stop - 1], lines.at(stop)):
            stop += 1
        item, start = len(units), lines.starts[index] + indent_of(row)
        add_sentences(units, lines.text[start : lines.end(stop - 1)], start)
        units.kinds[item], units.starts[item] = Kind.ITEM, lines.starts[index]
        if len(units) > item + 1:
            units.require_all(units.since(item), item)
            units.kin.append(units.since(item))
        index = lines.next_filled(stop)
    return index


def _continues(above: str, row: str) -> bool:
    if not row or _ITEM.match(row) or row.lstrip().startswith(_NESTED_BLOCK):
        return False
    if row[0].isspace():
        return not (above.endswith(":") and KEY.match(above.lstrip(" -")))  # nested settings are lines of their own
    is_wrapped = _MIN_WRAP <= len(above) <= _MAX_WRAP and not (ends_sentence(above) or above.endswith(":"))
    return (row[0].islower() and not KEY.match(row)) or (is_wrapped and row[0].isalnum())
