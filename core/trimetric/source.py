"""A request's chunks, measured: enough to route on, so that Raw never pays for cutting them into units."""

from functools import cached_property

from trimetric.cache import Cache
from trimetric.request import Request
from trimetric.router.signals import Signals, Tally, measure_signals, tally
from trimetric.text.passage import Passage, read_passage
from trimetric.text.protected import Patterns
from trimetric.text.tokens import Counter, Tokenizer


class Source:
    def __init__(self, request: Request, tokenizer: Tokenizer, cache: Cache, protect: Patterns = ()) -> None:
        self.request = request
        self.protect = protect
        self.count = Counter(tokenizer, cache)
        self.cache_hits = len(request.chunks)
        self._tallies = cache.get_many(tally, request.chunks, self._tally)
        self.chunk_words = [each.words for each in self._tallies]
        self._tokenizer = tokenizer
        self.cache = cache

    @cached_property
    def shown(self) -> list[str]:
        return [self.request.shown(index, text) for index, text in enumerate(self.request.chunks)]

    @cached_property
    def tokens(self) -> int:
        self.count.learn(self.request.chunks)
        return self.count.joined(self.shown)

    @cached_property
    def pinned_tokens(self) -> int:
        return self.count.joined([self.shown[index] for index in sorted(self.request.pinned)])

    @cached_property
    def signals(self) -> Signals:
        return measure_signals(self._tallies)

    @cached_property
    def passages(self) -> list[Passage]:
        return self.cache.get_many((self._tokenizer, self.protect), self.request.chunks, self._read)

    def _tally(self, unseen: list[str]) -> list[Tally]:
        self.cache_hits -= len(unseen)
        return list(map(tally, unseen))

    def _read(self, unseen: list[str]) -> list[Passage]:
        words = dict(zip(self.request.chunks, self.chunk_words, strict=True))
        self.count.learn(unseen)
        return [read_passage(text, words[text], self.count, self.protect) for text in unseen]
