"""The Neural route: marginal sentences lose their least informative words, so that more of them fit."""

import math
import re
from dataclasses import dataclass

import numpy as np

from trimetric.models.backends import Backend
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.cutting import in_listed_language
from trimetric.pipeline.pruner.ranking import Ranking
from trimetric.pipeline.router.plan import KEPT_WORDS, THINNED_SHARE
from trimetric.pipeline.scorer.word_scores import PieceScores, score_pieces
from trimetric.text.cuts import Scopes, segments
from trimetric.text.identifiers import exact_values
from trimetric.text.languages import UNSPACED
from trimetric.text.protected import Span
from trimetric.text.units import Kind

_BEST_EVIDENCE = 0.04  # a unit this likely to hold the answer stays whole wherever it ranks
_MIN_TOKENS = 10  # a shorter sentence would save no more than its mark costs
_ESSENTIAL = re.compile(r"[/\\=<>{}`|^]|\b(?:can|may|might|could|must|should)\b")  # notation, and what hedges a claim


@dataclass(frozen=True, slots=True)
class Thinned:
    spans: list[Span]
    cost: int


def thin_margin(
    parsed: ParsedRequest, ranking: Ranking, target: int, keep_names: bool, encoder: Backend
) -> tuple[dict[int, Thinned], int]:
    """A shorter form for each unit near the edge of the budget, and how many words were scored for that."""
    units = _marginal(parsed, ranking, target - parsed.measured.pinned_tokens)
    scored = score_pieces(encoder, [parsed.text(unit) for unit in units], parsed.measured.cache)
    matches = ranking.scores.matches
    asked: dict[int, list[int]] = {}
    for unit, offset in zip(
        parsed.word_units[matches.hit_words].tolist(), parsed.words.offsets[matches.hit_words].tolist(), strict=True
    ):
        asked.setdefault(unit, []).append(offset - parsed.starts[unit])

    # Thinning more than has to go would leave the budget unfilled, so the weakest units are thinned first.
    excess = sum(parsed.costs[unit] for unit in ranking.order.tolist()) + parsed.measured.pinned_tokens - target
    thinned = {}
    for unit, scores in reversed(list(zip(units, scored, strict=True))):
        text, start = parsed.text(unit), parsed.starts[unit]
        spans = _kept_spans(parsed, unit, scores, asked.get(unit, []), keep_names)
        cost = parsed.count(" " + " ".join(text[left:right] for left, right in spans) + " …")
        if 0 < (saving := parsed.costs[unit] - cost) < excess - 2 * parsed.costs[unit]:
            excess -= saving
            thinned[unit] = Thinned([(start + left, start + right) for left, right in spans], cost)
    return thinned, sum(len(parsed.text(unit).split()) for unit in units)


def _marginal(parsed: ParsedRequest, ranking: Ranking, room: int) -> list[int]:
    scores, order = ranking.scores, ranking.order
    spent = np.take(parsed.costs, order).cumsum()
    whole = (1 - THINNED_SHARE) * room
    first, stop = spent.searchsorted([whole, whole + THINNED_SHARE * room / KEPT_WORDS]).tolist()
    first = max(first, 1)
    needed = {other for unit in order[:first].tolist() for other in parsed.needs.get(unit, ())}
    return [
        unit
        for unit in order[first : stop + 1].tolist()
        if parsed.kinds[unit] in (Kind.SENTENCE, Kind.PIECE)
        and parsed.costs[unit] >= _MIN_TOKENS
        and not (unit in needed or parsed.protected[unit])
        and not (scores.has_question and scores.evidence[unit] >= _BEST_EVIDENCE)
        and in_listed_language(parsed, unit)
        and not UNSPACED.search(parsed.text(unit))  # its breaks part clauses, not words
    ]


def _kept_spans(
    parsed: ParsedRequest, unit: int, scores: PieceScores, asked: list[int], keep_names: bool
) -> list[Span]:
    """Values, the query's words, and negations and conditions with their phrases stay, whatever the model thinks."""
    text = parsed.text(unit)
    words = segments(text, parsed.protect, keep_names)
    required = Scopes(text).phrases + [(offset, offset + 1) for offset in asked] + [(0, int(unit in parsed.needs))]
    forced = np.array(
        [
            bool(exact_values(text[start:end]) or _ESSENTIAL.search(text, start, end))
            or any(left < end and start < right for left, right in required)
            for start, end in words
        ]
    )
    keep = forced.copy()
    keep[np.argsort(-(scores.of(words) + forced), kind="stable")[: math.ceil(KEPT_WORDS * len(words))]] = True
    edges = np.diff(keep, prepend=False, append=False).nonzero()[0].tolist()
    return [(words[first][0], words[stop - 1][1]) for first, stop in zip(edges[::2], edges[1::2], strict=True)]
