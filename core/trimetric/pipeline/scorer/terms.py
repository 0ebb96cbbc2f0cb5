"""Units as bags of weighted terms, for comparing them with each other instead of with the query."""

import numpy as np

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.text.words import Flags, Floats, Hashes, Ints


class TermSpace:
    def __init__(self, parsed: ParsedRequest) -> None:
        self._size = parsed.size
        self._units = parsed.word_units
        self.terms = _numbered(parsed.words.roots)
        self.counts = np.bincount(self.terms)
        self.rarity: Floats = np.log1p(parsed.size / self.counts) / np.log1p(parsed.size)
        self.lengths: Floats = np.bincount(self._units, minlength=self._size).astype(np.float64) + 1

    def tally(self, words: Ints) -> Ints:
        """How many of these words each unit has."""
        return np.bincount(self._units[words], minlength=self._size)

    def total(self, term_values: Floats) -> Floats:
        """Each unit's sum over its words."""
        return np.bincount(self._units, term_values.take(self.terms), self._size).astype(np.float64, copy=False)

    def centrality(self) -> Floats:
        """How much of a unit is about what recurs: terms that are repeated but not everywhere."""
        return self.total(np.log(self.counts) * self.rarity**2) / np.sqrt(self.lengths)


def scaled(values: Floats) -> Floats:
    """As shares of the largest, along the last axis."""
    shares: Floats = values / np.maximum(values.max(axis=-1, keepdims=True), 1e-9)
    return shares


def best_in(values: Floats, opens_group: Flags) -> Floats:
    return np.maximum.reduceat(values, opens_group.nonzero()[0], axis=-1)


def _numbered(hashes: Hashes) -> Ints:
    """Equal hashes get equal numbers, from 0. Sorting each with its position in its low bits beats `np.unique`."""
    bits = np.uint64(len(hashes).bit_length())
    packed = np.sort(hashes >> bits << bits | np.arange(len(hashes), dtype=np.uint64))
    values = packed >> bits
    numbers = np.zeros(len(hashes), np.intp)
    numbers[(packed - (values << bits)).view(np.intp)[1:]] = (values[1:] != values[:-1]).cumsum()
    return numbers
