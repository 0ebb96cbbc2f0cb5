"""What became of each chunk."""

from collections.abc import Iterable
from dataclasses import dataclass

from trimetric.plan import Plan
from trimetric.render import Draft
from trimetric.result import Chunk, Dropped, Verdict
from trimetric.source import Source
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


def unchanged(source: Source, plan: Plan, verdict: Verdict | None = None, only: Iterable[int] | None = None) -> Outcome:
    texts = source.request.chunks
    indexes = range(len(texts)) if only is None else sorted(only)
    chunks = [Chunk(index, texts[index], [(0, len(texts[index]))], 1 / len(texts)) for index in indexes]
    text = SEPARATOR.join([source.shown[index] for index in indexes])
    tokens = source.tokens if only is None else source.count(text) if chunks else 0
    return Outcome(plan, verdict or Verdict(), text, tokens, chunks, _dropped(source, chunks, {}))


def pruned(
    source: Source, plan: Plan, verdict: Verdict, draft: Draft, shares: list[float], copies: dict[int, int]
) -> Outcome:
    chunks = [Chunk(each.index, each.text, each.spans, round(shares[each.index], 6)) for each in draft.excerpts]
    return Outcome(plan, verdict, draft.text, draft.tokens, chunks, _dropped(source, chunks, copies))


def _dropped(source: Source, chunks: list[Chunk], copies: dict[int, int]) -> list[Dropped]:
    kept = {chunk.index for chunk in chunks}
    return [
        Dropped(index, "duplicate" if index in copies else "outranked" if text.strip() else "blank", copies.get(index))
        for index, text in enumerate(source.request.chunks)
        if index not in kept
    ]
