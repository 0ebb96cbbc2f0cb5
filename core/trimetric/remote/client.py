"""Sends requests to the pool at `url=`."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

import urllib3
from pydantic import BaseModel

from trimetric.chat.assembler import Assembly
from trimetric.chat.fitting import Fitted, Job
from trimetric.chat.messages import as_json, for_template, read_messages
from trimetric.chat.turns import Turn
from trimetric.errors import BudgetError, PoolUnavailableError
from trimetric.pipeline.request import Request
from trimetric.remote.protocol import Compressed, CompressedMessages, Label, Offer, Options, Refusal
from trimetric.result import Result
from trimetric.settings import Settings
from trimetric.text import cl100k
from trimetric.text.tokens import SEPARATOR

Answer = TypeVar("Answer", bound=BaseModel)

_CONNECT_S = 1.0
_CONNECTIONS = 64
_PLACEHOLDER = "\ue000text\ue000"


@lru_cache(maxsize=64)
def _check_offer(url: str, token: Any, profile: str, tokenizer: str | None) -> None:
    with suppress(PoolUnavailableError):
        offer = _ask(url, token, _CONNECT_S, "pool", None, Offer)
        offer.check(Options(profile=profile, tokenizer=tokenizer or cl100k.NAME))


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def check(self) -> None:
        """Refuses what cannot be sent, and what the pool does not run. A pool that is down is no error."""
        settings = self._settings
        local = {
            "engine": settings.engine,
            "protect": settings.protect,
            "tokenizer": callable(settings.tokenizer),
            "profile": not isinstance(settings.profile, str),
        } | {role: getattr(settings, role) for role in ("encoder", "reranker", "embedder")}
        if name := next((name for name, is_local in local.items() if is_local), None):
            raise ValueError(
                f"this {name} cannot be sent to a pool; set it where the pool is started, or leave out url"
            )
        _check_offer(settings.url, settings.token, settings.profile, settings.tokenizer)

    def compress(self, request: Request) -> Result:
        body = {
            "chunks": request.chunks,
            "query": request.query,
            "scores": request.scores,
            "pinned": sorted(request.pinned),
        }
        labels = (
            [_label(request, index).model_dump() for index in range(len(request.chunks))] if request.frame else None
        )
        answer = self._post("compress", body | {"labels": labels}, Compressed)
        if answer.text != SEPARATOR.join([request.shown(chunk.index, chunk.text) for chunk in answer.chunks]):
            raise PoolUnavailableError("the pool did not render the text as render= does")
        return Result(answer.text, answer.chunks, answer.report, request.chunks, request.query)

    def fit(self, turns: list[Turn], job: Job) -> Fitted:
        body = job.model_dump(mode="json", exclude={"tools"}) | {
            "messages": _described(turns),
            "pinned": [index for index, turn in enumerate(turns) if turn.is_pinned],
            "tools": list(map(as_json, job.tools)),
        }
        answer = self._post("messages", body, CompressedMessages)
        sent = [
            turn if origin is None else turns[origin]._replace(texts=turn.texts)
            for turn, origin in zip(read_messages(answer.messages), answer.origins, strict=True)
        ]
        return Fitted(Assembly(sent, answer.origins), answer.report)

    def _post(self, path: str, body: dict[str, Any], kind: type[Answer]) -> Answer:
        settings = self._settings
        given = {name: getattr(settings, name) for name in Options.model_fields}
        options = Options(**given | {"tokenizer": settings.tokenizer or cl100k.NAME}).model_dump()
        return _ask(settings.url or "", settings.token, settings.timeout_s, path, body | {"settings": options}, kind)


def _ask(url: str, token: Any, timeout_s: float, path: str, body: object, kind: type[Answer]) -> Answer:
    headers = {"Content-Type": "application/json"} | (
        {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
    )
    try:
        response = _connections(os.getpid()).request(
            "POST" if body else "GET",
            f"{url.rstrip('/')}/v1/{path}",
            body=json.dumps(body).encode() if body else None,
            headers=headers,
            timeout=urllib3.Timeout(connect=min(_CONNECT_S, timeout_s), read=timeout_s),
            redirect=False,
        )
    except urllib3.exceptions.HTTPError as error:
        cause = type(getattr(error, "reason", error)).__name__
        raise PoolUnavailableError(f"the pool could not be reached ({cause})") from None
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


@lru_cache(maxsize=1)
def _connections(_process: int) -> urllib3.PoolManager:
    """A forked child must not share its parent's sockets. A 503 is not tried again: that would add to the load."""
    retries = urllib3.Retry(
        total=2, read=1, allowed_methods=None, status_forcelist=(500, 502, 504), backoff_factor=0.02,
        raise_on_status=False, respect_retry_after_header=False,
    )  # fmt: skip
    return urllib3.PoolManager(maxsize=_CONNECTIONS, retries=retries)


def _label(request: Request, index: int) -> Label:
    """A `render` function cannot be sent, but the text that it puts around a chunk can."""
    before, _, after = request.shown(index, _PLACEHOLDER).partition(_PLACEHOLDER)
    for strip in (False, True):
        label = Label(before=before, after=after, strip=strip)
        if all(label.around(text) == request.shown(index, text) for text in ("", " a ", request.chunks[index])):
            return label
    raise PoolUnavailableError("the pool cannot apply a render= that changes the text itself")


def _described(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    """Messages that read back as these turns. Images and the other fields stay here."""
    return [
        message
        | {"content": [*turn.texts, *[{"type": "media"}] * turn.has_media]}
        | ({"cache_control": None} if turn.has_breakpoint else {})
        for turn, message in zip(turns, for_template(turns), strict=True)
    ]
