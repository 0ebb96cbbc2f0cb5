"""Makes the HTTP requests to a pool, and remembers a pool that has stopped answering."""

import json
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import urllib3
from pydantic import BaseModel, SecretStr
from urllib3.exceptions import HTTPError, ProtocolError

from trimetric.errors import BudgetError, PoolUnavailableError
from trimetric.remote.protocol import Refusal

CONNECT_S = 1.0
_CONNECTIONS = 64
_PROBE_EVERY_S = 1.0
_FORGET_AFTER_S = 60  # without a request for a pool that is down, after which it is no longer probed


@dataclass(slots=True)
class _Outage:
    reason: str
    last_wanted: float


_outages: dict[str, _Outage] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_outages.clear)  # a child has none of the threads that end them


def ask[Answer: BaseModel](
    url: str, token: SecretStr | None, timeout_s: float, path: str, body: object, kind: type[Answer]
) -> Answer:
    """Raise `PoolUnavailableError` for anything that is not the caller's fault."""
    url = url.rstrip("/")
    if outage := _outages.get(url):
        outage.last_wanted = time.monotonic()
        raise PoolUnavailableError(outage.reason)
    try:
        response = _send(f"{url}/v1/{path}", token, timeout_s, json.dumps(body).encode() if body else None)
    except HTTPError as error:
        reason = f"the pool could not be reached ({type(error).__name__})"
        if _took_a_wait(error):
            _begin_outage(url, reason)
        raise PoolUnavailableError(reason) from None
    try:
        if response.status == 200:
            return kind.model_validate(json.loads(response.data))
        refusal = Refusal.model_validate_json(response.data) if response.status in (401, 403, 422) else None
    except ValueError:
        refusal = None
    if refusal:
        raise BudgetError(*refusal.budget) if refusal.budget else ValueError(refusal.detail)
    raise PoolUnavailableError(
        "the pool shed the request" if response.status == 503 else f"the pool gave no result (status {response.status})"
    )


def _send(url: str, token: SecretStr | None, timeout_s: float, data: bytes | None) -> urllib3.BaseHTTPResponse:
    """Only a broken connection gets a second try. After a timeout or a 503, that would add to the pool's load."""
    authorization = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}

    def attempt() -> urllib3.BaseHTTPResponse:
        return _connections(os.getpid()).request(
            "POST" if data else "GET",
            url,
            body=data,
            headers={"Content-Type": "application/json"} | authorization,
            timeout=urllib3.Timeout(connect=min(CONNECT_S, timeout_s), total=timeout_s),
            redirect=False,
        )

    try:
        response = attempt()
    except ProtocolError as error:
        if _took_a_wait(error):
            raise
        return attempt()
    return attempt() if response.status == 502 else response  # that is a proxy's word for a broken connection


def _took_a_wait(error: HTTPError) -> bool:
    """A connection that is refused or reset costs no time, so such a pool is simply asked again next time."""
    return not any(isinstance(cause, ConnectionError) for cause in (error.__cause__, *error.args))


def _begin_outage(url: str, reason: str) -> None:
    outage = _Outage(reason, time.monotonic())
    if _outages.setdefault(url, outage) is outage:
        threading.Thread(target=_probe, args=(url, outage), name="trimetric-probe", daemon=True).start()


def _probe(url: str, outage: _Outage) -> None:
    """End the outage as soon as the pool is healthy, which is at once if it was only slow with one request."""
    while time.monotonic() - outage.last_wanted < _FORGET_AFTER_S:
        with suppress(HTTPError):
            if _send(f"{url}/healthz", None, CONNECT_S, None).status == 200:
                break
        time.sleep(_PROBE_EVERY_S)
    del _outages[url]


@lru_cache(maxsize=1)
def _connections(_process: int) -> urllib3.PoolManager:
    """A forked child must not share its parent's sockets."""
    return urllib3.PoolManager(maxsize=_CONNECTIONS, retries=False)
