"""text → signals → plan → units → dedup → scores → coarse and fine pass → guard → result."""

import time
from functools import partial

import numpy as np

from trimetric.cache import SHARED, Cache
from trimetric.context import Context
from trimetric.dedup import find_duplicates
from trimetric.guard.relax import prune_faithfully
from trimetric.outcome import Outcome, pruned, unchanged
from trimetric.policy import Policy
from trimetric.pruner.prune import prune
from trimetric.pruner.ranking import rank_units
from trimetric.request import Request
from trimetric.result import Report, Result, publish
from trimetric.router.plan import Plan, make_plan
from trimetric.router.profiles import resolve_profile
from trimetric.scorer.evidence import score_units
from trimetric.settings import Settings
from trimetric.source import Source
from trimetric.text.tokens import load_tokenizer


def run(settings: Settings, request: Request) -> Result:
    timer = Timer()
    policy, profile = settings.active_policy, resolve_profile(settings.profile)
    cache = SHARED if settings.cache else Cache()
    source = Source(request, load_tokenizer(settings.tokenizer), cache, settings.protect)
    plan = make_plan(settings, profile, source)
    timer.lap("route")
    if plan.route == "raw":
        outcome = unchanged(source, plan)
    elif any(passage.units for passage in source.passages):
        outcome = _compress(source, plan, policy, timer)
    else:  # nothing but white space
        outcome = unchanged(source, plan, only=request.pinned)
    report = Report(
        route=outcome.plan.route,
        reason=outcome.plan.reason,
        profile=profile.name,
        policy=policy,
        signals=source.signals,
        tokens_in=source.tokens,
        target_tokens=outcome.plan.target,
        tokens_out=outcome.tokens,
        guard=outcome.verdict,
        dropped=outcome.dropped,
        timings_ms=timer.laps,
    )
    publish(report)
    return Result(outcome.text, outcome.chunks, report)


def _compress(source: Source, plan: Plan, policy: Policy, timer: "Timer") -> Outcome:
    context = Context(source)
    timer.lap("split")
    duplicates = find_duplicates(context)
    timer.lap("dedup")
    scores = score_units(context, duplicates.redundant)
    timer.lap("score")
    ranking = rank_units(context, scores, duplicates.redundant, policy.protect_entities)
    pruner = partial(prune, context, keep_names=policy.protect_entities)
    draft, plan, verdict = prune_faithfully(context, ranking, plan, pruner, policy.protect_entities)
    timer.lap("prune")
    if draft is None:
        return unchanged(source, plan, verdict)
    shares = np.bincount(context.chunks, scores.evidence, len(context.passages)).tolist()
    return pruned(source, plan, verdict, draft, shares, duplicates.copies)


class Timer:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.laps[stage], self._last = round((now - self._last) * 1000, 3), now
