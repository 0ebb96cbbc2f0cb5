"""Builds the output: slices of the source, with a mark wherever something was left out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from trimetric.models.choice import Fallbacks
from trimetric.pipeline.marks import ELLIPSIS, Gaps, Source
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.result import Chunk
from trimetric.text.protected import Span
from trimetric.text.tokens import SEPARATOR
from trimetric.text.units import JSON, PROSE, TABULAR, Kind

WHOLE, CUT = 1, 2  # how a unit is kept; 0 is dropped
LOW_COVERAGE_NOTE = f"[{ELLIPSIS} relevant text omitted]"

_CUT = re.compile(b"\x02")
_RUN = re.compile(b"\x01+|\x02")


@dataclass(frozen=True, slots=True)
class Draft:
    chunks: list[Chunk]
    text: str
    tokens: int
    words_scored: int = 0  # by the Neural route's encoder
    fallbacks: Fallbacks = ()


__all__ = ["CUT", "ELLIPSIS", "LOW_COVERAGE_NOTE", "WHOLE", "Draft", "Renderer", "excerpt", "unchanged"]


def unchanged(measured: MeasuredRequest, only: Iterable[int] | None = None) -> Draft:
    """All the chunks as they came, or only some of them."""
    texts = measured.request.chunks
    indexes = range(len(texts)) if only is None else sorted(only)
    shown = [measured.shown[index] for index in indexes]
    chunks = [Chunk(index, texts[index], [(0, len(texts[index]))]) for index in indexes]
    return Draft(chunks, SEPARATOR.join(shown), measured.tokens if only is None else measured.tokenizer.joined(shown))


class Renderer:
    """Renders one request's selections. Between tries most chunks stay as they were, and are not built again."""

    def __init__(self, parsed: ParsedRequest, with_note: bool, is_terse: bool) -> None:
        self._parsed = parsed
        self._with_note, self._is_terse = with_note, is_terse
        self._built: dict[int, tuple[bytearray, Chunk, str]] = {}
        self._sources: dict[int, Source] = {}

    def render(self, kept: bytearray, parts: dict[int, list[Span]], placeholders: set[int]) -> Draft:
        parsed, request = self._parsed, self._parsed.request
        excerpts, shown = [], []
        for chunk, first in enumerate(parsed.firsts[:-1]):
            state = kept[first : parsed.firsts[chunk + 1]]
            if WHOLE in state or CUT in state or chunk in placeholders or chunk in request.pinned:
                built = self._built.get(chunk)
                if not built or built[0] != state or CUT in state:
                    own_parts = {cut.start(): parts[first + cut.start()] for cut in _CUT.finditer(state)}
                    text, spans = excerpt(Gaps(self._source(chunk), state, self._is_terse, {}), own_parts)
                    built = self._built[chunk] = state, Chunk(chunk, text, spans), request.shown(chunk, text)
                excerpts.append(built[1])
                shown.append(built[2])
        if self._with_note:
            self._add_note(excerpts, shown)
        return Draft(excerpts, SEPARATOR.join(shown), parsed.measured.tokenizer.joined(shown))

    def _source(self, chunk: int) -> Source:
        if chunk not in self._sources:
            request, units = self._parsed.request, self._parsed.parsed_chunks[chunk].units
            hint = request.hints[chunk] if request.hints else None
            # Places count from the start of a tool's result, which one chunk among several is not.
            self._sources[chunk] = Source(request.chunks[chunk], units, hint, bool(hint) and len(request.chunks) == 1)
        return self._sources[chunk]

    def _add_note(self, excerpts: list[Chunk], shown: list[str]) -> None:
        """After the last prose: pinned text is never touched, and data and code must still parse."""
        parsed = self._parsed
        for position, chunk in reversed(list(enumerate(excerpts))):
            is_text = not parsed.holds(chunk.index, JSON + TABULAR + Kind.CODE) and parsed.holds(chunk.index, PROSE)
            if is_text and chunk.index not in parsed.request.pinned:
                text = f"{chunk.text}\n{LOW_COVERAGE_NOTE}"
                excerpts[position] = Chunk(chunk.index, text, chunk.spans)
                shown[position] = parsed.request.shown(chunk.index, text)
                return


def excerpt(gaps: Gaps, parts: dict[int, list[Span]]) -> tuple[str, list[Span]]:
    """What is kept of one chunk, with its marks, and the slices that it holds. `parts` are of the cut units."""
    text, units, state = gaps.source.text, gaps.source.units, gaps.state
    if state.count(WHOLE) == len(state):
        return text, [(0, len(text))]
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
    return "".join(pieces), spans
