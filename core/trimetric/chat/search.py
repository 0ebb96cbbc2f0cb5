"""BM25 over texts that arrive one after another, so that a conversation is indexed once for all its questions."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from trimetric.pipeline.scorer.bm25 import K1, B
from trimetric.pipeline.scorer.query import stemmer_for
from trimetric.text.languages import stop_words_among
from trimetric.text.words import Flags, Floats, Ints, read_words

_MOST_TERMS = 200  # of a query, the rarest first; a pasted page would otherwise make each search slow


class Hits(NamedTuple):
    terms: Ints  # those of the query that some text has
    weights: Floats  # their inverse frequencies
    has: Flags  # by term and text
    scores: Floats  # of each text
    found: float  # the share of the query's terms that some text has


def _no_ints() -> Ints:
    return np.zeros(0, np.intp)


@dataclass(frozen=True, slots=True)
class Index:
    terms: Ints = field(default_factory=_no_ints)  # in order, each once for every text that has it
    holders: Ints = field(default_factory=_no_ints)  # that text
    lengths: Ints = field(default_factory=_no_ints)  # of each text, in distinct terms

    def __len__(self) -> int:
        return len(self.lengths)

    def extended(self, texts: list[str]) -> "Index":
        words = read_words("\n\n".join(texts))
        _, firsts, kinds = np.unique(words.hashes, return_index=True, return_inverse=True)
        vocabulary, ranks = np.unique(_terms(words.spelled(firsts)), return_inverse=True)
        holders = np.searchsorted(list(accumulate(len(text) + 2 for text in texts)), words.offsets, "right")
        ranks, holders = np.divmod(np.unique(ranks[kinds] * len(texts) + holders), len(texts))
        places = self.terms.searchsorted(vocabulary[ranks], "right")
        return Index(
            np.insert(self.terms, places, vocabulary[ranks]),
            np.insert(self.holders, places, holders + len(self)),
            np.concatenate((self.lengths, np.bincount(holders, minlength=len(texts)))),
        )

    def search(self, query: str, stop: int, most_holders: float = math.inf) -> Hits:
        """Among the texts before `stop`, as if no later one had arrived."""
        words = set(read_words(query).spelled())
        wanted = np.array(list(dict.fromkeys(_terms(sorted(words - stop_words_among(words))).tolist())), np.intp)
        spans = zip(self.terms.searchsorted(wanted).tolist(), self.terms.searchsorted(wanted, "right"), strict=True)
        holders = [(own := self.holders[first:last])[: own.searchsorted(stop)] for first, last in spans]
        present = [at for at, own in enumerate(holders) if 0 < len(own) <= most_holders]
        rarest = sorted(present, key=lambda at: len(holders[at]))[:_MOST_TERMS]
        has = np.zeros((len(rarest), stop), np.bool_)
        for row, at in enumerate(rarest):
            has[row, holders[at]] = True
        weights, lengths = np.log((stop + 1) / has.sum(axis=1)), self.lengths[:stop]
        relative_lengths = lengths * stop / max(int(lengths.sum()), 1)
        scores = weighed(weights, has) * (K1 + 1) / (1 + K1 * (1 - B + B * relative_lengths))
        return Hits(wanted[rarest], weights, has, scores, len(present) / max(len(wanted), 1))

    def novelty(self) -> Floats:
        """For each text, the share of its terms that no other has."""
        is_only = (np.diff(self.terms, prepend=0) != 0) & (np.diff(self.terms, append=0) != 0)
        return np.bincount(self.holders[is_only], minlength=len(self)) / np.maximum(self.lengths, 1)


def weighed(weights: Floats, has: Flags) -> Floats:
    """The weight of the terms that each text has. A matrix product would round differently on different machines."""
    terms, texts = has.nonzero()
    return np.bincount(texts, weights[terms], has.shape[1]).astype(np.float64)


def _terms(words: list[str]) -> Ints:
    """A number for each word's stem. Latin words get English stems, since later texts may be in any language."""
    by_script: dict[int, list[int]] = defaultdict(list)
    for at, word in enumerate(words):
        by_script[ord(word[0]) >> 4 if word[0] > "z" else 0].append(at)
    terms = np.zeros(len(words), np.intp)
    for places in by_script.values():
        own = [words[at] for at in places]
        terms[places] = list(map(hash, stemmer_for(own[0], "en").stemWords(own)))
    return terms
