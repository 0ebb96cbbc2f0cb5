"""A table's rows as units, whatever its notation: each brings the header, and the label of its part of the table."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from trimetric.text.protected import MONTH
from trimetric.text.units import NO_UNIT, Kind, Units

FIGURE = r"[(<>±~+−–-]?[$€£¥]?[ ]{0,8}\(?[−–-]?\.?\d[\d.,]{0,20}+[ ]?\)?[%x*]{0,3}\)?"
YEAR = re.compile(r"(?<![\d,.$])(?:19|20)\d\d(?![\d%]|[,.]\d)")

_CELL_FIGURE = re.compile(rf"{FIGURE}(?:\s?[(±/–-].{{0,30}})?")
_DATE = re.compile(rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|(?i:{MONTH}) \d\d?,?|[($€£' ]*000s?\)?")
_MAX_HEADER_ROWS = 8
_SAMPLE_ROWS = 20


class Row(NamedTuple):
    start: int
    end: int
    cells: Sequence[str]  # stripped


def has_figure(cells: Iterable[str], quantifier: Callable[[Iterable[bool]], bool] = any) -> bool:
    """Years and dates are no figures: they head columns."""
    return quantifier(
        bool(_CELL_FIGURE.fullmatch(cell) and not (YEAR.match(cell) or _DATE.fullmatch(cell))) for cell in cells
    )


def add_rows(units: Units, rows: list[Row], known_header: int) -> None:
    """The first `known_header` rows are the header for certain, and more may follow."""
    is_numeric = 2 * sum(has_figure(row.cells[1:]) for row in rows[known_header:][:_SAMPLE_ROWS]) >= min(
        sum(any(row.cells[1:]) for row in rows[known_header:][:_SAMPLE_ROWS]), _SAMPLE_ROWS
    )
    height = _header_height(rows, known_header, is_numeric)
    units.open_paragraph()
    header = _add_header(units, rows[:height], has_body=height < len(rows))
    columns, part, labelled = header, header, header  # the latest header row, label of a part, and labelled row
    for at, (start, end, cells) in enumerate(rows[height:], height):
        units.open_paragraph()
        unit = units.add(start, end, Kind.ROW)
        has_rows_below = at + 1 < len(rows)
        if is_numeric and has_rows_below and _heads_columns(cells):
            units.require(unit, unit - 1 if unit - 1 in units.leads[-1:] else header)
            columns = part = labelled = unit
            units.leads.append(unit)
        elif is_numeric and has_rows_below and cells[0] and not any(cells[1:]):
            units.require(unit, unit - 1 if unit - 1 in units.leads[-1:] else columns)
            part = labelled = unit
            units.leads.append(unit)
        else:
            units.require(unit, part if cells[0] else labelled)
            labelled = unit if cells[0] else labelled


def _add_header(units: Units, rows: list[Row], has_body: bool) -> int:
    """Returns its last unit, which brings the others. Blank rows below the first are not needed."""
    header = NO_UNIT
    for is_needed, group in groupby(rows, key=lambda row: row is rows[0] or any(row.cells)):
        own = list(group)
        unit = units.add(own[0].start, own[-1].end, Kind.HEADER)
        units.leads += [unit] * has_body
        if is_needed:
            units.require(unit, header)
            header = unit
    return header


def _heads_columns(cells: Sequence[str]) -> bool:
    if cells[0] and sum(1 for cell in cells[1:] if YEAR.search(cell)) < 2:
        return False
    return any(cells) and not has_figure(cells[1:])


def _header_height(rows: list[Row], height: int, is_numeric: bool) -> int:
    """Under the names may stand blank rows, dates and units."""
    while height < min(len(rows) - 1, _MAX_HEADER_ROWS):
        cells = rows[height].cells
        has_names = any(any(row.cells) for row in rows[:height])
        is_wording = is_numeric and any(cells[1:]) and not has_figure(cells[1:])
        is_unlabelled = (
            not cells[0] and (height or not has_figure(cells)) and any(row.cells[0] for row in rows[height:][:3])
        )
        if not (is_wording or is_unlabelled or not any(cells) or (height and not has_names)):
            break
        height += 1
    return height
