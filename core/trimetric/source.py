"""A request's chunks, measured: enough to route on, so that Raw never pays for cutting them into units."""

from functools import cached_property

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
        tallies = cache.get_many(tally, request.chunks, lambda unseen: list(map(tally, unseen)))
        self.chunk_words = [each.words for each in tallies]
        self.signals = measure_signals(tallies)
        self._tokenizer = tokenizer
        self.cache = cache

    @cached_property
    def passages(self) -> list[Passage]:
        words = dict(zip(self.request.chunks, self.chunk_words, strict=True))
        return self.cache.get_many(
            (self._tokenizer, self.protect),
            self.request.chunks,
            lambda unseen: [read_passage(text, words[text], self.count, self.protect) for text in unseen],
        )
