"""Units as bags of weighted terms, for comparing them with each other instead of with the query."""

import numpy as np

from trimetric.context import Context
from trimetric.text.words import Floats


class TermSpace:
    def __init__(self, context: Context) -> None:
        self._size = context.size
        self._units = context.word_units
        _, self.terms, self.counts = np.unique(context.words.roots, return_inverse=True, return_counts=True)
        self.rarity: Floats = np.log1p(context.size / self.counts) / np.log1p(context.size)
        self.lengths: Floats = np.bincount(self._units, minlength=self._size) + 1.0

    def per_unit(self, word_values: Floats) -> Floats:
        return np.bincount(self._units, word_values, self._size).astype(np.float64, copy=False)

    def per_term(self, word_values: Floats) -> Floats:
        return np.bincount(self.terms, word_values, len(self.counts)).astype(np.float64, copy=False)

    def total(self, term_values: Floats) -> Floats:
        """Each unit's sum over its words."""
        return self.per_unit(term_values.take(self.terms))

    def centrality(self) -> Floats:
        """How much of a unit is about what recurs: terms that are repeated but not everywhere."""
        return self.total(np.log(self.counts) * self.rarity**2) / np.sqrt(self.lengths)
