"""What the two LLM wrappers share: their keywords, their engine, and fitting a prompt into the window."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from trimetric.chat.assembly import Assembly
from trimetric.chat.fitting import Job
from trimetric.chat.messages import for_template
from trimetric.chat.turns import Turn
from trimetric.compressor import Compressor, run_messages
from trimetric.engines.credentials import BackendOptions, Credential, ServerUrl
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


class ModelLimits(NamedTuple):
    """These are a wrapped model's limits in tokens. Each is 0 if the model does not tell it."""

    window: int
    answer: int
    """This is the answer length that it is set to."""
    longest_answer: int = 0
    name: str = ""
    """The model's name says how far its tokenizer may be from ours."""


class WrapperKeywords(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)  # the input may hold an API key

    model: str | None = None
    """The model of this name runs on the process's engine. Give this or `llm`."""
    llm: Any = None
    """This model of the framework is wrapped."""
    compressor: Compressor | None = None
    """Without one, text is compressed only as far as the window demands."""
    max_tokens: TokenCount | None = None
    """This is the answer's length. It is by default 256 on an engine, and the wrapped model's own for `llm`."""
    temperature: Annotated[float, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    stop: list[str] | None = None
    window: TokenCount | None = None
    """Give the context window if the model does not tell it, or should use less."""
    backend: BackendName | None = None
    gpu_memory_utilization: float = PAPER_UTILIZATION
    base_url: ServerUrl | None = None
    api_key: Credential | None = None
    engine_options: BackendOptions | None = None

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
            api_key=self.api_key,
            options=self.engine_options,
        )

    def _wrapped_limits(self) -> ModelLimits:
        raise NotImplementedError

    def _window(self) -> int:
        return self.engine.window if self.model else self.window or self._wrapped_limits().window

    def _options(self, overrides: dict[str, Any]) -> dict[str, Any]:
        """Return the sampling settings, of the wrapper or of this call, with the call's other arguments."""
        given = [*((name, getattr(self, name)) for name in _SAMPLING), *overrides.items()]
        options = {name: value for name, value in given if value is not None}
        # Claude is set to its longest answer by default, which may be more than the whole of `window`.
        if not self.model and self._wrapped_limits().answer > (half := self._window() // 2):
            options.setdefault("max_tokens", half)
        return options

    def _answer_tokens(self, options: dict[str, Any]) -> int:
        wrapped = 0 if self.model else self._wrapped_limits().answer
        return int(options.get("max_tokens") or wrapped or Sampling.max_tokens)

    def _prompt_tokens(self, options: dict[str, Any]) -> int:
        """Some providers state a window of which their longest answer's share is closed to the prompt."""
        window, reserved = self._window(), self._answer_tokens(options)
        if not (self.model or self.window) and (longest := self._wrapped_limits().longest_answer) <= window // 2:
            reserved = max(reserved, longest)
        return max(window - reserved, 1)

    def _sampling(self, options: dict[str, Any]) -> Sampling:
        if unknown := sorted(options.keys() - {field.name for field in fields(Sampling)}):
            raise TypeError(f"Trimetric's engine takes no {unknown[0]!r}; for that, wrap a server's client with llm=")
        stop = options.get("stop", ())
        return replace(Sampling(**options), stop=(stop,) if isinstance(stop, str) else tuple(stop))

    def _fit(self, turns: list[Turn], options: dict[str, Any], tools: Sequence[Any]) -> FittedPrompt:
        compressor = self.compressor or Compressor()
        window = self._prompt_tokens(options)
        if self.model:
            if any(turn.has_media for turn in turns):
                raise ValueError("Trimetric's engine reads only text; for other content, wrap a model with llm=")
            compressor = compressor.with_options(engine=self.engine)
        elif not compressor.tokenizer:
            window = with_margin(window, self._wrapped_limits().name)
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
