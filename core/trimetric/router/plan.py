"""From Algorithm 1's verdict and the caller's settings to a route and a token target."""

from dataclasses import dataclass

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

# Compact JSON has hardly any spaces, so few words can be many tokens.
_LONG_IN_TOKENS = 6000


@dataclass(frozen=True, slots=True)
class Plan:
    route: Route
    reason: str
    target: int
    limit: int  # the most that the guard may relax the target to
    requested: bool  # the caller set the target, or a policy, or cost pressure


def make_plan(settings: Settings, profile: Profile, source: Source, has_encoder: bool) -> Plan:
    signals, tokens = source.signals, source.tokens
    limit = min(tokens, settings.max_tokens or tokens)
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
    if verdict == "raw":
        reason += ", but the input is over the target" if requested else ", so only whole units are dropped"
    elif verdict == "neural":
        words = signals.words * min(THINNED_SHARE / KEPT_WORDS * target / tokens, 1)
        predicted, ceiling = profile.encoding_ms(words), settings.active_policy.max_latency_ms
        if not has_encoder:
            reason += f", but the {profile.name!r} profile has no model installed for it"
        elif predicted > ceiling and settings.route == "auto":
            reason += f", but its predicted {predicted:.0f} ms are over the policy's {ceiling:g}"
        else:
            return Plan("neural", reason, target, limit, requested)
    return Plan("lexical", reason, target, limit, requested)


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
