"""Logs and tracebacks: a unit per line, with stack frames tied to the error that they explain."""

import re

from trimetric.text.parse.lines import Lines
from trimetric.text.units import NO_UNIT, Kind, Units

_TRACEBACK = "Traceback (most recent call last):"
ENTRY = rf"""(?:
      \[?(?:\d{{4}}[-/]\d\d[-/]\d\d[T\ ]\d\d:\d\d | \d\d:\d\d:\d\d | [A-Z][a-z]{{2}}\ [\ \d]\d\ \d\d:\d\d:)
    | \[?(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL|CRITICAL)[\]:\ ] | \[WARNING\] | WARNING:\S | (?:time|ts|level)=
    | \d{{1,3}}(?:\.\d{{1,3}}){{3}}\ \S+\ \S+\ \[
    | {re.escape(_TRACEBACK)} | Exception\ in\ thread | (?:\w{{1,40}}\.){{1,12}}\w{{1,60}}(?:Exception|Error)(?::|$)
)"""
_ENTRY = re.compile(ENTRY, re.VERBOSE)
_FAILURE = re.compile(r"ERROR|FATAL|CRITICAL|PANIC|Traceback|Exception|Error\b|level=(?:error|fatal)|\" 5\d\d ")
_MAX_LINE = 1000  # characters; anything longer is read as prose, which can be cut


def is_entry(row: str) -> bool:
    return len(row) <= _MAX_LINE and bool(_ENTRY.match(row))


def starts_log(lines: Lines, index: int) -> bool:
    """A wrapped line of prose may begin with a time, too."""
    row, above = lines.rows[index], lines.rows[index - 1] if index else ""
    return is_entry(row) and not (row[2:3] == ":" and above[-1:].isalnum() and not is_entry(lines.at(index + 1)))


def read_log(units: Units, lines: Lines, index: int) -> int:
    while is_entry(row := lines.at(index)):
        units.open_paragraph()
        entry = lines.add_to(units, index, index + 1, Kind.LINE)
        if _FAILURE.search(row):
            units.alerts.append(entry)
        index = _read_frames(units, lines, index + 1, entry)
        if row.endswith(_TRACEBACK) and lines.at(index):
            error = lines.add_to(units, index, index + 1, Kind.LINE)
            units.alerts.append(error)
            units.bind(entry, error)
            index += 1
    return index


def _read_frames(units: Units, lines: Lines, index: int, entry: int) -> int:
    frame = NO_UNIT
    while (row := lines.at(index))[:1].isspace() or row.startswith("Caused by"):
        unit = lines.add_to(units, index, index + 1, Kind.LINE)
        units.require(unit, entry)
        if row.startswith("Caused by"):
            units.alerts.append(unit)
        if row.lstrip().startswith('File "'):
            frame = unit
        elif frame != NO_UNIT and unit - frame <= 2:
            units.bind(frame, unit)  # Python prints the source line under a frame, and may underline it
        index += 1
    return index
