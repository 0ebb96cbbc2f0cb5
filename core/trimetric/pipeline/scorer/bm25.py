"""BM25+ with no bonus (Lv and Zhai, 2011), whose weight, unlike Okapi's, stays positive for common terms."""

from collections.abc import Sequence

import numpy as np

from trimetric.text.words import Floats, Ints

K1 = 1.2
B = 0.5  # less length damping than the usual 0.75: the pruner already charges for length


def bm25(hit_groups: Ints, hit_terms: Ints, lengths: Floats, emphasis: Sequence[float]) -> Floats:
    """Each group's score, given the group and the term of every match, and every group's length in words."""
    shape = len(emphasis), len(lengths)
    return bm25_of_counts(
        np.bincount(hit_terms * shape[1] + hit_groups, minlength=shape[0] * shape[1]).reshape(shape), lengths, emphasis
    )


def bm25_of_counts(counts: Ints, lengths: Floats, emphasis: Sequence[float]) -> Floats:
    """The same, from a matrix with a row for each term and a column for each group."""
    terms, groups = counts.nonzero()
    frequency = counts[terms, groups]
    weights = np.log((len(lengths) + 1) / np.maximum(np.bincount(terms, minlength=len(counts)), 1)) * emphasis
    damping = K1 * (1 - B + B * len(lengths) / lengths.sum() * lengths[groups])
    gains = weights[terms] * frequency * (K1 + 1) / (frequency + damping)
    return np.bincount(groups, gains, len(lengths)).astype(np.float64, copy=False)
