"""An engine is declared at no cost, started when first needed, and started again if it dies."""

import asyncio
import atexit
import logging
import os
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Annotated, Any, Self, cast
from weakref import WeakSet

from pydantic import ConfigDict, Field, validate_call

from trimetric.cache import ForkSafeLock
from trimetric.engines import gpu, loop, transformers_tools
from trimetric.engines.credentials import BackendOptions, Credential, ServerUrl
from trimetric.engines.interface import (
    PAPER_UTILIZATION,
    BackendName,
    Delta,
    EngineSpec,
    Generator,
    Messages,
    Prompter,
    Sampling,
)
from trimetric.engines.local_model import LocalModel
from trimetric.engines.server import ServerGenerator, ServerModel
from trimetric.engines.transformers_generator import TransformersGenerator
from trimetric.engines.vllm_generator import VllmGenerator
from trimetric.errors import BudgetError, EngineError, require_extra
from trimetric.text.tokens import Count

_EXTRAS = {"vllm": "vllm", "transformers": "neural", "openai": "openai"}
_CLOSED = "the engine was closed"

logger = logging.getLogger("trimetric")
_lock = ForkSafeLock()
_turns = asyncio.Lock()  # on the private loop: an engine has stopped before the next one starts
_known: WeakSet["Engine"] = WeakSet()  # every engine that is still referred to, so that one spec has one engine
_engines: list["Engine"] = []  # those declared or started since `close_engine`, the latest last; one local engine runs
_inherited: list[object] = []  # a parent's connections and processes, which a forked child must neither use nor end


class Engine:
    """This is a model that answers chat messages. Get one from `get_engine`."""

    def __init__(self, spec: EngineSpec) -> None:
        self.spec = spec
        self._prompter: Prompter = ServerModel(spec) if spec.backend == "openai" else LocalModel(spec)
        self._startup: Future[Generator] | None = None
        self._requests: set[asyncio.Task[Any]] = set()

    def __repr__(self) -> str:
        return f"Engine({self.spec.model!r} on {self.backend})"

    def __reduce__(self) -> tuple[Callable[[EngineSpec], "Engine"], tuple[EngineSpec]]:
        return _engine_for, (self.spec,)

    @property
    def backend(self) -> BackendName:
        return self.spec.backend

    @property
    def is_local(self) -> bool:
        return self.backend != "openai"

    @property
    def is_running(self) -> bool:
        """This is true from the moment that it begins to start."""
        startup = self._startup
        return startup is not None and not (startup.done() and startup.exception())

    @property
    def window(self) -> int:
        """This is the most tokens that a prompt and its answer may have together."""
        if self.spec.options.get("max_model_len") == -1:  # vLLM then fits it to the memory that it finds
            self.start()
        return self._prompter.window

    @property
    def can_constrain(self) -> bool:
        """This says whether an answer can be held to a schema or to a tool call."""
        return self.backend != "transformers"

    @property
    def can_call_tools(self) -> bool:
        return self.can_constrain or bool(transformers_tools.response_template(cast(LocalModel, self._prompter)))

    @property
    def count(self) -> Count:
        """This function counts the tokens of a text."""
        return self._prompter.count

    def encode(self, text: str) -> list[int]:
        return self._prompter.encode(text)

    def count_messages(self, messages: Messages, tools: Sequence[Any] = ()) -> int:
        """Count the tokens of the messages and the tool schemas, as the model's chat template renders them."""
        return self._prompter.count_messages(messages, tools)

    def check_supported(self, sampling: Sampling) -> None:
        """Raise `NotImplementedError` for tools or a schema that are beyond this backend."""
        if not self.can_constrain:
            transformers_tools.check_supported(cast(LocalModel, self._prompter), sampling)

    def start(self) -> Self:
        """Block until it is ready. An interrupted start goes on in the background, and the next call joins it."""
        self._started().result()
        return self

    def close(self) -> None:
        """End the requests in flight and free the memory. Using the engine again starts it again."""
        with _lock:
            startup, self._startup = self._startup, None
            stopping = loop.submit(self._stop(startup)) if startup else None
        if stopping:
            stopping.result()

    def stream(self, messages: Messages, sampling: Sampling) -> Iterator[Delta]:
        self._check_fit(messages, sampling)
        return loop.iterate(partial(self._answer, self._started(), messages, sampling))

    async def astream(self, messages: Messages, sampling: Sampling) -> AsyncGenerator[Delta, None]:
        await asyncio.to_thread(self._check_fit, messages, sampling)
        async with aclosing(loop.aiterate(partial(self._answer, self._started(), messages, sampling))) as deltas:
            async for delta in deltas:
                yield delta

    def _check_fit(self, messages: Messages, sampling: Sampling) -> None:
        """vLLM would cut the answer short without a word."""
        self.check_supported(sampling)
        if (needed := self.count_messages(messages, sampling.tools) + sampling.max_tokens) > self.window:
            raise BudgetError(needed, self.window, "the prompt with its answer", "shorten one of them")

    def _started(self) -> Future[Generator]:
        with _lock:
            startup = self._startup
            if startup is None or (startup.done() and (startup.exception() or not startup.result().is_alive)):
                _declare(self)
                startup = self._startup = loop.submit(self._start(startup))
            return startup

    async def _start(self, dead: Future[Generator] | None) -> Generator:
        if dead:
            await self._stop(dead)
        if not isinstance(model := self._prompter, LocalModel):
            return ServerGenerator(self.spec)
        logger.info("starting %r", self)
        try:
            async with _turns:
                return await asyncio.to_thread(_load, model)
        except Exception as error:
            raise EngineError(f"{self!r} could not start: {error}") from error

    async def _stop(self, startup: Future[Generator]) -> None:
        with suppress(EngineError):
            generator = await asyncio.shield(asyncio.wrap_future(startup))
            async with _turns:
                for request in self._requests:
                    request.cancel(_CLOSED)
                await generator.close()

    async def _answer(
        self, startup: Future[Generator], messages: Messages, sampling: Sampling, emit: Callable[[Delta], object]
    ) -> None:
        generator = await asyncio.shield(asyncio.wrap_future(startup))
        request, finish_reason, has_called = cast(asyncio.Task[Any], asyncio.current_task()), None, False
        self._requests.add(request)
        try:
            with self.spec.hiding_secrets():
                async for delta in generator.generate(messages, sampling):
                    finish_reason, has_called = delta.finish_reason, has_called or bool(delta.calls)
                    emit(
                        replace(delta, finish_reason="tool_calls") if has_called and finish_reason == "stop" else delta
                    )
        except asyncio.CancelledError as error:
            if error.args != (_CLOSED,):
                raise
        finally:
            self._requests.discard(request)
        if finish_reason in (None, "abort", "error"):
            raise EngineError(f"{self!r} stopped in the middle of the answer")

    def _leave_to_parent(self) -> None:
        _inherited.append((self._startup, self._prompter))
        self._startup, self._requests = None, set()
        if not self.is_local:
            self._prompter = ServerModel(self.spec)


