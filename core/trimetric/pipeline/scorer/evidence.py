"""Each unit's estimated share of the evidence, from the query, the text's structure and any upstream scores."""

from dataclasses import dataclass, field

import numpy as np

from trimetric.models.choice import Fallbacks
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.breadth import breadth_logits
from trimetric.pipeline.scorer.features import unit_features
from trimetric.pipeline.scorer.fusion import evidence_logits
from trimetric.pipeline.scorer.matches import Matches
from trimetric.pipeline.scorer.terms import TermSpace
from trimetric.text.units import JSON, Kind
from trimetric.text.words import Flags, Floats

_LOOKUP_BONUS = 6.0  # rows, records and log lines are found by their values; the fusion was fitted on prose
_LOOKUP_PAR = 0.7  # the match at which a row counts as much as a sentence would
_ALERT_SHARE = 0.25  # errors in a log matter even when they share no word with the question
_PASSED_ON = 0.45
_FITTED_UNITS = 1000  # about the most that a row had in the fit
_SOLE_MATCH_SHARE = 0.5
_SUMMARY_BREADTH = 0.8
_WEAK_MATCH = 0.5  # with a smaller share of the query's terms found, breadth takes over by degrees
_UPSTREAM_RANGE = 8.0  # logits from the worst upstream score to the best
_OWN_SAY = 0.15  # how much our view of a chunk still counts beside an upstream score


@dataclass(frozen=True, slots=True)
class Scores:
    evidence: Floats  # sums to 1
    matches: Matches
    breadth: float  # how little there was to go by, from 0 to 1
    has_question: bool
    is_blind: bool  # there is a question, and nothing to tell where its answer is
    chunk_shares: list[float] = field(default_factory=list)
    fallbacks: Fallbacks = ()


def score_units(parsed: ParsedRequest, matches: Matches, redundant: Flags) -> Scores:
    query, space = matches.query, TermSpace(parsed)
    barred = np.where(redundant, -np.inf, 0)
    breadth = max(1 - matches.found_share / _WEAK_MATCH, _SUMMARY_BREADTH * query.asks_summary)
    evidence = np.zeros(parsed.size)
    if matches.terms:
        features = unit_features(parsed, matches, space)
        is_data = parsed.of_kind(JSON + Kind.ROW + Kind.LINE)
        lookup = _LOOKUP_BONUS * is_data * (np.add(features["bm25"], features["coverage"]) / 2 - _LOOKUP_PAR)
        evidence = _softmax(evidence_logits(features, parsed.size) + lookup + barred)
        _credit_sole_full_match(evidence, matches, redundant)
        evidence *= 1 - breadth
    if breadth > 0:
        evidence += breadth * _softmax(breadth_logits(parsed, space) + barred)
    if (alerts := np.sqrt(evidence) * parsed.alerts).any():
        evidence = (1 - _ALERT_SHARE) * evidence + _ALERT_SHARE * alerts / alerts.sum()
    if parsed.request.scores:
        evidence = _trusting(parsed, evidence, np.array(parsed.request.scores))
    has_question = bool(query.terms) and not query.asks_summary
    return Scores(
        evidence,
        matches,
        breadth,
        has_question,
        is_blind=has_question and not (matches.terms or parsed.request.scores),
        chunk_shares=parsed.per_chunk(evidence).tolist(),
    )


def _credit_sole_full_match(evidence: Floats, matches: Matches, redundant: Flags) -> None:
    """The fusion's features are relative, so in a long text it underrates the one unit with every word asked for."""
    if matches.found_share == 1 and len(matches.terms) > 1:
        holders = (np.logical_and.reduce(matches.counts > 0) & ~redundant).nonzero()[0]
        if len(holders) == 1 and holders[0] == evidence.argmax() and (share := evidence.max()) < _SOLE_MATCH_SHARE:
            evidence *= (1 - _SOLE_MATCH_SHARE) / (1 - share)
            evidence[holders] = _SOLE_MATCH_SHARE


def _trusting(parsed: ParsedRequest, evidence: Floats, scores: Floats) -> Floats:
    """Upstream scores rank the chunks, whatever their scale; ours still rank the units within each."""
    levels, ranks = np.unique(scores, return_inverse=True)
    if len(levels) == 1:
        return evidence
    by_value = (scores / 2 - levels[0] / 2) / (
        (levels[-1] / 2 - levels[0] / 2) or 1
    )  # halved, or the range may overflow
    by_rank = 1 - np.log(len(levels) - ranks) / np.log(len(levels))
    own = np.bincount(parsed.chunks, evidence, len(scores)) + 1e-12
    weights = np.exp(_UPSTREAM_RANGE * (by_value + by_rank) / 2) * own ** (_OWN_SAY - 1)
    trusted: Floats = evidence * weights[parsed.chunks]
    return trusted / float(trusted.sum())


def _softmax(logits: Floats) -> Floats:
    odds: Floats = np.exp(logits - logits.max())
    if len(odds) > _FITTED_UNITS:  # or in a huge input, countless weak units would outweigh the one that matches
        odds[np.argsort(-odds, kind="stable")] *= np.minimum(_FITTED_UNITS / np.arange(1, len(odds) + 1), 1) ** 2
    return odds / float(odds.sum())
