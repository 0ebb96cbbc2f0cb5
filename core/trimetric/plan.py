"""From Algorithm 1's verdict and the caller's settings to a route and a token target."""

from dataclasses import dataclass, replace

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
    plan = _first_plan(settings, profile, source)
    if plan.target >= source.tokens:
        return plan if plan.route == "raw" else replace(plan, route="raw", reason="the input fits the target")
    if has_encoder and settings.route == "auto" and plan.route != "neural" and _suits_thinning(profile, source):
        plan = replace(plan, route="neural", reason="with no query, thinning keeps more than dropping whole sentences")
    objection = None
    if plan.route == "raw":
        objection = "but the input is over the target" if plan.requested else "so only whole units are dropped"
    elif plan.route == "neural" and not has_encoder:
        objection = f"but the {profile.name!r} profile has no model installed for it"
    elif plan.route == "neural" and settings.route == "auto":
        objection = _why_neural_does_not_pay(settings, profile, source, plan.target / source.tokens)
    return replace(plan, route="lexical", reason=f"{plan.reason}, {objection}") if objection else plan


def _first_plan(settings: Settings, profile: Profile, source: Source) -> Plan:
    """The verdict and the target, before either has been checked against the other."""
    tokens, is_auto = source.tokens, settings.route == "auto"
    limit = min(tokens, _ceiling(settings, source))
    if limit < tokens and source.pinned_tokens > limit:
        raise BudgetError(source.pinned_tokens, limit)
    route, reason = verdict(settings, profile, source)
    is_short = source.signals.words < profile.low_words and tokens < _LONG_IN_TOKENS
    target, requested = limit, True
    if settings.route == "raw" or (settings.ratio is None and settings.max_tokens):
        pass
    elif isinstance(settings.ratio, float):
        target = int(settings.ratio * tokens)
    elif is_auto and not is_short and (objection := _reason_to_keep_all(source)):
        route, reason = "raw", objection
    elif not (is_auto and is_short):
        target = int(settings.active_policy.ratio * tokens)
        requested = settings.active_policy is not POLICIES[settings.content_type]
    return Plan(route, reason, min(max(target, source.pinned_tokens, 1), limit), limit, requested)


def verdict(settings: Settings, profile: Profile, source: Source) -> tuple[Route, str]:
    if settings.route == "auto":
        return dispatch(source.signals, profile)
    return settings.route, f"route={settings.route!r} was asked for"


def _why_neural_does_not_pay(settings: Settings, profile: Profile, source: Source, share: float) -> str | None:
    # Thai or Hindi is many more tokens a word than the English on which the costs were measured.
    words = max(source.signals.words, source.tokens / _TOKENS_PER_WORD)
    predicted = profile.encoding_ms(words * min(THINNED_SHARE / KEPT_WORDS * share, 1))
    if settings.engine:
        worth, what = profile.saved_ms_per_word * source.signals.words * (1 - share), "of generation that it would save"
    else:
        left = 1 - RERANKING_SHARE * bool(source.request.query)
        worth, what = settings.active_policy.max_latency_ms * left, "that the policy leaves for it"
    return f"but its predicted {predicted:.0f} ms are over the {worth:.0f} ms {what}" if predicted > worth else None


def _suits_thinning(profile: Profile, source: Source) -> bool:
    """With no query Neural beats Lexical at any length. The middle band's own tests still stand."""
    signals = source.signals
    is_middle = profile.low_words <= signals.words <= profile.crossover_words
    return not (source.request.query or is_middle) and signals.keyword_density <= profile.max_keyword_density


def _ceiling(settings: Settings, source: Source) -> int:
    if not settings.engine:
        return settings.max_tokens or source.tokens
    if settings.max_tokens:
        return min(settings.max_tokens, settings.engine.window)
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
