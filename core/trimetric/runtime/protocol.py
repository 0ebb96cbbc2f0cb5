"""What a user's own reranker has to offer."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable


@runtime_checkable
class Scorer(Protocol):
    """Anything like sentence-transformers' `CrossEncoder`."""

    def predict(self, pairs: list[tuple[str, str]], /) -> Iterable[float]:
        """A score for each (query, passage), on any scale, higher for better."""
