"""Cuts a chunk into units by handing each block of lines to the parser for its kind."""

import re
from collections.abc import Callable
from functools import partial

from trimetric.text.parse import code, diffs, lists, logs, records
from trimetric.text.parse.brackets import Container, scan
from trimetric.text.parse.lines import Lines
from trimetric.text.parse.plain import add_heading, add_plain
from trimetric.text.parse.tables import add_html_table, find_table, html_tables
from trimetric.text.parse.ties import tie_across_blocks
from trimetric.text.tokens import without_surrogates
from trimetric.text.units import NO_UNIT, Kind, Units

_MAX_HEADING = 200  # characters; past that, a page has lost its line breaks
_BLOCK_START = re.compile(
    rf"""\ufeff?(?P<heading>\#{{1,6}})[ \t]+\S | (?P<fence>{code.FENCE}) | (?P<log>{logs.ENTRY})
       | (?P<numbered>{code.GUTTER}) | (?P<data>{records.OPENING}) | (?P<diff>{diffs.OPENING})
       | (?P<item>{lists.MARKER}) | (?P<code>{code.BARE})""",
    re.VERBOSE,
)
_DATA_FENCE = re.compile(r"\s*(?:`{3,}|~{3,}) ?(?i:json[lc5]?|ndjson|csv|tsv|ya?ml|toml|ini|xml|log|diff)$|\s*```$")

BlockParser = Callable[[], int]  # adds a block's units and returns the line after it


def split_units(text: str) -> Units:
    text, units, done = without_surrogates(text), Units(), 0
    outline = [(0, NO_UNIT)]
    for start, end in html_tables(text):
        _Splitter(units, Lines(text, done, start), outline).split()
        first = len(units)
        add_html_table(units, text, start, end)
        units.structures.append(units.since(first))
        done = end
    _Splitter(units, Lines(text, done, len(text)), outline).split()
    tie_across_blocks(units, text)
    return units


class _Splitter:
    def __init__(self, units: Units, lines: Lines, outline: list[tuple[int, int]], is_fenced: bool = False) -> None:
        self.units, self.lines = units, lines
        self.outline = outline  # the open Markdown headings, with their levels
        self.is_fenced = is_fenced
        self.scanned = 0  # brackets before this offset are known not to be data; a second scan would be quadratic

    def split(self) -> None:
        units, lines = self.units, self.lines
        plain = index = 0
        while (index := lines.next_filled(index)) < len(lines):
            if not (found := self._parser(index, plain)):
                index += 1
                continue
            start, parse = found
            self._add_plain(plain, start)
            first = len(units)
            plain = index = parse()
            if units.kinds[first] != Kind.HEADING:
                units.structures.append(units.since(first))
        self._add_plain(plain, len(lines))

    def _add_plain(self, first: int, stop: int) -> None:
        if first < stop:
            add_plain(self.units, self.lines, first, stop, self.outline[-1][1], may_be_prose=not self.is_fenced)

    def _parser(self, index: int, plain: int) -> tuple[int, BlockParser] | None:
        """The line on which a block starts, and its parser. Code may take in the unclaimed lines from `plain` on."""
        units, lines, row = self.units, self.lines, self.lines.rows[index]
        if (
            row[-1] == "." and row[0].isupper() and row[:3].istitle() and ":" not in row[:64]
        ):  # most lines; none of the rest applies
            return None
        start = _BLOCK_START.match(row)
        block = start.lastgroup if start else None
        if start and block == "heading" and len(row) <= _MAX_HEADING and not self.is_fenced:
            return index, partial(self._read_heading, index, len(start["heading"]))
        if block == "fence" and not self.is_fenced:
            return index, partial(self._read_fenced, index)
        if block == "log" and logs.starts_log(lines, index):
            return index, partial(logs.read_log, units, lines, index)
        if block == "diff" and diffs.starts_diff(lines, index):
            return index, partial(diffs.read_diff, units, lines, index)
        if block == "numbered" and (stop := code.numbered_end(lines, index)):
            return index, partial(code.add_code, units, lines, index, stop, is_numbered=True)
        if start and block == "data":
            if root := self._data_at(lines.starts[index] + start.end(), index):
                return index, partial(self._read_data, index, root)
            block = "code" if "=" in start[0] else None
        if block == "item":
            return index, partial(lists.read_list, units, lines, index)
        if block == "code":
            first, stop = code.bare_extent(lines, index, plain)
            return first, partial(code.add_code, units, lines, first, stop)
        add_table = find_table(lines, index)
        return (index, partial(add_table, units)) if add_table else None

    def _read_heading(self, index: int, level: int) -> int:
        while self.outline[-1][0] >= level:
            self.outline.pop()
        self.units.heading = self.outline[-1][1]
        self.outline.append((level, add_heading(self.units, *self.lines.span(index, index + 1))))
        return index + 1

    def _read_fenced(self, index: int) -> int:
        """Data in a fence is parsed as it would be without one. The fence comes with any part of what it holds."""
        units, lines = self.units, self.lines
        stop, is_closed = code.fenced_end(lines, index)
        inside = range(lines.next_filled(index + 1), stop - is_closed)
        if not inside or code.is_small(lines, index, stop):
            lines.add_to(units, index, stop, Kind.CODE)
            return stop
        opener = lines.add_to(units, index, index + 1, Kind.CODE)
        units.leads.append(opener)
        if _DATA_FENCE.match(lines.rows[index]):
            inner, known = (
                Lines(lines.text, lines.starts[inside.start], lines.starts[inside.stop]),
                len(units.structures),
            )
            _Splitter(units, inner, self.outline, is_fenced=True).split()
            del units.structures[known:]
        else:
            code.add_code(units, lines, inside.start, inside.stop)
        units.require_all(units.since(opener), opener)
        if is_closed:
            units.bind(opener, lines.add_to(units, stop - 1, stop, Kind.CODE))
        return stop

    def _data_at(self, offset: int, index: int) -> Container | None:
        lines = self.lines
        if offset < self.scanned:
            return None
        root, self.scanned = scan(lines.text, offset, lines.starts[-1])
        if not root or lines.end(last := lines.index_of(root.end - 1)) - root.end > 1:  # a comma or a stop may follow
            return None
        is_source = last > index and "=" in lines.text[lines.starts[index] : offset]
        return None if is_source else root

    def _read_data(self, index: int, root: Container) -> int:
        units, lines = self.units, self.lines
        last = lines.index_of(root.end - 1)
        following = lines.at(lines.next_filled(last + 1))
        after_record = units.kinds[-1:] in ([Kind.RECORD], [Kind.CLOSE])
        among_records = after_record or following.startswith(("{", "["))
        kind = Kind.RECORD if last == index and among_records else Kind.DOCUMENT
        first = len(units)
        records.add_value(units, lines.text, root, kind, whole_chunk=not first and not following)
        units.starts[first], units.ends[-1] = lines.starts[index], lines.end(last)
        return last + 1
