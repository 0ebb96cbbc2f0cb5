"""The order in which units claim the budget."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.evidence import Scores
from trimetric.pipeline.scorer.surroundings import spread_evidence
from trimetric.text.tokens import SEPARATOR
from trimetric.text.units import Kind
from trimetric.text.words import Flags, Floats, Ints

_LENGTH_PENALTY = 0.8  # 1 would be worth per token, which favours scraps; tuned on benchmarks/quality.py
_FIXED_COST = 4  # tokens of marks and headings that a unit tends to bring
_KIN_SHARE = 0.7  # of a unit's priority, for the rest of its record or list item
_NEIGHBOUR_SHARE = 0.5  # of a piece's priority, for the pieces beside it: a fact may straddle the break
_LEADING_EVIDENCE = 0.6  # the share of the evidence that goes ahead of protected matches
_FEW_CHUNKS = 5


@dataclass(frozen=True, slots=True)
class Ranking:
    order: Ints  # best first; units that may not be picked are left out
    worth: Floats  # the evidence of each unit and of those that it carries
    scores: Scores
    views: Floats  # the evidence by unit, and if there is a question also spread over its surroundings
    overheads: list[int]  # what each chunk costs by being there at all

    def without(self, units: set[int]) -> "Ranking":
        return replace(self, order=self.order[~np.isin(self.order, list(units))])


def rank_units(parsed: ParsedRequest, scores: Scores, redundant: Flags, protect_entities: bool, room: int) -> Ranking:
    overheads, carriers = chunk_overheads(parsed), parsed.carriers
    views = spread_evidence(parsed, scores) if scores.has_question else scores.evidence[None]
    shares = scores.evidence if scores.is_blind else views.sum(axis=0) / len(views)
    worth = np.bincount(carriers, shares, parsed.size).astype(np.float64, copy=False)
    costs = np.bincount(carriers, parsed.costs * ~parsed.leads, parsed.size)
    weights = costs + np.take(overheads, parsed.chunks) / 2 + _FIXED_COST
    priority = _shared(parsed, worth / np.maximum(weights, 1) ** _LENGTH_PENALTY, scores.matches.query.asks_how)

    has_own_text = np.bincount(carriers, ~(redundant | parsed.leads), parsed.size) > 0
    pickable = has_own_text & ~(parsed.pinned | parsed.of_kind(Kind.CLOSE))
    priority[~pickable] = -1
    best = carriers[np.where(pickable[carriers], scores.evidence, -1).argmax()]
    priority[best] = np.inf if pickable[best] else -1
    order = np.argsort(-priority, kind="stable")[: np.count_nonzero(pickable)]

    promoted = np.zeros(parsed.size, np.bool_)
    promoted[carriers[parsed.protected]] = True
    promoted[carriers[_favourite_chunk(parsed, room) if scores.has_question else []]] = True
    if protect_entities:
        promoted[carriers[_entity_holders(scores, priority[carriers])]] = True
    leading = 1 + min(int(worth[order].cumsum().searchsorted(_LEADING_EVIDENCE)), len(order) // 20)
    rest = order[leading:]
    order = np.concatenate((order[:leading], rest[promoted[rest]], rest[~promoted[rest]]))
    return Ranking(order, worth, scores, views, overheads)


def chunk_overheads(parsed: ParsedRequest) -> list[int]:
    count = parsed.count
    joint = count("a." + SEPARATOR + "A") - count("a. A")
    label_tokens = {label: count(label) if label else 0 for label in set(parsed.labels)}
    return [joint + label_tokens[label] for label in parsed.labels]


def _shared(parsed: ParsedRequest, priority: Floats, asks_how: bool) -> Floats:
    """Units that are read together rank together. A question about how to do something wants every step."""
    if Kind.PIECE in parsed.kinds:
        pieces = parsed.of_kind(Kind.PIECE)
        offered = np.pad(priority * pieces * _NEIGHBOUR_SHARE, 1)
        priority = np.maximum(priority, np.maximum(offered[:-2], offered[2:]) * pieces)
    if groups := parsed.kin + parsed.procedures * asks_how:
        sizes = list(map(len, groups))
        members = np.fromiter(chain.from_iterable(groups), np.intp)
        best = np.maximum.reduceat(priority[members], np.cumsum([0, *sizes[:-1]]))
        np.maximum.at(priority, members, _KIN_SHARE * best.repeat(sizes))
    return priority


def _favourite_chunk(parsed: ParsedRequest, room: int) -> list[int]:
    """The units of the retriever's best chunk, if it takes under half of the room.

    The scorer can tell from many chunks whether their order means anything. With a few, the order gets the benefit of
    the doubt, since the best chunk may answer in other words than the question has.
    """
    count, upstream = len(parsed.labels), parsed.request.scores
    units = parsed.units_of(int(np.argmax(upstream)) if upstream else 0)
    is_cheap = 2 * sum(parsed.costs[units.start : units.stop]) < room
    return list(units) if is_cheap and (1 < count <= _FEW_CHUNKS or upstream) else []


def _entity_holders(scores: Scores, priority: Floats) -> list[int]:
    """The best unit for each name and number in the query."""
    matches = scores.matches
    holders: list[int] = np.where(matches.counts[matches.entities] > 0, priority, -2).argmax(axis=1).tolist()
    return holders
