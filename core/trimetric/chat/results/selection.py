"""Keeps a result's units in a given order, for as long as they fit with their marks."""

import re
from typing import NamedTuple

from trimetric.chat.results.output import Output
from trimetric.pipeline.marks import Gaps, Source
from trimetric.pipeline.render import WHOLE, excerpt
from trimetric.text.tokens import Count
from trimetric.text.units import NO_UNIT, PROSE, Kind, Units

MARK_TOKENS = 13  # "… 12 lines omitted (lines=13-24)"
_SUMMARY = 0.35  # the most of a result's tokens that may go to saying what its omitted records held
_MOST_MISSES = 40  # picks that proved too large, before the rest is given up
_TRIES = 4  # to come close to the tokens, which are only estimated while picking
_CLOSE = 0.93  # of the tokens, at which it stops trying
_SMALL_GAP = 1.5  # times its mark's tokens; such a gap saves too little to be worth a loss
_GAP = re.compile(b"\0+")


class Pick(NamedTuple):
    unit: int
    is_alone: bool = False  # it comes without the rest of its function or record


def keep_in_order(output: Output, picks: list[Pick], tokens: int, hint: str, count: Count) -> str:
    """Nothing, if not even one unit fits."""
    source = Source(output.text, output.units, hint, names_places=bool(hint))
    picker, best, room = _Picker(output.units, count(output.text) / len(output.text)), "", float(tokens)
    room -= count(hint) + count("".join(_summaries(output, bytearray(len(output.units)), tokens, count).values()))
    for tries in range(1, 3 * _TRIES):
        state, spent = picker.picked(picks, room)
        text = excerpt(Gaps(source, state, False, _summaries(output, state, tokens, count)), {})[0] if spent else ""
        if (used := count(text)) <= tokens:
            best = max(best, text, key=len)
            if used >= _CLOSE * tokens or tries >= _TRIES or not spent or 0 not in state:
                break
        room = spent * tokens / used - 2**tries if used > tokens else room + _CLOSE * (tokens - used)
    return best


def _summaries(output: Output, state: bytearray, tokens: int, count: Count) -> dict[int, str]:
    """Each by the last unit that it speaks for. The longest lists come first."""
    summaries, room = {}, _SUMMARY * tokens
    for listing in sorted(output.listings, key=lambda listing: -len(listing.members)):
        if summary := listing.summary(state, room, count):
            summaries[next(unit for unit in reversed(listing.members) if not state[unit])] = summary
            room -= count(summary)
    return summaries


class _Picker:
    def __init__(self, units: Units, tokens_per_character: float) -> None:
        self._units = units
        starts = [*units.starts, units.ends[-1]]
        self._costs = [(starts[unit + 1] - starts[unit]) * tokens_per_character for unit in range(len(units))]
        self._groups = {unit: group for group in (*units.kin, *units.firm) for unit in group}
        self._state = bytearray()

    def picked(self, picks: list[Pick], room: float) -> tuple[bytearray, float]:
        self._state = state = bytearray(len(self._units))
        spent, misses = float(MARK_TOKENS), 0
        for unit, is_alone in picks:
            if misses > _MOST_MISSES:
                break
            group = None if is_alone else self._groups.get(unit)
            for wanted in ([unit],) if group is None or misses > _TRIES else (list(group), [unit]):
                new = self._missing(wanted)
                if spent + (cost := sum(map(self._keep, new))) <= room:
                    spent += cost
                    break
                for each in new:
                    state[each] = 0
                misses += 1
        if WHOLE not in state:
            return state, 0
        for gap in [range(*run.span()) for run in _GAP.finditer(state)]:
            if sum(self._costs[gap.start : gap.stop]) <= _SMALL_GAP * self._mark_tokens(gap.start):
                spent += sum(map(self._keep, self._missing(list(gap))))
        return state, spent

    def _missing(self, wanted: list[int]) -> list[int]:
        """The units and all that they need, as far as they are not kept yet."""
        units, state = self._units, self._state
        missing = [unit for unit in wanted if not state[unit]]
        seen = {NO_UNIT, *missing}
        for unit in missing:
            for needed in (*units.needs.get(unit, ()), units.headings[unit]):
                if needed not in seen and not state[needed]:
                    seen.add(needed)
                    missing.append(needed)
        return missing

    def _keep(self, unit: int) -> float:
        """Keep the unit, and return its tokens with those of the marks that this opens or closes."""
        state = self._state
        state[unit] = WHOLE
        marks = 1 - (unit == 0 or bool(state[unit - 1])) - (unit + 1 == len(state) or bool(state[unit + 1]))
        return self._costs[unit] + marks * self._mark_tokens(unit)

    def _mark_tokens(self, unit: int) -> float:
        """A mark within a line says nothing more, and an object has one mark for all its gaps."""
        return MARK_TOKENS / 4 if self._units.kinds[unit] in PROSE + Kind.FIELD else MARK_TOKENS
