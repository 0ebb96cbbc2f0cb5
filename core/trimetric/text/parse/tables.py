"""Markdown tables, CSV and TSV: a unit per row, each tied to the header."""

import csv
import re
from collections.abc import Iterator

from trimetric.text.parse.lines import Lines
from trimetric.text.units import Kind, Units

_RULE = re.compile(r"[ \t|:+=-]{3,}+")
_DELIMITERS = "\t,;|"
_MAX_HEADER_ROWS = 6
_MAX_HEADER_WORDS = 6  # per cell, on average; a line of prose with commas has more


def table_rows(lines: Lines, index: int) -> list[tuple[int, int]]:
    """The line ranges of the header and rows of a table that starts here, if one does."""
    header, following = lines.rows[index], lines.at(index + 1)
    following = following or lines.at(index + 2)  # a spreadsheet may leave an empty row under the header
    if "|" in header and "|" in following and _RULE.fullmatch(lines.at(index + 1)):
        stop = index + 2
        while "|" in lines.at(stop):
            stop += 1
        return [(index, index + 2), *((row, row + 1) for row in range(index + 2, stop))]
    if not following or header.endswith((".", ":")):
        return []
    for delimiter in _DELIMITERS:
        if delimiter in header and delimiter in following and (rows := _delimited_rows(lines, index, delimiter)):
            return rows
    return []


def add_table(units: Units, lines: Lines, rows: list[tuple[int, int]]) -> int:
    units.open_paragraph()
    header = lines.add_to(units, *rows[0], Kind.HEADER)
    for first, stop in rows[1:]:
        units.open_paragraph()
        units.require(lines.add_to(units, first, stop, Kind.ROW), header)
    return rows[-1][1]


def _delimited_rows(lines: Lines, index: int, delimiter: str) -> list[tuple[int, int]]:
    header = lines.rows[index]
    delimiters = header.count(delimiter)
    # Prose puts a space after its commas, so such lines have to agree for longer.
    like_prose = delimiter in ",;" and header.count(delimiter + " ") == delimiters
    rows_to_agree = 5 if like_prose else 3
    if header.count(" ") > _MAX_HEADER_WORDS * (delimiters + 1) or (like_prose and delimiters < 2):
        return []
    rows: list[tuple[int, int]] = []
    top: list[list[str]] = []
    for first, stop, cells in _records(lines, index, delimiter):
        if len(top) <= _MAX_HEADER_ROWS:
            top.append(cells)
        ragged_but_plausible = len(rows) >= rows_to_agree and first == rows[-1][1]
        if len(cells) < 2 or not (len(cells) == len(top[0]) or ragged_but_plausible):
            break
        rows.append((first, stop))
    if len(rows) < rows_to_agree:
        return []
    body = _header_height(top[: len(rows)])
    return [(index, rows[body - 1][1]), *rows[body:]]


def _header_height(top: list[list[str]]) -> int:
    """A spreadsheet may put a title or group names, with empty cells, above the column names, and units below."""
    filled = [sum(1 for cell in cells[: len(top[0])] if cell.strip()) for cells in top]
    names = next(row for row, count in enumerate(filled) if count >= 0.75 * max(filled))
    has_digits = [any(map(str.isdigit, "".join(cells))) for cells in top[names + 1 : names + 3]]
    return names + 1 + (has_digits == [False, True])


def _records(lines: Lines, index: int, delimiter: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's lines and cells. A quoted cell may hold line breaks."""
    raw = (lines.text[lines.starts[row] : lines.starts[row + 1]] for row in range(index, len(lines)))
    reader = csv.reader(raw, delimiter=delimiter)
    first = index
    try:
        for cells in reader:
            if lines.rows[first]:
                yield first, index + reader.line_num, cells
            first = index + reader.line_num
    except csv.Error:  # a quote that never closes: the table ends before it
        return
