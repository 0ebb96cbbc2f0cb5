"""Sends requests to the pool at `url=`."""

import hashlib
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

from cachetools import LRUCache, cached
from pydantic import BaseModel, SecretStr

from trimetric.cache import ForkSafeLock
from trimetric.chat.assembly import Assembly
from trimetric.chat.blocks import as_json
from trimetric.chat.fitting import Fitted, Job
from trimetric.chat.turns import Turn
from trimetric.errors import PoolUnavailableError
from trimetric.pipeline.request import Request
from trimetric.remote.protocol import Compressed, CompressedMessages, Label, Offer, Options
from trimetric.remote.transport import CONNECT_S, ask
from trimetric.result import Result
from trimetric.settings import Settings
from trimetric.text import cl100k
from trimetric.text.tokens import SEPARATOR

_PLACEHOLDER = "\ue000text\ue000"


def _offer_key(url: str, token: SecretStr | None, *wanted: str | None) -> Hashable:
    """The cache keeps no token."""
    return url, token and hashlib.sha256(token.get_secret_value().encode()).digest(), wanted


@cached(LRUCache(64), key=_offer_key, lock=ForkSafeLock())
def _check_offer(url: str, token: SecretStr | None, profile: str, tokenizer: str | None) -> None:
    with suppress(PoolUnavailableError):
        offer = ask(url, token, CONNECT_S, "pool", None, Offer)
        offer.check(Options(profile=profile, tokenizer=tokenizer or cl100k.NAME))


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def check(self) -> None:
        """Refuse what cannot be sent, and what the pool does not run. A pool that is down is no error."""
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
        body = job.model_dump(mode="json", exclude={"tools"}) | {"turns": turns, "tools": list(map(as_json, job.tools))}
        answer = self._post("messages", body, CompressedMessages)
        return Fitted(Assembly(answer.turns, answer.origins), answer.report)

    def _post[Answer: BaseModel](self, path: str, body: dict[str, Any], kind: type[Answer]) -> Answer:
        settings = self._settings
        given = {name: getattr(settings, name) for name in Options.model_fields}
        options = Options(**given | {"tokenizer": settings.tokenizer or cl100k.NAME}).model_dump()
        return ask(settings.url or "", settings.token, settings.timeout_s, path, body | {"settings": options}, kind)


def _label(request: Request, index: int) -> Label:
    """A `render` function cannot be sent, but the text that it puts around a chunk can."""
    before, _, after = request.shown(index, _PLACEHOLDER).partition(_PLACEHOLDER)
    for strip in (False, True):
        label = Label(before=before, after=after, strip=strip)
        if all(label.around(text) == request.shown(index, text) for text in ("", " a ", request.chunks[index])):
            return label
    raise PoolUnavailableError("the pool cannot apply a render= that changes the text itself")
