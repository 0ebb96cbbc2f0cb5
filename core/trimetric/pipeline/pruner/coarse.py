"""The coarse pass: whole units, best first, until the budget is spent."""

from trimetric.pipeline.pruner.cutting import best_part, may_cut
from trimetric.pipeline.pruner.ranking import Ranking
from trimetric.pipeline.pruner.selection import Selection
from trimetric.pipeline.render import Draft
from trimetric.text.languages import has_qualifier
from trimetric.text.units import JSON, NO_UNIT, PROSE, Kind

_MAX_MISSES = 24  # bundles that proved too large before a pass gives up
_SMALL_ROOM = 24  # tokens; the fine pass spends these better than the first scrap that fits
_REFILLS = 4
_RUNNERS_UP = 3
_ESTIMATE_ERROR = 16  # tokens; closer to the limit than this, only the real count decides


def select(selection: Selection, ranking: Ranking, target: int) -> Draft:
    """Fill the selection to near the target, on either side of it."""
    order: list[int] = ranking.order.tolist()
    room = target - selection.parsed.measured.pinned_tokens
    if order:
        room = _place_best(selection, ranking, order[0], target, room)
        if selection.lacks_headings(order[0]):
            return selection.render()
    for unit in order[1:_RUNNERS_UP]:
        room = _place_runner_up(selection, unit, target, room)
    _fill(selection, order[1:], room)
    draft = selection.render()
    for _ in range(_REFILLS):
        room = target - draft.tokens
        if abs(room) < _SMALL_ROOM or not (_fill(selection, order[1:], _shed(selection, room)) or room < 0):
            break
        draft = selection.render()
    return draft


def shed_to_fit(selection: Selection, draft: Draft, target: int) -> Draft:
    while draft.tokens > target:
        _shed(selection, target - draft.tokens)
        draft = selection.render()
    return draft


def _fill(selection: Selection, order: list[int], room: int) -> bool:
    costs, kept, picks = selection.costs, selection.kept, selection.picks
    picked, misses = len(picks), 0
    for unit in order:
        if misses > _MAX_MISSES or (misses and room < _SMALL_ROOM and len(picks) > 3):
            break
        if unit in picks or (picks and selection.is_stray(unit)):
            continue
        if costs[unit] > room + _ESTIMATE_ERROR and not kept[unit]:
            misses = misses or 1
        elif (price := selection.add(unit)) <= room:
            room -= price
        else:
            selection.remove(unit)
            misses += 1
    return len(picks) > picked


def _shed(selection: Selection, room: int) -> int:
    if room < 0 and not selection.picks:
        selection.placeholders.clear()
    while room < 0 and selection.picks:
        room += selection.remove(next(reversed(selection.picks)))
        if len(selection.picks) == 1:  # the best unit goes only if the real count says so
            break
    return room


def _place_best(selection: Selection, ranking: Ranking, unit: int, target: int, room: int) -> int:
    """Keep the best unit, or else as much of it as is safe, or else a mark. Returns the room that is left."""
    parsed = selection.parsed
    price = selection.add(unit)
    if 2 * price + _ESTIMATE_ERROR < room:
        return room - price
    if selection.render().tokens > target:
        bundle = selection.picks[unit]
        selection.remove(unit)
        essential = selection.bundle(unit, with_headings=False)
        # A heading such as "Not covered" is part of what the unit says.
        if any(has_qualifier(parsed.text(heading)) for heading in set(bundle) - set(essential)):
            essential = bundle
        selection.add(unit, essential)
        if selection.render().tokens > target and not _cut_to_fit(selection, ranking, unit, target):
            selection.remove(unit)
            _leave_mark(selection, unit, target)
    return target - selection.render().tokens


def _place_runner_up(selection: Selection, unit: int, target: int, room: int) -> int:
    """These matter too much to lose to an error in the estimate."""
    if unit in selection.picks:
        return room
    price = selection.add(unit)
    left = target - selection.render().tokens if abs(room - price) < _ESTIMATE_ERROR else room - price
    if left < 0:
        selection.remove(unit)
    return room if left < 0 else left


def _cut_to_fit(selection: Selection, ranking: Ranking, unit: int, target: int) -> bool:
    parsed = selection.parsed
    has_room_alone = (
        parsed.count(parsed.text(unit)) + ranking.overheads[parsed.chunk_of[unit]]
        <= target - parsed.measured.pinned_tokens
    )
    if has_room_alone or unit in selection.thinned or not may_cut(parsed, unit):
        return False
    allowance = parsed.costs[unit] - (selection.render().tokens - target) - 1
    while allowance > 0 and (span := best_part(parsed, ranking.scores.matches, unit, allowance)):
        selection.cut(unit, [span])
        if (excess := selection.render().tokens - target) <= 0:
            return True
        allowance -= excess
    return False


def _leave_mark(selection: Selection, unit: int, target: int) -> None:
    """Tell the model that code or data was there."""
    parsed = selection.parsed
    chunk = parsed.chunk_of[unit]
    first, containers = parsed.firsts[chunk], parsed.parsed_chunks[chunk].units.containers
    root = unit - first
    while containers[root] != NO_UNIT:
        root = containers[root]
    if parsed.kinds[first + root] in JSON and parsed.kinds[first + root] != Kind.CLOSE:
        selection.add(first + root)
        if selection.render().tokens > target:
            selection.remove(first + root)
    if not selection.picks and parsed.kinds[unit] not in PROSE:
        selection.placeholders.add(chunk)
        if selection.render().tokens > target:
            selection.placeholders.clear()
