"""List items, each tied to the line that introduces the list and to the item that it is nested in."""

import re

from trimetric.text.parse.lines import Lines
from trimetric.text.parse.sentences import add_sentences
from trimetric.text.units import NO_UNIT, Kind, Units

MARKER = r"[ \t]{0,40}+(?:[-*+•◦▪]|\d{1,3}[.)]|\(?[a-z]\)|\((?:\d{1,2}|[ivx]{1,4})\))[ \t]+\S"
_ITEM = re.compile(MARKER)
_NESTED_BLOCK = ("```", "~~~", "|")


def read_list(units: Units, lines: Lines, index: int) -> int:
    introduced = units.ends and lines.text[units.ends[-1] - 3 : units.ends[-1]].rstrip("*_").endswith((":", "："))
    parents = [(-1, len(units) - 1 if introduced else NO_UNIT)]
    units.open_paragraph()
    while _ITEM.match(row := lines.at(index)):
        stop = index + 1
        while _continues(lines.at(stop)):
            stop += 1
        indent = len(row) - len(row.lstrip())
        while parents[-1][0] >= indent:
            parents.pop()
        item, start = len(units), lines.starts[index] + indent
        add_sentences(units, lines.text[start : lines.end(stop - 1)], start)
        units.kinds[item], units.starts[item] = Kind.ITEM, lines.starts[index]
        for unit in range(item, len(units)):
            units.require(unit, parents[-1][1])
        parents.append((indent, item))
        index = lines.next_filled(stop)
    return index


def _continues(row: str) -> bool:
    hangs = row[:1].isspace() or row[:1].islower()
    return hangs and not _ITEM.match(row) and not row.lstrip().startswith(_NESTED_BLOCK)
