"""The Neural route: marginal sentences lose their least informative words, so that more of them fit."""

import math
import re
from dataclasses import dataclass

import numpy as np

from trimetric.context import Context
from trimetric.plan import KEPT_WORDS, THINNED_SHARE
from trimetric.pruner.cutting import in_listed_language
from trimetric.pruner.ranking import Ranking
from trimetric.runtime.backends import Backend
from trimetric.scorer.word_scores import PieceScores, score_pieces
from trimetric.text.cuts import Scopes, segments
from trimetric.text.languages import UNSPACED
from trimetric.text.protected import Span
from trimetric.text.units import Kind

_BEST_EVIDENCE = 0.04  # a unit this likely to hold the answer stays whole wherever it ranks
_MIN_TOKENS = 10  # a shorter sentence would save no more than its mark costs
_ESSENTIAL = re.compile(
    r"[\d_@/\\=<>{}$`|^]|\b(?:can|may|might|could|must|should)\b"
)  # values, and what hedges a claim


@dataclass(frozen=True, slots=True)
class Thinned:
    spans: list[Span]
    cost: int


def thin_margin(
    context: Context, ranking: Ranking, target: int, keep_names: bool, encoder: Backend
) -> dict[int, Thinned]:
    """A shorter form for each unit near the edge of the budget. Only these units are scored."""
    units = _marginal(context, ranking, target - context.source.pinned_tokens)
    scored = score_pieces(encoder, [context.text(unit) for unit in units], context.source.cache)
    context.scored_units.update(units)
    matches = ranking.scores.matches
    asked: dict[int, list[int]] = {}
    for unit, offset in zip(
        context.word_units[matches.hit_words].tolist(), context.words.offsets[matches.hit_words].tolist(), strict=True
    ):
        asked.setdefault(unit, []).append(offset - context.starts[unit])

    # Thinning more than has to go would leave the budget unfilled, so the weakest units are thinned first.
    excess = sum(context.costs[unit] for unit in ranking.order.tolist()) + context.source.pinned_tokens - target
    thinned = {}
    for unit, scores in reversed(list(zip(units, scored, strict=True))):
        text, start = context.text(unit), context.starts[unit]
        spans = _kept_spans(context, unit, scores, asked.get(unit, []), keep_names)
        cost = context.count(" " + " ".join(text[left:right] for left, right in spans) + " …")
        if 0 < (saving := context.costs[unit] - cost) < excess - 2 * context.costs[unit]:
            excess -= saving
            thinned[unit] = Thinned([(start + left, start + right) for left, right in spans], cost)
    return thinned


def _marginal(context: Context, ranking: Ranking, room: int) -> list[int]:
    scores, order = ranking.scores, ranking.order
    spent = np.take(context.costs, order).cumsum()
    whole = (1 - THINNED_SHARE) * room
    first, stop = spent.searchsorted([whole, whole + THINNED_SHARE * room / KEPT_WORDS]).tolist()
    first = max(first, 1)
    needed = {other for unit in order[:first].tolist() for other in context.needs.get(unit, ())}
    return [
        unit
        for unit in order[first : stop + 1].tolist()
        if context.kinds[unit] in (Kind.SENTENCE, Kind.PIECE)
        and context.costs[unit] >= _MIN_TOKENS
        and not (unit in needed or context.protected[unit])
        and not (scores.has_question and scores.evidence[unit] >= _BEST_EVIDENCE)
        and in_listed_language(context, unit)
        and not UNSPACED.search(context.text(unit))  # its breaks part clauses, not words
    ]


def _kept_spans(context: Context, unit: int, scores: PieceScores, asked: list[int], keep_names: bool) -> list[Span]:
    """Values, the query's words, and negations and conditions with their phrases stay, whatever the model thinks."""
    text = context.text(unit)
    words = segments(text, context.protect, keep_names)
    required = Scopes(text).phrases + [(offset, offset + 1) for offset in asked] + [(0, int(unit in context.needs))]
    forced = np.array(
        [
            bool(_ESSENTIAL.search(text, start, end)) or any(left < end and start < right for left, right in required)
            for start, end in words
        ]
    )
    keep = forced.copy()
    keep[np.argsort(-(scores.of(words) + forced), kind="stable")[: math.ceil(KEPT_WORDS * len(words))]] = True
    edges = np.diff(keep, prepend=False, append=False).nonzero()[0].tolist()
    return [(words[first][0], words[stop - 1][1]) for first, stop in zip(edges[::2], edges[1::2], strict=True)]
