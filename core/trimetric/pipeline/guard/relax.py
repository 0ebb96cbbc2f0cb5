"""Prunes, checks, and on a failure tries again with more room, with the same scores."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from trimetric.pipeline.guard.checks import Findings, inspect
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.prune import fill
from trimetric.pipeline.pruner.ranking import Ranking, chunk_overheads
from trimetric.pipeline.pruner.wholes import with_wholes
from trimetric.pipeline.render import Draft
from trimetric.pipeline.router.plan import Plan
from trimetric.pipeline.scorer.evidence import Scores
from trimetric.pipeline.scorer.matches import find_matches
from trimetric.result import Verdict
from trimetric.text.words import Ints

# The share of the estimated evidence to keep. Both are set from benchmarks/guard.py.
EVIDENCE_WHEN_FREE = 0.95  # with no target from the caller, losing the answer is the only real cost
EVIDENCE_WHEN_ASKED = 0.5  # a caller's target yields only when the answer is more likely lost than kept

_STEP = 1.15
_MIN_NOTE_TARGET = 40  # tokens; in less, the note would crowd out the text that it speaks of

Pruner = Callable[[Ranking, int, bool], Draft]  # the ranking, the target, and whether to add the low-coverage note


def prune_faithfully(
    parsed: ParsedRequest, ranking: Ranking, plan: Plan, prune: Pruner, protect_entities: bool
) -> tuple[Draft | None, Plan, Verdict]:
    """The draft, or None if nothing short of the whole input passes, and the plan as it was carried out."""
    scores = ranking.scores
    if scores.is_blind and not plan.requested:
        plan = replace(plan, target=plan.limit, reason=f"{plan.reason}; no word of the query is in the text")
    has_estimate = scores.has_question and not scores.is_blind
    required = (EVIDENCE_WHEN_ASKED if plan.requested else EVIDENCE_WHEN_FREE) * has_estimate
    # Steps that the scores alone rule out are passed over without pruning.
    needed, hopeful = _tokens_needed(parsed, ranking, [required, EVIDENCE_WHEN_ASKED * has_estimate])
    target, relaxations, with_note = plan.target, 0, False
    while True:
        can_relax = target < plan.limit
        if target >= parsed.measured.tokens:
            reason = f"{plan.reason}; the guard found no shorter text safe"
            return None, replace(plan, route="raw", reason=reason, target=target), Verdict(relaxations=relaxations)
        if not (can_relax and target < needed):
            may_note = not can_relax and target >= _MIN_NOTE_TARGET
            with_note = with_note or (may_note and target < hopeful)
            draft = prune(ranking, target, with_note)
            findings = inspect(parsed, scores, draft, protect_entities)
            failures = _failures(findings, required)
            if findings.damage and not can_relax:
                ranking, previous = (
                    ranking.without(set(parsed.carriers[list(set().union(*findings.damage.values()))].tolist())),
                    ranking,
                )
                if len(ranking.order) < len(previous.order):
                    continue
                return Draft([], "", 0), replace(plan, target=target), Verdict(False, failures, None, relaxations)
            if may_note and not with_note and _failures(findings, min(required, EVIDENCE_WHEN_ASKED)):
                with_note = True
                continue
            if not (failures and can_relax):
                evidence = round(findings.evidence, 4) if has_estimate else None
                return draft, replace(plan, target=target), Verdict(not failures, failures, evidence, relaxations)
        target, relaxations = min(int(target * _STEP) + 4, plan.limit), relaxations + 1


def _failures(findings: Findings, required_evidence: float) -> list[str]:
    shortfalls = {
        "terms": not findings.covers_terms,
        "evidence": findings.evidence < required_evidence or not findings.evidence,
    }
    return sorted(findings.damage) + [check for check, failed in shortfalls.items() if failed]


def _tokens_needed(parsed: ParsedRequest, ranking: Ranking, shares: list[float]) -> list[int]:
    """Roughly the fewest tokens that hold each share of the evidence, and the pinned chunks."""
    evidence, costs = ranking.worth, np.bincount(parsed.carriers, parsed.costs, parsed.size).astype(np.intp)
    gathered = np.concatenate(([evidence[parsed.pinned].sum()], evidence[ranking.order])).cumsum()
    spent = np.concatenate(([0], costs[ranking.order])).cumsum()
    tokens: list[int] = spent.take(gathered.searchsorted(shares) - 1, mode="clip").tolist()
    return tokens


def keep_in_order(parsed: ParsedRequest, order: Ints, target: int) -> Draft:
    """For a caller with its own ranking: whole units in this order, `protect` matches first, as far as they fit."""

    def whole_units(ranking: Ranking, target: int, _with_note: bool) -> Draft:
        return fill(parsed, ranking, target, False, {}, lands=False)

    parsed = with_wholes(parsed, target, opens_structures=True)
    protected = parsed.protected[order]
    carriers = parsed.carriers[np.concatenate((order[protected], order[~protected]))]
    scores = Scores(np.full(parsed.size, 1 / parsed.size), find_matches(parsed), 0.0, False, is_blind=False)
    ranking = Ranking(
        np.array(list(dict.fromkeys(carriers.tolist())), np.intp), scores.evidence, scores, chunk_overheads(parsed)
    )
    draft, _, _ = prune_faithfully(parsed, ranking, Plan("lexical", "", target, target, True), whole_units, False)
    return draft or whole_units(ranking, target, False)
