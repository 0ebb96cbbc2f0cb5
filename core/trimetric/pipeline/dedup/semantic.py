"""Finds chunks that restate a higher-ranked one. Cheap tests pick the pairs, and models read only what differs.

Embeddings find each sentence's counterpart, but cannot judge it: "north quay" and "south quay" are closer than most
paraphrases. So an entailment model has the last word.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from trimetric.cache import Cache
from trimetric.models.backends import Backend
from trimetric.models.choice import Fallbacks, Models
from trimetric.models.inference import CachedModel
from trimetric.pipeline.dedup.verbatim import Duplicates, by_rank
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.router.plan import affordable_tokens
from trimetric.pipeline.scorer.matches import Matches
from trimetric.settings import Settings
from trimetric.text import cl100k
from trimetric.text.identifiers import exact_values
from trimetric.text.languages import CONDITION, NEGATION, is_english
from trimetric.text.units import PROSE

_SKETCH = 8  # a chunk's smallest word hashes; near copies share some of them
_MIN_SKETCH_OVERLAP = 2
_MAX_HOLDERS = 8  # earlier chunks compared for each hash, which keeps the search linear
_MAX_PAIRS = 100
_MIN_SHARED_WORDS = 0.4  # Jaccard
_LATENCY_SHARE = 0.35  # of the policy's ceiling
_MIN_SIMILARITY, _MIN_ENTAILMENT = 0.55, 0.85
_NAME = re.compile(r"\b[A-Z]\w*")


def with_restatements(settings: Settings, parsed: ParsedRequest, matches: Matches, verbatim: Duplicates) -> Duplicates:
    models = settings.models
    if not {"embedder", "verifier"} <= models.names.keys():
        return verbatim
    tokens = affordable_tokens(settings, _LATENCY_SHARE, settings.active_profile.dedup_ms_per_token)
    duplicates = Duplicates(verbatim.redundant.copy(), dict(verbatim.copies))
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
            all_follow, fallbacks = _all_follow(models, parsed.measured.cache, counterparts)
            if fallbacks:
                return replace(duplicates, fallbacks=fallbacks)
            if all_follow:
                duplicates.copies[copy] = kept
                duplicates.redundant[parsed.firsts[copy] : parsed.firsts[copy + 1]] = True
    return duplicates


def _all_follow(models: Models, cache: Cache, counterparts: dict[str, list[str]]) -> tuple[bool | None, Fallbacks]:
    """Whether each sentence follows from the closest of its possible counterparts."""
    if not counterparts:
        return True, ()

    def closest(embedder: Backend) -> list[tuple[str, str]]:
        pairs = []
        for text, others in counterparts.items():
            vectors = CachedModel(embedder, cache).embed([text, *others])
            similarity = (vectors[1:] * vectors[0]).sum(axis=1)
            if similarity.max() < _MIN_SIMILARITY:
                return []
            pairs.append((others[similarity.argmax()], text))
        return pairs

    def entailed(verifier: Backend) -> bool:
        return all(CachedModel(verifier, cache).predict([pair])[0] >= _MIN_ENTAILMENT for pair in pairs or ())

    pairs, fallbacks = models.use("embedder", closest)
    return models.use("verifier", entailed) if pairs else (False, fallbacks)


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
    names = (match for match in _NAME.finditer(sentence) if match.start() or not _is_common(match[0]))
    others = (match for pattern in (NEGATION, CONDITION) for match in pattern.finditer(sentence))
    return frozenset(match[0].lower() for match in (*names, *others)) | exact_values(sentence)


def _is_common(word: str) -> bool:
    """A sentence's first word has a capital either way; a common word is one token in lower case."""
    return word.isalpha() and cl100k.count(" " + word.lower()) == 1
