"""From Algorithm 1's verdict and the caller's settings to a route and a token target."""

from dataclasses import dataclass

from trimetric.engines.interface import Sampling
from trimetric.errors import BudgetError
from trimetric.policy import POLICIES
from trimetric.router.algorithm import Route, dispatch
from trimetric.router.profiles import Profile
from trimetric.scorer.query import is_exhaustive
from trimetric.settings import Settings
from trimetric.source import Source
from trimetric.text.units import NO_UNIT, PROSE, Kind

# On the Neural route, this share of the budget goes to sentences that keep this share of their words.
# Both are chosen by reader F1: see docs/benchmarks.md.
THINNED_SHARE = 0.4
KEPT_WORDS = 0.6

RERANKING_SHARE = 0.5  # of the policy's latency ceiling

# Compact JSON has hardly any spaces, so few words can be many tokens.
_LONG_IN_TOKENS = 6000
_TOKENS_PER_WORD = 1.4
_PROMPT_TOKENS = 128  # assumed for the instructions around the context


@dataclass(frozen=True, slots=True)
class Plan:
    route: Route
    reason: str
    target: int
    limit: int  # the most that the guard may relax the target to
    requested: bool  # the caller set the target, or a policy, or cost pressure


def make_plan(settings: Settings, profile: Profile, source: Source, has_encoder: bool) -> Plan:
    signals, tokens = source.signals, source.tokens
    limit = min(
        tokens,
        settings.max_tokens or _room_in_window(settings, source),
        settings.engine.window if settings.engine else tokens,
    )
    if limit < tokens and source.pinned_tokens > limit:
        raise BudgetError(source.pinned_tokens, limit)
    verdict, reason = dispatch(signals, profile)
    if settings.route != "auto":
        verdict, reason = settings.route, f"route={settings.route!r} was asked for"

    requested = True
    if settings.route == "raw":
        target = limit
    elif isinstance(settings.ratio, float):
        target = max(int(settings.ratio * tokens), 1)
    elif (settings.ratio is None and settings.max_tokens) or (
        settings.route == "auto" and signals.words < profile.low_words and tokens < _LONG_IN_TOKENS
    ):
        target = limit
    elif settings.route == "auto" and (objection := _reason_to_keep_all(source)):
        verdict, reason, target = "raw", objection, limit
    else:
        target = max(int(settings.active_policy.ratio * tokens), 1)
        requested = settings.active_policy is not POLICIES[settings.content_type]
    target = min(max(target, source.pinned_tokens), limit)

    if target >= tokens:
        return Plan("raw", reason if verdict == "raw" else "the input fits the target", tokens, tokens, requested)
    if has_encoder and settings.route == "auto" and verdict != "neural" and _suits_thinning(profile, source):
        verdict, reason = "neural", "with no query, thinning keeps more than dropping whole sentences"
    if verdict == "raw":
        reason += ", but the input is over the target" if requested else ", so only whole units are dropped"
    elif verdict == "neural":
        # Thai or Hindi is many more tokens a word than the English on which the costs were measured.
        words = max(signals.words, tokens / _TOKENS_PER_WORD) * min(THINNED_SHARE / KEPT_WORDS * target / tokens, 1)
        predicted = profile.encoding_ms(words)
        worth = settings.active_policy.max_latency_ms * (1 - RERANKING_SHARE * bool(source.request.query))
        if settings.engine:
            worth = profile.saved_ms_per_word * signals.words * (1 - target / tokens)
        if not has_encoder:
            reason += f", but the {profile.name!r} profile has no model installed for it"
        elif predicted > worth and settings.route == "auto":
            limit_name = "of generation that it would save" if settings.engine else "that the policy leaves for it"
            reason += f", but its predicted {predicted:.0f} ms are over the {worth:.0f} ms {limit_name}"
        else:
            return Plan("neural", reason, target, limit, requested)
    return Plan("lexical", reason, target, limit, requested)


def _suits_thinning(profile: Profile, source: Source) -> bool:
    """With no query Neural beats Lexical at any length. The middle band's own tests still stand."""
    signals = source.signals
    is_middle = profile.low_words <= signals.words <= profile.crossover_words
    return not (source.request.query or is_middle) and signals.keyword_density <= profile.max_keyword_density


def _room_in_window(settings: Settings, source: Source) -> int:
    if not settings.engine:
        return source.tokens
    reserved = source.count(source.request.query) + Sampling.max_tokens + _PROMPT_TOKENS
    if reserved >= settings.engine.window:
        raise BudgetError(reserved + 1, settings.engine.window, "the question with its answer", "set max_tokens")
    return settings.engine.window - reserved


def _reason_to_keep_all(source: Source) -> str | None:
    if source.request.query:
        return "a count or a full list needs all the text" if is_exhaustive(source.request.query) else None
    prose = sum(
        cost
        for passage in source.passages
        for kind, container, cost in zip(passage.units.kinds, passage.units.containers, passage.costs, strict=True)
        if kind in PROSE + Kind.ITEM and container == NO_UNIT
    )
    return "with no query, no row of structured text is safe to drop" if 2 * prose < source.tokens else None
