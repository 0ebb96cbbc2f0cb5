"""One call's input, checked against the types and limits before any work is done on it."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from numbers import Real

MAX_CHUNKS = 100_000
MAX_BYTES = 32 * 2**20

# A chunk's index and kept text → what the model will see of it.
Frame = Callable[[int, str], str]


@dataclass(frozen=True, slots=True)
class Request:
    chunks: tuple[str, ...]
    query: str
    scores: tuple[float, ...] | None = None
    pinned: frozenset[int] = frozenset()
    frame: Frame | None = None
    hints: tuple[str, ...] | None = None  # if given, every shortened chunk has a mark, and its first ends with its hint

    def shown(self, index: int, text: str) -> str:
        return self.frame(index, text) if self.frame else text


def make_request(
    chunks: str | Iterable[str],
    query: str | None = None,
    scores: Iterable[float] | None = None,
    pinned: Iterable[int] = (),
    frame: Frame | None = None,
) -> Request:
    texts = _texts(chunks)
    if not isinstance(query, str | None):
        raise TypeError(f"query must be a str or None, not {type(query).__name__}")
    query = (query or "").strip()
    check_size([*texts, query], len(texts), "chunks")
    upstream = None if scores is None else _scores(scores, len(texts))
    return Request(texts, query, upstream, as_indexes(pinned, len(texts), "chunk"), frame)


def _texts(chunks: str | Iterable[str]) -> tuple[str, ...]:
    if isinstance(chunks, str):
        return (chunks,)
    if isinstance(chunks, bytes | bytearray | Mapping | Set) or not isinstance(chunks, Iterable):
        raise TypeError(f"chunks must be a str or a sequence of str, not {type(chunks).__name__}")
    texts = tuple(chunks)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"chunks[{index}] must be a str, not {type(text).__name__}")
    return texts


def check_size(texts: list[str], count: int, noun: str) -> None:
    if count > MAX_CHUNKS:
        raise ValueError(f"{count:,} {noun} are more than the limit of {MAX_CHUNKS:,} a call")
    characters = sum(map(len, texts))
    if characters > MAX_BYTES or (
        characters * 4 > MAX_BYTES and sum(len(text.encode(errors="surrogatepass")) for text in texts) > MAX_BYTES
    ):
        raise ValueError(f"the text is larger than the limit of {MAX_BYTES // 2**20} MB a call")


def _scores(scores: Iterable[float], chunk_count: int) -> tuple[float, ...]:
    if not isinstance(scores, Iterable):
        raise TypeError(f"scores must be a sequence of numbers, not {type(scores).__name__}")
    values = tuple(scores)
    if len(values) != chunk_count:
        raise ValueError(f"scores has {len(values)} values for {chunk_count} chunks")
    for index, value in enumerate(values):
        if not isinstance(value, Real):
            raise TypeError(f"scores[{index}] must be a number, not {type(value).__name__}")
        if not math.isfinite(value):
            raise ValueError(f"scores[{index}] must be finite, not {value}")
    return tuple(map(float, values))


def as_indexes(pinned: Iterable[int], count: int, noun: str) -> frozenset[int]:
    try:
        given = list(pinned)
        if any(isinstance(each, bool) for each in given):  # a mask would be read as the indexes 0 and 1
            raise TypeError
        indexes = frozenset(map(operator.index, given))
    except TypeError:
        raise TypeError(f"pinned must be a sequence of {noun} indexes, such as [0, 2]") from None
    if stray := [index for index in indexes if not 0 <= index < count]:
        raise ValueError(f"pinned names {noun} {min(stray)}, but there are {count} {noun}s")
    return indexes
