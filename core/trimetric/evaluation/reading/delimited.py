"""The rows of a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from trimetric.evaluation.reading import fields
from trimetric.evaluation.reading.cells import cell_value
from trimetric.pipeline.request import MAX_BYTES

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50  # the header is looked for this far down
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')

Records = Iterator[tuple[int, list[str]]]  # the cells of each row, with the number of the line that it starts on


class Header(NamedTuple):
    line: int
    delimiter: str
    columns: list[str]


def delimited_rows(text: str, name: str) -> fields.Rows:
    lines = io.StringIO(text).readlines()
    limit = csv.field_size_limit(MAX_BYTES)  # process-wide, so it is put back
    try:
        header = _find_header(lines, name)
        body = lines[header.line :]
        records = list(_by_lines(body, header) if _has_a_row_a_line(body, header) else _by_quotes(body, header, name))
    finally:
        csv.field_size_limit(limit)
    for number, cells in records:
        if any(map(str.strip, cells[len(header.columns) :])):
            advice = f"put quotes around text that has {header.delimiter!r}"
            raise ValueError(f"{name}, line {number} has more cells than the header; {advice}")
        repeats_header = list(map(fields.field_name, cells)) == header.columns
        if any(map(str.strip, cells)) and not repeats_header:
            pairs = zip(header.columns, cells, strict=False)
            yield f"line {number}", {column: cell_value(column, cell) for column, cell in pairs}


def _find_header(lines: list[str], name: str) -> Header:
    """It is the line that names the most known columns, so a title or Excel's `sep=` line may stand above it."""
    declared = re.match(r'"?sep=(.)', lines[0], re.IGNORECASE) if lines else None
    candidates = [
        Header(number, delimiter, _column_names(line, delimiter))
        for number, line in enumerate(lines[:_TITLE_LINES], 1)
        for delimiter in (declared[1] if declared else _DELIMITERS)
    ]
    headers = [each for each in candidates if any(column in fields.CONTENT for column in each.columns)]
    if not headers:
        raise ValueError(f"{name} has no header: a line above the rows must name the columns, one of them 'context'")
    header = max(headers, key=lambda each: len(set(each.columns).intersection(fields.KNOWN)))
    if doubled := [column for column in fields.KNOWN if header.columns.count(column) > 1]:
        raise ValueError(f"{name}, line {header.line} has two columns named {doubled[0]!r}; rename one")
    return header


def _column_names(line: str, delimiter: str) -> list[str]:
    return list(map(fields.field_name, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))))


def _has_a_row_a_line(body: list[str], header: Header) -> bool:
    """Many programs write TSV with no quoting, so there a quote must not join lines that are whole rows."""
    tabs = len(header.columns) - 1
    return header.delimiter == "\t" and all(line.count("\t") == tabs for line in body if line.strip())


def _by_lines(body: list[str], header: Header) -> Records:
    for number, line in enumerate(body, header.line + 1):
        yield number, list(map(_unquoted, line.removesuffix("\n").split("\t")))


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _by_quotes(body: list[str], header: Header, name: str) -> Records:
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    number = header.line + 1
    try:
        for cells in reader:
            yield number, cells
            number = header.line + reader.line_num + 1
    except csv.Error as error:
        advice = "a cell that opens with a quote must end with one, and quotes within it are doubled"
        raise ValueError(f"{name}, line {number} is not well-formed ({error}); {advice}") from None
