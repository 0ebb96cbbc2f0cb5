"""Runs the sentence-level models on text. Answers are cached by content."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from trimetric.cache import Cache
from trimetric.models.backends import Backend, Output, Tokens
from trimetric.text.tokens import without_surrogates


@runtime_checkable
class Reranker(Protocol):
    """A reranker is anything with this method, such as sentence-transformers' `CrossEncoder`."""

    def predict(self, pairs: list[tuple[str, str]], /) -> Iterable[float]:
        """Return a score for each (query, passage), on any scale, higher for better."""


MAX_TOKENS = 256


@dataclass(frozen=True, slots=True)
class _Answer:
    output: Output

    @property
    def nbytes(self) -> int:
        return self.output.nbytes + 400


@dataclass(frozen=True, slots=True)
class CachedModel:
    backend: Backend
    cache: Cache

    def predict(self, pairs: list[tuple[str, str]], /) -> list[float]:
        return [float(answer.output[0]) for answer in self.cache.get_many(self.backend, pairs, self._run)]

    def embed(self, texts: list[str]) -> Output:
        answers = self.cache.get_many(self.backend, [(text,) for text in texts], self._run)
        return np.stack([answer.output for answer in answers])

    def _run(self, inputs: Sequence[tuple[str, ...]]) -> list[_Answer]:
        outputs = self.backend.run([self._tokens(texts) for texts in inputs])
        return list(map(_Answer, outputs))

    def _tokens(self, texts: tuple[str, ...]) -> Tokens:
        second = without_surrogates(texts[1]) if len(texts) > 1 else None
        encoding = self.backend.tokenizer.encode(without_surrogates(texts[0]), second)
        ids, segments = encoding.ids, encoding.type_ids
        return ids[:-1][: MAX_TOKENS - 1] + ids[-1:], segments[:-1][: MAX_TOKENS - 1] + segments[-1:]
