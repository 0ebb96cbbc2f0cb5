"""The fine pass: land on the target by exchanging near-equal units, and only failing that by cutting one."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, partial
from itertools import combinations, islice

from trimetric.pipeline.pruner.coarse import shed_to_fit
from trimetric.pipeline.pruner.cutting import heads
from trimetric.pipeline.pruner.ranking import Ranking
from trimetric.pipeline.pruner.selection import Selection
from trimetric.pipeline.render import Draft
from trimetric.text.protected import Span
from trimetric.text.units import Kind

_EXCHANGES = 8
_CUTS = 32
_OUTGOING, _INCOMING = 6, 18  # the units on each side of the margin that an exchange may use
_TOLERANCE = 3  # tokens
_FREE_LOSS = 0.002  # the share of the evidence that an exchange may lose before a cut is tried instead
_NEAR_EQUAL = 4  # a pick may give way if it is at most this many times as likely to be evidence as the best left out,
_NEGLIGIBLE = 0.002  # or if its share of the evidence is this small

Group = tuple[int, ...]
Offers = dict[int, tuple[float, Group]]  # tokens → the worth and the units of the best group of that size


def land(selection: Selection, ranking: Ranking, draft: Draft, target: int, keep_names: bool) -> Draft:
    """The draft closest to the target and not over it. Each way of getting there costs more than the one before."""
    whole = _exchanged(selection, ranking, draft, target, _FREE_LOSS if ranking.scores.has_question else 1)
    if whole.tokens == target:
        return whole
    picks, cut = dict(selection.picks), whole
    for draft in islice(_cut_drafts(selection, ranking, target, target - whole.tokens, keep_names), _CUTS):
        if draft.tokens == target:
            return draft
        if cut.tokens < draft.tokens < target:
            cut = draft
    selection.restore(picks)
    exchanged = _exchanged(selection, ranking, whole, target, 1)
    # A near miss is not worth a cut or a loss.
    options = [exchanged, cut] if exchanged.tokens == target or target - whole.tokens > _TOLERANCE else [whole]
    return max(options, key=lambda option: option.tokens)


def _exchanged(selection: Selection, ranking: Ranking, draft: Draft, target: int, max_loss: float) -> Draft:
    """Leaves the selection as the draft that it returns."""
    best, best_picks = draft, dict(selection.picks)
    tried: set[frozenset[int]] = set()
    for _ in range(_EXCHANGES):
        if draft.tokens == target or not _exchange(selection, ranking, target - draft.tokens, tried, max_loss):
            break
        draft = selection.render()
        if draft.tokens <= target and not draft.tokens <= best.tokens <= target:
            best, best_picks = draft, dict(selection.picks)
    selection.restore(best_picks)
    return shed_to_fit(selection, best, target)


def _margin(selection: Selection, ranking: Ranking) -> tuple[list[int], list[int]]:
    """The weakest picks and the strongest units left out. The best unit and cut ones are never given up."""
    order, picks, kept, scores = ranking.order[1:].tolist(), selection.picks, selection.kept, ranking.scores
    kinds, protected = selection.parsed.kinds, selection.parsed.protected
    incoming = list(islice((unit for unit in order if not kept[unit] and kinds[unit] != Kind.HEADING), _INCOMING))
    limit = max(_NEAR_EQUAL * scores.evidence[incoming].max(initial=0), _NEGLIGIBLE) if scores.has_question else 1
    weakest = islice((unit for unit in reversed(order) if unit in picks and unit not in selection.parts), _OUTGOING)
    return [unit for unit in weakest if scores.evidence[unit] <= limit and not protected[unit]], incoming


def _exchange(selection: Selection, ranking: Ranking, room: int, tried: set[frozenset[int]], max_loss: float) -> bool:
    """Make the cheapest untried exchange that, by the estimate, uses up exactly this room."""
    outgoing, incoming = _margin(selection, ranking)
    evidence = ranking.scores.evidence
    gives = [(selection.price(unit), -float(evidence[unit]), (unit,)) for unit in outgoing]
    takes = [(selection.price(unit), float(evidence[unit]), (unit,)) for unit in incoming]
    for largest_group in (1, 2, 3):
        taken = _offers(takes[: _INCOMING // max(largest_group - 1, 1)], largest_group)
        moves = [
            (-lost - taken[room + freed][0], given, taken[room + freed][1])
            for freed, (lost, given) in _offers(gives, min(largest_group, 2)).items()
            if room + freed in taken
        ]
        for loss, given, new in sorted(moves):
            move = frozenset(given + new)
            if move not in tried and loss <= max_loss:
                tried.add(move)
                for unit in given:
                    selection.remove(unit)
                for unit in new:
                    selection.add(unit)
                return True
    return False


def _offers(singles: list[tuple[int, float, tuple[int]]], largest_group: int) -> Offers:
    offers: Offers = {0: (0.0, ())}
    for size in range(1, largest_group + 1):
        for group in combinations(singles, size):
            tokens, worth, units = group[0] if size == 1 else _merged(group)
            if tokens and (tokens not in offers or worth > offers[tokens][0]):
                offers[tokens] = worth, units
    return offers


def _merged(group: tuple[tuple[int, float, Group], ...]) -> tuple[int, float, Group]:
    tokens, worths, units = zip(*group, strict=True)
    return sum(tokens), sum(worths), sum(units, ())


def _cut_drafts(selection: Selection, ranking: Ranking, target: int, room: int, keep_names: bool) -> Iterator[Draft]:
    """Drafts in which a marginal sentence keeps only its opening, beside at most one other change."""
    parsed = selection.parsed
    weak, incoming = _margin(selection, ranking)
    openings = cache(partial(heads, parsed, keep_names=keep_names))
    changes: list[tuple[int | None, int]] = [(None, unit) for unit in incoming]
    changes += [(added, unit) for unit in weak for added in incoming[:_OUTGOING]]
    changes += [(removed, unit) for removed in weak for unit in incoming]
    picks = dict(selection.picks)
    for other, unit in changes:
        if unit not in selection.thinned and (spans := openings(unit)):
            spare = room
            if other is not None:
                spare += selection.remove(other) if other in picks else -selection.add(other)
            spare -= 0 if unit in picks else selection.add(unit)
            if spare < 0 and not selection.is_needed(unit):
                yield from _try_heads(selection, unit, spans, parsed.costs[unit] + spare - 1, target)
            selection.restore(picks)


def _try_heads(selection: Selection, unit: int, spans: list[Span], allowance: int, target: int) -> Iterator[Draft]:
    parsed = selection.parsed
    text = parsed.request.chunks[parsed.chunk_of[unit]]

    def cost(span: Span) -> int:
        return parsed.count(" " + text[span[0] : span[1]])

    previous = 0
    for _ in range(2):  # the second try corrects the estimate by the first one's real count
        fitting = bisect_right(spans, allowance, key=cost)
        if fitting in (0, previous):
            break
        selection.cut(unit, [spans[fitting - 1]])
        draft = selection.render()
        selection.uncut(unit)
        yield draft
        allowance, previous = cost(spans[fitting - 1]) + target - draft.tokens, fitting
