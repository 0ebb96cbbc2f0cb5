"""Where the models join the pipeline, each within its share of the policy's latency ceiling."""

from functools import partial

from trimetric.cache import Cache
from trimetric.models.backends import Backend
from trimetric.models.choice import Models
from trimetric.models.inference import CachedModel, Reranker
from trimetric.models.profiles import CPU
from trimetric.pipeline.dedup.semantic import merge_restatements
from trimetric.pipeline.dedup.verbatim import Duplicates
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.ranking import Ranking
from trimetric.pipeline.pruner.thinning import Thinned, thin_margin
from trimetric.pipeline.router.plan import RERANKING_SHARE
from trimetric.pipeline.scorer.evidence import Scores
from trimetric.pipeline.scorer.matches import Matches
from trimetric.pipeline.scorer.rerank import LIGHT, MAX_QUERY, TRUSTED, rerank
from trimetric.text.languages import is_english
from trimetric.text.words import Flags

_DEDUP_SHARE = 0.35  # of the policy's latency ceiling
_MIN_SIMILARITY, _MIN_ENTAILMENT = 0.55, 0.85
_OTHER_RERANKER_MS_PER_TOKEN = 0.06  # its cost is unknown, so assume a six-layer MiniLM's


def merge_restated(parsed: ParsedRequest, matches: Matches, duplicates: Duplicates, models: Models) -> None:
    if models.name("embedder") and models.name("verifier"):
        tokens = _affordable(models, _DEDUP_SHARE, models.profile.dedup_ms_per_token)
        merge_restatements(parsed, matches, duplicates, partial(_all_follow, models, parsed.measured.cache), tokens)


def _all_follow(models: Models, cache: Cache, counterparts: dict[str, list[str]]) -> bool:
    def closest(embedder: Backend) -> list[tuple[str, str]]:
        pairs = []
        for text, others in counterparts.items():
            vectors = CachedModel(embedder, cache).embed([text, *others])
            similarity = (vectors[1:] * vectors[0]).sum(axis=1)
            if similarity.max() < _MIN_SIMILARITY:
                return []
            pairs.append((others[similarity.argmax()], text))
        return pairs

    def entailed(verifier: Backend) -> bool:
        return all(CachedModel(verifier, cache).predict([pair])[0] >= _MIN_ENTAILMENT for pair in pairs or ())

    pairs = models.use("embedder", closest)
    return bool(pairs and models.use("verifier", entailed))


def reranked(parsed: ParsedRequest, scores: Scores, redundant: Flags, models: Models) -> Scores:
    chosen, request = models.settings.reranker, parsed.request
    is_default = models.name("reranker") == CPU.reranker
    if not scores.has_question or (request.scores and not chosen):  # upstream scores are a reranker's already
        return scores
    cost = models.profile.reranker_ms_per_token if is_default else _OTHER_RERANKER_MS_PER_TOKEN
    tokens, fusion = _affordable(models, RERANKING_SHARE, cost), LIGHT if is_default else TRUSTED
    if isinstance(chosen, Reranker):
        return rerank(parsed, scores, redundant, chosen, tokens, fusion)
    # The default reranker was trained on short English questions.
    best_chunk = request.chunks[parsed.chunk_of[scores.evidence.argmax()]]
    if is_default and not (len(request.query) <= MAX_QUERY and is_english(f"{request.query} {best_chunk}")):
        return scores

    def job(backend: Backend) -> Scores:
        return rerank(parsed, scores, redundant, CachedModel(backend, parsed.measured.cache), tokens, fusion)

    return models.use("reranker", job) or scores


def thinned(parsed: ParsedRequest, models: Models, ranking: Ranking, target: int) -> dict[int, Thinned]:
    keep_names = models.settings.active_policy.protect_entities
    return models.use("encoder", partial(thin_margin, parsed, ranking, target, keep_names)) or {}


def _affordable(models: Models, share: float, ms_per_token: float) -> int:
    """Tokens, by the predicted cost: the clock never decides."""
    return int(min(share * models.settings.active_policy.max_latency_ms / ms_per_token, 2**31))
