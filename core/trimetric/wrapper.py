"""What the two LLM wrappers share: their keywords, their engine, and fitting a prompt into the window."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from trimetric.chat.estimate import estimate_tokens
from trimetric.chat.fit import fit
from trimetric.chat.parts import Turn
from trimetric.compressor import Compressor
from trimetric.engines.engine import Engine, get_engine
from trimetric.engines.interface import PAPER_UTILIZATION, BackendName, Delta, Messages, Sampling
from trimetric.settings import TokenCount
from trimetric.text.tokens import load_tokenizer

_SAMPLING = ("max_tokens", "temperature", "top_p", "stop")


@dataclass(frozen=True)
class Fitted:
    turns: list[Turn]
    note: dict[str, Any]  # for the response's metadata

    @property
    def messages(self) -> Messages:
        return as_messages(self.turns)


class WrapperSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)  # the input may hold an API key

    model: str | None = None
    """Runs on the process's engine. Give this or `llm`."""
    llm: Any = None
    """A model of the framework, to wrap."""
    compressor: Compressor | None = None
    """Without one, text is compressed only as far as the window demands."""
    max_tokens: TokenCount | None = None
    """The answer's length: by default 256 on an engine, and the wrapped model's own setting for `llm`."""
    temperature: Annotated[float, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    stop: list[str] | None = None
    window: TokenCount | None = None
    """The context window, where the model does not tell it or should use less."""
    backend: BackendName | None = None
    gpu_memory_utilization: float = PAPER_UTILIZATION
    base_url: str | None = None
    api_key: SecretStr | None = None
    engine_options: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _declare(self) -> Self:
        if (self.model is None) == (self.llm is None):
            raise ValueError("give either model= (a name, for Trimetric's engine) or llm= (a model to wrap)")
        if self.model:
            _ = self.engine  # so that an encoder which runs earlier in the chain lets it start first
        elif not self._window():
            raise ValueError(f"the context window of {type(self.llm).__name__} cannot be read; pass window=")
        return self

    @property
    def engine(self) -> Engine:
        if self.model is None:
            raise AttributeError("a wrapper around llm= has no engine")
        return get_engine(
            self.model,
            backend=self.backend,
            window=self.window,
            gpu_memory_utilization=self.gpu_memory_utilization,
            base_url=self.base_url,
            api_key=self.api_key.get_secret_value() if self.api_key else None,
            options=self.engine_options,
        )

    def _wrapped_limits(self) -> tuple[int | None, int | None]:
        """The window and the answer length of `llm`, as far as it tells them."""
        raise NotImplementedError

    def _window(self) -> int:
        return self.engine.window if self.model else self.window or self._wrapped_limits()[0] or 0

    def _options(self, overrides: dict[str, Any]) -> dict[str, Any]:
        """The sampling settings that were given, at construction or for this call, and the call's other arguments."""
        given = [*((name, getattr(self, name)) for name in _SAMPLING), *overrides.items()]
        return {name: value for name, value in given if value is not None}

    def _answer_tokens(self, options: dict[str, Any]) -> int:
        wrapped = None if self.model else self._wrapped_limits()[1]
        return int(options.get("max_tokens") or wrapped or Sampling.max_tokens)

    def _sampling(self, options: dict[str, Any]) -> Sampling:
        if unknown := sorted(options.keys() - set(_SAMPLING)):
            raise TypeError(f"Trimetric's engine takes no {unknown[0]!r}; for tools, wrap a server's client with llm=")
        return replace(Sampling(**options), stop=tuple(options.get("stop", ())))

    def _fit(self, turns: list[Turn], options: dict[str, Any], uncounted: list[str]) -> Fitted:
        """`uncounted` is what a wrapped model is sent besides the turns' text: tool calls and tool schemas."""
        compressor = self.compressor or Compressor()
        if self.model:
            engine = self.engine
            measure = lambda each: engine.count_messages(as_messages(each))  # noqa: E731
            compressor = compressor.with_options(engine=engine)
        else:
            count = load_tokenizer(compressor.tokenizer).count if compressor.tokenizer else None
            measure = partial(_estimate, uncounted, count)
        limit = self._window() - self._answer_tokens(options)
        fitted, report = fit(turns, measure, limit, compressor, only_if_needed=self.compressor is None)
        note = {
            "route": report.route if report else "raw",
            "tokens_saved": report.tokens_in - report.tokens_out if report else 0,
            "engine": self.engine.backend if self.model else None,
            "report": report.to_dict() if report else None,
        }
        return Fitted(fitted, note)


def as_messages(turns: list[Turn]) -> Messages:
    return [{"role": turn.role, "content": "\n".join(turn.texts)} for turn in turns]


def usage(last: Delta) -> dict[str, int]:
    return {
        "prompt_tokens": last.prompt_tokens,
        "completion_tokens": last.completion_tokens,
        "total_tokens": last.prompt_tokens + last.completion_tokens,
        "cached_tokens": last.cached_tokens,
    }


def _estimate(uncounted: list[str], count: Any, turns: list[Turn]) -> int:
    return estimate_tokens([message["content"] for message in as_messages(turns)] + uncounted, count)
