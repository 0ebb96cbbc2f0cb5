"""A request's chunks, measured: enough to route on, so that Raw never pays for cutting them into units."""

from dataclasses import dataclass
from functools import cached_property, partial

from trimetric.cache import Cache
from trimetric.request import Request
from trimetric.router.signals import Tally, measure_signals, tally
from trimetric.text.passage import Passage, read_passage
from trimetric.text.protected import Patterns
from trimetric.text.tokens import SEPARATOR, Tokenizer
from trimetric.text.words import Words, read_words


@dataclass(frozen=True, slots=True)
class _Reading:
    words: Words
    tally: Tally

    @property
    def nbytes(self) -> int:
        return self.words.nbytes + self.tally.nbytes


class Source:
    def __init__(self, request: Request, tokenizer: Tokenizer, cache: Cache, protect: Patterns = ()) -> None:
        self.request = request
        self.protect = protect
        self.count = tokenizer.counter(cache)
        self.text = self._shown(range(len(request.chunks)))
        self.tokens = self.count(self.text) if request.chunks else 0
        readings = [cache.get(text, partial(_read, text)) for text in request.chunks]
        self.chunk_words = [reading.words for reading in readings]
        self.signals = measure_signals([reading.tally for reading in readings])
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

    @cached_property
    def pinned_tokens(self) -> int:
        return self.count(self._shown(sorted(self.request.pinned))) if self.request.pinned else 0

    def _shown(self, indexes: range | list[int]) -> str:
        return SEPARATOR.join([self.request.shown(index, self.request.chunks[index]) for index in indexes])


def _read(text: str) -> _Reading:
    words = read_words(text)
    return _Reading(words, tally(text, words))
