"""text → signals → plan → units → dedup → scores → coarse and fine pass → guard → result."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from trimetric.models.choice import Models
from trimetric.pipeline import neural
from trimetric.pipeline.dedup.verbatim import find_duplicates
from trimetric.pipeline.guard.relax import prune_faithfully
from trimetric.pipeline.measured import MeasuredRequest
from trimetric.pipeline.outcome import Outcome, pruned, unchanged
from trimetric.pipeline.paper import run_paper
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.prune import prune
from trimetric.pipeline.pruner.ranking import rank_units
from trimetric.pipeline.request import Request
from trimetric.pipeline.router.plan import Plan, make_plan
from trimetric.pipeline.scorer.evidence import score_units
from trimetric.pipeline.scorer.matches import find_matches
from trimetric.result import Report, Result
from trimetric.settings import Settings


def compress(settings: Settings, request: Request) -> Result:
    timer = Timer()
    models = Models(settings, settings.active_profile)
    cache = settings.open_cache()
    measured = MeasuredRequest(request, settings.active_tokenizer, cache, settings.protect)
    outcome = run_paper(measured, models) if settings.profile == "paper" else _route(measured, models, timer)
    report = Report(
        route=outcome.plan.route,
        reason=outcome.plan.reason,
        profile=models.profile.name,
        policy=settings.active_policy,
        signals=measured.signals,
        tokens_in=measured.tokens,
        target_tokens=outcome.plan.target,
        tokens_out=outcome.tokens,
        guard=outcome.verdict,
        dropped=outcome.dropped,
        words_scored=outcome.words_scored,
        fallbacks=list(models.fallbacks.values()),
        timings_ms=timer.laps,
        cache_hits=measured.cache_hits,
    )
    return Result(outcome.text, outcome.chunks, report, request.chunks, request.query)


def _route(measured: MeasuredRequest, models: Models, timer: "Timer") -> Outcome:
    plan = make_plan(models.settings, models.profile, measured, has_encoder=bool(models.name("encoder")))
    timer.lap("route")
    if plan.route == "raw":
        return unchanged(measured, plan)
    if not any(chunk.units for chunk in measured.parsed_chunks):  # nothing but white space
        return unchanged(measured, plan, only=measured.request.pinned)
    return _compress(ParsedRequest(measured), plan, models, timer)


def _compress(parsed: ParsedRequest, plan: Plan, models: Models, timer: "Timer") -> Outcome:
    protect_entities = models.settings.active_policy.protect_entities
    matches = find_matches(parsed)
    timer.lap("split")
    duplicates = find_duplicates(parsed)
    neural.merge_restated(parsed, matches, duplicates, models)
    timer.lap("dedup")
    scores = score_units(parsed, matches, duplicates.redundant)
    scores = neural.reranked(parsed, scores, duplicates.redundant, models)
    timer.lap("score")
    ranking = rank_units(parsed, scores, duplicates.redundant, protect_entities)
    thin = partial(neural.thinned, parsed, models) if plan.route == "neural" else None
    pruner = partial(prune, parsed, keep_names=protect_entities, thin=thin)
    draft, plan, verdict = prune_faithfully(parsed, ranking, plan, pruner, protect_entities)
    timer.lap("prune")
    if draft is None:
        return unchanged(parsed.measured, plan, verdict)
    if plan.route == "neural" and "encoder" in models.fallbacks:
        plan = replace(plan, route="lexical", reason=f"{plan.reason}, but its model is not to be had")
    shares = np.bincount(parsed.chunks, scores.evidence, len(parsed.parsed_chunks)).tolist()
    words_scored = sum(len(parsed.text(unit).split()) for unit in parsed.scored_units)
    return replace(pruned(parsed.measured, plan, verdict, draft, shares, duplicates.copies), words_scored=words_scored)


class Timer:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.laps[stage], self._last = round((now - self._last) * 1000, 3), now
