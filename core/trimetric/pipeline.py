"""text → signals → plan → units → dedup → scores → prune → guard → result."""

import time
from functools import partial

import numpy as np

from trimetric.cache import SHARED, Cache
from trimetric.context import Context
from trimetric.dedup import find_duplicates
from trimetric.guard.relax import prune_faithfully
from trimetric.pruner.prune import prune
from trimetric.pruner.ranking import rank_units
from trimetric.render import Draft
from trimetric.request import Request
from trimetric.result import Chunk, Dropped, Report, Result, Verdict, publish
from trimetric.router.plan import make_plan
from trimetric.router.profiles import resolve_profile
from trimetric.scorer.evidence import score_units
from trimetric.settings import Settings
from trimetric.source import Source
from trimetric.text.tokens import SEPARATOR, load_tokenizer


def run(settings: Settings, request: Request) -> Result:
    timer = _Timer()
    policy, profile = settings.active_policy, resolve_profile(settings.profile)
    source = Source(
        request, load_tokenizer(settings.tokenizer), SHARED if settings.cache else Cache(), settings.protect
    )
    plan = make_plan(settings, profile, source)
    timer.lap("route")

    draft, verdict, chunks, dropped = None, Verdict(), [], []
    if plan.route != "raw":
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
        if draft:
            shares = np.bincount(context.chunks, scores.evidence, len(request.chunks)).tolist()
            chunks = [Chunk(each.index, each.text, each.spans, round(shares[each.index], 6)) for each in draft.excerpts]
            dropped = _dropped(request, draft, duplicates.copies)
    if not draft:
        draft = Draft([], SEPARATOR.join(source.shown), source.tokens)
        chunks = [Chunk(i, text, [(0, len(text))], 1 / len(request.chunks)) for i, text in enumerate(request.chunks)]

    report = Report(
        plan.route, plan.reason, profile.name, policy, source.signals, source.tokens, plan.target, draft.tokens,
        verdict, dropped, timer.laps,
    )  # fmt: skip
    publish(report)
    return Result(draft.text, chunks, report)


def _dropped(request: Request, draft: Draft, copies: dict[int, int]) -> list[Dropped]:
    kept = {excerpt.index for excerpt in draft.excerpts}
    return [
        Dropped(index, "duplicate" if index in copies else "outranked" if text.strip() else "blank", copies.get(index))
        for index, text in enumerate(request.chunks)
        if index not in kept
    ]


class _Timer:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.laps[stage], self._last = round((now - self._last) * 1000, 3), now
