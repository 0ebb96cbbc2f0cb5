"""Where the query's terms occur. The text is searched for them, so only the words found are ever stemmed."""

import re
from dataclasses import dataclass

import numpy as np

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.query import Query, Term, parse_query, stemmer_for
from trimetric.pipeline.scorer.spelling import respelled
from trimetric.text.languages import english_share, language_of
from trimetric.text.units import Kind
from trimetric.text.words import Flags, Floats, Ints, Words

_MIN_LOOSE_NEEDLE = 4
_MAX_ENTITIES = 6
_LANGUAGE_SAMPLE = 1000  # characters
_ENGLISH_SHARE = 0.15  # English prose has a third or more of its stop words, and other languages under a tenth
_LATIN_WORD = re.compile("[a-zA-Z]{3}")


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

    @property
    def entities(self) -> list[int]:
        """The rows of the names and numbers that the query is about. A pasted text has too many to be about each."""
        rows = [row for row, term in enumerate(self.terms) if term.is_entity]
        return rows if len(rows) <= _MAX_ENTITIES else []


def find_matches(parsed: ParsedRequest) -> Matches:
    query = _query_for(parsed)
    found = [(term, *_occurrences(parsed.words, term, query.language)) for term in query.terms]
    # A term that never occurs as itself is matched by its relatives.
    found = [(term, same or related, related) for term, same, related in found if related]
    hit_terms, hit_words = _pairs([same for _, same, _ in found])
    related_terms, related_words = _pairs([related for _, _, related in found])
    shape = (len(found), parsed.size)
    counts = np.bincount(hit_terms * parsed.size + parsed.word_units[hit_words], minlength=shape[0] * shape[1])
    counts = counts.reshape(shape)
    related = np.zeros(shape, np.bool_)
    related[related_terms, parsed.word_units[related_words]] = True
    emphases = np.array([term.emphasis for term, _, _ in found])
    weights = np.log((parsed.size + 1) / np.count_nonzero(counts, axis=1)) * emphases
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


def _query_for(parsed: ParsedRequest) -> Query:
    """A query is too short to tell its language by, so the text's opening helps. English is known by its stop words."""
    query, opening = parsed.request.query, parsed.words.folded[:_LANGUAGE_SAMPLE]
    if not _LATIN_WORD.search(query):
        return parse_query(query)
    is_prose = parsed.kinds.count(Kind.SENTENCE) * 2 > parsed.size
    if is_prose and english_share(f"{query.lower()} {opening}".split()) < _ENGLISH_SHARE:
        language = language_of(f"{query} {parsed.request.chunks[0][:_LANGUAGE_SAMPLE]}")
        if language and language != "en":
            return parse_query(query, language)
    return parse_query(respelled(query, parsed.words))


def _occurrences(words: Words, term: Term, language: str) -> tuple[list[int], list[int]]:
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
    stems = stemmer_for(term.word, language).stemWords(words.spelled(np.array(related)))
    same = [word for word, stem in zip(related, stems, strict=True) if stem == term.stem]
    return same, related if len(term.needle) >= _MIN_LOOSE_NEEDLE else same


def _pairs(words_per_term: list[list[int]]) -> tuple[Ints, Ints]:
    terms = np.arange(len(words_per_term)).repeat([len(words) for words in words_per_term])
    return terms, np.array([word for words in words_per_term for word in words], np.intp)
