"""Finds tables that mark their cells: Markdown, CSV, TSV and HTML."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

from trimetric.text.parse.lines import Lines
from trimetric.text.parse.rows import Row, add_rows
from trimetric.text.protected import Span
from trimetric.text.units import Kind, Units

_RULE = re.compile(r"[ \t|:+=-]{3,}+")
_DELIMITERS = "\t,;|"
_MAX_TITLE_ROWS = 6
_MAX_HEADER_WORDS = 6  # per cell, on average; a line of prose with commas has more
_HTML_TAG = re.compile(r"<(/?)(table|tr)\b[^<>]{0,2000}+>|```", re.IGNORECASE)
_HTML_CELL = re.compile(r"<t[dh]\b[^<>]{0,2000}+>", re.IGNORECASE)
_MARKUP = re.compile(r"<[^<>]{0,2000}+>|&nbsp;|&#160;")

TableParser = Callable[[Units], int]  # adds a table's units and returns the line after it


def find_table(lines: Lines, index: int) -> TableParser | None:
    header, following = lines.rows[index], lines.at(index + 1)
    has_rule = "|" in header and "|" in following and "-" in following and _RULE.fullmatch(following)
    if has_rule or (header[0] == header[-1] == "|" and header.count("|") > 2):  # a chunk may begin below the header
        return partial(_add_markdown, lines, index, bool(has_rule))
    following = following or lines.at(index + 2)  # a spreadsheet may leave an empty row under the header
    if not following or header.endswith((".", ":")) or header[0] == " ":
        return None
    for delimiter in _DELIMITERS:
        if delimiter in header and delimiter in following and (rows := _delimited_rows(lines, index, delimiter)):
            return partial(_add_delimited, lines, rows)
    return None


def html_tables(text: str) -> Iterator[Span]:
    """The outermost ones, outside code fences. A chunk may begin or end in the middle of one."""
    start, depth, is_fenced = None, 0, False
    for tag in _HTML_TAG.finditer(text) if "</t" in text or "</T" in text else ():
        is_fenced ^= tag[0] == "```"
        if is_fenced or not tag[2]:
            continue
        is_table = tag[2].lower() == "table"
        if not tag[1] and (is_table or start is None):
            start, depth = tag.start() if start is None else start, depth + 1
        elif is_table and start is not None and not (depth := depth - 1):
            yield start, tag.end()
            start = None
    if start is not None:
        yield start, len(text.rstrip())


def add_html_table(units: Units, text: str, start: int, end: int) -> None:
    starts, depth, rows_end = [], 0, end
    for tag in _HTML_TAG.finditer(text, start + 1, end):
        name = (tag[2] or "").lower()
        depth += (name == "table") * (-1 if tag[1] else 1)
        if name == "tr" and not depth:
            starts += [] if tag[1] else [tag.start()]
            rows_end = tag.end() if tag[1] else end
    edges = [start, *starts[text[start : start + 3].lower() != "<tr" :], rows_end]
    rows = [_html_row(text, *span) for span in pairwise(edges)]
    first, has_opening = len(units), text[start : start + 3].lower() != "<tr"
    add_rows(units, rows, known_header=int(has_opening or "<th" in text[start : edges[1]].lower()))
    if closing := text[rows_end:end].lstrip():
        units.bind(first, units.add(end - len(closing), end, Kind.HEADER))


def _html_row(text: str, start: int, end: int) -> Row:
    row = text[start:end].rstrip()
    cells = [_MARKUP.sub("", cell).strip() for cell in _HTML_CELL.split(row)[1:]]
    return Row(start, start + len(row), cells or [""])


def _add_markdown(lines: Lines, index: int, has_rule: bool, units: Units) -> int:
    stop = index + 1 + has_rule
    while "|" in lines.at(stop):
        stop += 1
    rows = [
        Row(lines.starts[at], lines.end(at), _markdown_cells(lines.rows[at]))
        for at in range(index, stop)
        if not (has_rule and at == index + 1)
    ]
    rows[0] = rows[0]._replace(end=lines.end(index + has_rule))
    add_rows(units, rows, known_header=int(has_rule))
    return stop


def _markdown_cells(row: str) -> list[str]:
    return [cell.strip(" \t*\xa0") for cell in row.lstrip().removeprefix("|").split("|")]


def _add_delimited(lines: Lines, rows: list[Row], units: Units) -> int:
    """A spreadsheet may put a title or group names, with empty cells, above the column names."""
    filled = [sum(map(bool, row.cells[: len(rows[0].cells)])) for row in rows[:_MAX_TITLE_ROWS]]
    add_rows(units, rows, known_header=next(at for at, count in enumerate(filled, 1) if count >= 0.75 * max(filled)))
    return lines.index_of(rows[-1].end - 1) + 1


def _delimited_rows(lines: Lines, index: int, delimiter: str) -> list[Row]:
    header = lines.rows[index]
    delimiters = header.count(delimiter)
    # Prose puts a space after its commas, so such lines have to agree for longer.
    like_prose = delimiter in ",;" and header.count(delimiter + " ") == delimiters
    rows_to_agree = 5 if like_prose else 3
    if header.count(" ") > _MAX_HEADER_WORDS * (delimiters + 1) or (like_prose and delimiters < 2):
        return []
    rows: list[Row] = []
    previous_stop = index
    for first, stop, cells in _records(lines, index, delimiter):
        is_ragged = bool(rows) and len(cells) != len(rows[0].cells)
        if len(cells) < 2 or (is_ragged and not (len(rows) >= rows_to_agree and first == previous_stop)):
            break
        rows.append(Row(*lines.span(first, stop), list(map(str.strip, cells))))
        previous_stop = stop
        # Arguments on lines of their own end in commas, and sums of money have commas inside.
        if len(rows) == _MAX_TITLE_ROWS and not _has_columns(rows):
            break
    return rows if len(rows) >= rows_to_agree and _has_columns(rows[:_MAX_TITLE_ROWS]) else []


def _has_columns(rows: list[Row]) -> bool:
    has_thousands = all(re.match(r"\d{3}(?:\D|$)", cell) for cell in rows[0].cells[1:])
    return not has_thousands and any(row.cells[0] and any(row.cells[1:]) for row in rows)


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
