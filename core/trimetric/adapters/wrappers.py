"""What the two LLM wrappers share: their keywords, their engine, and fitting a prompt into the window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from trimetric.chat.assembler import Assembly
from trimetric.chat.fitting import Job
from trimetric.chat.messages import for_template
from trimetric.chat.turns import Turn
from trimetric.compressor import Compressor, run_messages
from trimetric.engines.engine import Engine, get_engine
from trimetric.engines.interface import PAPER_UTILIZATION, BackendName, Delta, Messages, Sampling
from trimetric.settings import TokenCount
from trimetric.text.estimate import with_margin

_SAMPLING = ("max_tokens", "temperature", "top_p", "stop")


@dataclass(frozen=True)
class FittedPrompt:
    assembly: Assembly
    note: dict[str, Any]  # for the response's metadata

    @property
    def messages(self) -> Messages:
        return for_template(self.assembly.turns)


class WrapperKeywords(BaseModel):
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
            # Declared now, so that an encoder which runs earlier in the chain lets it start first.
            (self.compressor or Compressor()).with_options(engine=self.engine)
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

    def _fit(self, turns: list[Turn], options: dict[str, Any], tools: Sequence[Any]) -> FittedPrompt:
        compressor = self.compressor or Compressor()
        window = max(self._window() - self._answer_tokens(options), 1)
        if self.model:
            if any(turn.has_media for turn in turns):
                raise ValueError("Trimetric's engine reads only text; for other content, wrap a model with llm=")
            compressor = compressor.with_options(engine=self.engine)
        elif not compressor.tokenizer:
            window = with_margin(window)
        job = Job(tools=tools, window=window, only_to_fit=self.compressor is None, caps_text_only=True)
        fitted = run_messages(compressor.freeze(), turns, job)
        report = fitted.report
        note = {
            "route": report.route,
            "tokens_saved": report.tokens_in - report.tokens_out,
            "engine": self.engine.backend if self.model else None,
            "report": report.to_dict(),
        }
        return FittedPrompt(fitted.assembly, note)


def usage(last: Delta) -> dict[str, int]:
    return {
        "prompt_tokens": last.prompt_tokens,
        "completion_tokens": last.completion_tokens,
        "total_tokens": last.prompt_tokens + last.completion_tokens,
        "cached_tokens": last.cached_tokens,
    }
