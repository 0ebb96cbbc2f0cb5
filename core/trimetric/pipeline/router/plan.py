"""From Algorithm 1's verdict and the caller's settings to a route and a token target."""

from dataclasses import dataclass, replace

from trimetric.engines.interface import Sampling
from trimetric.errors import BudgetError
from trimetric.models.profiles import Profile
from trimetric.pipeline.measured import MeasuredRequest
from trimetric.pipeline.router.algorithm import choose_route
from trimetric.pipeline.scorer.query import is_exhaustive
from trimetric.result import Route
from trimetric.settings import POLICIES, Settings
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


def make_plan(settings: Settings, profile: Profile, measured: MeasuredRequest, has_encoder: bool) -> Plan:
    plan = _first_plan(settings, profile, measured)
    if plan.target >= measured.tokens:
        return plan if plan.route == "raw" else replace(plan, route="raw", reason="the input fits the target")
    if has_encoder and settings.route == "auto" and plan.route != "neural" and _suits_thinning(profile, measured):
        plan = replace(plan, route="neural", reason="with no query, thinning keeps more than dropping whole sentences")
    objection = None
    if plan.route == "raw":
        objection = "but the input is over the target" if plan.requested else "so only whole units are dropped"
    elif plan.route == "neural" and not has_encoder:
        objection = f"but the {profile.name!r} profile has no model installed for it"
    elif plan.route == "neural" and settings.route == "auto":
        objection = _why_neural_does_not_pay(settings, profile, measured, plan.target / measured.tokens)
    return replace(plan, route="lexical", reason=f"{plan.reason}, {objection}") if objection else plan


def _first_plan(settings: Settings, profile: Profile, measured: MeasuredRequest) -> Plan:
    """The verdict and the target, before either has been checked against the other."""
    tokens, is_auto = measured.tokens, settings.route == "auto"
    limit = min(tokens, _ceiling(settings, measured))
    if limit < tokens and measured.pinned_tokens > limit:
        raise BudgetError(measured.pinned_tokens, limit)
    route, reason = first_route(settings, profile, measured)
    is_short = measured.signals.words < profile.low_words and tokens < _LONG_IN_TOKENS
    target, requested = limit, True
    if settings.route == "raw" or (settings.ratio is None and settings.max_tokens):
        pass
    elif isinstance(settings.ratio, float):
        target = int(settings.ratio * tokens)
    elif is_auto and not is_short and (objection := _reason_to_keep_all(measured)):
        route, reason = "raw", objection
    elif not (is_auto and is_short):
        target = int(settings.active_policy.ratio * tokens)
        requested = settings.active_policy is not POLICIES[settings.content_type]
    return Plan(route, reason, min(max(target, measured.pinned_tokens, 1), limit), limit, requested)


def first_route(settings: Settings, profile: Profile, measured: MeasuredRequest) -> tuple[Route, str]:
    if settings.route == "auto":
        return choose_route(measured.signals, profile)
    return settings.route, f"route={settings.route!r} was asked for"


def _why_neural_does_not_pay(
    settings: Settings, profile: Profile, measured: MeasuredRequest, share: float
) -> str | None:
    # Thai or Hindi is many more tokens a word than the English on which the costs were measured.
    words = max(measured.signals.words, measured.tokens / _TOKENS_PER_WORD)
    predicted = profile.encoding_ms(words * min(THINNED_SHARE / KEPT_WORDS * share, 1))
    if settings.engine:
        worth, what = (
            profile.saved_ms_per_word * measured.signals.words * (1 - share),
            "of generation that it would save",
        )
    else:
        left = 1 - RERANKING_SHARE * bool(measured.request.query)
        worth, what = settings.active_policy.max_latency_ms * left, "that the policy leaves for it"
    return f"but its predicted {predicted:.0f} ms are over the {worth:.0f} ms {what}" if predicted > worth else None


def _suits_thinning(profile: Profile, measured: MeasuredRequest) -> bool:
    """With no query Neural beats Lexical at any length. The middle band's own tests still stand."""
    signals = measured.signals
    is_middle = profile.low_words <= signals.words <= profile.crossover_words
    return not (measured.request.query or is_middle) and signals.keyword_density <= profile.max_keyword_density


def _ceiling(settings: Settings, measured: MeasuredRequest) -> int:
    if not settings.engine:
        return settings.max_tokens or measured.tokens
    if settings.max_tokens:
        return min(settings.max_tokens, settings.engine.window)
    reserved = measured.count(measured.request.query) + Sampling.max_tokens + _PROMPT_TOKENS
    if reserved >= settings.engine.window:
        raise BudgetError(reserved + 1, settings.engine.window, "the question with its answer", "set max_tokens")
    return settings.engine.window - reserved


def _reason_to_keep_all(measured: MeasuredRequest) -> str | None:
    if measured.request.query:
        return "a count or a full list needs all the text" if is_exhaustive(measured.request.query) else None
    prose = sum(
        cost
        for chunk in measured.parsed_chunks
        for kind, container, cost in zip(chunk.units.kinds, chunk.units.containers, chunk.costs, strict=True)
        if kind in PROSE + Kind.ITEM and container == NO_UNIT
    )
    return "with no query, no row of structured text is safe to drop" if 2 * prose < measured.tokens else None
