"""Every keyword, and the one frozen value that the core gets of them."""

import re
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from os import PathLike, fspath
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    StrictBool,
    field_serializer,
    field_validator,
    model_validator,
)
from pydantic.dataclasses import dataclass

from trimetric.cache import SHARED, Cache
from trimetric.engines.credentials import Credential
from trimetric.engines.engine import Engine
from trimetric.engines.interface import Sampling
from trimetric.errors import has_neural_extra, missing_extra
from trimetric.models.choice import Models
from trimetric.models.inference import Reranker
from trimetric.models.profile_file import read_profile
from trimetric.models.profiles import ROLES, Profile, ProfileName, resolve_profile
from trimetric.text import cl100k
from trimetric.text.tokens import Tokenizer, load_tokenizer

Factor = Annotated[float, Field(gt=0, le=100)]


@dataclass(frozen=True, config=ConfigDict(extra="forbid", strict=False))
class Prices:
    """Cached tokens are priced as multiples of an ordinary input token."""

    cache_read: Factor = 0.1
    cache_write: Factor = 1.25
    cache_write_hour: Factor = 2.0
    """For a `cache_control` mark whose `ttl` is an hour."""
    cache_minimum: Annotated[int, Field(ge=0)] = 1024
    """The fewest tokens that the provider caches."""
    breakpoints: bool = False
    """The cache is written only up to a `cache_control` mark."""
    per_million_tokens: Annotated[float, Field(ge=1e-6, le=1e6)] = 2.5
    per_compute_hour: Annotated[float, Field(ge=0, le=1e6)] = 0.5
    """The price of the machine that compresses, in the same currency."""

    def compute_tokens(self, milliseconds: float) -> float:
        """How many input tokens cost as much as this much compressing."""
        return milliseconds / 3_600_000 * self.per_compute_hour / self.per_million_tokens * 1e6


ContentType = Literal["rag_context", "chat_history", "tool_output"]
Ratio = Annotated[float, Field(gt=0, le=1, strict=True)]

_LOW_HEADROOM = 0.2
_TIGHTENING = 0.05
_TIGHTEST_RATIO = 0.15


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Policy:
    """The share of tokens to keep, the time that scoring may take, and whether names and numbers are guarded."""

    ratio: Ratio | None = None
    """`None` leaves it to the content type and the guard."""
    max_latency_ms: Annotated[float, Field(gt=0, strict=True)] = 150
    protect_entities: Annotated[bool, Field(strict=True)] = True


POLICIES: dict[ContentType, Policy] = {
    "rag_context": Policy(0.25, 150, True),
    "chat_history": Policy(0.20, 100, False),
    "tool_output": Policy(0.40, 120, True),
}


def under_headroom(policy: Policy, cost_headroom: float) -> Policy:
    """The policy, five points tighter when little of the cost budget is left, but never pushed under 15%."""
    if cost_headroom >= _LOW_HEADROOM or policy.ratio is None or policy.ratio <= _TIGHTEST_RATIO:
        return policy
    return replace(policy, ratio=max(_TIGHTEST_RATIO, round(policy.ratio - _TIGHTENING, 6)))


def _plain_int(value: object) -> object:
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else value


def _plain_path(value: object) -> object:
    return fspath(value) if isinstance(value, PathLike) else value


RouteChoice = Literal["auto", "raw", "neural", "lexical"]
ModelName = Annotated[Annotated[str, Field(min_length=1)] | Literal[False], BeforeValidator(_plain_path)]
TokenCount = Annotated[int, Field(ge=1, le=2**53, strict=True), BeforeValidator(_plain_int)]


class PortableKeywords(BaseModel):
    """The keywords that are plain values, so that a pool takes them as they are."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    max_tokens: TokenCount | None = None
    """A ceiling that is never exceeded. With no `ratio` it is also the target."""
    ratio: Ratio | Literal["auto"] | None = None
    """The share to keep, which the guard may raise. `"auto"` leaves it to the router and the policy."""
    confidence: Annotated[float, Field(gt=0, lt=1, strict=True)] | None = None
    """How likely the output should be to hold the evidence. The guard raises the target until it is."""
    content_type: ContentType = "rag_context"
    policy: Policy | None = None
    """A policy to use in place of the content type's."""
    cost_headroom: Annotated[float, Field(ge=0, le=1, strict=True)] = 1.0
    """The share of the cost budget that is left. Under 0.2 the policy tightens."""
    route: RouteChoice = "auto"
    prices: Prices | None = None
    """What a conversation costs. The default is `Prices()`, with `breakpoints` if a message has `cache_control`."""
    cache: StrictBool = True
    """`False` keeps this compressor's text out of the process-wide cache."""


