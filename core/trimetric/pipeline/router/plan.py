"""From Algorithm 1's verdict and the caller's settings to a route and a token target."""

import re
from dataclasses import dataclass, replace

from trimetric.errors import BudgetError
from trimetric.models.profiles import Profile
from trimetric.pipeline.router.algorithm import choose_route
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.result import Route
from trimetric.settings import Budget, Settings
from trimetric.text.units import NO_UNIT, PROSE, Kind

# On the Neural route, this share of the budget goes to sentences that keep this share of their words.
# Both were chosen by reader F1 on some rows of hotpotqa and nq20, with benchmarks/reader.py.
THINNED_SHARE = 0.4
KEPT_WORDS = 0.6

RERANKING_SHARE = 0.5  # of the policy's latency ceiling

# Compact JSON has hardly any spaces, so few words can be many tokens.
_LONG_IN_TOKENS = 6000
_TOKENS_PER_WORD = 1.4
_PROMPT_TOKENS = 128  # assumed for the instructions around the context
_ASKS_FOR_ALL = re.compile(
    r"\b(?:(?:list|name|give|show|find|extract|return|identify|what are|which are)(?: me)? (?:all|every|each)\b"
    r"|enumerate\b|alle\b.{0,60}\bauf|перечисли)|列出",
    re.IGNORECASE,
)

# Probabilities that the output holds the evidence. The first two are set from benchmarks/guard.py.
DEFAULT_CONFIDENCE = 0.975  # with no target from the caller, losing the answer is the only real cost
PASS_MARK = 0.9
EVEN_ODDS = 0.5  # a caller's ratio yields only when the answer is more likely lost than kept


@dataclass(frozen=True, slots=True)
class Plan:
    route: Route
    reason: str
    target: int
    limit: int  # the most that the guard may relax the target to
    requested: bool  # the caller set the target, or a policy, or cost pressure
    is_automatic: bool = False  # nothing that the caller set demands a shorter text
    confidence: float = EVEN_ODDS  # the estimate that the guard relaxes toward
    pass_mark: float = PASS_MARK  # the estimate that an output needs to pass


def make_plan(settings: Settings, measured: MeasuredRequest) -> Plan:
    profile, has_encoder = settings.active_profile, "encoder" in settings.models.names
    plan = _first_plan(settings, profile, measured)
    if plan.target >= measured.tokens:
        return plan if plan.route == "raw" else replace(plan, route="raw", reason="the input fits the target")
    if has_encoder and settings.allows_neural and plan.route != "neural" and _suits_thinning(profile, measured):
        plan = replace(plan, route="neural", reason="there is no query to choose whole sentences by")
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
    tokens, (budget, limit) = measured.tokens, checked_budget(settings, measured)
    route, reason = first_route(settings, profile, measured)
    share, requested = budget.share, True
    if budget.is_automatic:
        is_routed = settings.route == "auto"
        if is_routed and measured.signals.words < profile.low_words and tokens < _LONG_IN_TOKENS:
            share = 1
        elif is_routed and (objection := _reason_to_keep_all(measured)):
            route, reason, share = "raw", objection, 1
        else:
            requested = settings.asks_for_a_share
    return Plan(
        route,
        reason,
        min(max(int(share * tokens), measured.pinned_tokens, 1), limit),
        limit,
        requested,
        not requested and limit == tokens,
        confidence=settings.confidence or (EVEN_ODDS if requested else DEFAULT_CONFIDENCE),
        pass_mark=max(settings.confidence or PASS_MARK, EVEN_ODDS),
    )


def checked_budget(settings: Settings, measured: MeasuredRequest) -> tuple[Budget, int]:
    """The budget, and the most tokens that the output may have. It raises if what has to stay cannot fit."""
    budget = settings.budget(measured.count(measured.request.query) + _PROMPT_TOKENS if settings.engine else 0)
    if budget.ceiling is None or budget.ceiling >= max(measured.tokens, 1):
        return budget, measured.tokens
    if settings.engine and budget.ceiling < 1:
        window = settings.engine.window
        raise BudgetError(window - budget.ceiling + 1, window, "the question with its answer", "set max_tokens")
    if measured.pinned_tokens > budget.ceiling:
        raise BudgetError(measured.pinned_tokens, budget.ceiling)
    return budget, budget.ceiling


def first_route(settings: Settings, profile: Profile, measured: MeasuredRequest) -> tuple[Route, str]:
    if settings.route == "auto":
        return choose_route(measured.signals, profile)
    return settings.route, f"route={settings.route!r} was asked for"


def _why_neural_does_not_pay(
    settings: Settings, profile: Profile, measured: MeasuredRequest, share: float
) -> str | None:
    if not settings.allows_neural:
        return "but thinning gains too little to be on unless it is asked for"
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
    """With no query, text of any length may be thinned. The middle band's own tests still stand."""
    signals = measured.signals
    is_middle = profile.low_words <= signals.words <= profile.crossover_words
    return not (measured.request.query or is_middle) and signals.keyword_density <= profile.max_keyword_density


def _reason_to_keep_all(measured: MeasuredRequest) -> str | None:
    if measured.request.query:
        return "a full list needs all the text" if _ASKS_FOR_ALL.search(measured.request.query[-4000:]) else None
    prose = sum(
        cost
        for chunk in measured.parsed_chunks
        for kind, container, cost in zip(chunk.units.kinds, chunk.units.containers, chunk.costs, strict=True)
        if kind in PROSE + Kind.ITEM and container == NO_UNIT
    )
    return "with no query, no row of structured text is safe to drop" if 2 * prose < measured.tokens else None


def affordable_tokens(settings: Settings, share: float, ms_per_token: float) -> int:
    """How much a model may read in a share of the latency ceiling, by its predicted cost: the clock never decides."""
    return int(min(share * settings.active_policy.max_latency_ms / ms_per_token, 2**31))
