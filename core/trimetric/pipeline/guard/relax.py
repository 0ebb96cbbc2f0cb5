"""Prunes, checks, and on a failure tries again with more room, with the same scores."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from trimetric.pipeline.guard.checks import Findings, inspect
from trimetric.pipeline.guard.estimate import Estimate
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.prune import fill
from trimetric.pipeline.pruner.ranking import Ranking, chunk_overheads
from trimetric.pipeline.pruner.wholes import with_wholes
from trimetric.pipeline.render import Draft
from trimetric.pipeline.router.plan import EVEN_ODDS, Plan
from trimetric.pipeline.scorer.evidence import Scores
from trimetric.pipeline.scorer.matches import find_matches
from trimetric.result import Verdict
from trimetric.text.words import Ints

_STEP = 1.1
_MIN_NOTE_TARGET = 40  # tokens; in less, the note would crowd out the text that it speaks of
_MAX_NOTE_COST = 0.1  # of the estimate

Pruner = Callable[[Ranking, int, bool], Draft]  # the ranking, the target, and whether to add the low-coverage note


def prune_faithfully(
    parsed: ParsedRequest, ranking: Ranking, plan: Plan, prune: Pruner, protect_entities: bool
) -> tuple[Draft | None, Plan, Verdict]:
    """The draft, or None if nothing short of the whole input will do, and the plan as it was carried out."""
    if ranking.scores.is_blind:
        target = plan.target if plan.requested else plan.limit
        plan = replace(plan, target=target, reason=f"{plan.reason}; no word of the query is in the text")
    guard = _Guard(parsed, ranking, plan, prune, protect_entities)
    targets = _rising_targets(plan)
    for step, (target, forecast) in enumerate(zip(targets, guard.forecasts(targets), strict=True)):
        if forecast >= plan.confidence:
            draft = prune(ranking, target, False)
            verdict = guard.verdict(inspect(parsed, draft), step)
            if guard.is_content(verdict):
                return draft, replace(plan, target=target), verdict
    plan = replace(plan, target=plan.limit)
    if plan.limit < parsed.measured.tokens:
        draft, verdict = guard.at_ceiling(len(targets))
        return draft, plan, verdict
    reason = f"{plan.reason}; the guard found no shorter text safe"
    return None, replace(plan, route="raw", reason=reason), Verdict(relaxations=len(targets))


def _rising_targets(plan: Plan) -> list[int]:
    """The targets to try before the limit."""
    targets, target = [], plan.target
    while target < plan.limit:
        targets.append(target)
        target = int(target * _STEP) + 4
    return targets


class _Guard:
    def __init__(
        self, parsed: ParsedRequest, ranking: Ranking, plan: Plan, prune: Pruner, protect_entities: bool
    ) -> None:
        self._parsed, self._ranking, self._plan, self._prune = parsed, ranking, plan, prune
        self._scores = scores = ranking.scores
        self._estimate = Estimate(parsed, ranking) if scores.has_question else None
        self._entities = scores.matches.related[scores.matches.entities * (protect_entities and scores.has_question)]

    def forecasts(self, targets: list[int]) -> list[float]:
        """Roughly the estimate at each target, from the ranking alone, so that hopeless ones are never pruned to."""
        if not (self._estimate and targets) or self._scores.is_blind:
            return [1.0] * len(targets)
        parsed, order = self._parsed, self._ranking.order
        spent = np.bincount(parsed.carriers, parsed.costs, parsed.size)[order].cumsum() + parsed.measured.pinned_tokens
        first_step = np.full(parsed.size, len(targets))
        first_step[order[1:]] = np.searchsorted(targets, spent[:-1])
        first_step[order[:1]] = first_step[parsed.pinned] = 0
        steps = first_step[parsed.carriers]
        gains = np.stack([np.bincount(steps, stakes, len(targets) + 1) for stakes in self._estimate.stakes])
        forecasts: list[float] = self._estimate.probabilities(gains[:, :-1].cumsum(axis=1)).tolist()
        return forecasts

    def verdict(self, findings: Findings, relaxations: int) -> Verdict:
        estimate, kept = self._estimate, findings.kept
        evidence = round(float(estimate.probabilities(estimate.held(kept))[0]), 4) if estimate else None
        shortfalls = {
            "terms": self._scores.is_blind or not (self._entities & (kept > 0)).any(axis=1).all(),
            "evidence": not kept.any() or (evidence is not None and evidence < self._plan.pass_mark),
        }
        failures = sorted(findings.damage) + [check for check, failed in shortfalls.items() if failed]
        return Verdict(not failures, failures, evidence, relaxations)

    def is_content(self, verdict: Verdict) -> bool:
        """Whether to stop relaxing. A caller's ratio may stand although the output does not pass."""
        if self._scores.is_blind:  # no amount of room would show where the answer is
            return set(verdict.failures) <= {"terms", "evidence"}
        is_sure = verdict.evidence is not None and verdict.evidence >= self._plan.confidence
        return verdict.passed if verdict.evidence is None else is_sure and set(verdict.failures) <= {"evidence"}

    def at_ceiling(self, relaxations: int) -> tuple[Draft, Verdict]:
        """There is no more room, so a likely loss gets its note, unless the note would take the answer's place."""
        draft, verdict = self._undamaged(relaxations, with_note=False)
        is_thin = "terms" in verdict.failures or (verdict.evidence is not None and verdict.evidence < EVEN_ODDS)
        if not (draft.chunks and is_thin) or self._plan.limit < _MIN_NOTE_TARGET or self._scores.is_blind:
            return draft, verdict
        noted, noted_verdict = self._undamaged(relaxations, with_note=True)
        costs_too_much = (verdict.evidence or 0) - (noted_verdict.evidence or 0) > _MAX_NOTE_COST
        return (draft, verdict) if costs_too_much else (noted, noted_verdict)

    def _undamaged(self, relaxations: int, with_note: bool) -> tuple[Draft, Verdict]:
        """Units that come out damaged are dropped whole."""
        ranking = self._ranking
        while True:
            draft = self._prune(ranking, self._plan.limit, with_note)
            findings = inspect(self._parsed, draft)
            verdict = self.verdict(findings, relaxations)
            if not findings.damage:
                return draft, verdict
            damaged = self._parsed.carriers[list(set().union(*findings.damage.values()))]
            ranking, before = ranking.without(set(damaged.tolist())), len(ranking.order)
            if len(ranking.order) == before:
                return Draft([], "", 0), replace(verdict, evidence=None)


def keep_in_order(parsed: ParsedRequest, order: Ints, target: int) -> Draft:
    """For a caller with its own ranking: whole units in this order, `protect` matches first, as far as they fit."""

    def whole_units(ranking: Ranking, target: int, _with_note: bool) -> Draft:
        return fill(parsed, ranking, target, False, {}, lands=False)

    parsed = with_wholes(parsed, target, opens_structures=True)
    protected = parsed.protected[order]
    carriers = parsed.carriers[np.concatenate((order[protected], order[~protected]))]
    scores = Scores(np.full(parsed.size, 1 / parsed.size), find_matches(parsed), [])
    ranking = Ranking(
        np.array(list(dict.fromkeys(carriers.tolist())), np.intp),
        scores.evidence,
        scores,
        scores.evidence[None],
        chunk_overheads(parsed),
    )
    draft, _, _ = prune_faithfully(parsed, ranking, Plan("lexical", "", target, target, True), whole_units, False)
    return draft or whole_units(ranking, target, False)
