"""Unified diffs. A hunk is one unit, since half of a change is another change, and it brings its headers."""

import re

from trimetric.text.parse.lines import Lines
from trimetric.text.units import NO_UNIT, Kind, Units

OPENING = r"diff\ -|---\ \S|@@\ -\d"
_FILE_HEADER = re.compile(
    r"diff -|index |--- |\+\+\+ |Binary files |(?:old|new|deleted file|new file) mode |(?:dis)?similarity index "
    r"|(?:rename|copy) (?:from|to) "
)
_HUNK_HEADER = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")


def starts_diff(lines: Lines, index: int) -> bool:
    return lines.at(index).startswith("diff --git ") or bool(_HUNK_HEADER.match(lines.at(_header_end(lines, index))))


def read_diff(units: Units, lines: Lines, index: int) -> int:
    """One file's changes."""
    units.open_paragraph()
    stop = _header_end(lines, index)
    file = lines.add_to(units, index, stop, Kind.CODE) if stop > index else NO_UNIT
    while sizes := _HUNK_HEADER.match(lines.at(stop)):
        units.open_paragraph()
        header, first = lines.add_to(units, stop, stop + 1, Kind.CODE), stop + 1
        units.require(header, file)
        stop = _hunk_end(lines, first, int(sizes[1] or 1), int(sizes[2] or 1))
        if any(lines.rows[first:stop]):
            units.require(lines.add_to(units, first, stop, Kind.CODE), header)
    return stop


def _header_end(lines: Lines, index: int) -> int:
    for stop in range(index, index + 10):  # git's longest header has fewer lines
        if not _FILE_HEADER.match(row := lines.at(stop)) or (stop > index and row.startswith("diff -")):
            break
    return stop


def _hunk_end(lines: Lines, index: int, old: int, new: int) -> int:
    """By the counts in its header, since a removed line may look like anything."""
    while index < len(lines) and (sign := lines.rows[index][:1]) in " +-\\" and (old > 0 or new > 0 or sign == "\\"):
        old, new, index = old - (sign in " -"), new - (sign in " +"), index + 1
    return index
