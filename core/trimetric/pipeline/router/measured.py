"""A request's chunks, measured: enough to route on, so that Raw never pays for cutting them into units."""

from functools import cached_property

from trimetric.cache import Cache
from trimetric.pipeline.request import Request
from trimetric.pipeline.router.signals import MeasuredChunk, measure_chunk, measure_signals
from trimetric.result import Signals
from trimetric.text.parse.chunk import ParsedChunk, parse_chunk
from trimetric.text.protected import Patterns
from trimetric.text.tokens import Tokenizer


class MeasuredRequest:
    def __init__(self, request: Request, tokenizer: Tokenizer, cache: Cache, protect: Patterns = ()) -> None:
        self.request = request
        self.protect = protect
        self.count = tokenizer.count
        self.cache_hits = len(request.chunks)
        self._chunks = cache.get_many(measure_chunk, request.chunks, self._measure)
        self.chunk_words = [each.words for each in self._chunks]
        self.tokenizer = tokenizer
        self.cache = cache

    @cached_property
    def shown(self) -> list[str]:
        return [self.request.shown(index, text) for index, text in enumerate(self.request.chunks)]

    @cached_property
    def tokens(self) -> int:
        return self.tokenizer.joined(self.shown)

    @cached_property
    def pinned_tokens(self) -> int:
        return self.tokenizer.joined([self.shown[index] for index in sorted(self.request.pinned)])

    @cached_property
    def signals(self) -> Signals:
        return measure_signals(self._chunks)

    @cached_property
    def parsed_chunks(self) -> list[ParsedChunk]:
        return self.cache.get_many((self.tokenizer, self.protect), self.request.chunks, self._parse)

    def _measure(self, unseen: list[str]) -> list[MeasuredChunk]:
        self.cache_hits -= len(unseen)
        return list(map(measure_chunk, unseen))

    def _parse(self, unseen: list[str]) -> list[ParsedChunk]:
        words = dict(zip(self.request.chunks, self.chunk_words, strict=True))
        return [parse_chunk(text, words[text], self.count, self.protect) for text in unseen]
