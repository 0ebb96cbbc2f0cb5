"""A second opinion from a cross-encoder on the likeliest passages, fused with the lexical estimate."""

from dataclasses import replace

import numpy as np

from trimetric.models.backends import Backend
from trimetric.models.inference import MAX_TOKENS, CachedModel, Reranker
from trimetric.models.profiles import CPU
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.router.plan import RERANKING_SHARE, affordable_tokens
from trimetric.pipeline.scorer.evidence import Scores
from trimetric.settings import Settings
from trimetric.text.languages import is_english
from trimetric.text.units import LISTED, NO_UNIT, PROSE
from trimetric.text.words import Flags, Floats

_PASSAGE_TOKENS = 30  # a passage takes sentences of one paragraph until it has this many
_UNREAD_PERCENTILE = 25  # the opinion assumed of passages that the shortlist left out
MAX_QUERY = 400  # characters, so that a pair has room for its passage
_OTHER_MS_PER_TOKEN = 0.06  # another reranker's cost is unknown, so assume a six-layer MiniLM's
_PAIR_OVERHEAD = 12  # tokens: the heading, the special ones, and the fixed cost of a call

# The reranker's own shares are odds of lexical evidence ^ _PRIOR × e ^ (_SPREAD × its opinion, scaled from 0 to 1).
# They are averaged with the lexical ones, so that the favourites of both get in. All were set on benchmarks/quality.py.
_PRIOR, _SPREAD = 0.4, 8.0
_FULL_SAY, _SMALL_SAY = 0.5, 0.2  # the default model is small, and has the full say only if no word matches


def reranked(settings: Settings, parsed: ParsedRequest, scores: Scores) -> Scores:
    chosen, request, models = settings.reranker, parsed.request, settings.models
    is_default = models.names.get("reranker") == CPU.reranker
    if not scores.has_question or (request.scores and not chosen):  # upstream scores are a reranker's already
        return scores
    cost = settings.active_profile.reranker_ms_per_token if is_default else _OTHER_MS_PER_TOKEN
    tokens = affordable_tokens(settings, RERANKING_SHARE, cost)
    say = _SMALL_SAY if is_default and not scores.is_blind else _FULL_SAY
    if isinstance(chosen, Reranker):
        return _fused(parsed, scores, chosen, tokens, say)
    # The default reranker was trained on short English questions.
    best_chunk = request.chunks[parsed.chunk_of[scores.evidence.argmax()]]
    if is_default and not (len(request.query) <= MAX_QUERY and is_english(f"{request.query} {best_chunk}")):
        return scores

    def job(backend: Backend) -> Scores:
        return _fused(parsed, scores, CachedModel(backend, parsed.measured.cache), tokens, say)

    fused, fallbacks = models.use("reranker", job)
    return fused or replace(scores, fallbacks=fallbacks)


def _fused(parsed: ParsedRequest, scores: Scores, scorer: Reranker, tokens: int, say: float) -> Scores:
    """Moves evidence between prose units."""
    readable = parsed.of_kind(PROSE + LISTED) & (scores.evidence > 0)
    opinions = _opinions(parsed, scores.evidence, readable, scorer, tokens)
    read = opinions[~np.isnan(opinions)]
    if not len(read) or read.min() == read.max():
        return scores
    opinions = np.nan_to_num(opinions[readable], nan=float(np.percentile(read, _UNREAD_PERCENTILE)))
    evidence, lexical = scores.evidence.copy(), scores.evidence[readable]
    odds = lexical**_PRIOR * np.exp(_SPREAD * (opinions - read.max()) / np.ptp(read))
    evidence[readable] = (1 - say) * lexical + say * odds * (lexical.sum() / odds.sum())
    return replace(scores, evidence=evidence, chunk_shares=parsed.per_chunk(evidence).tolist())


def _opinions(parsed: ParsedRequest, evidence: Floats, readable: Flags, scorer: Reranker, tokens: int) -> Floats:
    """The score of each unit's passage, for the passages that fit in this many tokens of reading; NaN elsewhere."""
    passages = _passages(parsed, readable.tolist())
    gathered = np.concatenate(([0], evidence.cumsum()))
    passages.sort(key=lambda units: gathered[units.start] - gathered[units.stop])
    query, shortlist = parsed.request.query[-MAX_QUERY:], []
    overhead = parsed.count(query) + _PAIR_OVERHEAD
    for units in passages:
        tokens -= min(sum(parsed.costs[units.start : units.stop]) + overhead, MAX_TOKENS)
        if tokens < 0:
            break
        shortlist.append(units)
    result = np.full(parsed.size, np.nan)
    if len(shortlist) > 1:
        scores = np.fromiter(scorer.predict([(query, _text(parsed, units)) for units in shortlist]), np.float64)
        if len(scores) != len(shortlist) or not np.isfinite(scores).all():
            raise ValueError(f"reranker.predict must return a finite score for each of the {len(shortlist)} pairs")
        for units, score in zip(shortlist, scores, strict=True):
            result[units.start : units.stop] = score
    return result


def _passages(parsed: ParsedRequest, readable: list[bool]) -> list[range]:
    """Runs of prose. Rows, records and code are looked up by their values, which rerankers were not trained on."""
    opens = parsed.opens_paragraph.tolist()
    passages, start, size = [], 0, 0
    for unit in range(parsed.size + 1):
        if unit == parsed.size or not readable[unit] or size >= _PASSAGE_TOKENS or opens[unit]:
            if start < unit:
                passages.append(range(start, unit))
            start, size = unit, 0
        if unit < parsed.size:
            start, size = (start, size + parsed.costs[unit]) if readable[unit] else (unit + 1, 0)
    return passages


def _text(parsed: ParsedRequest, units: range) -> str:
    """With its heading and the speaker or introduction just before it."""
    above = {int(parsed.headings[units.start]), units.start - 1 if parsed.leads[units.start - 1] else NO_UNIT}
    return " ".join(map(parsed.text, [*sorted(above - {NO_UNIT}), *units]))
