"""What an engine is asked for, and what a generator has to offer."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from pydantic import SecretStr

from trimetric.engines.credentials import errors_without
from trimetric.text.tokens import Count

BackendName = Literal["vllm", "transformers", "openai"]
Messages = list[dict[str, Any]]  # in OpenAI's format, with plain text as content

PAPER_UTILIZATION = 0.55
_UNNAMED_CHOICES = ("auto", "none", "required")


@dataclass(frozen=True)
class EngineSpec:
    """This identifies an engine. Sampling settings belong to a request, and are no part of it."""

    model: str
    backend: BackendName
    window: int | None = None
    gpu_memory_utilization: float = PAPER_UTILIZATION
    base_url: str | None = None
    api_key: SecretStr | None = field(default=None, repr=False)
    options: dict[str, Any] = field(default_factory=dict, hash=False)

    def hiding_secrets(self) -> AbstractContextManager[None]:
        return errors_without(self.api_key, self.options)


@dataclass(frozen=True)
class Sampling:
    """These settings say how to answer. They have the names and the formats of OpenAI's chat completions."""

    max_tokens: int = 256
    temperature: float = 0.0
    top_p: float = 1.0
    stop: tuple[str, ...] = ()
    tools: Sequence[dict[str, Any]] = ()
    tool_choice: str | dict[str, Any] = "auto"
    """This is `"auto"`, `"none"`, `"required"`, a tool's name, or OpenAI's object that names one."""
    parallel_tool_calls: bool | None = None
    response_format: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(tool, dict) and "name" in tool.get("function", ()) for tool in self.tools):
            raise ValueError("an engine's tools must be functions, in OpenAI's format")
        names = [tool["function"]["name"] for tool in self.tools]
        if isinstance(self.tool_choice, str) and self.tool_choice not in (*_UNNAMED_CHOICES, *names):
            raise ValueError(f"tool_choice is {self.tool_choice!r}, but the tools are {names}")

    @property
    def may_call(self) -> bool:
        return bool(self.tools) and self.tool_choice != "none"

    @property
    def must_call(self) -> bool:
        return self.may_call and self.tool_choice != "auto"

    def as_request(self) -> dict[str, Any]:
        """Return the fields of a chat completion request."""
        request = vars(self) | {"stop": list(self.stop) or None, "tools": list(self.tools) or None}
        if not self.tools:
            request |= {"tool_choice": None, "parallel_tool_calls": None}
        elif isinstance(self.tool_choice, str) and self.tool_choice not in _UNNAMED_CHOICES:
            request["tool_choice"] = {"type": "function", "function": {"name": self.tool_choice}}
        return {name: value for name, value in request.items() if value is not None}


class CallPiece(NamedTuple):
    """The pieces with one position make up one tool call. The first of them has the id and the name."""

    position: int
    id: str | None
    name: str | None
    arguments: str


@dataclass(frozen=True)
class Delta:
    """This is a piece of an answer. The last one has the finish reason and the counts."""

    text: str
    finish_reason: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    calls: tuple[CallPiece, ...] = ()


def call_pieces(message: Any) -> tuple[CallPiece, ...]:
    """Read the tool calls of a streamed chat completion's delta, whether it is the OpenAI client's or vLLM's."""
    return tuple(
        CallPiece(
            call.index or 0,
            call.id,
            getattr(call.function, "name", None),
            getattr(call.function, "arguments", "") or "",
        )
        for call in message.tool_calls or ()
    )


class Prompter(Protocol):
    """A prompter has what is known of a model without starting it."""

    @property
    def window(self) -> int: ...

    @property
    def count(self) -> Count:
        """Caches are keyed by this function, so it is always the same object, and it refers to no credential."""

    def encode(self, text: str) -> list[int]: ...

    def count_messages(self, messages: Messages, tools: Sequence[Any] = ()) -> int: ...


class Generator(Protocol):
    """A generator is a running model. Its constructor blocks until it is ready."""

    @property
    def is_alive(self) -> bool: ...

    def generate(self, messages: Messages, sampling: Sampling) -> AsyncIterator[Delta]: ...

    async def close(self) -> None: ...
