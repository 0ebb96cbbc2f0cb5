"""Finds a table among lines of output, whatever parts its cells."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

FEWEST_ROWS = 8  # fewer take about as many tokens as a summary of them
_COVERED = 0.8  # of the lines; the others may be a title or a footer
_RULE = re.compile(r"[\s|+:=─┼-]{3,}")
_WIDE_GAP = re.compile(r" {2,}")
_DIGIT = re.compile(r"\d")


class Table(NamedTuple):
    header: range  # of lines; empty if it has none
    rows: range
    records: list[dict[str, str]]


def find_table(lines: list[str]) -> Table | None:
    """By the first way of splitting that gives one unbroken run of lines as many cells each."""
    filled = [at for at, line in enumerate(lines) if not _RULE.fullmatch(line)]
    for reading in _readings([lines[at] for at in filled]) if len(filled) >= FEWEST_ROWS else ():
        runs = (list(run) for _, run in groupby(zip(filled, reading, strict=True), lambda row: len(row[1])))
        places, table = zip(*max(runs, key=len), strict=True)
        if len(table[0]) > 1 and len(table) >= max(_COVERED * len(filled), FEWEST_ROWS):
            names = [cell.strip() for cell in table[0]]
            has_header = len(set(names)) == len(names) and not any(_DIGIT.match(name) for name in names)
            has_header &= places[1] > places[0] + 1 or not _is_among(table[0], table[1:])
            names = names if has_header else [f"column {at + 1}" for at in range(len(names))]
            rows = range(places[has_header], places[-1] + 1)
            if len(rows) == len(table) - has_header:
                records = [dict(zip(names, map(str.strip, cells), strict=True)) for cells in table[has_header:]]
                return Table(range(places[0], rows.start), rows, records)
    return None


def _is_among(first: list[str], rows: tuple[list[str], ...]) -> bool:
    """A name of a column is not one of its values."""
    return any(name == cell for row in rows for name, cell in zip(first, row, strict=True))


def _readings(lines: list[str]) -> Iterator[list[list[str]]]:
    middle = lines[len(lines) // 2]
    for bar in "|│\t":
        if bar in middle:
            yield [line.strip(" ").strip(bar * middle.lstrip(" ").startswith(bar)).split(bar) for line in lines]
    for delimiter in ",;":
        if delimiter in middle and f"{delimiter} " not in middle[: middle.index(delimiter) + 2]:
            with suppress(csv.Error):
                if len(rows := list(csv.reader(lines, delimiter=delimiter))) == len(lines):
                    yield rows
    yield [_WIDE_GAP.split(line.strip()) for line in lines]
    yield [line.split() for line in lines]
