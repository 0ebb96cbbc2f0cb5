"""Builds the output: slices of the source, with a mark wherever something was left out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from trimetric.models.choice import Fallbacks
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.result import Chunk
from trimetric.text.protected import Span
from trimetric.text.tokens import SEPARATOR, Count
from trimetric.text.units import JSON, PROSE, Kind, Units

WHOLE, CUT = 1, 2  # how a unit is kept; 0 is dropped
ELLIPSIS = "…"
LOW_COVERAGE_NOTE = "[… relevant text omitted]"

_NOUNS = {
    Kind.ROW: "row",
    Kind.ITEM: "item",
    Kind.LINE: "line",
    Kind.CODE: "code block",
    Kind.RECORD: "record",
    Kind.DOCUMENT: "data block",
}
_CUT = re.compile(b"\x02")
_RUN = re.compile(b"\x01+|\x02")


@dataclass(frozen=True, slots=True)
class Draft:
    chunks: list[Chunk]
    text: str
    tokens: int
    words_scored: int = 0  # by the Neural route's encoder
    fallbacks: Fallbacks = ()


def unchanged(measured: MeasuredRequest, only: Iterable[int] | None = None) -> Draft:
    """All the chunks as they came, or only some of them."""
    texts = measured.request.chunks
    indexes = range(len(texts)) if only is None else sorted(only)
    shown = [measured.shown[index] for index in indexes]
    chunks = [Chunk(index, texts[index], [(0, len(texts[index]))]) for index in indexes]
    return Draft(chunks, SEPARATOR.join(shown), measured.tokens if only is None else measured.count.joined(shown))


def mark_costs(count: Count, kinds: str) -> dict[str, int]:
    """Roughly what one omission mark costs beside each kind of unit."""
    plain = count(f"a. {ELLIPSIS} A") - count("a. A")
    counted = count(f"{ELLIPSIS} 10 rows omitted\n")
    # An object has one mark however many gaps it has.
    special = {Kind.ELEMENT: counted + 1, Kind.FIELD: counted // 2} | dict.fromkeys(PROSE, plain)
    return {kind: special.get(kind, counted) for kind in set(kinds)}


class Renderer:
    """Renders one request's selections. Between tries most chunks stay as they were, and are not built again."""

    def __init__(self, parsed: ParsedRequest, with_note: bool) -> None:
        self._parsed = parsed
        self._with_note = with_note
        self._built: dict[int, tuple[bytearray, Chunk, str]] = {}

    def render(self, kept: bytearray, parts: dict[int, list[Span]], placeholders: set[int]) -> Draft:
        parsed, request = self._parsed, self._parsed.request
        excerpts, shown = [], []
        for chunk, first in enumerate(parsed.firsts[:-1]):
            state = kept[first : parsed.firsts[chunk + 1]]
            if WHOLE in state or CUT in state or chunk in placeholders or chunk in request.pinned:
                built = self._built.get(chunk)
                if not built or built[0] != state or CUT in state:
                    own_parts = {cut.start(): parts[first + cut.start()] for cut in _CUT.finditer(state)}
                    excerpt = _excerpt(parsed, chunk, state, own_parts)
                    built = self._built[chunk] = state, excerpt, request.shown(chunk, excerpt.text)
                excerpts.append(built[1])
                shown.append(built[2])
        if self._with_note:
            self._add_note(excerpts, shown)
        return Draft(excerpts, SEPARATOR.join(shown), parsed.count.joined(shown))

    def _add_note(self, excerpts: list[Chunk], shown: list[str]) -> None:
        """After the last prose: pinned text is never touched, and data and code must still parse."""
        parsed = self._parsed
        for position, excerpt in reversed(list(enumerate(excerpts))):
            is_text = not parsed.holds(excerpt.index, JSON + Kind.ROW) and parsed.holds(excerpt.index, PROSE)
            if is_text and excerpt.index not in parsed.request.pinned:
                text = f"{excerpt.text}\n{LOW_COVERAGE_NOTE}"
                excerpts[position] = Chunk(excerpt.index, text, excerpt.spans)
                shown[position] = parsed.request.shown(excerpt.index, text)
                return


def _excerpt(parsed: ParsedRequest, index: int, state: bytearray, parts: dict[int, list[Span]]) -> Chunk:
    text, units, hints = parsed.request.chunks[index], parsed.parsed_chunks[index].units, parsed.request.hints
    if state.count(WHOLE) == len(state):
        return Chunk(index, text, [(0, len(text))])
    gaps = _Gaps(text, units, state, hints[index] if hints else None)
    pieces: list[str] = []
    spans: list[Span] = []
    done, was_cut = 0, False
    for run in _RUN.finditer(state):
        first, stop = run.span()
        own = parts[first] if state[first] == CUT else [(units.starts[first], units.ends[stop - 1])]
        (start, end), is_thinned = own[0], len(own) > 1
        is_cut = was_cut or (start > units.starts[first] and not is_thinned)
        if spans and first == done and not is_cut and start == units.starts[first]:
            pieces.append(text[spans[-1][1] : end])
            spans[-1] = (spans[-1][0], end)
        else:
            pieces += gaps.glue(done, first, spans[-1][1] if spans else None, start, is_cut), text[start:end]
            spans.append((start, end))
        # A mark for each dropped word would cost what the word did, so a thinned sentence has one, at its end.
        pieces += [" " + text[start:end] for start, end in own[1:]]
        spans += own[1:]
        done, was_cut = stop, is_thinned or own[-1][1] < units.ends[stop - 1]
    pieces.append(gaps.glue(done, len(units), spans[-1][1] if spans else None, None, was_cut))
    return Chunk(index, "".join(pieces), spans)


class _Gaps:
    def __init__(self, text: str, units: Units, state: bytearray, hint: str | None) -> None:
        self._text, self._units, self._state = text, units, state
        self._hint = hint  # until a mark has taken it
        self._marked_objects: set[int] = set()

    def glue(self, first: int, stop: int, left: int | None, right: int | None, is_cut: bool) -> str:
        """What stands for units `first` to `stop`, between the offsets `left` and `right`; None is the chunk's edge."""
        kinds = self._units.kinds[first:stop]
        if kinds and kinds[0] in (Kind.ELEMENT, Kind.FIELD):
            return self._json_glue(first, stop)
        counts = [_counted(kinds.count(kind), noun) for kind, noun in _NOUNS.items() if kind in kinds]
        is_cut = is_cut or Kind.PIECE in kinds[:1] + kinds[-1:]
        if not kinds and not is_cut and left is not None and right is not None:
            return " "
        needs_mark = kinds and self._hint is not None
        if not counts and not is_cut and (left is None or right is None) and not needs_mark:
            return ""
        mark = f"{ELLIPSIS} {', '.join(counts)} omitted" if counts else ELLIPSIS
        mark += self._take_hint()
        if Kind.RECORD in kinds:
            mark = f'"{mark}"'  # a line of JSON Lines has to be JSON
        before = "" if left is None else self._space(self._text[left : left + 8].lstrip(" \t")[:1])
        after = "" if right is None else self._space(self._text[right - 1 : right])
        return before + mark + (before if counts and after and before == "\n" else after)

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

    @staticmethod
    def _space(neighbour: str) -> str:
        return "\n" if neighbour in ("\n", "\r") else " "


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
