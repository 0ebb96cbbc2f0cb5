"""What people do without Trimetric to make a context fit a budget."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from trimetric.models.inference import Reranker
from trimetric.text.tokens import SEPARATOR, Count

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

# About 128 tokens of English, as in the benchmarks. A passage ends at a space if there is one in its second half.
_PASSAGE = re.compile(r".{300,600}(?:\s|\Z)|.{1,600}", re.DOTALL)


@dataclass(frozen=True)
class Baselines:
    """The baselines for one row. Of a conversation they prefer the newest messages, as chat programs do."""

    chunks: Sequence[str]
    is_conversation: bool
    budget: int
    count: Count

    def truncated(self) -> str:
        return self._cut(SEPARATOR.join(self.chunks))

    def top_chunks(self) -> str:
        """The file is taken to list a row's chunks as the retriever returned them, best first."""
        order = range(len(self.chunks))
        return self._whole(self.chunks, order[::-1] if self.is_conversation else order)

    def reranked(self, reranker: Reranker, question: str) -> str:
        passages = self.chunks if len(self.chunks) > 1 else _PASSAGE.findall(self.chunks[0])
        scores = list(reranker.predict([(question, passage) for passage in passages]))
        return self._whole(passages, sorted(range(len(passages)), key=lambda index: -scores[index]))

    def _whole(self, chunks: Sequence[str], order: Sequence[int]) -> str:
        """Take each chunk that still fits. If the best one is too long by itself, it is cut instead."""
        if self.count(chunks[order[0]]) > self.budget:
            return self._cut(chunks[order[0]])
        taken, room = [order[0]], self.budget - self.count(chunks[order[0]])
        for index in order[1:]:
            if (cost := self.count(chunks[index] + SEPARATOR)) <= room:
                taken.append(index)
                room -= cost
        return SEPARATOR.join(chunks[index] for index in sorted(taken))

    def _cut(self, text: str) -> str:
        def part(length: int) -> str:
            return text[len(text) - length :] if self.is_conversation else text[:length]

        lengths = range(1, len(text) + 1)
        return part(bisect_right(lengths, self.budget, key=lambda length: self.count(part(length))))
