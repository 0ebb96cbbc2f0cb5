"""One stateless app, for uvicorn and for Ray Serve."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from trimetric.chat.messages import edited, plain, read_messages
from trimetric.compressor import Compressor, run_chunks, run_messages
from trimetric.errors import BudgetError
from trimetric.remote.protocol import (
    BatchBody,
    CompressBody,
    Compressed,
    CompressedMessages,
    MessagesBody,
    Offer,
    Options,
    Refusal,
    Task,
)
from trimetric.service.gate import HEALTH, Gate, Limits
from trimetric.service.metrics import CONTENT_TYPE, Metrics
from trimetric.settings import Settings
from trimetric.stored import first_fault
from trimetric.text import cl100k


class Worker:
    """Turns bodies into calls of the compressor, and results into what JSON can hold."""

    def __init__(self, compressor: Compressor, metrics: Metrics) -> None:
        self._settings, self._metrics = compressor.freeze(), metrics
        tokenizer = [compressor.tokenizer] if isinstance(compressor.tokenizer, str) else []
        self.offer = Offer(
            version=version("trimetric"),
            profiles=list(dict.fromkeys(["auto", "lexical", self._settings.active_profile.name])),
            tokenizers=list(dict.fromkeys([cl100k.NAME, *tokenizer])),
        )

    def compress(self, body: CompressBody) -> dict[str, Any]:
        return self._compressed(self._configured(body.settings), body)

    def batch(self, body: BatchBody) -> list[dict[str, Any]]:
        settings = self._configured(body.settings)
        return [self._compressed(settings, task) for task in body.requests]

    def messages(self, body: MessagesBody) -> dict[str, Any]:
        turns = read_messages(body.messages, body.pinned)
        fitted = run_messages(self._configured(body.settings), turns, body)
        assembly, report = fitted.assembly, fitted.report
        self._metrics.record(report)
        return {
            "messages": assembly.apply(turns, body.messages, edited, plain),
            "origins": assembly.origins,
            "report": report,
        }

    def _compressed(self, settings: Settings, task: Task) -> dict[str, Any]:
        result = run_chunks(settings, task.request())
        self._metrics.record(result.report)
        return {"text": result.text, "chunks": result.chunks, "report": result.report}

    def _configured(self, options: Options) -> Settings:
        self.offer.check(options)
        given = {name: getattr(options, name) for name in options.model_fields_set}
        models = {role: given.pop(role, None) for role in ("encoder", "reranker", "embedder")}
        if given.pop("profile", None) == "lexical":
            given |= {"profile": "lexical"} | dict.fromkeys(models)
        given |= {role: False for role, choice in models.items() if choice is False}
        return self._settings.with_options(**given | {"cache": options.cache and self._settings.cache})


def create_app(compressor: Compressor | None = None, limits: Limits | None = None) -> FastAPI:
    """`compressor` has the pool's models and its default settings."""
    compressor, metrics = compressor or Compressor(), Metrics()
    worker = Worker(compressor, metrics)
    # One thread does the work, in order of arrival, and leaves the event loop free to turn requests away.
    thread = ThreadPoolExecutor(1, "trimetric-pool")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await asyncio.get_running_loop().run_in_executor(thread, compressor.warm_up)
        yield

    async def answer(work: Callable[[Any], object], body: object) -> Response:
        try:
            return _json(await asyncio.get_running_loop().run_in_executor(thread, work, body))
        except (TypeError, ValueError) as error:
            return _json({"detail": str(error), "budget": error.args if isinstance(error, BudgetError) else None}, 422)

    refusals: dict[int | str, dict[str, Any]] = {
        status: {"model": Refusal} for status in (400, 401, 403, 408, 413, 422, 503)
    }
    app = FastAPI(
        title="Trimetric",
        version=worker.offer.version,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses=refusals,
    )
    app.add_middleware(Gate, limits=limits or Limits(), on_refusal=metrics.refused)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        """FastAPI's own answer repeats the input."""
        return _json({"detail": first_fault(error.errors())}, 422)

    @app.post("/v1/compress", response_model=Compressed)
    async def compress(body: CompressBody) -> Response:
        return await answer(worker.compress, body)

    @app.post("/v1/messages", response_model=CompressedMessages)
    async def messages(body: MessagesBody) -> Response:
        return await answer(worker.messages, body)

    @app.post("/v1/batch", response_model=list[Compressed])
    async def batch(body: BatchBody) -> Response:
        return await answer(worker.batch, body)

    @app.get("/v1/pool")
    async def offer() -> Offer:
        return worker.offer

    @app.get(HEALTH)
    async def health() -> dict[str, str]:
        """Nothing is served until the models have loaded, so this says ready as well as alive."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        return Response(metrics.text(), media_type=CONTENT_TYPE)

    return app


def _json(content: object, status: int = 200) -> Response:
    """Python's own encoder, since it escapes the lone surrogates that others refuse."""
    text = json.dumps(
        content, default=lambda record: {name: getattr(record, name) for name in record.__dataclass_fields__}
    )
    return Response(text, status, media_type="application/json")
