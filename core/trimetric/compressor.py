"""The entry point for plain text."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import ConfigDict

from trimetric import dispatch
from trimetric.chat.fitting import Job
from trimetric.chat.messages import edited, plain, read_messages
from trimetric.component import Component
from trimetric.request import make_request
from trimetric.result import ChatResult, Result

Chunks = str | Iterable[str]


class Compressor(Component):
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
        return dispatch.compress(self, make_request(chunks, query, scores, pinned))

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
        assembly, report = dispatch.fit(self, turns, Job(tools))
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
