"""The marks that stand where text was left out."""

import re
from bisect import bisect_right

from trimetric.cache import lazy
from trimetric.text.parse.code import line_number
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


class Gaps:
    """The marks of one chunk. Terse ones, for a budget that has no room for more, do not say what is missing."""

    def __init__(self, text: str, units: Units, state: bytearray, hint: str | None, is_terse: bool) -> None:
        self._text, self._units, self._state, self._is_terse = text, units, state, is_terse
        self._hint = hint  # until a mark has taken it
        self._marked_objects: set[int] = set()

    def glue(self, first: int, stop: int, left: int | None, right: int | None, is_cut: bool) -> str:
        """What stands for units `first` to `stop`, between the offsets `left` and `right`. None is the chunk's edge."""
        kinds = "".join(self._units.kinds[first:stop])
        if kinds and kinds[0] in (Kind.ELEMENT, Kind.FIELD):
            return self._json_glue(first, stop)
        is_structured = bool(kinds.strip(PROSE))
        is_cut = is_cut or Kind.PIECE in kinds[:1] + kinds[-1:]
        if not kinds and not is_cut:
            return "" if left is None or right is None else " "
        is_edge = (left is None) != (right is None)
        if is_edge and not (
            is_structured or is_cut or self._hint is not None or self._is_within_structure(first, stop)
        ):
            return ""
        mark = ELLIPSIS + (self._contents(first, stop, kinds) if is_structured and not self._is_terse else "")
        mark += self._take_hint()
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
            return self._line_range(self._units.starts[first], self._units.ends[stop - 1])
        blocks = len(_CODE_BLOCK.findall(kinds))
        counts = [_counted(kinds.count(kind), noun) for kind, noun in _NOUNS.items() if kind in kinds]
        counts += [_counted(blocks, "code block")] * (blocks > 0)
        return f" {', '.join(counts)} omitted" if counts else ""

    def _line_range(self, start: int, end: int) -> str:
        """By the text's own line numbers if it has them, and otherwise from the chunk's first line."""
        text = self._text
        low, high = bisect_right(self._line_breaks, start - 1) + 1, bisect_right(self._line_breaks, end - 1) + 1
        lines = _counted(high - low + 1, "line")
        if self._units.is_numbered:
            last_line = text[text.rfind("\n", 0, end) + 1 : end]
            high = line_number(last_line) or high
            low = line_number(text[start:end].partition("\n")[0]) or min(low, high)
        return f" {lines} omitted ({low}{f'-{high}' * (high != low)})"

    @lazy
    def _line_breaks(self) -> list[int]:
        return [each.start() for each in re.finditer("\n", self._text)]

    def _is_within_structure(self, first: int, stop: int) -> bool:
        return any(first in each and stop - 1 in each and len(each) > stop - first for each in self._units.structures)

    def _json_glue(self, first: int, stop: int) -> str:
        """The mark takes the members' place, between the separators that they had."""
        text, units = self._text, self._units
        before, after = (text[units.ends[unit - 1] : units.starts[unit]] for unit in (first, stop))
        container = units.containers[first]
        if units.kinds[first] == Kind.ELEMENT:
            items = _counted(units.containers[first:stop].count(container), "item")
            return f'{before}"{ELLIPSIS} {items} omitted{self._take_hint()}"{after}'
        if container in self._marked_objects:  # keys must be unique, so the first mark speaks for all the gaps
            return after
        self._marked_objects.add(container)
        close = max(unit for unit in units.needs[container] if units.kinds[unit] == Kind.CLOSE)
        members = zip(units.containers[first:close], self._state[first:close], strict=True)
        omitted = list(members).count((container, 0))
        return f'{before}"{ELLIPSIS}": "{_counted(omitted, "field")} omitted{self._take_hint()}"{after}'

    def _take_hint(self) -> str:
        hint, self._hint = self._hint, None
        return hint or ""


def _space(neighbour: str) -> str:
    return "\n" if neighbour in ("\n", "\r") else " "


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