class Keywords(PortableKeywords):
    """The keywords that the compressor and every adapter take."""

    model_config = ConfigDict(validate_assignment=True, hide_input_in_errors=True)  # the input may hold a token

    tokenizer: str | Callable[[str], int] | None = None
    """A tiktoken encoding, a Hugging Face model or folder, or a function that counts. By default the engine's."""
    engine: InstanceOf[Engine] | None = None
    """The model that will read the text, which brings its tokenizer and its window."""
    profile: ProfileName | Profile = "auto"
    """A name, or the path of a file that `trimetric calibrate` wrote."""
    encoder: ModelName | None = None
    """An LLMLingua-2 checkpoint, by hub name or folder, in place of the profile's. `False` is none."""
    reranker: ModelName | InstanceOf[Reranker] | None = None
    """A cross-encoder, given in the same way, or any object with `predict(pairs)`."""
    embedder: ModelName | None = None
    """The sentence-transformers model that pairs up the sentences of near copies, given in the same way."""
    protect: tuple[re.Pattern[str], ...] = ()
    """Regular expressions. A match is never cut, and is kept ahead of all but the best evidence."""
    url: Annotated[str, Field(pattern=r"^https?://[^\s/?#@]+(/[^\s?#]*)?$")] | None = None
    """A pool that `trimetric serve` runs, to do the work there."""
    token: Credential | None = None
    """The secret that the pool was started with."""
    timeout_s: Annotated[float, Field(gt=0, le=3600)] = 5
    """How long the pool is waited for."""

    @field_validator("tokenizer", mode="before")
    @classmethod
    def _load_tokenizer(cls, source: Any) -> Any:
        source = _plain_path(source)
        if isinstance(source, str):
            load_tokenizer(source)
        return source

    @field_validator("profile", mode="before")
    @classmethod
    def _read_profile(cls, profile: Any) -> Any:
        is_path = isinstance(profile, str | PathLike) and profile not in get_args(ProfileName)
        return read_profile(profile) if is_path else profile

    @field_validator("protect", mode="before")
    @classmethod
    def _listed_patterns(cls, patterns: Any) -> Any:
        return (patterns,) if isinstance(patterns, str | re.Pattern) else patterns

    @model_validator(mode="after")
    def _check_install(self) -> Self:
        names_a_model = any(isinstance(model, str) for model in (self.encoder, self.reranker, self.embedder))
        is_papers_bm25 = self.profile == "paper" and self.route in ("raw", "lexical")
        needs_models = names_a_model or not (self.profile in ("auto", "lexical") or is_papers_bm25)
        if needs_models and not self.url and not has_neural_extra():
            raise missing_extra("neural")
        return self

    @field_serializer("protect")
    def _pattern_texts(self, patterns: tuple[re.Pattern[str], ...]) -> list[str]:
        """With their flags inline, so that a stored compressor matches the same text."""
        flags = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
        inline = ["".join(letter for letter, flag in flags.items() if pattern.flags & flag) for pattern in patterns]
        return [f"(?{on}){each.pattern}" if on else each.pattern for on, each in zip(inline, patterns, strict=True)]

    def with_options(self, **options: Any) -> Self:
        """A validated copy with some keywords changed. Models and caches are shared."""
        return type(self)(**self.__dict__ | options)

    def freeze(self) -> "Settings":
        """The keywords alone. An adapter also holds its framework's state, which must never reach the core."""
        return Settings.model_construct(**{name: self.__dict__[name] for name in Keywords.model_fields})


class Budget(NamedTuple):
    """What the settings ask of one request, before its size is known."""

    ceiling: int | None
    share: float
    """The share of the tokens to aim for. It is 1 where the ceiling is to be filled."""
    is_automatic: bool
    """True if the caller named no share, so that the router may also leave the text alone."""


class Settings(Keywords):
    """What the core is given. `Keywords.freeze` makes one."""

    model_config = ConfigDict(frozen=True)

    @property
    def active_tokenizer(self) -> Tokenizer:
        uses_engine = self.tokenizer is None and self.engine and self.engine.is_local
        return load_tokenizer(self.engine.count if self.engine and uses_engine else self.tokenizer or cl100k.NAME)

    @property
    def active_profile(self) -> Profile:
        if isinstance(self.profile, Profile):
            return self.profile
        return resolve_profile(self.profile, beside_engine=bool(self.engine and self.engine.is_local))

    @property
    def active_policy(self) -> Policy:
        usual = POLICIES[self.content_type]
        policy = replace(self.policy, ratio=self.policy.ratio or usual.ratio) if self.policy else usual
        return under_headroom(policy, self.cost_headroom)

    @property
    def asks_for_a_share(self) -> bool:
        """Whether the policy's ratio is the caller's wish, and not only the guard's starting point."""
        return bool(self.policy and self.policy.ratio) or self.cost_headroom < _LOW_HEADROOM

    @property
    def allows_neural(self) -> bool:
        """Under the `"auto"` profile, the router takes the Neural route only with an encoder that the caller named."""
        return self.route == "neural" or (self.route == "auto" and (self.profile != "auto" or bool(self.encoder)))

    def open_cache(self) -> Cache:
        """The process-wide cache, or a new one that lasts for one request."""
        return SHARED if self.cache else Cache()

    def without_pool(self) -> Self:
        return self.with_options(url=None, profile="lexical")

    @property
    def models(self) -> Models:
        """A keyword overrides the profile, and `False` turns a model off."""
        profile = self.active_profile
        given = {role: choice for role in ROLES if (choice := getattr(self, role, None)) is not None}
        names = {role: name for role in ROLES if isinstance(name := given.get(role, getattr(profile, role)), str)}
        return Models(names, frozenset(given if self.profile == "auto" else ROLES), profile.device)

    def budget(self, reserved: int = 0) -> Budget:
        """Without `max_tokens`, an engine's window is the ceiling, less the answer and `reserved` tokens more."""
        ceiling = self.max_tokens
        if self.engine:
            window = self.engine.window
            ceiling = min(ceiling, window) if ceiling else window - Sampling.max_tokens - reserved
        if self.route == "raw" or (self.max_tokens and self.ratio is None):
            return Budget(ceiling, 1.0, is_automatic=False)
        if isinstance(self.ratio, float):
            return Budget(ceiling, self.ratio, is_automatic=False)
        return Budget(ceiling, self.active_policy.ratio or 1.0, is_automatic=True)
