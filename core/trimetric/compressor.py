"""The entry point. It runs each request here or on the pool, and publishes its report."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import ConfigDict, model_validator

from trimetric import pipeline, telemetry
from trimetric.chat import fitting
from trimetric.chat.assembler import Assembly
from trimetric.chat.fitting import Job
from trimetric.chat.messages import edited, plain, read_messages
from trimetric.chat.turns import Turn
from trimetric.errors import PoolUnavailableError
from trimetric.models.backends import Backend
from trimetric.models.choice import ROLES, Models
from trimetric.models.loading import forget_failures
from trimetric.pipeline.paper import load_llmlingua
from trimetric.pipeline.request import Request, make_request
from trimetric.pipeline.scorer.query import parse_query
from trimetric.result import ChatReport, ChatResult, Report, Result, publish
from trimetric.settings import Settings


class BaseCompressor(Settings):
    @model_validator(mode="after")
    def _check_pool(self) -> Self:
        if self.url:
            pool_for(self).check()
        return self

    def warm_up(self) -> Self:
        """Download, convert and load the models now, instead of in the first request that needs each.

        Models that failed to load before are tried again.
        """
        if self.url:  # only the fallback runs here
            self.without_pool().warm_up()
            return self
        forget_failures()
        self.active_tokenizer.count("ready")
        parse_query("ready")  # builds the tables for reading words
        models = Models(self, self.active_profile)
        if self.profile == "paper":
            load_llmlingua(models.name("encoder") or "")
        else:
            for role in ROLES:
                if role != "encoder" or self.route in ("auto", "neural"):
                    models.use(role, _run_once)
        return self


def _run_once(backend: Backend) -> None:
    encoding = backend.tokenizer.encode("ready")
    backend.run([(encoding.ids, encoding.type_ids)])


Chunks = str | Iterable[str]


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
        return run_chunks(self, make_request(chunks, query, scores, pinned))

    async def acompress(
        self,
        chunks: Chunks,
        query: str | None = None,
        *,
        scores: Iterable[float] | None = None,
        pinned: Iterable[int] = (),
    ) -> Result:
        """`compress` on a worker thread."""
        return await asyncio.to_thread(self.compress, chunks, query, scores=scores, pinned=pinned)

    def compress_messages(
        self, messages: Sequence[Mapping[str, Any]], *, tools: Sequence[Any] = (), pinned: Iterable[int] = ()
    ) -> ChatResult:
        """For OpenAI-format messages. `tools` are schemas to count; `pinned` are indexes of messages to keep whole."""
        turns = read_messages(messages, pinned)
        assembly, report = run_messages(self, turns, Job(tools))
        return ChatResult(assembly.apply(turns, messages, edited, plain), report)

    async def acompress_messages(
        self, messages: Sequence[Mapping[str, Any]], *, tools: Sequence[Any] = (), pinned: Iterable[int] = ()
    ) -> ChatResult:
        """`compress_messages` on a worker thread."""
        return await asyncio.to_thread(self.compress_messages, messages, tools=tools, pinned=pinned)

    def compress_many(self, requests: Iterable[tuple[Chunks, str | None]]) -> list[Result]:
        """One result for each `(chunks, query)`, in order."""
        results = []
        for position, request in enumerate(requests):
            if not (isinstance(request, tuple | list) and len(request) == 2):
                raise TypeError(f"requests[{position}] must be a (chunks, query) pair")
            results.append(self.compress(*request))
        return results


if TYPE_CHECKING:
    from trimetric.remote.client import Pool

Output = TypeVar("Output")
Own = TypeVar("Own", bound=Report)

logger = logging.getLogger("trimetric")


def run_chunks(settings: Settings, request: Request) -> Result:
    def with_report(result: Result) -> tuple[Result, Report]:
        return result, result.report

    result, report = _run(
        "compress",
        settings,
        here=lambda own: with_report(pipeline.compress(own, request)),
        there=lambda pool: with_report(pool.compress(request)),
    )
    return result if report is result.report else replace(result, report=report)


def run_messages(settings: Settings, turns: list[Turn], job: Job) -> tuple[Assembly, ChatReport]:
    return _run(
        "compress_messages", settings, lambda own: fitting.fit(own, turns, job), lambda pool: pool.fit(turns, job)
    )


def pool_for(settings: Settings) -> "Pool":
    from trimetric.remote.client import Pool  # slow to import, and most programs have no pool

    return Pool(settings)


def _run(
    operation: str,
    settings: Settings,
    here: Callable[[Settings], tuple[Output, Own]],
    there: Callable[["Pool"], tuple[Output, Own]],
) -> tuple[Output, Own]:
    started = time.time_ns()
    try:
        output, report = there(pool_for(settings)) if settings.url else here(settings)
    except PoolUnavailableError as error:
        logger.warning("%s; compressing here by the Lexical route", error)
        output, report = here(settings.without_pool())
        report = replace(report, fallbacks=[str(error), *report.fallbacks])
    publish(report)
    telemetry.record(operation, report, started)
    return output, report
