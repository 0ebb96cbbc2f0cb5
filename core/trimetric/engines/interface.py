"""What an engine is asked for, and what a generator has to offer."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

BackendName = Literal["vllm", "transformers", "openai"]
Messages = list[dict[str, Any]]  # in OpenAI's format, with plain text as content

PAPER_UTILIZATION = 0.55


@dataclass(frozen=True)
class EngineSpec:
    """An engine's identity. Sampling settings belong to a request, and are no part of it."""

    model: str
    backend: BackendName
    window: int | None = None
    gpu_memory_utilization: float = PAPER_UTILIZATION
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    options: dict[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Sampling:
    max_tokens: int = 256
    temperature: float = 0.0
    top_p: float = 1.0
    stop: tuple[str, ...] = ()


@dataclass(frozen=True)
class Delta:
    """A piece of an answer. The last one has the finish reason and the counts."""

    text: str
    finish_reason: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0


class Prompter(Protocol):
    """What is known of a model without starting it."""

    @property
    def window(self) -> int: ...

    def encode(self, text: str) -> list[int]: ...

    def count_messages(self, messages: Messages, tools: Sequence[Any] = ()) -> int: ...


class Generator(Protocol):
    """A running model. Its constructor blocks until it is ready."""

    @property
    def is_alive(self) -> bool: ...

    def generate(self, messages: Messages, sampling: Sampling) -> AsyncIterator[Delta]: ...

    async def close(self) -> None: ...