def _load(model: LocalModel) -> Generator:
    with gpu.to_ourselves(), model.spec.hiding_secrets():
        return VllmGenerator(model) if model.spec.backend == "vllm" else TransformersGenerator(model)


@validate_call(config=ConfigDict(hide_input_in_errors=True))  # the input may hold a key
def get_engine(
    model: Annotated[str, Field(min_length=1)],
    *,
    backend: BackendName | None = None,
    window: Annotated[int, Field(ge=2)] | None = None,
    gpu_memory_utilization: Annotated[float, Field(gt=0, le=1)] = PAPER_UTILIZATION,
    base_url: ServerUrl | None = None,
    api_key: Credential | None = None,
    options: BackendOptions | None = None,
) -> Engine:
    """Return the process's engine for this model, not yet started. The same arguments give the same engine.

    It runs on the server at `base_url` if there is one, else on vLLM where that is installed, else on transformers.
    `options` go to that backend: `AsyncEngineArgs`, `from_pretrained` or the OpenAI client.
    """
    backend = backend or ("openai" if base_url else "vllm" if find_spec("vllm") else "transformers")
    if (backend == "openai") != bool(base_url):
        raise ValueError("backend='openai' and base_url go together")
    require_extra(_EXTRAS[backend], backend)
    if not isinstance((options := options or {}).get("max_model_len"), int | None):
        raise ValueError("the max_model_len option must be a number of tokens, or -1 for as many as fit")
    with _lock:
        engine = _engine_for(EngineSpec(model, backend, window, gpu_memory_utilization, base_url, api_key, options))
        _declare(engine)
    return engine


@atexit.register
def close_engine() -> None:
    """Stop whatever is running, free its memory, and forget its keys."""
    with _lock:
        engines = list(_engines)
    for engine in engines:
        engine.close()
    with _lock:
        _engines[:] = [engine for engine in _engines if engine not in engines or engine.is_running]


def start_declared_engine() -> None:
    """The engine sizes its pool from the memory that it finds, so it goes onto the GPU before any encoder."""
    with _lock:
        local = [engine for engine in _engines if engine.is_local]
        declared = next((engine for engine in local if engine.is_running), local[-1] if local else None)
    if declared:
        declared.start()


def _engine_for(spec: EngineSpec) -> Engine:
    with _lock:
        if not (engine := next((engine for engine in _known if engine.spec == spec), None)):
            _known.add(engine := Engine(spec))
        return engine


def _declare(engine: Engine) -> None:
    others = [other for other in _engines if other is not engine]
    for other in others:
        if other.is_local and engine.is_local and other.is_running:
            raise EngineError(
                f"{other.spec} is running, and a process has one engine: use the same arguments, "
                f"or call trimetric.close_engine() before asking for {engine.spec}"
            )
    _engines[:] = [*others, engine]


def _leave_engines_to_parent() -> None:
    global _turns
    _turns = asyncio.Lock()
    for engine in _known:
        engine._leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_engines_to_parent)
