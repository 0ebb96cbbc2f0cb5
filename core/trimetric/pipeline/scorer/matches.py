"""Where the query's terms occur. The text is searched for them, so only the words found are ever stemmed."""

from dataclasses import dataclass

import numpy as np

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.query import Query, Term, parse_query, stemmer_for
from trimetric.text.units import NO_UNIT, Kind
from trimetric.text.words import Flags, Floats, Ints, Words

_MIN_LOOSE_NEEDLE = 4


@dataclass(frozen=True, slots=True)
class Matches:
    """The terms that occur in the context. Matrices have a row per term and a column per unit."""

    query: Query
    terms: list[Term]
    counts: Ints  # words with the term's stem
    related: Flags  # those, or a word that resembles or contains the term: "Mietkaution" for "Kaution"
    weights: Floats  # each term's inverse unit frequency times its emphasis; they sum to 1
    hit_words: Ints  # a matching word, and
    hit_terms: Ints  # its term
    found_share: float  # of the query's terms


def find_matches(parsed: ParsedRequest) -> Matches:
    query = parse_query(parsed.request.query)
    found = [(term, *_occurrences(parsed.words, term)) for term in query.terms]
    # A term that never occurs as itself is matched by its relatives.
    found = [(term, same or related, related) for term, same, related in found if related]
    hit_terms, hit_words = _pairs([same for _, same, _ in found])
    related_terms, related_words = _pairs([related for _, _, related in found])
    shape = (len(found), parsed.size)
    counts = np.bincount(hit_terms * parsed.size + parsed.word_units[hit_words], minlength=shape[0] * shape[1])
    counts = counts.reshape(shape)
    related = np.zeros(shape, np.bool_)
    related[related_terms, parsed.word_units[related_words]] = True
    weights = np.log((parsed.size + 1) / np.count_nonzero(counts, axis=1)) * [term.emphasis for term, _, _ in found]
    # "## Price" under "# Plan Willow" is about Willow too.
    for heading in (parsed.of_kind(Kind.HEADING) & (parsed.headings != NO_UNIT)).nonzero()[0]:
        counts[:, heading] = np.maximum(counts[:, heading], counts[:, parsed.headings[heading]])
        related[:, heading] |= related[:, parsed.headings[heading]]
    return Matches(
        query=query,
        terms=[term for term, _, _ in found],
        counts=counts,
        related=related,
        weights=weights / (weights.sum() or 1),
        hit_words=hit_words,
        hit_terms=hit_terms,
        found_share=len(found) / max(len(query.terms), 1),
    )


def _occurrences(words: Words, term: Term) -> tuple[list[int], list[int]]:
    """The words with this term's stem, and all the words related to it."""
    if not term.needle:
        exact: list[int] = (words.hashes == term.hash).nonzero()[0].tolist()
        return exact, exact
    positions = []
    find, position = words.folded.find, -1
    while (position := find(term.needle, position + 1)) >= 0:
        positions.append(position)
    if not positions:
        return [], []
    holders = words.starts.searchsorted(positions, "right") - 1
    related = list(dict.fromkeys(holders.tolist()))
    stems = stemmer_for(term.word).stemWords(words.spelled(np.array(related)))
    same = [word for word, stem in zip(related, stems, strict=True) if stem == term.stem]
    return same, related if len(term.needle) >= _MIN_LOOSE_NEEDLE else same


def _pairs(words_per_term: list[list[int]]) -> tuple[Ints, Ints]:
    terms = np.arange(len(words_per_term)).repeat([len(words) for words in words_per_term])
    return terms, np.array([word for words in words_per_term for word in words], np.intp)
