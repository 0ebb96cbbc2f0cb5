"""The marks that stand where text was left out."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from functools import cached_property

from trimetric.text.parse.code import line_number
from trimetric.text.parse.records import main_items
from trimetric.text.tokens import Count
from trimetric.text.units import JSON, PROSE, Kind, Units

ELLIPSIS = "…"

_NOUNS = {
    Kind.ROW: "row",
    Kind.TABLE: "table",
    Kind.ITEM: "item",
    Kind.STEP: "step",
    Kind.LINE: "line",
    Kind.RECORD: "record",
    Kind.DOCUMENT: "data block",
}
_CODE_BLOCK = re.compile(f"{Kind.CODE}(?:[^{PROSE}]*{Kind.CODE})?")


def mark_costs(count: Count, kinds: str, is_terse: bool) -> dict[str, int]:
    """Roughly what one omission mark costs beside each kind of unit."""
    plain = count(f"a. {ELLIPSIS} A") - count("a. A")
    counted = count(f"{ELLIPSIS} 10 rows omitted\n")
    # An object has one mark however many gaps it has.
    special = {Kind.ELEMENT: counted + 1, Kind.FIELD: counted // 2} | dict.fromkeys(PROSE, plain)
    if not is_terse and Kind.CODE in kinds:
        special[Kind.CODE] = count(f"{ELLIPSIS} 10 lines omitted (10-19)\n")
    return {kind: special.get(kind, plain + 1 if is_terse else counted) for kind in set(kinds)}


class Source:
    """A chunk, with what its marks need to know of it. Each part is worked out once, and only if a mark asks."""

    def __init__(self, text: str, units: Units, hint: str | None, names_places: bool) -> None:
        """Only a tool's result has a `hint`. With `names_places`, its marks say which lines or items to ask for."""
        self.text, self.units, self.hint, self.names_places = text, units, hint, names_places

    def lines(self, first: int, stop: int) -> tuple[int, int]:
        """The numbers of the first and the last line of these units."""
        start, end = self.units.starts[first], self.units.ends[stop - 1]
        return bisect_left(self._line_breaks, start) + 1, bisect_left(self._line_breaks, end) + 1

    def is_whole_lines(self, first: int, stop: int) -> bool:
        low, high = self.lines(first, stop)
        starts_line = not first or self.lines(first - 1, first)[1] < low
        return starts_line and (stop == len(self.units) or high < self.lines(stop, stop + 1)[0])

    @cached_property
    def items(self) -> list[int]:
        return main_items(self.text, self.units)

    @cached_property
    def _line_breaks(self) -> list[int]:
        return [each.start() for each in re.finditer("\n", self.text)]


