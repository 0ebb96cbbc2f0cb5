"""The order in which units claim the budget."""

from dataclasses import dataclass

import numpy as np

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.evidence import Scores
from trimetric.text.tokens import SEPARATOR
from trimetric.text.units import JSON, Kind
from trimetric.text.words import Flags, Floats, Ints

_LENGTH_PENALTY = 0.8  # 1 would be worth per token, which favours scraps; tuned on benchmarks/quality.py
_FIXED_COST = 4  # tokens of marks and headings that a unit tends to bring
_PASSED_DOWN = 0.9
_SEQUEL_SHARE = 0.1  # of a sentence's priority, for the next if it opens with a pronoun
_NEIGHBOUR_SHARE = 0.5  # of a piece's priority, for the pieces beside it: a fact may straddle the break
_RECORD_SHARE = 0.7  # of a field's priority, for the other fields of its record
_LEADING_EVIDENCE = 0.6  # the share of the evidence that goes ahead of protected matches


@dataclass(frozen=True, slots=True)
class Ranking:
    order: Ints  # best first; units that may not be picked are left out
    scores: Scores
    overheads: list[int]  # what each chunk costs by being there at all

    def without(self, units: set[int]) -> "Ranking":
        return Ranking(self.order[~np.isin(self.order, list(units))], self.scores, self.overheads)


def rank_units(parsed: ParsedRequest, scores: Scores, redundant: Flags, protect_entities: bool) -> Ranking:
    overheads = chunk_overheads(parsed)
    weights = np.add(parsed.costs, np.take(overheads, parsed.chunks) / 2) + _FIXED_COST
    worth = _headings_passed_down(parsed, scores.evidence)
    priority = _shared(parsed, worth / np.maximum(weights, 1) ** _LENGTH_PENALTY)

    pickable = ~(redundant | parsed.pinned | parsed.of_kind(Kind.CLOSE))
    priority[~pickable] = -1
    best = int(np.where(pickable, worth, -1).argmax())
    priority[best] = np.inf
    order = np.argsort(-priority, kind="stable")[: np.count_nonzero(pickable)]

    promoted = parsed.protected.copy()
    if protect_entities:
        promoted[_entity_holders(scores, priority)] = True
    leading = 1 + min(int(scores.evidence[order].cumsum().searchsorted(_LEADING_EVIDENCE)), len(order) // 20)
    rest = order[leading:]
    return Ranking(np.concatenate((order[:leading], rest[promoted[rest]], rest[~promoted[rest]])), scores, overheads)


def chunk_overheads(parsed: ParsedRequest) -> list[int]:
    count = parsed.count
    joint = count("a." + SEPARATOR + "A") - count("a. A")
    label_tokens = {label: count(label) if label else 0 for label in set(parsed.labels)}
    return [joint + label_tokens[label] for label in parsed.labels]


def _headings_passed_down(parsed: ParsedRequest, evidence: Floats) -> Floats:
    """A heading says little alone, and comes along with its text: so its first unit gets most of its worth."""
    has_text = parsed.of_kind(Kind.HEADING)[:-1] & (parsed.headings[1:] == np.arange(parsed.size - 1))
    passed = evidence[:-1] * has_text * _PASSED_DOWN
    worth = evidence.copy()
    worth[:-1] -= passed
    worth[1:] += passed
    return worth


def _shared(parsed: ParsedRequest, priority: Floats) -> Floats:
    sequels = [
        unit for unit, needed in parsed.needs.items() if needed[0] == unit - 1 and parsed.kinds[unit] == Kind.SENTENCE
    ]
    priority[sequels] = np.maximum(priority[sequels], _SEQUEL_SHARE * priority[np.array(sequels, np.intp) - 1])
    if Kind.PIECE in parsed.kinds:
        pieces = parsed.of_kind(Kind.PIECE)
        offered = np.pad(priority * pieces * _NEIGHBOUR_SHARE, 1)
        priority = np.maximum(priority, np.maximum(offered[:-2], offered[2:]) * pieces)
    if Kind.CLOSE in parsed.kinds:
        record_best = np.maximum.reduceat(priority, parsed.opens_section.nonzero()[0])[parsed.sections]
        priority = np.maximum(priority, record_best * parsed.of_kind(JSON) * _RECORD_SHARE)
    return priority


def _entity_holders(scores: Scores, priority: Floats) -> list[int]:
    """The best unit for each name and number in the query."""
    matches = scores.matches
    rows = [row for row, term in enumerate(matches.terms) if term.is_entity]
    holders: list[int] = np.where(matches.counts[rows] > 0, priority, -2).argmax(axis=1).tolist()
    return holders
