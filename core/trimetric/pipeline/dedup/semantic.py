"""Finds chunks that restate a higher-ranked one. Cheap tests pick the pairs, and models read only what differs.

Embeddings find each sentence's counterpart, but cannot judge it: "north quay" and "south quay" are closer than most
paraphrases. So an entailment model has the last word.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from trimetric.pipeline.dedup.verbatim import Duplicates, by_rank
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.matches import Matches
from trimetric.text import cl100k
from trimetric.text.languages import CONDITION, NEGATION, is_english
from trimetric.text.units import PROSE

_SKETCH = 8  # a chunk's smallest word hashes; near copies share some of them
_MIN_SKETCH_OVERLAP = 2
_MAX_HOLDERS = 8  # earlier chunks compared for each hash, which keeps the search linear
_MAX_PAIRS = 100
_MIN_SHARED_WORDS = 0.4  # Jaccard
_NAME_OR_NUMBER = re.compile(r"[-+$€£¥]?\b\w*\d[\w.,:/%-]*(?<![.,:])|\b[A-Z]\w*")

# Whether each sentence follows from one of its possible counterparts.
Judge = Callable[[dict[str, list[str]]], bool]


def merge_restatements(
    parsed: ParsedRequest, matches: Matches, duplicates: Duplicates, judge: Judge, tokens: int
) -> None:
    """Add to `duplicates`, giving the judge at most this many tokens to read."""
    for kept, copy in islice(_candidates(parsed, duplicates), _MAX_PAIRS):
        if copy in duplicates.copies or kept in duplicates.copies:
            continue
        originals, restated = _differences(parsed, kept, copy)
        needed = 2 * sum(restated.values())
        if needed > tokens or not _asked(parsed, matches, copy) <= _asked(parsed, matches, kept):
            continue
        by_facts: dict[frozenset[str], list[str]] = {}
        for text in originals if restated else ():
            by_facts.setdefault(_facts(text), []).append(text)
        counterparts = {text: by_facts.get(_facts(text), []) for text in restated}
        needed = sum(restated.values()) + sum(originals[text] for text in set().union(*counterparts.values()))
        if all(counterparts.values()) and needed <= tokens:
            tokens -= needed
            if not counterparts or judge(counterparts):
                duplicates.copies[copy] = kept
                duplicates.redundant[parsed.firsts[copy] : parsed.firsts[copy + 1]] = True


def _candidates(parsed: ParsedRequest, duplicates: Duplicates) -> Iterator[tuple[int, int]]:
    """Pairs of English prose chunks with many words in common, the higher-ranked first."""
    holders: dict[int, list[int]] = {}
    vocabularies: dict[int, set[int]] = {}
    for chunk in by_rank(parsed.request):
        units = slice(parsed.firsts[chunk], parsed.firsts[chunk + 1])
        if duplicates.redundant[units].any() or parsed.kinds[units].strip(PROSE):
            continue
        vocabulary = vocabularies[chunk] = set(parsed.measured.chunk_words[chunk].roots.tolist())
        sketch = sorted(vocabulary)[:_SKETCH]
        sharing = [other for word in sketch for other in holders.get(word, ())]
        for other in dict.fromkeys(sharing) if chunk not in parsed.request.pinned else ():
            if (
                sharing.count(other) >= _MIN_SKETCH_OVERLAP
                and _overlap(vocabulary, vocabularies[other]) >= _MIN_SHARED_WORDS
                and parsed.labels[chunk] == parsed.labels[other]
                and not parsed.protected[units].any()
                and is_english(parsed.request.chunks[chunk])
            ):
                yield other, chunk
        for word in sketch:
            if len(holders.setdefault(word, [])) < _MAX_HOLDERS:
                holders[word].append(chunk)


def _overlap(first: set[int], second: set[int]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)


def _differences(parsed: ParsedRequest, kept: int, copy: int) -> tuple[dict[str, int], dict[str, int]]:
    """Each chunk's sentences that the other lacks, with their tokens."""
    ours, theirs = (
        {" ".join(parsed.text(unit).split()): parsed.costs[unit] for unit in parsed.units_of(chunk)}
        for chunk in (kept, copy)
    )
    return {text: ours[text] for text in ours if text not in theirs}, {t: theirs[t] for t in theirs if t not in ours}


def _asked(parsed: ParsedRequest, matches: Matches, chunk: int) -> set[int]:
    """The query's terms in a chunk. The copy that uses the question's own words is the one that gets found."""
    return set(matches.counts[:, parsed.firsts[chunk] : parsed.firsts[chunk + 1]].nonzero()[0].tolist())


def _facts(sentence: str) -> frozenset[str]:
    """What must agree before meaning is compared: names, numbers, negations and conditions."""
    values = (match for match in _NAME_OR_NUMBER.finditer(sentence) if match.start() or not _is_common(match[0]))
    qualifiers = (match for pattern in (NEGATION, CONDITION) for match in pattern.finditer(sentence))
    return frozenset(match[0].lower() for match in (*values, *qualifiers))


def _is_common(word: str) -> bool:
    """A sentence's first word has a capital either way; a common word is one token in lower case."""
    return word.isalpha() and cl100k.count_each([" " + word.lower()]) == [1]
