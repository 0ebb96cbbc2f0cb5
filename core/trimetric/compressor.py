"""The entry point. It runs each request here or on the pool, and publishes its report."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from pydantic import ConfigDict, model_validator

from trimetric import pipeline, telemetry
from trimetric.chat.blocks import read_turn, with_last_mark
from trimetric.chat.fitting import Fitted, Job, fit
from trimetric.chat.messages import Messages
from trimetric.chat.turns import Turn
from trimetric.errors import PoolUnavailableError
from trimetric.models.backends import Backend
from trimetric.models.loading import forget_failures
from trimetric.pipeline.network import networks
from trimetric.pipeline.paper import load_llmlingua
from trimetric.pipeline.request import Request, make_request
from trimetric.pipeline.scorer.query import parse_query
from trimetric.result import ChatResult, Result, publish
from trimetric.settings import Keywords, Settings
from trimetric.text.languages import language_of

if TYPE_CHECKING:
    from trimetric.remote.client import Pool

Chunks = str | Iterable[str]

logger = logging.getLogger("trimetric")


class BaseCompressor(Keywords):
    """What the compressor and the adapters can do besides compressing."""

    @model_validator(mode="after")
    def _check_pool(self) -> Self:
        if self.url:
            _pool(self.freeze()).check()
        return self

    def warm_up(self) -> Self:
        """Download, convert and load the models now, instead of in the first request that needs each.

        Models that failed to load before are tried again.
        """
        settings = self.freeze().without_pool() if self.url else self.freeze()  # only a pool's fallback runs here
        forget_failures()
        settings.active_tokenizer.count("ready")
        parse_query("ready")  # builds the tables for reading words
        language_of("ready")
        networks()
        models = replace(settings.models, waits_for_all=True)
        if settings.profile == "paper":
            load_llmlingua(models.names.get("encoder", ""))
        else:
            for role in models.names:
                if role != "encoder" or settings.allows_neural:
                    models.use(role, _run_once)
        return self


def _run_once(backend: Backend) -> None:
    encoding = backend.tokenizer.encode("ready")
    backend.run([(encoding.ids, encoding.type_ids)])


class Compressor(BaseCompressor):
    """Fits chunks into a token budget, keeping what the query needs.

    >>> Compressor(max_tokens=8).compress(["Otters sleep afloat.", "The fee is $3."], query="What is the fee?").text
    'The fee is $3.'
    """

    model_config = ConfigDict(frozen=True)

    def compress(
        self,
        chunks: Chunks,
        query: str | None = None,
        *,
        scores: Iterable[float] | None = None,
        pinned: Iterable[int] = (),
    ) -> Result:
        """`scores` are an upstream reranker's, higher for better. `pinned` are indexes of chunks to keep whole."""
        return run_chunks(self.freeze(), make_request(chunks, query, scores, pinned))

    async def acompress(
        self,
        chunks: Chunks,
        query: str | None = None,
        *,
        scores: Iterable[float] | None = None,
        pinned: Iterable[int] = (),
    ) -> Result:
        """Runs `compress` on a worker thread."""
        return await asyncio.to_thread(self.compress, chunks, query, scores=scores, pinned=pinned)

    def compress_messages(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        tools: Sequence[Any] = (),
        pinned: Iterable[int] = (),
        system: str | list[dict[str, Any]] | None = None,
        cache_control: Mapping[str, Any] | None = None,
    ) -> ChatResult:
        """Fits OpenAI's or Anthropic's messages, or Responses items, and returns them in the same shape.

        `pinned` are indexes of messages to keep. `tools`, `system` and `cache_control` are what the request carries
        beside its messages. They are counted or priced, and never changed.
        """
        given = Messages(messages, pinned)
        job = Job(tools=tools, system=read_turn("system", system, None, (), "", {}).text)
        fitted = run_messages(self.freeze(), with_last_mark(given.turns, cache_control), job)
        sent, origins = given.assembled(fitted.assembly)
        return ChatResult(sent, fitted.report, given.messages, origins)

    async def acompress_messages(self, messages: Sequence[Mapping[str, Any]], **options: Any) -> ChatResult:
        """Runs `compress_messages` on a worker thread."""
        return await asyncio.to_thread(self.compress_messages, messages, **options)

    def compress_many(self, requests: Iterable[tuple[Chunks, str | None]]) -> list[Result]:
        """One result for each `(chunks, query)`, in order."""
        results = []
        for position, request in enumerate(requests):
            if not (isinstance(request, tuple | list) and len(request) == 2):
                raise TypeError(f"requests[{position}] must be a (chunks, query) pair")
            results.append(self.compress(*request))
        return results


def run_chunks(settings: Settings, request: Request) -> Result:
    return _run("compress", settings, lambda own: pipeline.compress(own, request), lambda pool: pool.compress(request))


def run_messages(settings: Settings, turns: list[Turn], job: Job) -> Fitted:
    return _run("compress_messages", settings, lambda own: fit(own, turns, job), lambda pool: pool.fit(turns, job))


def _run[Output: (Result, Fitted)](
    operation: str, settings: Settings, here: Callable[[Settings], Output], there: Callable[["Pool"], Output]
) -> Output:
    started = time.time_ns()
    try:
        output = there(_pool(settings)) if settings.url else here(settings)
    except PoolUnavailableError as error:
        logger.warning("%s; compressing here by the Lexical route", error)
        output = here(settings.without_pool())
        output.report.fallbacks.insert(0, str(error))
    publish(output.report)
    telemetry.record(operation, output.report, started)
    return output


def _pool(settings: Settings) -> "Pool":
    from trimetric.remote.client import Pool  # slow to import, and most programs have no pool

    return Pool(settings)
