"""Finds tables as PDF loaders and terminals deliver them: aligned by spaces, or with one cell on each line."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import compress, groupby

from trimetric.text.parse.lines import Lines, indent_of
from trimetric.text.parse.rows import FIGURE, YEAR, Row, add_rows, has_figure
from trimetric.text.units import Kind, Units

_COLUMN_GAP = re.compile(r"[^\s.:!?#](?: {3,}+|\t++)\S")

_CELL = rf"(?:{FIGURE}|[$€£¥]? ?[—–-]{{1,2}}|N/?A|n/a)"
_TWO_FIGURES = re.compile(rf"(?<!\S){_CELL}(?<!,)\s+{_CELL}(?<![.,])$")
_FIGURE_LINE = re.compile(rf"\s*(?:{_CELL}(?<![.,])|[$€£¥%)])")
_CELLS = re.compile(r" {2,}|\t+")
_TAIL = 60  # characters, which hold two figures
_MAX_HEADER_LINES = 24
_SOME_FIGURE = "0"  # stands for the figures of a row whose cells need not be told apart
_MIN_ROWS = 2
_MAX_LINES_PER_FIGURE = 12
_REGULAR = 0.8  # the share of rows that must agree in their number of cells
_MAX_UNREAD = 6000  # characters; a longer table that is not understood is more likely a list of something else


def has_column_gap(row: str) -> bool:
    return ("   " in row or "\t" in row) and bool(_COLUMN_GAP.search(row))


def is_figure_line(row: str) -> bool:
    return len(row) < _TAIL and bool(_FIGURE_LINE.fullmatch(row))


def ends_in_figures(row: str) -> bool:
    if not (row[-1].isdigit() or row[-1] in ")%—–-$€£¥*Aa"):
        return False
    return is_figure_line(row) or bool(_TWO_FIGURES.search(row, max(len(row) - _TAIL, 0)))


def add_figure_table(
    units: Units, lines: Lines, indexes: list[int], add_other: Callable[[Units, Lines, list[int]], None]
) -> None:
    """Add these lines as a table if they are one. Those that are not go to `add_other`."""
    texts = [lines.rows[index] for index in indexes]
    figure_lines = [is_figure_line(text) for text in texts] if len(texts) > _MIN_ROWS else []
    figures = sum(has_figure([text.strip()]) for text in compress(texts, figure_lines))
    if figures >= _MIN_ROWS and not all(figure_lines) and _MAX_LINES_PER_FIGURE * figures >= len(texts):
        rows = _stacked_rows(texts, figure_lines)
        if not rows and lines.end(indexes[-1]) - lines.starts[indexes[0]] <= _MAX_UNREAD:
            units.open_paragraph()
            lines.add_to(units, indexes[0], indexes[-1] + 1, Kind.TABLE)
            return
    else:
        rows = (_aligned_rows(texts) or _figure_rows(texts)) if figure_lines else []
    if not rows:
        add_other(units, lines, indexes)
        return
    add_other(units, lines, indexes[: rows[0].start])
    located = [Row(*lines.span(indexes[first], indexes[stop - 1] + 1), cells) for first, stop, cells in rows]
    add_rows(units, located, known_header=1)
    add_other(units, lines, indexes[rows[-1].end :])


# Below, a row's start and end are places in `texts`, and the first row is the header.


def _aligned_rows(texts: list[str]) -> list[Row]:
    gapped = [at for at, text in enumerate(texts) if has_column_gap(text)]
    if len(gapped) <= _MIN_ROWS or len(gapped) < _REGULAR * (gapped[-1] - gapped[0]) / 2:
        return []
    body = range(gapped[0], gapped[-1] + 1)
    margin = min(indent_of(texts[at]) for at in gapped)
    label_width = min(len(_CELLS.split(texts[at].lstrip(), 1)[0]) for at in gapped if indent_of(texts[at]) == margin)
    rows: list[Row] = []
    for at in body:
        cells = _CELLS.split(texts[at].lstrip())
        is_unlabelled = indent_of(texts[at]) > margin + max(label_width, 8)
        is_rule = not any(map(str.isalnum, texts[at]))
        if rows and (is_rule or ((is_unlabelled or len(cells) == 1) and _goes_on(texts[at]))):
            rows[-1] = rows[-1]._replace(end=at + 1)
        else:
            rows.append(Row(at, at + 1, [""] * is_unlabelled + cells))
    return [rows[0]._replace(start=max(body.start - _MAX_HEADER_LINES // 4, 0)), *rows[1:]]


def _figure_rows(texts: list[str]) -> list[Row]:
    """Each row is a label and then figures, with single spaces between them."""
    is_data = [ends_in_figures(text) and has_figure(text.split()[-2:]) for text in texts]
    if sum(is_data) < _MIN_ROWS:
        return []
    rows = []
    for has_data, group in groupby(range(len(texts)), key=is_data.__getitem__):
        places = list(group)
        if has_data:
            rows += [Row(at, at + 1, [texts[at], _SOME_FIGURE]) for at in places]
        else:
            rows += _between_rows(texts, places[0], places[-1] + 1, is_first=not rows)
    return _trimmed(rows)


def _stacked_rows(texts: list[str], figure_lines: list[bool]) -> list[Row]:
    """Each row is a label with its figures on the lines below. If they are not that regular, there are none."""
    rows: list[Row] = []
    widths: Counter[int] = Counter()
    done = 0
    for is_figure, group in groupby(range(len(texts)), key=figure_lines.__getitem__):
        places = list(group)
        cells = [texts[at].strip() for at in places]
        if is_figure and places[0] > done and has_figure(cells):
            rows += _between_rows(texts, done, places[0] - 1, is_first=not rows)
            rows.append(Row(places[0] - 1, done := places[-1] + 1, [texts[places[0] - 1], _SOME_FIGURE]))
            widths[sum(1 for cell in cells if cell not in "$€£¥%)")] += 1
    width, regular = widths.most_common(1)[0] if widths else (0, 0)
    others = sum(row.end - row.start for row in rows[1:] if len(row.cells) == 1)
    # Where most rows have lines that are neither, the table has columns of text, and its rows cannot be found.
    is_regular = regular >= max(_MIN_ROWS, _REGULAR * widths.total()) and others < regular * (
        0.75 if width > 1 else 0.3
    )
    return _trimmed(rows) if is_regular else []


def _between_rows(texts: list[str], first: int, stop: int, is_first: bool) -> list[Row]:
    """Lines with no figures are a header, or the label of the rows below them, or both."""
    label = stop - 1 if first < stop and texts[stop - 1].endswith(":") and stop - first > is_first else stop
    rows = []
    if first < label:
        is_header = is_first or any(map(YEAR.search, texts[first:label]))
        start = max(first, label - _MAX_HEADER_LINES) if is_first else first
        rows.append(Row(start, label, ["", "header"] if is_header else ["label"]))
    return rows + [Row(label, stop, ["label"])] * (label < stop)


def _trimmed(rows: list[Row]) -> list[Row]:
    return rows if rows[-1].cells[-1] == _SOME_FIGURE else _trimmed(rows[:-1])


def _goes_on(text: str) -> bool:
    """Whether a line holds the rest of a wrapped cell."""
    return (
        not has_figure(text.split()[-1:]) and not YEAR.search(text) and (text.lstrip()[0].islower() or text[0] == " ")
    )
