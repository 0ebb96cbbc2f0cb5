"""A set of picked units that is always closed under their needs, with a running estimate of what a change costs."""

from trimetric.pipeline.marks import mark_costs
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.thinning import Thinned
from trimetric.pipeline.render import CUT, WHOLE, Draft, Renderer
from trimetric.text.protected import Span
from trimetric.text.units import NO_UNIT, PROSE, Kind

_SCRAP_WORDS = 7  # as `read_words` counts them, which parts words at hyphens and apostrophes too


class Selection:
    def __init__(
        self,
        parsed: ParsedRequest,
        overheads: list[int],
        with_note: bool,
        thinned: dict[int, Thinned],
        is_terse: bool = False,
    ) -> None:
        self.parsed = parsed
        self.thinned = {unit: each.spans for unit, each in thinned.items()}  # the form that these units take if picked
        self.costs = list(parsed.costs)
        for unit, each in thinned.items():
            self.costs[unit] = each.cost
        self.picks: dict[int, list[int]] = {}  # each picked unit and all that it brings, in the order of picking
        self.kept = bytearray(parsed.pinned.tobytes())
        self.parts: dict[int, list[Span]] = {}  # what is left of the units that are cut
        self.placeholders: set[int] = set()  # chunks that show as a mark even when nothing of them is kept
        self._renderer = Renderer(parsed, with_note, is_terse)
        self._holds = list(self.kept)
        self._chunk_sizes = [0] * len(overheads)
        self._overheads = overheads
        self._mark_costs = mark_costs(parsed.count, parsed.kinds, is_terse)
        self._headings: list[int] = parsed.headings.tolist()

    def bundle(self, unit: int, with_headings: bool = True) -> list[int]:
        """The unit and everything that must come with it."""
        needs, headings = self.parsed.needs, self._headings
        if unit not in needs and with_headings:
            heading = headings[unit]
            if heading == NO_UNIT or (heading not in needs and headings[heading] == NO_UNIT):
                return [unit] if heading == NO_UNIT else [unit, heading]
        bundle, seen = [unit], {unit, NO_UNIT}
        for member in bundle:
            for needed in (*needs.get(member, ()), headings[member] if with_headings else NO_UNIT):
                if needed not in seen:
                    seen.add(needed)
                    bundle.append(needed)
        return bundle

    def lacks_headings(self, unit: int) -> bool:
        """Whether the unit was picked without its headings. Any text before it could then pass for them."""
        return unit in self.picks and len(self.picks[unit]) < len(self.bundle(unit))

    def add(self, unit: int, bundle: list[int] | None = None) -> int:
        """Pick a unit, and return the estimated tokens that this adds."""
        bundle = self.picks[unit] = bundle or self.bundle(unit)
        return self._hold(bundle, 1)

    def remove(self, unit: int) -> int:
        """Take back a pick, and return the estimated tokens that this frees."""
        self.uncut(unit)
        return self._hold(self.picks.pop(unit), -1)

    def price(self, unit: int) -> int:
        """What picking the unit would add, or what taking it back would free."""
        bundle, step = (self.picks[unit], -1) if unit in self.picks else (self.bundle(unit), 1)
        changing = [member for member in bundle if self._holds[member] == (step < 0)]
        if len(changing) < 2:
            return self._marginal_cost(changing[0]) if changing else 0
        tokens = self._hold(bundle, step)
        self._hold(bundle, -step)
        return tokens

    def restore(self, picks: dict[int, list[int]]) -> None:
        for unit in self.picks.keys() - picks.keys():
            self.remove(unit)
        for unit in picks.keys() - self.picks.keys():
            self.add(unit, picks[unit])
        self.picks = dict(picks)

    def cut(self, unit: int, spans: list[Span]) -> None:
        self.parts[unit] = spans
        self.kept[unit] = CUT

    def uncut(self, unit: int) -> None:
        if self.parts.pop(unit, None):
            self.kept[unit] = WHOLE

    def is_alone(self, unit: int) -> bool:
        """Whether this pick is all that is kept of its chunk."""
        return self._chunk_sizes[self.parsed.chunk_of[unit]] <= len(self.picks[unit])

    def is_stray(self, unit: int) -> bool:
        """Whether the unit would be a scrap: a few words, with nothing else of their chunk."""
        parsed = self.parsed
        chunk = parsed.chunk_of[unit]
        if self._chunk_sizes[chunk] or len(parsed.units_of(chunk)) == 1 or parsed.kinds[unit] == Kind.ROW:
            return False
        bundle = self.bundle(unit)
        return sum(map(parsed.word_counts.__getitem__, bundle)) <= _SCRAP_WORDS and not parsed.protected[bundle].any()

    def render(self) -> Draft:
        return self._renderer.render(self.kept, self.thinned | self.parts, self.placeholders)

    def _hold(self, bundle: list[int], step: int) -> int:
        holds, tokens = self._holds, 0
        for unit in bundle:
            holds[unit] += step
            if holds[unit] == (step > 0):
                tokens += self._marginal_cost(unit)
                self.kept[unit] = 0 if step < 0 else CUT if unit in self.thinned else WHOLE
                self._chunk_sizes[self.parsed.chunk_of[unit]] += step
        return tokens

    def _marginal_cost(self, unit: int) -> int:
        """The unit's own tokens, and the omission marks that its presence opens or closes."""
        parsed, kept = self.parsed, self.kept
        chunk, kind = parsed.chunk_of[unit], parsed.kinds[unit]
        is_alone = self._chunk_sizes[chunk] == bool(kept[unit])
        marks_edges = kind not in PROSE
        closes_left = bool(kept[unit - 1]) if unit > parsed.firsts[chunk] else marks_edges
        closes_right = bool(kept[unit + 1]) if unit + 1 < parsed.firsts[chunk + 1] else marks_edges
        marks = 1 - closes_left - closes_right
        if is_alone:
            return self.costs[unit] + self._overheads[chunk] + (marks + 1) * marks_edges * self._mark_costs[kind]
        return self.costs[unit] + marks * self._mark_costs[kind]
