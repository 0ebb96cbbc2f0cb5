"""Finds chunks that restate a higher-ranked one. Cheap tests pick the pairs, and only what differs is embedded."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from trimetric.cache import Cache
from trimetric.context import Context
from trimetric.dedup.verbatim import Duplicates, by_rank
from trimetric.runtime.backends import Backend, Output
from trimetric.text.languages import CONDITION, ENGLISH, NEGATION, is_english
from trimetric.text.protected import MONTH
from trimetric.text.tokens import without_surrogates
from trimetric.text.units import PROSE

_SKETCH = 8  # a chunk's smallest word hashes; near copies share most of them
_MIN_SKETCH_OVERLAP = 3
_MAX_HOLDERS = 8  # earlier chunks compared for each hash, which keeps the search linear
_MIN_SHARED_WORDS = 0.55  # Jaccard
_MIN_SIMILARITY = 0.9  # cosine, between a sentence and its restatement
_MAX_SENTENCE_TOKENS = 200  # the model would not read further
_NAME_OR_NUMBER = re.compile(r"[-+$€£¥]?\w*\d[\w.,:/%-]*(?<![.,:])|\b[A-Z]\w*|\S+[_@/]\w+")
# Embeddings hardly tell these from their opposites.
_TELLING = re.compile(
    rf"""\b(?:{MONTH}|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven
    |eigh|nine)ty|hundred|thousand|[mb]illion|first|second|third|last|half|twice|before|after|above|below|over|under|more|less
    |fewer|most|least|min\w*mum|max\w*mum|must|should|can|all|some|always|sometimes|high\w*|low\w*|[id][ne]creas\w+|on|off
    |(?:un|dis|in|im|ir|il|en)\w+(?:ed|ble|al|ive)|(?:second|minute|hour|day|week|month|year)s?|daily|\w+(?:kly|thly))\b""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class _Embedding:
    vector: Output
    nbytes: int


Embed = Callable[[list[str]], Output | None]


def merge_restatements(
    context: Context, duplicates: Duplicates, asked: Callable[[int], set[int]], embed: Embed, tokens: int
) -> None:
    """Add to `duplicates`, embedding at most this many tokens. `asked` gives the query terms that a chunk has."""
    for kept, copy in _candidates(context, duplicates):
        if kept in duplicates.copies or copy in duplicates.copies or not asked(copy) <= asked(kept):
            continue
        originals, restated = _differences(context, kept, copy)
        pairs = [[other for other in originals if _facts(other, text) == _facts(text, other)] for text in restated]
        texts = list(dict.fromkeys(restated + [other for others in pairs for other in others]))
        sizes = [context.count(text) for text in texts]
        if not all(pairs) or sum(sizes) > tokens or max(sizes, default=0) > _MAX_SENTENCE_TOKENS:
            continue
        tokens -= sum(sizes)
        if texts:
            if (vectors := embed(texts)) is None:
                return
            similarity = dict(zip(texts, vectors @ vectors.T, strict=True))
            best = [
                max(similarity[text][texts.index(each)] for each in others)
                for text, others in zip(restated, pairs, strict=True)
            ]
            if min(best) < _MIN_SIMILARITY:
                continue
        duplicates.copies[copy] = kept
        duplicates.redundant[context.firsts[copy] : context.firsts[copy + 1]] = True


def embed_texts(embedder: Backend, texts: list[str], cache: Cache) -> Output:
    def run(unseen: list[str]) -> list[_Embedding]:
        ids = [embedder.tokenizer.encode(without_surrogates(text)).ids[: 2 * _MAX_SENTENCE_TOKENS] for text in unseen]
        vectors = embedder.run([(each, [0] * len(each)) for each in ids])
        return [_Embedding(vector, vector.nbytes + 2 * len(text)) for vector, text in zip(vectors, unseen, strict=True)]

    return np.stack([embedding.vector for embedding in cache.get_many(embedder, texts, run)])


def _candidates(context: Context, duplicates: Duplicates) -> Iterator[tuple[int, int]]:
    """Pairs of English prose chunks with most of their words in common, the higher-ranked first."""
    holders: dict[int, list[int]] = {}
    vocabularies: dict[int, set[int]] = {}
    for chunk in by_rank(context.request):
        units = context.units_of(chunk)
        if duplicates.redundant[units.start : units.stop].any() or context.kinds[units.start : units.stop].strip(PROSE):
            continue
        vocabulary = vocabularies[chunk] = set(context.source.chunk_words[chunk].roots.tolist())
        sketch = sorted(vocabulary)[:_SKETCH]
        sharing = [other for word in sketch for other in holders.get(word, ())]
        for other in dict.fromkeys(sharing) if chunk not in context.request.pinned else ():
            if (
                sharing.count(other) >= _MIN_SKETCH_OVERLAP
                and len(vocabulary & vocabularies[other]) >= _MIN_SHARED_WORDS * len(vocabulary | vocabularies[other])
                and context.labels[chunk] == context.labels[other]
                and not context.protected[units.start : units.stop].any()
                and is_english(context.request.chunks[chunk])
            ):
                yield other, chunk
        for word in sketch:
            if len(holders.setdefault(word, [])) < _MAX_HOLDERS:
                holders[word].append(chunk)


def _differences(context: Context, kept: int, copy: int) -> tuple[list[str], list[str]]:
    """Each chunk's sentences that the other lacks."""
    ours, theirs = (
        dict.fromkeys(" ".join(context.text(unit).split()) for unit in context.units_of(each)) for each in (kept, copy)
    )
    return [text for text in ours if text not in theirs], [text for text in theirs if text not in ours]


def _facts(sentence: str, other: str) -> list[str]:
    """What must agree before meaning is compared. An opening word is a name unless the other sentence has it too."""
    found = [match[0] for match in _NAME_OR_NUMBER.finditer(sentence)]
    if found and sentence.startswith(found[0]) and _is_common(found[0], other):
        del found[0]
    words = (match[0].lower() for pattern in (NEGATION, CONDITION, _TELLING) for match in pattern.finditer(sentence))
    return found + sorted(words)


def _is_common(word: str, other: str) -> bool:
    return word.lower() in ENGLISH.stop_words.split() or word.lower() in other.split()
