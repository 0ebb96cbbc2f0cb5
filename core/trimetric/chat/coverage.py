"""Orders units by what each adds for what it costs, when an identifier is worth something only once."""

import heapq
from collections import defaultdict

import numpy as np

from trimetric.pipeline.pruner.selection import Selection
from trimetric.text.units import NO_UNIT, Kind
from trimetric.text.words import Floats, Ints


def covering_order(
    selection: Selection,
    worth: Floats,
    unit_names: dict[int, set[str]],
    chunk_names: list[set[str]],
    values: dict[str, float],
    tokens: float,
) -> Ints:
    """Greedy, on an empty selection, until `tokens` are spent. A chunk's own names come with any unit of it."""
    parsed, kept, own = selection.parsed, selection.kept, worth.tolist()
    values, order = dict(values), []
    dependents = defaultdict(list)
    for unit, heading in enumerate(parsed.headings.tolist()):
        for needed in {*parsed.needs.get(unit, ()), heading} - {NO_UNIT}:
            dependents[needed].append(unit)

    def brought(unit: int) -> tuple[list[int], set[str]]:
        members = [member for member in selection.bundle(unit) if not kept[member]]
        names = chunk_names[parsed.chunk_of[unit]].union(*(unit_names.get(member, ()) for member in members))
        return members, names

    def offer(unit: int) -> tuple[float, int]:
        members, names = brought(unit)
        gain = sum(own[member] for member in members) + sum(values.get(name, 0) for name in sorted(names))
        return -gain / max(selection.price(unit), 1), unit

    def is_open(unit: int) -> bool:
        return not kept[unit] and parsed.kinds[unit] != Kind.CLOSE

    queue = [offer(unit) for unit in range(parsed.size) if is_open(unit)]
    heapq.heapify(queue)
    opened: set[int] = set()
    while queue and tokens > 0:
        _, unit = heapq.heappop(queue)
        if not is_open(unit):
            continue
        if (current := offer(unit)) > (queue[0] if queue else current):
            heapq.heappush(queue, current)
            continue
        members, names = brought(unit)
        tokens -= selection.add(unit)
        order.append(unit)
        for name in names:
            values.pop(name, None)
        # What shares a heading, brackets or a message with this unit has become cheaper.
        cheaper = {other for member in members for other in dependents[member]}
        if (chunk := parsed.chunk_of[unit]) not in opened:
            opened.add(chunk)
            cheaper.update(parsed.units_of(chunk))
        for other in filter(is_open, cheaper):
            heapq.heappush(queue, offer(other))
    order += (unit for _, unit in sorted(queue) if is_open(unit))
    return np.array(list(dict.fromkeys(order)), np.intp)
