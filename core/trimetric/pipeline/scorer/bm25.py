"""BM25 over units or groups of them, on `rank_bm25`."""

import numpy as np
from rank_bm25 import BM25Plus

from trimetric.text.words import Floats, Ints

K1 = 1.2
B = 0.5  # less length damping than the usual 0.75: the pruner already charges for length


def bm25(hit_groups: Ints, hit_terms: Ints, lengths: Floats, emphasis: list[float]) -> Floats:
    """Each group's score, given the group and the term of every match, and every group's length in words.

    Only the matches are indexed, and the index is then told the true sizes: the scores are the same as over the
    whole text. BM25+ with no bonus is used because Okapi's weight turns negative for common terms.
    """
    scores = np.zeros(len(lengths))
    matched: dict[int, list[int]] = {}
    for group, term in zip(hit_groups.tolist(), hit_terms.tolist(), strict=True):
        matched.setdefault(group, []).append(term)
    if matched:
        groups = list(matched)
        index = BM25Plus(list(matched.values()), k1=K1, b=B, delta=0)
        index.doc_len, index.avgdl = lengths[groups], lengths.mean()
        unmatched = np.log((len(lengths) + 1) / (len(groups) + 1))
        index.idf = {term: (idf + unmatched) * emphasis[term] for term, idf in index.idf.items()}
        scores[groups] = index.get_scores(sorted(index.idf))
    return scores
