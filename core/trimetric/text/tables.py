"""Markdown tables, CSV and TSV: a unit per row, each tied to the header."""

import csv
import re
from collections.abc import Iterator

from trimetric.text.lines import Lines
from trimetric.text.units import Kind, Units

_RULE = re.compile(r"[ \t|:+=-]{3,}+")
_DELIMITERS = "\t,;|"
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
    width = 0
    for first, stop, cells in _records(lines, index, delimiter):
        width = width or cells
        ragged_but_plausible = len(rows) >= rows_to_agree and cells > 1 and first == rows[-1][1]
        if width < 2 or not (cells == width or ragged_but_plausible):
            break
        rows.append((first, stop))
    return rows if len(rows) >= rows_to_agree else []


def _records(lines: Lines, index: int, delimiter: str) -> Iterator[tuple[int, int, int]]:
    """Each record's lines and number of cells. A quoted cell may hold line breaks."""
    raw = (lines.text[lines.starts[row] : lines.starts[row + 1]] for row in range(index, len(lines)))
    reader = csv.reader(raw, delimiter=delimiter)
    first = index
    try:
        for cells in reader:
            if lines.rows[first]:
                yield first, index + reader.line_num, len(cells)
            first = index + reader.line_num
    except csv.Error:  # a quote that never closes: the table ends before it
        return
