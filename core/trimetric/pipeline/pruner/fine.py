"""The fine pass: land on the target by exchanging near-equal units. Where whole units cannot, it lands short."""

from collections.abc import Iterable
from itertools import combinations, islice
from operator import itemgetter

from trimetric.pipeline.pruner.coarse import shed_to_fit
from trimetric.pipeline.pruner.ranking import Ranking
from trimetric.pipeline.pruner.selection import Selection
from trimetric.pipeline.render import Draft

_EXCHANGES = 12
_OUTGOING, _INCOMING = 6, 18  # the units on each side of the margin that an exchange may use
_MAX_LOSS = 0.004  # of the evidence: landing exactly is not worth more

Group = tuple[int, ...]
Offer = tuple[int, float, Group]  # tokens, worth and units
Offers = dict[int, tuple[float, Group]]  # tokens → the worth and the units of the best group of that size


def land(selection: Selection, ranking: Ranking, draft: Draft, target: int) -> Draft:
    """The draft closest to the target and not over it."""
    if len(ranking.order) and selection.lacks_headings(int(ranking.order[0])):
        return shed_to_fit(selection, draft, target)
    best, best_picks = draft, dict(selection.picks)
    tried: set[frozenset[int]] = set()
    for _ in range(_EXCHANGES):
        if draft.tokens == target or not _exchange(selection, ranking, target - draft.tokens, tried):
            break
        draft = selection.render()
        if draft.tokens <= target and not draft.tokens <= best.tokens <= target:
            best, best_picks = draft, dict(selection.picks)
    selection.restore(best_picks)
    return shed_to_fit(selection, best, target)


def _margin(selection: Selection, ranking: Ranking) -> tuple[list[int], list[int]]:
    """The weakest picks and the strongest units left out. The best unit and cut ones are never given up."""
    order, picks, kept = ranking.order[1:].tolist(), selection.picks, selection.kept
    protected = selection.parsed.protected
    incoming = list(islice((unit for unit in order if not (kept[unit] or selection.is_stray(unit))), _INCOMING))
    weakest: Iterable[int] = islice(
        (unit for unit in reversed(order) if unit in picks and unit not in selection.parts), _OUTGOING
    )
    if not ranking.scores.has_question:  # every chunk is to be heard
        weakest = (unit for unit in weakest if not selection.is_alone(unit))
    return [unit for unit in weakest if not protected[unit]], incoming


def _exchange(selection: Selection, ranking: Ranking, room: int, tried: set[frozenset[int]]) -> bool:
    """Make the cheapest untried exchange that, by the estimate, uses up exactly this room."""
    outgoing, incoming = _margin(selection, ranking)
    evidence = ranking.worth
    gives: list[Offer] = [(selection.price(unit), -float(evidence[unit]), (unit,)) for unit in outgoing]
    takes: list[Offer] = [(selection.price(unit), float(evidence[unit]), (unit,)) for unit in incoming]
    # Over the target, the weakest pick has to go in any case.
    max_loss = _MAX_LOSS - (gives[0][1] if gives and room < 0 else 0)
    for largest_group in (1, 2, 3):
        taken = _offers(takes[: _INCOMING // max(largest_group - 1, 1)], largest_group)
        moves = [
            (-lost - taken[room + freed][0], given, taken[room + freed][1])
            for freed, (lost, given) in _offers(gives, min(largest_group, 2)).items()
            if room + freed in taken
        ]
        for loss, given, new in sorted(moves):
            move = frozenset(given + new)
            if loss <= max_loss and move not in tried:
                tried.add(move)
                for unit in given:
                    selection.remove(unit)
                for unit in new:
                    selection.add(unit)
                return True
    return False


def _offers(singles: list[Offer], largest_group: int) -> Offers:
    groups = list(singles)
    if largest_group > 1:
        groups += [(a[0] + b[0], a[1] + b[1], a[2] + b[2]) for a, b in combinations(singles, 2)]
    if largest_group > 2:
        groups += [(a[0] + b[0] + c[0], a[1] + b[1] + c[1], a[2] + b[2] + c[2]) for a, b, c in combinations(singles, 3)]
    # Of each size, the one that is worth most comes last and stays.
    return {tokens: (worth, units) for tokens, worth, units in sorted(groups, key=itemgetter(1))} | {0: (0.0, ())}
