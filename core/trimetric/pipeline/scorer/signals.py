"""The ways in which one unit, taken alone, can match the query."""

import numpy as np
from numpy.typing import NDArray

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.matches import Matches
from trimetric.pipeline.scorer.query import MAX_TERMS
from trimetric.text.words import Flags, Floats

_PHRASE_GAP = 3  # words from one of the query's terms to the next
_GENERATIONS = 3  # a row's part of the table, its header, and the caption
_BITS = np.uint64(1) << np.arange(MAX_TERMS, dtype=np.uint64)[:, None]


def as_bits(present: Flags) -> NDArray[np.uint64]:
    """For each unit, one number with a bit for each term that it has."""
    words: NDArray[np.uint64] = np.bitwise_or.reduce(_BITS[: len(present)] * present, axis=0)
    return words


def inherited(parsed: ParsedRequest, present: Flags) -> Flags:
    """For each term, the units whose headings, parents or introductions have it."""
    own, above = as_bits(present), np.zeros(parsed.size, np.uint64)
    children, parents = parsed.parents
    for _ in range(_GENERATIONS):
        np.bitwise_or.at(above, children, (own | above)[parents])
    inherits: Flags = (above & _BITS[: len(present)]) != 0
    return inherits


def phrases(parsed: ParsedRequest, matches: Matches) -> Floats:
    """The weight of the terms that follow one another in the unit as they do in the query."""
    order = matches.hit_words.argsort(kind="stable")
    words, terms = matches.hit_words[order], matches.hit_terms[order]
    follows = ((words[1:] - words[:-1] <= _PHRASE_GAP) & (terms[1:] - terms[:-1] == 1)).nonzero()[0]
    found = np.zeros(matches.counts.shape, np.bool_)
    for pair in (follows, follows + 1):
        found[terms[pair], parsed.word_units[words[follows]]] = True
    return weighed(matches.weights, found)


def weighed(weights: Floats, matrix: Floats | Flags) -> Floats:
    """The rows' weighted sum. einsum stays out of BLAS, whose rounding can vary with the number of threads."""
    total: Floats = np.einsum("t,tu->u", weights, matrix)
    return total
