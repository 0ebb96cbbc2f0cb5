"""Turns the last draft into a result, with a report of how it came about."""

import time
from collections.abc import Mapping

from trimetric.display.reasons import Grounds
from trimetric.pipeline.dedup.verbatim import Duplicates
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.render import Draft
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.pipeline.router.plan import Plan
from trimetric.pipeline.scorer.evidence import Scores
from trimetric.result import Chunk, Dropped, Report, Result, Verdict
from trimetric.settings import Settings


class Timer:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.laps[stage], self._last = round((now - self._last) * 1000, 3), now


def make_result(
    settings: Settings,
    measured: MeasuredRequest,
    timer: Timer,
    draft: Draft,
    plan: Plan,
    verdict: Verdict | None = None,
    duplicates: Duplicates | None = None,
    scores: Scores | None = None,
    parsed: ParsedRequest | None = None,
) -> Result:
    """The last four are missing where the request ended before their stages."""
    request, route, reason = measured.request, plan.route, plan.reason
    if route == "neural" and draft.fallbacks:
        route, reason = "lexical", f"{reason}, but its model is not to be had"
    shares = scores.chunk_shares if scores and route != "raw" else [1 / len(request.chunks) for _ in request.chunks]
    chunks = [Chunk(each.index, each.text, each.spans, round(shares[each.index], 6)) for each in draft.chunks]
    report = Report(
        route=route,
        reason=reason,
        profile=settings.active_profile.name,
        policy=settings.active_policy,
        signals=measured.signals,
        tokens_in=measured.tokens,
        target_tokens=plan.target,
        tokens_out=draft.tokens,
        guard=verdict or Verdict(),
        dropped=_dropped(request.chunks, chunks, duplicates.copies if duplicates else {}),
        words_scored=draft.words_scored,
        fallbacks=[why for stage in (duplicates, scores, draft) if stage for why in stage.fallbacks],
        timings_ms=timer.laps,
        cache_hits=measured.cache_hits,
    )
    grounds = _grounds(parsed, scores, duplicates) if parsed and scores and duplicates and route != "raw" else None
    return Result(draft.text, chunks, report, request.chunks, request.query, grounds)


def _grounds(parsed: ParsedRequest, scores: Scores, duplicates: Duplicates) -> Grounds:
    matches = zip(scores.matches.terms, scores.matches.related, strict=True)
    return Grounds(
        firsts=parsed.firsts,
        starts=parsed.starts,
        scores=scores.evidence.tolist(),
        terms={term.word: units.nonzero()[0].tolist() for term, units in matches},
        needs=parsed.needs,
        headings=parsed.headings.tolist(),
        repeats=duplicates.redundant.nonzero()[0].tolist(),
        protected=parsed.protected.nonzero()[0].tolist(),
        pinned_chunks=sorted(parsed.request.pinned),
    )


def _dropped(texts: tuple[str, ...], chunks: list[Chunk], copies: Mapping[int, int]) -> list[Dropped]:
    kept = {chunk.index for chunk in chunks}
    return [
        Dropped(index, "duplicate" if index in copies else "outranked" if text.strip() else "blank", copies.get(index))
        for index, text in enumerate(texts)
        if index not in kept
    ]
