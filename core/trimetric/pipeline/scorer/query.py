"""The query as search terms, and what kind of answer it asks for."""

import math
import re
from collections import Counter
from dataclasses import dataclass

import Stemmer

from trimetric.text import cl100k
from trimetric.text.languages import stop_words_among
from trimetric.text.words import CAPITAL, DIGIT, LETTER, LOWER, ROOT_LENGTH, read_words

_MAX_QUERY = 4000  # characters; a longer query is read at both ends, where its question stands
MAX_TERMS = 64  # so that the terms of a unit fit in the bits of one number
_STEMMERS = (("\u0400", "greek"), ("\u0530", "russian"), ("\u0900", "arabic"))

_SUMMARY = re.compile(
    r"\b(?:summar(?:y|i[sz]e)|overview|tl;?dr|gist|recap|(?:main|key) (?:points|ideas|themes|takeaways)"
    r"|what(?: is|'s) (?:this|it|the \w+) about|zusammenfass\w*|resumen|résum(?:é|ez?))\b|总结|摘要|概括",
    re.IGNORECASE,
)
_ASKS_TIME = re.compile(r"\b(?:when|years?|date|wann|jahr|cuándo|año|quand|когда|году|متى|عام)\b|कब|何时|年|ปี|เมื่อ")
_ASKS_NUMBER = re.compile(
    r"\b(?:how (?:many|much|long|old|big|large|far|tall|high)|number|percent\w*|size|population|wie viele?|cuánt\w+"
    r"|combien|сколько|كم)\b|कितन|多少|几|กี่|เท่า"
)
_ASKS_HOW = re.compile(
    r"\b(?:how (?:do|does|can|could|should|would|to)|steps?|procedure|instructions|wie (?:kann|muss|mache)|cómo|comment"
    r"|como|как)\b|如何|怎么|どうやって"
)
_ASKS_NAME = re.compile(r"\b(?:who|whom|whose|where|name|wer|wo|quién|dónde|qui|кто|где)\b|कौन|谁|ใคร")


@dataclass(frozen=True, slots=True)
class Term:
    word: str
    hash: int
    stem: str
    needle: str  # what its other forms contain; empty for a term that only matches exactly
    is_entity: bool  # it is written with a capital or a digit
    emphasis: float  # how much the query is about it
    place: int  # among the query's terms, by first mention


@dataclass(frozen=True, slots=True)
class Query:
    terms: list[Term]
    language: str
    asks_time: bool
    asks_number: bool
    asks_name: bool
    asks_how: bool
    asks_summary: bool


def parse_query(query: str, language: str = "en") -> Query:
    """`language` is the ISO code by which words in the Latin script are stemmed."""
    query, summary_requests = _SUMMARY.subn(" ", _shortened(query))
    lowered = query.lower()
    return Query(
        terms=_terms(query, language),
        language=language,
        asks_time=bool(_ASKS_TIME.search(lowered)),
        asks_number=bool(_ASKS_NUMBER.search(lowered)),
        asks_name=bool(_ASKS_NAME.search(lowered)),
        asks_how=bool(_ASKS_HOW.search(lowered)),
        asks_summary=summary_requests > 0,
    )


def stemmer_for(word: str, language: str) -> Stemmer.Stemmer:
    """A new Snowball stemmer for the word's script: one instance must not be shared between threads."""
    name = language if word < "\u0370" else next((name for limit, name in _STEMMERS if word < limit), "hindi")
    try:
        return Stemmer.Stemmer(name, 0)
    except KeyError:  # Snowball does not have every language
        return Stemmer.Stemmer("en", 0)


def _shortened(query: str) -> str:
    return query if len(query) <= _MAX_QUERY else f"{query[: _MAX_QUERY // 2]} {query[-_MAX_QUERY // 2 :]}"


def _terms(query: str, language: str) -> list[Term]:
    words = read_words(query)
    spelled = words.spelled()
    stop_words = stop_words_among(spelled)
    has_case = not query.isupper() and not query.istitle()
    title_end = query.find("\n")  # the first line of a pasted text says what it is about
    terms: dict[str, Term] = {}
    mentions: Counter[str] = Counter()
    described = zip(spelled, words.hashes.tolist(), words.scripts.tolist(), words.shapes.tolist(), strict=True)
    for position, (word, word_hash, script, shape) in enumerate(described):
        named = shape == CAPITAL and position > 0 and has_case
        # "US" and the A of "plan A" only look like stop words.
        acronym = named and word != "i" and query[words.offsets[position] :][: len(word)].isupper()
        if (word in stop_words and not acronym) or " " in word:
            continue
        inflects = script == LETTER and len(word) > 2 and shape in (LOWER, CAPITAL) and word[-1] > "9"
        stem = stemmer_for(word, language).stemWord(word) if inflects else word
        needle = _needle(word, stem) if inflects else ""
        mentions[stem] += 1 + (int(words.offsets[position]) < title_end)
        is_entity = named or shape == DIGIT or (stem in terms and terms[stem].is_entity)
        emphasis = math.sqrt(mentions[stem]) * (_rarity(word) if inflects and not is_entity else 1)
        terms[stem] = Term(
            word, word_hash, stem, needle, is_entity, emphasis, terms[stem].place if stem in terms else len(terms)
        )
    strongest = sorted(terms.values(), key=lambda term: -term.emphasis)[:MAX_TERMS]
    return sorted(strongest, key=lambda term: term.place)


def _rarity(word: str) -> float:
    """From 0 to 1, in language at large. A BPE vocabulary is numbered from frequent to rare, so it is a word list."""
    first, *rest = cl100k.encode_default(" " + word)
    return 1.0 if rest else math.sqrt(math.log(max(first, 300) / 100, 1000))


def _needle(word: str, stem: str) -> str:
    # A stemmer may respell the last letter: study → studi.
    shared = stem if stem in word else stem[:-1]
    if len(shared) > 3 and shared[-1] in "eiy":  # close → closing, studies → study
        shared = shared[:-1]
    return shared[:ROOT_LENGTH] if len(shared) > 2 and shared in word else word[:ROOT_LENGTH]
