"""Where the models join the pipeline, each within its share of the policy's latency ceiling."""

from functools import partial

from trimetric.context import Context
from trimetric.dedup.semantic import embed_texts, merge_restatements
from trimetric.dedup.verbatim import Duplicates
from trimetric.models import Models
from trimetric.pruner.ranking import Ranking
from trimetric.pruner.thinning import Thinned, thin_margin
from trimetric.router.profiles import CPU
from trimetric.runtime.backends import Backend, Output
from trimetric.scorer.evidence import Scores
from trimetric.scorer.matches import Matches
from trimetric.scorer.protocol import Scorer
from trimetric.scorer.rerank import LIGHT, TRUSTED, CrossEncoder, rerank
from trimetric.text.languages import is_english
from trimetric.text.words import Flags

_RERANKING_SHARE, _EMBEDDING_SHARE = 0.5, 0.25
_OTHER_RERANKER_MS_PER_TOKEN = 0.06  # its cost is unknown, so assume a six-layer MiniLM's
_MAX_QUERY_CHARACTERS = 400  # the default reranker was trained on short questions


def merge_restated(context: Context, matches: Matches, duplicates: Duplicates, models: Models) -> None:
    def asked(chunk: int) -> set[int]:
        units = context.units_of(chunk)
        return set(matches.counts[:, units.start : units.stop].nonzero()[0].tolist())

    def embed(texts: list[str]) -> Output | None:
        return models.use("embedder", lambda embedder: embed_texts(embedder, texts, context.source.cache))

    if models.name("embedder"):
        tokens = _affordable(models, _EMBEDDING_SHARE, models.profile.embedder_ms_per_token)
        merge_restatements(context, duplicates, asked, embed, tokens)


def reranked(context: Context, scores: Scores, redundant: Flags, models: Models) -> Scores:
    chosen, request = models.settings.reranker, context.request
    is_default = models.name("reranker") == CPU.reranker
    if not scores.has_question or (request.scores and not chosen):  # upstream scores are a reranker's already
        return scores
    cost = models.profile.reranker_ms_per_token if is_default else _OTHER_RERANKER_MS_PER_TOKEN
    tokens, fusion = _affordable(models, _RERANKING_SHARE, cost), LIGHT if is_default else TRUSTED
    if isinstance(chosen, Scorer):
        return rerank(context, scores, redundant, chosen, tokens, fusion)
    best_chunk = request.chunks[context.chunk_of[scores.evidence.argmax()]]
    if is_default and not (len(request.query) <= _MAX_QUERY_CHARACTERS and is_english(f"{request.query} {best_chunk}")):
        return scores

    def job(backend: Backend) -> Scores:
        return rerank(context, scores, redundant, CrossEncoder(backend, context.source.cache), tokens, fusion)

    return models.use("reranker", job) or scores


def thinned(context: Context, models: Models, ranking: Ranking, target: int) -> dict[int, Thinned]:
    keep_names = models.settings.active_policy.protect_entities
    return models.use("encoder", partial(thin_margin, context, ranking, target, keep_names)) or {}


def _affordable(models: Models, share: float, ms_per_token: float) -> int:
    """Tokens, by the predicted cost: the clock never decides."""
    return int(min(share * models.settings.active_policy.max_latency_ms / ms_per_token, 2**31))
