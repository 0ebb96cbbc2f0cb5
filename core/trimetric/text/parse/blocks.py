"""Cuts a chunk into units by handing each block of lines to the reader for its structure."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import partial

from trimetric.text.parse import code, lists, logs, records
from trimetric.text.parse.brackets import Container, scan
from trimetric.text.parse.lines import Lines
from trimetric.text.parse.prose import add_heading, add_prose
from trimetric.text.parse.tables import add_table, table_rows
from trimetric.text.tokens import without_surrogates
from trimetric.text.units import NO_UNIT, Kind, Units

_MAX_HEADING = 200  # characters; past that, a page has lost its line breaks
_BLOCK_START = re.compile(
    rf"""\ufeff?(?P<heading>\#{{1,6}})[ \t]+\S | (?P<fence>{code.FENCE}) | (?P<log>{logs.ENTRY})
       | (?P<data>{records.OPENING}) | (?P<item>{lists.MARKER}) | (?P<code>{code.BARE})""",
    re.VERBOSE,
)

BlockParser = Callable[[], int]  # adds a block's units and returns the line after it


def split_units(text: str) -> Units:
    return _Splitter(without_surrogates(text)).split()


class _Splitter:
    def __init__(self, text: str) -> None:
        self.lines = Lines(text)
        self.units = Units()
        self.outline = [(0, NO_UNIT)]  # the open Markdown headings, with their levels
        self.scanned = 0  # brackets before this offset are known not to be data; a second scan would be quadratic

    def split(self) -> Units:
        lines = self.lines
        plain = index = 0
        while (index := lines.next_filled(index)) < len(lines):
            if read := self._parser(index):
                self._add_plain(plain, index)
                plain = index = read()
            else:
                index += 1
        self._add_plain(plain, len(lines))
        return self.units

    def _add_plain(self, first: int, stop: int) -> None:
        if first < stop:
            add_prose(self.units, self.lines, first, stop, self.outline[-1][1])

    def _parser(self, index: int) -> BlockParser | None:
        units, lines, row = self.units, self.lines, self.lines.rows[index]
        if row[-1] == "." and row[:3].istitle() and ":" not in row[:64]:  # most lines; none of the rest applies
            return None
        start = _BLOCK_START.match(row)
        block = start.lastgroup if start else None
        if start and block == "heading" and len(row) <= _MAX_HEADING:
            return partial(self._read_heading, index, len(start["heading"]))
        if block == "fence":
            return partial(code.read_fenced, units, lines, index)
        if block == "log" and logs.is_entry(row):
            return partial(logs.read_log, units, lines, index)
        if start and block == "data" and (root := self._data_at(lines.starts[index] + start.end())):
            return partial(self._read_data, index, root)
        if block == "item":
            return partial(lists.read_list, units, lines, index)
        if block == "code":
            return partial(code.read_bare, units, lines, index)
        rows = table_rows(lines, index)
        return partial(add_table, units, lines, rows) if rows else None

    def _read_heading(self, index: int, level: int) -> int:
        while self.outline[-1][0] >= level:
            self.outline.pop()
        self.units.heading = self.outline[-1][1]
        self.outline.append((level, add_heading(self.units, self.lines.starts[index], self.lines.rows[index])))
        return index + 1

    def _data_at(self, offset: int) -> Container | None:
        if offset < self.scanned:
            return None
        root, self.scanned = scan(self.lines.text, offset)
        if root and self.lines.end(self._line_at(root.end - 1)) - root.end <= 1:  # a comma or a stop may follow
            return root
        return None

    def _read_data(self, index: int, root: Container) -> int:
        units, lines = self.units, self.lines
        last = self._line_at(root.end - 1)
        following = lines.at(lines.next_filled(last + 1))
        after_record = units.kinds[-1:] in ([Kind.RECORD], [Kind.CLOSE])
        among_records = after_record or following.startswith(("{", "["))
        kind = Kind.RECORD if last == index and among_records else Kind.DOCUMENT
        first = len(units)
        records.add_value(units, lines.text, root, kind, whole_chunk=not first and not following)
        units.starts[first], units.ends[-1] = lines.starts[index], lines.end(last)
        return last + 1

    def _line_at(self, offset: int) -> int:
        return bisect_right(self.lines.starts, offset) - 1
