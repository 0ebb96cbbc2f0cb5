"""Token counting with tiktoken, a Hugging Face tokenizer or the user's own function."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from numbers import Integral
from pathlib import Path

import numpy as np
import tiktoken

from trimetric.cache import Cache, Memo
from trimetric.text import cl100k

Count = Callable[[str], int]

SEPARATOR = "\n\n"
_SURROGATE = re.compile("[\ud800-\udfff]")

# These encodings split text by a pattern before merging, and no match of it spans the point between a stop and a
# space, a line break and the next line's text, or a Han character and its stop. So the pieces' counts add up exactly.
_PIECEWISE_ENCODINGS = {"cl100k_base", "o200k_base", "o200k_harmony"}
_PIECE = re.compile(r"(?!\Z)。?(?:[^.?।…\n。]++|[.?।…](?! )|\n(?! *+[^\s/])|(?<![\u4e00-\u9fa5])。)*+[.?।…\n]?")
_PIECE_START = re.compile(r" *+[^\s/]")


@dataclass(frozen=True, slots=True)
class Tokenizer:
    count_each: Callable[[list[str]], list[int]]
    piecewise: bool = False

    def count(self, text: str) -> int:
        return self.count_each([text])[0]


@dataclass(frozen=True, slots=True)
class _Ruler:
    """The running token count along a text."""

    offsets: list[int]
    totals: list[int]

    @property
    def nbytes(self) -> int:
        return 80 * len(self.offsets) + 300


class Counter:
    """Counts exactly. Where the tokenizer allows, it encodes only the sentences that it has not met."""

    def __init__(self, tokenizer: Tokenizer, cache: Cache) -> None:
        self._tokenizer, self._cache = tokenizer, cache
        self._pieces = cache.memo(tokenizer.count) if tokenizer.piecewise else Memo(tokenizer.count)
        self._rulers: dict[str, _Ruler] = {}
        self._separated = Memo(self._count_separated)

    def __call__(self, text: str) -> int:
        return sum(map(self._pieces.__getitem__, _PIECE.findall(text) if self._tokenizer.piecewise else [text]))

    def learn(self, chunks: Sequence[str]) -> None:
        """Count chunks that are likely to come again, and cache the work."""
        if self._tokenizer.piecewise and (new := [text for text in chunks if text not in self._rulers]):
            rulers = self._cache.get_many(self._tokenizer, new, lambda unseen: list(map(self._measure, unseen)))
            self._rulers.update(zip(new, rulers, strict=True))
            self._separated.update(zip(new, [ruler.totals[-1] for ruler in rulers], strict=True))

    def joined(self, texts: list[str]) -> int:
        """The count of the texts joined by blank lines."""
        if texts and self._tokenizer.piecewise and all(map(_PIECE_START.match, texts[1:])):
            return sum(map(self._separated.__getitem__, texts[:-1])) + self(texts[-1])
        return self(SEPARATOR.join(texts)) if texts else 0

    def estimate(self, chunk: str, cuts: list[int]) -> list[int]:
        """The tokens from each cut to the next, and from the last to the following chunk."""
        cuts = [*cuts, len(chunk) + len(SEPARATOR)]
        if ruler := self._rulers.get(chunk):
            totals = np.interp(cuts, ruler.offsets, ruler.totals).tolist()
            return [round(after - before) or 1 for before, after in pairwise(totals)]
        return self._tokenizer.count_each([chunk[start:end] for start, end in pairwise(cuts)])

    def _count_separated(self, text: str) -> int:
        label, _, chunk = text.partition(SEPARATOR)  # how LlamaIndex shows a node
        if chunk in self._rulers and _PIECE_START.match(chunk):
            return self(label + SEPARATOR) + self._rulers[chunk].totals[-1]
        return self(text + SEPARATOR)

    def _measure(self, text: str) -> _Ruler:
        pieces = _PIECE.findall(text + SEPARATOR)
        counts = self._tokenizer.count_each(pieces)
        self._pieces.store(pieces, counts)
        return _Ruler([0, *accumulate(map(len, pieces))], [0, *accumulate(counts)])


@dataclass(frozen=True, slots=True, eq=False)
class _UserCount:
    """The user's function, checked. Equal by identity of the function, which need not be hashable."""

    function: Count

    def __call__(self, texts: list[str]) -> list[int]:
        counts = list(map(self.function, texts))
        if wrong := [count for count in counts if not isinstance(count, Integral)]:
            raise TypeError(f"tokenizer must return a token count (int), not {type(wrong[0]).__name__}")
        return list(map(int, counts))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _UserCount) and other.function is self.function

    def __hash__(self) -> int:
        return id(self.function)


def without_surrogates(text: str) -> str:
    """The text at the same length, in a form that libraries written in Rust accept."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def load_tokenizer(source: str | Count) -> Tokenizer:
    return Tokenizer(_UserCount(source)) if callable(source) else _load_named(source)


def is_encoding(name: str) -> bool:
    """Whether this names one of tiktoken's encodings. Asking tiktoken imports its plugins, so that comes second."""
    return name == cl100k.NAME or name in tiktoken.list_encoding_names()


@lru_cache(maxsize=16)
def _load_named(name: str) -> Tokenizer:
    try:
        return _load_tiktoken(name) if is_encoding(name) else _load_hugging_face(name)
    except Exception as error:  # both libraries raise plain Exception and their HTTP clients' own classes
        raise ValueError(
            f"tokenizer {name!r} could not be loaded; give a tiktoken encoding, a Hugging Face model or folder "
            f"with a tokenizer.json, or a counting function ({error})"
        ) from error


def _load_tiktoken(name: str) -> Tokenizer:
    if name == cl100k.NAME:
        cl100k.simplified()
        return Tokenizer(cl100k.count_each, piecewise=True)
    encode = tiktoken.get_encoding(name).encode_ordinary
    return Tokenizer(lambda texts: [len(encode(text)) for text in texts], piecewise=name in _PIECEWISE_ENCODINGS)


def _load_hugging_face(name: str) -> Tokenizer:
    import tokenizers

    if Path(name).is_dir():
        model = tokenizers.Tokenizer.from_file(str(Path(name, "tokenizer.json")))
    else:
        model = tokenizers.Tokenizer.from_pretrained(name)
    # A tokenizer.json may ask for both, and either would falsify the count.
    model.no_truncation()
    model.no_padding()
    return Tokenizer(
        lambda texts: [len(model.encode(without_surrogates(text), add_special_tokens=False)) for text in texts]
    )
