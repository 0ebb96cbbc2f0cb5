"""A request's chunks, measured: enough to route on, so that Raw never pays for cutting them into units."""

from functools import cached_property, partial

from trimetric.cache import Cache
from trimetric.request import Request
from trimetric.router.signals import measure_signals, tally
from trimetric.text.passage import Passage, read_passage
from trimetric.text.protected import Patterns
from trimetric.text.tokens import Counter, Tokenizer


class Source:
    def __init__(self, request: Request, tokenizer: Tokenizer, cache: Cache, protect: Patterns = ()) -> None:
        self.request = request
        self.protect = protect
        self.count = Counter(tokenizer, cache)
        self.count.learn(request.chunks)
        self.shown = [request.shown(index, text) for index, text in enumerate(request.chunks)]
        self.tokens = self.count.joined(self.shown)
        self.pinned_tokens = self.count.joined([self.shown[index] for index in sorted(request.pinned)])
        tallies = [cache.get(text, partial(tally, text)) for text in request.chunks]
        self.chunk_words = [each.words for each in tallies]
        self.signals = measure_signals(tallies)
        self._tokenizer = tokenizer
        self._cache = cache

    @cached_property
    def passages(self) -> list[Passage]:
        return [
            self._cache.get(
                (text, self._tokenizer, self.protect), partial(read_passage, text, words, self.count, self.protect)
            )
            for text, words in zip(self.request.chunks, self.chunk_words, strict=True)
        ]