class Gaps:
    """The marks of one chunk. Terse ones, for a budget that has no room for more, do not say what is missing."""

    def __init__(self, source: Source, state: bytearray, is_terse: bool, summaries: Mapping[int, str]) -> None:
        """`summaries` say what a list's omitted records held. Each goes into the mark of the unit that is its key."""
        self.source, self.state, self._is_terse, self._summaries = source, state, is_terse, summaries
        self._text, self._units = source.text, source.units
        self._hint = source.hint or ""  # until a mark has taken it
        self._marked_objects: set[int] = set()

    def glue(self, first: int, stop: int, left: int | None, right: int | None, is_cut: bool) -> str:
        """What stands for units `first` to `stop`, between the offsets `left` and `right`. None is the chunk's edge."""
        kinds = "".join(self._units.kinds[first:stop])
        if kinds and kinds[0] in (Kind.ELEMENT, Kind.FIELD):
            return self._json_glue(first, stop)
        is_structured, is_result = bool(kinds.strip(PROSE)), self.source.hint is not None
        is_cut = is_cut or Kind.PIECE in kinds[:1] + kinds[-1:]
        if not kinds and not is_cut:
            return "" if left is None or right is None else " "
        is_edge = (left is None) != (right is None)
        if is_edge and not (is_structured or is_cut or is_result or self._is_within_structure(first, stop)):
            return ""
        if is_result and kinds and not is_cut and not self._is_terse and self.source.is_whole_lines(first, stop):
            mark, is_structured = self._lines_mark(first, stop, kinds) + self._summary(first, stop), True
        else:
            contents = self._contents(first, stop, kinds) if is_structured and not self._is_terse else ""
            mark = ELLIPSIS + contents + self._aside()
        if Kind.RECORD in kinds or (
            left is None and right is None and not kinds.strip(JSON + Kind.SENTENCE) and kinds[0] in JSON
        ):
            mark = f'"{mark}"'  # it stands where JSON stood
        before = (
            "" if left is None else "\n" if is_structured else _space(self._text[left : left + 8].lstrip(" \t")[:1])
        )
        after = "" if right is None else "\n" if is_structured else _space(self._text[right - 1 : right])
        return before + mark + after

    def _contents(self, first: int, stop: int, kinds: str) -> str:
        around = self._units.kinds[max(first - 1, 0) : first] + self._units.kinds[stop : stop + 1]
        if Kind.CODE in around and not kinds.strip(Kind.CODE + Kind.LINE) and self._is_within_structure(first, stop):
            low, high = self.source.lines(first, stop)
            return f" {_counted(high - low + 1, 'line')} omitted ({self._own_numbers(first, stop)})"
        blocks = len(_CODE_BLOCK.findall(kinds))
        counts = [_counted(kinds.count(kind), noun) for kind, noun in _NOUNS.items() if kind in kinds]
        counts += [_counted(blocks, "code block")] * (blocks > 0)
        return f" {', '.join(counts)} omitted" if counts else ""

    def _lines_mark(self, first: int, stop: int, kinds: str) -> str:
        low, high = self.source.lines(first, stop)
        amount = _counted(high - low + 1, "row" if kinds == Kind.ROW * (high - low + 1) else "line")
        place = f"lines={_span(low, high)}" if self.source.names_places else self._own_numbers(first, stop)
        return f"{ELLIPSIS} {amount} omitted{self._aside(place)}"

    def _own_numbers(self, first: int, stop: int) -> str:
        """By the text's own line numbers if it has them, and otherwise from the chunk's first line."""
        text, start, end = self._text, self._units.starts[first], self._units.ends[stop - 1]
        low, high = self.source.lines(first, stop)
        if self._units.is_numbered:
            high = line_number(text[text.rfind("\n", 0, end) + 1 : end]) or high
            low = line_number(text[start:end].partition("\n")[0]) or min(low, high)
        return _span(low, high)

    def _is_within_structure(self, first: int, stop: int) -> bool:
        return any(first in each and stop - 1 in each and len(each) > stop - first for each in self._units.structures)

    def _json_glue(self, first: int, stop: int) -> str:
        """The mark takes the members' place, between the separators that they had."""
        text, units = self._text, self._units
        before, after = (text[units.ends[unit - 1] : units.starts[unit]] for unit in (first, stop))
        container = units.containers[first]
        if units.kinds[first] == Kind.ELEMENT:
            if first in units.runs:
                size = sum(units.runs[unit] for unit in range(first, stop))
            else:
                size = units.containers[first:stop].count(container)
            mark = f"{ELLIPSIS} {_counted(size, 'item')} omitted{self._aside(self._item_place(first, size))}"
            return f'{before}"{mark}{self._summary(first, stop)}"{after}'
        if container in self._marked_objects:  # keys must be unique, so the first mark speaks for all the gaps
            return after
        self._marked_objects.add(container)
        close = max(unit for unit in units.needs[container] if units.kinds[unit] == Kind.CLOSE)
        omitted = list(zip(units.containers[first:close], self.state[first:close], strict=True)).count((container, 0))
        summaries = self._summary(first, close, container)
        return f'{before}"{ELLIPSIS}": "{_counted(omitted, "field")} omitted{self._aside()}{summaries}"{after}'

    def _item_place(self, first: int, size: int) -> str:
        items = self.source.items if self.source.names_places and not self._is_terse else []
        at = bisect_left(items, first)
        return f"items={_span(at + 1, at + size)}" if items[at : at + 1] == [first] else ""

    def _summary(self, first: int, stop: int, container: int | None = None) -> str:
        """A list that has gone whole, with whatever held it, needs none."""
        containers = self._units.containers
        container = containers[first] if container is None else container
        own = (text for unit, text in self._summaries.items() if first <= unit < stop and containers[unit] == container)
        return next(own, "")

    def _aside(self, place: str = "") -> str:
        hint, self._hint = self._hint, ""
        return aside(hint, place)


def aside(*remarks: str) -> str:
    """The end of a mark."""
    return f" ({text})" if (text := " ".join(filter(None, remarks))) else ""


def _space(neighbour: str) -> str:
    return "\n" if neighbour in ("\n", "\r") else " "


def _span(low: int, high: int) -> str:
    return f"{low}-{high}" if high != low else str(low)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
