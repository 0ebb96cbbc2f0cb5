"""Decides whether a request is let in, before its body costs anything."""

import asyncio
import hmac
import ipaddress
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trimetric.engines.credentials import fit_for_header

HEALTH = "/healthz"
RETRY_AFTER_S = 1
LARGE_BYTES = 2**18  # some 60,000 tokens. A larger body waits in a lane of its own.
_LARGE_BODIES = 2  # that lane holds the bytes of this many bodies of the largest size
_UPLOAD_S = 10  # or a stalled client would hold its place in the queue
_MIN_TOKEN = 16


@dataclass(frozen=True)
class Limits:
    token: str | None = field(default=None, repr=False)
    """Without one, only this machine is served."""
    queue: int = 64
    """One worker holds this many requests at a time."""
    max_body_bytes: int = 8 * 2**20

    def __post_init__(self) -> None:
        if self.token is not None and len(fit_for_header(self.token)) < _MIN_TOKEN:
            raise ValueError(f"the token must have at least {_MIN_TOKEN} ASCII characters")
        if min(self.queue, self.max_body_bytes) < 1:
            raise ValueError("the queue and the body limit must be at least 1")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address((host or "").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


class _RefusedError(Exception):
    def __init__(self, status: int, detail: str, headers: dict[str, str] | None = None) -> None:
        self.response = JSONResponse({"detail": detail}, status, headers)


class Gate:
    def __init__(self, app: ASGIApp, limits: Limits, on_refusal: Callable[[int], object]) -> None:
        self._app, self._limits, self._on_refusal = app, limits, on_refusal
        self._token = limits.token and fit_for_header(limits.token)
        self._held = self._large_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].removeprefix(scope.get("root_path", "")) == HEALTH:
            return await self._app(scope, receive, send)
        try:
            headers = Headers(scope=scope)
            self._authorise(scope, headers)
            await (
                self._admit(scope, headers, receive, send)
                if scope["method"] == "POST"
                else self._app(scope, receive, send)
            )
        except _RefusedError as refusal:
            self._on_refusal(refusal.response.status_code)
            await refusal.response(scope, receive, send)
        return None

    def _authorise(self, scope: Scope, headers: Headers) -> None:
        if token := self._token:
            if not hmac.compare_digest(headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
                raise _RefusedError(401, "the pool needs its token", {"WWW-Authenticate": "Bearer"})
        # The name is checked too, or a web page could reach the pool through a name of its own.
        elif not (is_loopback((scope.get("client") or [None])[0]) and is_loopback(_host_name(headers))):
            raise _RefusedError(403, "a pool with no token serves only its own machine, as localhost")

    async def _admit(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        length = headers.get("content-length", "")
        declared = int(length) if length.isdecimal() else 0
        self._check_size(declared)
        with self._holding(1, declared):
            if (body := await self._read(receive)) is None:
                return
            unread: list[Message] = [{"type": "http.request", "body": body}]

            async def replay() -> Message:
                return unread.pop() if unread else await receive()

            with self._holding(0, 0 if declared else len(body)):
                await self._app(scope, replay, send)

    @contextmanager
    def _holding(self, requests: int, size: int) -> Iterator[None]:
        large_bytes, limits = size if size > LARGE_BYTES else 0, self._limits
        is_lane_full = self._large_bytes + large_bytes > _LARGE_BODIES * limits.max_body_bytes
        if is_lane_full or self._held + requests > limits.queue:
            raise _RefusedError(503, "the pool is overloaded", {"Retry-After": str(RETRY_AFTER_S)})
        self._held += requests
        self._large_bytes += large_bytes
        try:
            yield
        finally:
            self._held -= requests
            self._large_bytes -= large_bytes

    def _check_size(self, size: int) -> None:
        if size > (limit := self._limits.max_body_bytes):
            raise _RefusedError(413, f"the body is over the pool's limit of {limit:,} bytes")

    async def _read(self, receive: Receive) -> bytes | None:
        """Return the body, or None if the client left before it was whole."""
        body = bytearray()
        try:
            async with asyncio.timeout(_UPLOAD_S):
                while (message := await receive())["type"] == "http.request":
                    body += message.get("body", b"")
                    self._check_size(len(body))
                    if not message.get("more_body"):
                        return bytes(body)
        except TimeoutError:
            raise _RefusedError(408, f"the body did not arrive within {_UPLOAD_S} seconds") from None
        return None


def _host_name(headers: Headers) -> str | None:
    try:
        return urlsplit(f"//{headers.get('host', '')}").hostname
    except ValueError:
        return None
