"""An engine: declared at no cost, started when first needed, and started again if it dies."""

import asyncio
import atexit
import logging
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import aclosing, suppress
from functools import partial
from importlib.util import find_spec
from typing import Annotated, Any, Self, cast

from pydantic import Field, validate_call

from trimetric.cache import ForkSafeLock
from trimetric.engines import gpu, loop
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

_EXTRAS = {"vllm": "vllm", "transformers": "neural", "openai": "openai"}
_CLOSED = "the engine was closed"

logger = logging.getLogger("trimetric")
_lock = ForkSafeLock()
_turns = asyncio.Lock()  # on the private loop: an engine has stopped before the next one starts
_engines: list["Engine"] = []  # every one declared, the latest last; at most one local engine runs


class Engine:
    """Get one from `get_engine`."""

    def __init__(self, spec: EngineSpec) -> None:
        self.spec = spec
        self._prompter: Prompter = ServerModel(spec) if spec.backend == "openai" else LocalModel(spec)
        self.count: Callable[[str], int] = lambda text: len(self.encode(text))  # one object, to key caches by
        self.is_declared = False  # asked for since the last `close_engine`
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
        """True from the moment that it begins to start."""
        startup = self._startup
        return startup is not None and not (startup.done() and startup.exception())

    @property
    def window(self) -> int:
        """The most tokens that a prompt and its answer may have together."""
        return self._prompter.window

    def encode(self, text: str) -> list[int]:
        return self._prompter.encode(text)

    def count_messages(self, messages: Messages, tools: Sequence[Any] = ()) -> int:
        """As rendered by the model's chat template."""
        return self._prompter.count_messages(messages, tools)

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
        if (needed := self.count_messages(messages) + sampling.max_tokens) > self.window:
            raise BudgetError(needed, self.window, "the prompt with its answer", "shorten one of them")

    def _started(self) -> Future[Generator]:
        with _lock:
            startup = self._startup
            if startup is None or (startup.done() and (startup.exception() or not startup.result().is_alive)):
                _refuse_rival(self)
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
        request, finish_reason = cast(asyncio.Task[Any], asyncio.current_task()), None
        self._requests.add(request)
        try:
            async for delta in generator.generate(messages, sampling):
                finish_reason = delta.finish_reason
                emit(delta)
        except asyncio.CancelledError as error:
            if error.args != (_CLOSED,):
                raise
        finally:
            self._requests.discard(request)
        if finish_reason in (None, "abort"):
            raise EngineError(f"{self!r} stopped in the middle of the answer")


def _load(model: LocalModel) -> Generator:
    with gpu.to_ourselves():
        return VllmGenerator(model) if model.spec.backend == "vllm" else TransformersGenerator(model)


@validate_call
def get_engine(
    model: Annotated[str, Field(min_length=1)],
    *,
    backend: BackendName | None = None,
    window: Annotated[int, Field(ge=2)] | None = None,
    gpu_memory_utilization: Annotated[float, Field(gt=0, le=1)] = PAPER_UTILIZATION,
    base_url: str | None = None,
    api_key: str | None = None,
    options: dict[str, Any] | None = None,
) -> Engine:
    """The process's engine for this model, not yet started. The same arguments give the same engine.

    It runs on the server at `base_url` if there is one, else on vLLM where that is installed, else on transformers.
    `options` go to that backend: `AsyncEngineArgs`, `from_pretrained` or the OpenAI client.
    """
    backend = backend or ("openai" if base_url else "vllm" if find_spec("vllm") else "transformers")
    if (backend == "openai") != bool(base_url):
        raise ValueError("backend='openai' and base_url go together")
    require_extra(_EXTRAS[backend], backend)
    with _lock:
        engine = _engine_for(
            EngineSpec(model, backend, window, gpu_memory_utilization, base_url, api_key, options or {})
        )
        _refuse_rival(engine)
        _engines.remove(engine)
        _engines.append(engine)
        engine.is_declared = True
    return engine


@atexit.register
def close_engine() -> None:
    """Stop whatever is running, and free its memory."""
    for engine in list(_engines):
        engine.close()
        engine.is_declared = False


def start_declared_engine() -> None:
    """The engine sizes its pool from the memory that it finds, so it goes onto the GPU before any encoder."""
    with _lock:
        local = [engine for engine in _engines if engine.is_local and (engine.is_declared or engine.is_running)]
        declared = next((engine for engine in local if engine.is_running), local[-1] if local else None)
    if declared:
        declared.start()


def _engine_for(spec: EngineSpec) -> Engine:
    with _lock:
        if not (engine := next((engine for engine in _engines if engine.spec == spec), None)):
            _engines.insert(0, engine := Engine(spec))
        return engine


def _refuse_rival(engine: Engine) -> None:
    for other in _engines:
        if other is not engine and other.is_local and engine.is_local and other.is_running:
            raise EngineError(
                f"{other.spec} is running, and a process has one engine: use the same arguments, "
                f"or call trimetric.close_engine() before asking for {engine.spec}"
            )
