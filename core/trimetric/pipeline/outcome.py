"""What became of each chunk."""

from collections.abc import Iterable
from dataclasses import dataclass

from trimetric.pipeline.measured import MeasuredRequest
from trimetric.pipeline.render import Draft
from trimetric.pipeline.router.plan import Plan
from trimetric.result import Chunk, Dropped, Verdict
from trimetric.text.tokens import SEPARATOR


@dataclass(frozen=True, slots=True)
class Outcome:
    plan: Plan
    verdict: Verdict
    text: str
    tokens: int
    chunks: list[Chunk]
    dropped: list[Dropped]
    words_scored: int = 0


def unchanged(
    measured: MeasuredRequest, plan: Plan, verdict: Verdict | None = None, only: Iterable[int] | None = None
) -> Outcome:
    texts = measured.request.chunks
    indexes = range(len(texts)) if only is None else sorted(only)
    chunks = [Chunk(index, texts[index], [(0, len(texts[index]))], 1 / len(texts)) for index in indexes]
    text = SEPARATOR.join([measured.shown[index] for index in indexes])
    tokens = measured.tokens if only is None else measured.count(text) if chunks else 0
    return Outcome(plan, verdict or Verdict(), text, tokens, chunks, _dropped(measured, chunks, {}))


def pruned(
    measured: MeasuredRequest, plan: Plan, verdict: Verdict, draft: Draft, shares: list[float], copies: dict[int, int]
) -> Outcome:
    chunks = [Chunk(each.index, each.text, each.spans, round(shares[each.index], 6)) for each in draft.excerpts]
    return Outcome(plan, verdict, draft.text, draft.tokens, chunks, _dropped(measured, chunks, copies))


def _dropped(measured: MeasuredRequest, chunks: list[Chunk], copies: dict[int, int]) -> list[Dropped]:
    kept = {chunk.index for chunk in chunks}
    return [
        Dropped(index, "duplicate" if index in copies else "outranked" if text.strip() else "blank", copies.get(index))
        for index, text in enumerate(measured.request.chunks)
        if index not in kept
    ]
