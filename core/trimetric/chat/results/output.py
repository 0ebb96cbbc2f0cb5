"""Splits a result into units. Data and code have parsers of their own, and anything else is cut only between lines."""

import re
from typing import NamedTuple

from trimetric.chat.results.summaries import Listing, json_listings
from trimetric.chat.results.tables import find_table
from trimetric.text.parse import diffs
from trimetric.text.parse.blocks import split_units
from trimetric.text.parse.lines import Lines, indent_of
from trimetric.text.parse.sentences import add_sentences
from trimetric.text.tokens import without_surrogates
from trimetric.text.units import JSON, NO_UNIT, Kind, Units

COLOUR = re.compile(r"(?:\x1b|\\u001b)\[[\d;]*m")

_MOSTLY = 0.7  # of the characters, for a result to count as data or as code
_LONG_LINE = 500  # characters; a longer line is a paragraph or a page, and may be cut
_SMALL_BLOCK = 6  # lines; so few between blank ones are one record, such as the head of a commit
_BANNER = re.compile(r"(?P<rule>[=#*_~>-])(?P=rule)+ .*\w.* [=#*_~<-]{2,}|(?P<level>#{1,6}) \w.*|\[+[\w. -]+\]+")
_LONGEST_TITLE = 200  # characters


class Output(NamedTuple):
    text: str
    units: Units
    listings: list[Listing]


def split_output(text: str) -> Output:
    units = split_units(text)
    sizes = zip(units.starts, units.ends, units.kinds, units.containers, strict=True)
    understood = sum(end - start for start, end, kind, inside in sizes if kind in JSON + Kind.CODE or inside != NO_UNIT)
    # Rows that open with a running number look like a numbered file, but have more than two cells.
    table = find_table(text.splitlines()) if units.is_numbered else None
    if understood >= _MOSTLY * (sum(units.ends) - sum(units.starts)) and not (table and len(table.records[0]) > 2):
        return Output(text, units, list(json_listings(text, units)))
    splitter = _LineSplitter(Lines(without_surrogates(text), 0, len(text)))
    splitter.split()
    return Output(text, splitter.units, splitter.listings)


class _LineSplitter:
    """Each line brings the lines that it stands under: its section's title, its table's header, its indent's parent."""

    def __init__(self, lines: Lines) -> None:
        self.units, self.listings = Units(), list[Listing]()
        self._lines = lines
        self._rows = [COLOUR.sub("", row) for row in lines.rows] if "\x1b" in lines.text else lines.rows
        self._titles: dict[str, int] = {}  # the open sections, by the style of their titles
        self._parents: list[tuple[int, int]] = []  # each with its indent

    def split(self) -> None:
        lines, index = self._lines, 0
        while (index := lines.next_filled(index)) < len(lines):
            if diffs.starts_diff(lines, index):
                index = diffs.read_diff(self.units, lines, index)
            elif banner := self._banner(index):
                self._add_title(index, banner["rule"] or banner["level"] or "[")
                index += 1
            else:
                stop = index + 1
                while lines.at(stop) and not (self._banner(stop) or diffs.starts_diff(lines, stop)):
                    stop += 1
                self._add_block(index, stop)
                index = stop

    def _banner(self, index: int) -> re.Match[str] | None:
        row = self._rows[index]
        return _BANNER.fullmatch(row) if len(row) <= _LONGEST_TITLE else None

    def _add_title(self, index: int, style: str) -> None:
        while style in self._titles:
            self._titles.popitem()
        self.units.heading = next(reversed(self._titles.values()), NO_UNIT)
        self.units.heading = self._titles[style] = self._lines.add_to(self.units, index, index + 1, Kind.HEADING)
        self._parents.clear()

    def _add_block(self, start: int, stop: int) -> None:
        units, lines, first = self.units, self._lines, len(self.units)
        if not (table := find_table(self._rows[start:stop])):
            self._add_lines(start, stop)
            if stop - start <= _SMALL_BLOCK and len(units) - first == stop - start:
                self._tie_record(units.since(first), [indent_of(row) for row in self._rows[start:stop]])
            return
        self._add_lines(start, start + table.header.start)
        header = len(units) - 1 if len(units) > first else NO_UNIT
        if table.header:
            header = lines.add_to(units, start + table.header.start, start + table.header.stop, Kind.HEADER)
        rows = [lines.add_to(units, start + row, start + row + 1, Kind.ROW) for row in table.rows]
        units.require_all(units.since(rows[0]), header)
        units.require_all(units.since(rows[0]), self._parent(indent_of(self._rows[start + table.rows.start])))
        self.listings.append(Listing(rows, lambda: table.records))
        self._add_lines(start + table.rows.stop, stop)

    def _add_lines(self, start: int, stop: int) -> None:
        units, lines, lead = self.units, self._lines, NO_UNIT
        for index in range(start, stop):
            row, first = self._rows[index], len(units)
            if len(row) > _LONG_LINE:
                add_sentences(units, lines.rows[index].lstrip(), lines.starts[index] + indent_of(lines.rows[index]))
            else:
                lines.add_to(units, index, index + 1, Kind.LINE)
            indent, is_lead = indent_of(row), row.endswith(":") and not indent_of(row)
            units.require_all(units.since(first), self._parent(indent))
            units.require_all(units.since(first), NO_UNIT if is_lead else lead)
            lead = first if is_lead else lead
            self._parents.append((indent, first))

    def _parent(self, indent: int) -> int:
        while self._parents and self._parents[-1][0] >= indent:
            self._parents.pop()
        return self._parents[-1][1] if self._parents else NO_UNIT

    def _tie_record(self, record: range, indents: list[int]) -> None:
        """Level lines say one thing together. A long one among them comes only where it fits."""
        if len(set(indents)) == 1:
            self.units.firm.append(record)
            self.units.needs.setdefault(record[-1], []).extend(record[:-1] if not indents[0] else ())
            self.units.require_all(record, record[0])
