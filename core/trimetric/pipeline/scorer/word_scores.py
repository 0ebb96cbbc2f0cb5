"""LLMLingua-2's probability of keeping each piece of a text (arXiv 2403.12968), at its offsets in the source."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trimetric.cache import Cache
from trimetric.models.backends import Backend, Output
from trimetric.text.parse.sentences import STOPS
from trimetric.text.protected import Span
from trimetric.text.tokens import without_surrogates
from trimetric.text.words import Floats, Ints

_WINDOW = 126  # tokens, and the two special ones; attention and memory are bounded by it


@dataclass(frozen=True, slots=True)
class PieceScores:
    ends: Ints
    keep: Output

    @property
    def nbytes(self) -> int:
        return self.ends.nbytes + self.keep.nbytes + 400

    def of(self, words: list[Span]) -> Floats:
        """Each word's mean over its pieces. A word that the model's tokenizer ignores is kept."""
        owners = np.searchsorted([end for _, end in words[:-1]], self.ends)
        pieces = np.bincount(owners, minlength=len(words))
        return np.where(pieces, np.bincount(owners, self.keep, len(words)) / np.maximum(pieces, 1), 1.0)


def score_pieces(encoder: Backend, texts: list[str], cache: Cache) -> list[PieceScores]:
    """The model never sees the query, so the scores are cached by content."""
    return cache.get_many(encoder, texts, lambda unseen: _score(encoder, unseen))


def _score(encoder: Backend, texts: list[str]) -> list[PieceScores]:
    encodings = [encoder.tokenizer.encode(without_surrogates(text)) for text in texts]
    pieces = [(each.ids, [end for _, end in each.offsets[1:-1]]) for each in encodings]
    windows = [
        [[ids[0], *ids[1 + start : 1 + stop], ids[-1]] for start, stop in _windows(text, ends)]
        for text, (ids, ends) in zip(texts, pieces, strict=True)
    ]
    outputs = iter(encoder.run([(ids, [0] * len(ids)) for own in windows for ids in own]))
    return [
        PieceScores(np.array(ends, np.intp), np.concatenate([next(outputs)[1:-1] for _ in own]))
        for (_, ends), own in zip(pieces, windows, strict=True)
    ]


def _windows(text: str, ends: list[int]) -> Iterator[tuple[int, int]]:
    """Ranges of pieces, each ending with a sentence where it can."""
    start = 0
    while len(ends) - start > _WINDOW:
        limit = start + _WINDOW
        stop = next((at for at in range(limit, start + _WINDOW // 3, -1) if text[ends[at - 1] - 1] in STOPS), limit)
        yield start, stop
        start = stop
    yield start, len(ends)
