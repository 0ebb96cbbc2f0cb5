"""Says why each stretch of a chunk was kept or dropped."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from trimetric.display.view import stretches
from trimetric.text.protected import Span
from trimetric.text.units import NO_UNIT

LEGEND = "A percentage is a passage's score: its estimated share of what the model needs."

_MOST_TERMS = 4
_HIGH_SHARE = 0.2  # of the best score; it decides only the wording


@dataclass(frozen=True, slots=True)
class Grounds:
    """What the pruner knew of each unit (a sentence, row or line). Units are numbered across all the chunks."""

    firsts: list[int]  # chunk c holds the units from firsts[c] up to firsts[c + 1]
    starts: list[int]  # each unit's offset in its chunk
    scores: list[float]  # each unit's estimated share of what the query needs
    terms: dict[str, list[int]]  # the units that match each word of the query
    needs: dict[int, list[int]]  # the units without which a unit would mislead
    headings: list[int]  # the heading that each unit stands under
    repeats: list[int]
    protected: list[int]
    pinned_chunks: list[int]


class Reasons:
    def __init__(self, grounds: Grounds, spans: Sequence[Sequence[Span]]) -> None:
        """`spans` are the kept slices of every chunk."""
        self._grounds, self._spans = grounds, spans
        self._terms = {term: set(units) for term, units in grounds.terms.items()}
        self._repeats, self._protected = set(grounds.repeats), set(grounds.protected)
        kept = [unit for chunk, own in enumerate(spans) for span in own for unit in self._units(chunk, span)]
        self._high_score = _HIGH_SHARE * max(grounds.scores)
        # A unit counts as support when a unit with a higher score brought it along.
        self._support = {
            needed
            for unit in kept
            for needed in (*grounds.needs.get(unit, ()), grounds.headings[unit])
            if needed != NO_UNIT and grounds.scores[needed] < grounds.scores[unit]
        }

    def of_chunk(self, chunk: int, length: int) -> Iterator[tuple[int, str]]:
        """Yield each reason with the offset from which it holds. Neighbours that have the same reason share it."""
        if chunk in self._grounds.pinned_chunks:
            yield 0, "Kept, because it is pinned."
            return
        for is_kept, span in stretches(length, self._spans[chunk]):
            units = self._units(chunk, span)
            for reason, group in groupby(units, self._why_kept if is_kept else self._why_dropped):
                own = list(group)
                yield span[0] if own[0] == units[0] else self._grounds.starts[own[0]], reason + self._figures(own)

    def _units(self, chunk: int, span: Span) -> range:
        starts, (first, stop) = self._grounds.starts, self._grounds.firsts[chunk : chunk + 2]
        return range(bisect_left(starts, span[0], first, stop), bisect_left(starts, span[1], first, stop))

    def _why_kept(self, unit: int) -> str:
        if unit in self._protected:
            return "Kept, because it matches a protected pattern"
        if unit in self._support:
            return "Kept, because other kept text needs it"
        if self._grounds.scores[unit] >= self._high_score:
            return "Kept for its high score"
        return "Kept, because there was room"

    def _why_dropped(self, unit: int) -> str:
        if unit in self._repeats:
            return "Dropped, because it repeats other text"
        if self._grounds.scores[unit] >= self._high_score:
            return "Dropped for lack of room"
        return "Dropped for its low score"

    def _figures(self, units: list[int]) -> str:
        share = sum(self._grounds.scores[unit] for unit in units)
        score = f"{share:.0%}" if share >= 0.01 else "under 1%"
        terms = [f"“{term}”" for term, holders in self._terms.items() if not holders.isdisjoint(units)]
        return f" ({score}; matches {', '.join(terms[:_MOST_TERMS])})." if terms else f" ({score})."
