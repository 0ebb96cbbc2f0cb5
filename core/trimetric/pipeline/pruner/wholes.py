"""What is kept whole or dropped whole."""

from collections.abc import Sequence
from itertools import chain

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.text.units import JSON, TABULAR, Kind

_MARK_ROOM = 12  # tokens for the marks and parents around a whole


def with_wholes(parsed: ParsedRequest, room: int, opens_structures: bool) -> ParsedRequest:
    """A function or a short record is opened only if it cannot fit, and other structures only by a caller's budget."""
    groups: Sequence[Sequence[int]]
    if opens_structures:
        groups = [units for units in parsed.firm if _cost_with_leads(parsed, units) + _MARK_ROOM <= room]
    else:
        groups = [*parsed.firm, *_across_chunks(parsed)]
    return parsed.with_ties(groups) if groups else parsed


def _cost_with_leads(parsed: ParsedRequest, units: range) -> int:
    start = units.start
    while start and parsed.leads[start - 1]:
        start -= 1
    return sum(parsed.costs[start : units.stop])


def _across_chunks(parsed: ParsedRequest) -> list[list[int]]:
    """A loader may spread one table or list of records over many chunks, which then hold nothing else."""
    groups: dict[object, list[range]] = {}
    for units in parsed.structures:
        own, kind = parsed.units_of(parsed.chunk_of[units.start]), parsed.kinds[units.stop - 1]
        fills_chunk = len(own) - len(units) <= 1 and kind in TABULAR + JSON + Kind.LINE
        groups.setdefault(("data" if kind in JSON else "rows") if fills_chunk else units, []).append(units)
    return [list(chain(*ranges)) for ranges in groups.values()]
