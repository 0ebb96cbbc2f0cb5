"""What can be wrong with an output. The checks read only its text and spans, and trust nothing about the pruner."""

import json
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import numpy as np

from trimetric.pipeline.guard import proofreading
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.render import Draft
from trimetric.result import Chunk
from trimetric.text.protected import Span, find_spans
from trimetric.text.units import JSON, LISTED, NO_UNIT, PROSE
from trimetric.text.words import Floats

_CUT_WORTH = 0.1  # the answer may well be in the part that went
_THINNED_WORTH = 0.8


@dataclass(frozen=True, slots=True)
class Findings:
    damage: dict[str, set[int]]  # a failed check → the units that fail it
    kept: Floats  # how much of each unit's evidence the output holds


def inspect(parsed: ParsedRequest, draft: Draft) -> Findings:
    damage: dict[str, set[int]] = {}
    kept = np.zeros(parsed.size)
    for excerpt in draft.chunks:
        for check, units in _damage(parsed, excerpt, kept):
            damage.setdefault(check, set()).update(units)
    return Findings(damage, kept)


def _damage(parsed: ParsedRequest, excerpt: Chunk, kept: Floats) -> list[tuple[str, range | list[int]]]:
    """Also records in `kept` how much of each unit's evidence the excerpt holds."""
    source, units = parsed.request.chunks[excerpt.index], parsed.units_of(excerpt.index)
    if not _is_verbatim(source, excerpt):
        return [("verbatim", units)]
    if excerpt.spans == [(0, len(source))]:
        kept[units.start : units.stop] = 1
        return []
    held: set[int] = set()
    parts: dict[int, list[Span]] = {}
    for start, end in excerpt.spans:
        first = bisect_right(parsed.ends, start, units.start, units.stop)
        stop = bisect_left(parsed.starts, end, units.start, units.stop)
        kept[first:stop] = 1
        held.update(range(first, stop))
        for unit in {first, stop - 1} if first < stop else ():
            unit_start, unit_end = parsed.starts[unit], parsed.ends[unit]
            if start > unit_start or end < unit_end:
                parts.setdefault(unit, []).append((max(start - unit_start, 0), min(end, unit_end) - unit_start))
    for unit, spans in parts.items():
        kept[unit] = _THINNED_WORTH if len(spans) > 1 else _CUT_WORTH

    damage: list[tuple[str, range | list[int]]] = [
        (check, [unit]) for unit, spans in parts.items() if (check := _failed_by_cut(parsed, unit, spans))
    ]
    for unit in held:
        if unit in parsed.needs and not held.issuperset(other for other in parsed.needs[unit] if other in units):
            damage.append(("meaning" if parsed.kinds[unit] in PROSE + LISTED else "structure", [unit]))
    for heading in set(parsed.headings[sorted(held)].tolist()) - held - {NO_UNIT}:
        if proofreading.DENIAL.search(parsed.text(heading)):
            damage.append(("meaning", [unit for unit in held if parsed.headings[unit] == heading]))
    if parsed.holds(excerpt.index, JSON):
        is_broken = source.lstrip().startswith(("{", "[")) and not _is_json(excerpt.text) and _is_json(source)
        return damage + [("structure", units)] * is_broken
    for offset in proofreading.misleading_offsets(source, excerpt.spans):
        damage.append(("structure", [bisect_right(parsed.ends, offset, units.start, units.stop - 1)]))
    return damage


def _is_verbatim(source: str, excerpt: Chunk) -> bool:
    read = written = 0
    for start, end in excerpt.spans:
        written = excerpt.text.find(source[start:end], written)
        if written < 0 or not read <= start <= end <= len(source):
            return False
        read, written = end, written + end - start
    return True


def _failed_by_cut(parsed: ParsedRequest, unit: int, spans: list[Span]) -> str | None:
    if parsed.kinds[unit] not in PROSE + LISTED:
        return "structure"
    text = parsed.text(unit)
    protected = find_spans(text, parsed.protect)
    if any(proofreading.splits_word(text, edge) or protected.splits(edge) for span in spans for edge in span):
        return "spans"
    return "meaning" if proofreading.loses_denial(text, spans) else None


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True
