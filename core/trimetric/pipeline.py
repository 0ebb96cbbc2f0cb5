"""text → signals → plan → units → dedup → scores → coarse and fine pass → guard → result."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from trimetric import neural
from trimetric.context import Context
from trimetric.dedup.verbatim import find_duplicates
from trimetric.guard.relax import prune_faithfully
from trimetric.models import Models
from trimetric.outcome import Outcome, pruned, unchanged
from trimetric.paper import run_paper
from trimetric.plan import Plan, make_plan
from trimetric.pruner.prune import prune
from trimetric.pruner.ranking import rank_units
from trimetric.request import Request
from trimetric.result import Report, Result
from trimetric.scorer.evidence import score_units
from trimetric.scorer.matches import find_matches
from trimetric.settings import Settings
from trimetric.source import Source


def compress(settings: Settings, request: Request) -> Result:
    timer = Timer()
    models = Models(settings, settings.active_profile)
    cache = settings.open_cache()
    source = Source(request, settings.active_tokenizer, cache, settings.protect)
    outcome = run_paper(source, models) if settings.profile == "paper" else _route(source, models, timer)
    report = Report(
        route=outcome.plan.route,
        reason=outcome.plan.reason,
        profile=models.profile.name,
        policy=settings.active_policy,
        signals=source.signals,
        tokens_in=source.tokens,
        target_tokens=outcome.plan.target,
        tokens_out=outcome.tokens,
        guard=outcome.verdict,
        dropped=outcome.dropped,
        words_scored=outcome.words_scored,
        fallbacks=list(models.fallbacks.values()),
        timings_ms=timer.laps,
        cache_hits=source.cache_hits,
    )
    return Result(outcome.text, outcome.chunks, report, request.chunks, request.query)


def _route(source: Source, models: Models, timer: "Timer") -> Outcome:
    plan = make_plan(models.settings, models.profile, source, has_encoder=bool(models.name("encoder")))
    timer.lap("route")
    if plan.route == "raw":
        return unchanged(source, plan)
    if not any(passage.units for passage in source.passages):  # nothing but white space
        return unchanged(source, plan, only=source.request.pinned)
    return _compress(Context(source), plan, models, timer)


def _compress(context: Context, plan: Plan, models: Models, timer: "Timer") -> Outcome:
    protect_entities = models.settings.active_policy.protect_entities
    matches = find_matches(context)
    timer.lap("split")
    duplicates = find_duplicates(context)
    neural.merge_restated(context, matches, duplicates, models)
    timer.lap("dedup")
    scores = score_units(context, matches, duplicates.redundant)
    scores = neural.reranked(context, scores, duplicates.redundant, models)
    timer.lap("score")
    ranking = rank_units(context, scores, duplicates.redundant, protect_entities)
    thin = partial(neural.thinned, context, models) if plan.route == "neural" else None
    pruner = partial(prune, context, keep_names=protect_entities, thin=thin)
    draft, plan, verdict = prune_faithfully(context, ranking, plan, pruner, protect_entities)
    timer.lap("prune")
    if draft is None:
        return unchanged(context.source, plan, verdict)
    if plan.route == "neural" and "encoder" in models.fallbacks:
        plan = replace(plan, route="lexical", reason=f"{plan.reason}, but its model is not to be had")
    shares = np.bincount(context.chunks, scores.evidence, len(context.passages)).tolist()
    words_scored = sum(len(context.text(unit).split()) for unit in context.scored_units)
    return replace(pruned(context.source, plan, verdict, draft, shares, duplicates.copies), words_scored=words_scored)


class Timer:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.laps[stage], self._last = round((now - self._last) * 1000, 3), now
