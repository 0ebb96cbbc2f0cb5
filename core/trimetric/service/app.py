"""One stateless app, for uvicorn and for Ray Serve."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute

from trimetric.compressor import Compressor
from trimetric.models.loading import in_background
from trimetric.remote.protocol import (
    BatchBody,
    CompressBody,
    Compressed,
    CompressedMessages,
    MessagesBody,
    Offer,
    Refusal,
)
from trimetric.service.gate import HEALTH, LARGE_BYTES, Gate, Limits
from trimetric.service.lanes import ThreadLane, large_lane
from trimetric.service.metrics import CONTENT_TYPE, Metrics
from trimetric.service.worker import Reply, Worker, refusal

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_JSON = "application/json"
_CLIENT_GONE = 499  # nginx's code for it; only the metrics see it
_AUTO_WARM_UP_S = 120  # after which a pool under "auto" serves without the models that are still on their way


def _add_raw_route(app: FastAPI, operation: str, body: Any, result: Any, handle: Handler) -> None:
    """FastAPI describes the body, but leaves it to `handle`. It would otherwise validate it on the event loop."""

    class RawRoute(APIRoute):
        def get_route_handler(self) -> Handler:
            return handle

    def signature(body: body) -> None: ...

    app.router.add_api_route(
        f"/v1/{operation}",
        signature,
        name=operation,
        methods=["POST"],
        response_model=result,
        route_class_override=RawRoute,
    )


def create_app(compressor: Compressor | None = None, limits: Limits | None = None) -> FastAPI:
    """`compressor` has the pool's models and its default settings."""
    compressor, metrics = compressor or Compressor(), Metrics()
    worker = Worker(compressor)
    small, large = ThreadLane(worker), large_lane(compressor, worker)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with suppress(TimeoutError):
            async with asyncio.timeout(_AUTO_WARM_UP_S if compressor.profile == "auto" else None):
                await asyncio.wrap_future(in_background(compressor.warm_up))
        yield
        large.close()

    async def answer(operation: str, request: Request) -> Response:
        # A web page can post other types to a local port without asking first.
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _JSON:
            reply = refusal(422, f"the Content-Type must be {_JSON}")
        else:
            data = await request.body()
            lane = large if len(data) > LARGE_BYTES else small
            reply = await _while_wanted(request, lane.answer(operation, data))
        metrics.record(reply.readings)
        if reply.status >= _CLIENT_GONE:
            metrics.refused(reply.status)
        return Response(reply.body, reply.status, media_type=_JSON)

    refusals: dict[int | str, dict[str, Any]] = {
        status: {"model": Refusal} for status in (401, 403, 408, 413, 422, 500, 503)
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
    _add_raw_route(app, "compress", CompressBody, Compressed, partial(answer, "compress"))
    _add_raw_route(app, "messages", MessagesBody, CompressedMessages, partial(answer, "messages"))
    _add_raw_route(app, "batch", BatchBody, list[Compressed], partial(answer, "batch"))

    @app.get("/v1/pool")
    async def offer() -> Offer:
        return worker.offer

    @app.get(HEALTH)
    async def health() -> dict[str, str]:
        """Nothing is served before the warm-up, so this says ready as well as alive."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        return Response(metrics.text(), media_type=CONTENT_TYPE)

    return app


async def _while_wanted(request: Request, work: Coroutine[Any, Any, Reply]) -> Reply:
    """Cancel the work if the client leaves. After its body, that is the only thing that a request can receive."""
    reply, departure = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([reply, departure], return_when=asyncio.FIRST_COMPLETED)
        return reply.result() if reply.done() else refusal(_CLIENT_GONE, "the client has gone")
    finally:
        reply.cancel()
        departure.cancel()
