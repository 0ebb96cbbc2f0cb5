"""Finds repeated chunks, and the stretches that neighbouring chunks share because their splitter overlaps them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from trimetric.models.choice import Fallbacks
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.request import Request
from trimetric.text.units import JSON
from trimetric.text.words import Flags

_SHINGLE = 4  # words that must agree before the characters are compared
_MIN_OVERLAP = 30  # characters; less may be a coincidence
# These two keep the search linear on repetitive text.
_MAX_CANDIDATES = 2000  # places to look at, shared between the chunks
_MAX_COMPARISONS = 8  # of whole texts, per chunk
_MIX = np.uint64(0x100000001B3)


@dataclass(frozen=True, slots=True)
class Duplicates:
    redundant: Flags  # units whose text stands, whole, in another chunk
    copies: dict[int, int]  # a chunk that adds nothing → the chunk that holds its text
    fallbacks: Fallbacks = ()


def find_duplicates(parsed: ParsedRequest) -> Duplicates:
    """Chunks that the model would see under different labels are never duplicates: the label may be the fact."""
    duplicates = Duplicates(np.zeros(parsed.size, np.bool_), {})
    request = parsed.request
    originals: dict[tuple[str, str], int] = {}
    for chunk in by_rank(request):
        original = originals.setdefault((request.chunks[chunk].strip(), parsed.labels[chunk]), chunk)
        if original != chunk and chunk not in request.pinned and parsed.units_of(chunk):
            duplicates.copies[chunk] = original
            _mark(parsed, duplicates, chunk, parsed.units_of(chunk))
    for earlier, position, later in _overlaps(parsed):
        if earlier not in duplicates.copies and later not in duplicates.copies:
            _resolve(parsed, duplicates, earlier, position, later)
    return duplicates


def by_rank(request: Request) -> list[int]:
    """Pinned chunks, then by upstream score, then in the retriever's order."""
    scores = request.scores or [0.0] * len(request.chunks)
    return sorted(range(len(scores)), key=lambda chunk: (chunk not in request.pinned, -scores[chunk]))


def _overlaps(parsed: ParsedRequest) -> Iterator[tuple[int, int, int]]:
    """Each chunk whose opening stands in another: (that other chunk, where in it, the chunk)."""
    words, texts = parsed.words, parsed.request.chunks
    lengths = np.array([len(each) for each in parsed.measured.chunk_words])
    chunks = ((lengths > _SHINGLE) & [len(text) >= _MIN_OVERLAP for text in texts]).nonzero()[0]
    if len(chunks) < 2:
        return
    shingles = words.hashes[: 1 - _SHINGLE].copy()
    for step in range(1, _SHINGLE):
        shingles = shingles * _MIX + words.hashes[step : len(shingles) + step]
    # From the second word on, since a splitter may have cut the first.
    openings = (lengths.cumsum() - lengths + 1)[chunks]
    # A bit table sifts out nearly all the words, and the dict below is exact about the rest.
    bits = len(chunks).bit_length() + 10
    slots = (shingles >> np.uint64(64 - bits)).view(np.intp)
    is_opening = np.zeros(2**bits, np.bool_)
    is_opening[slots[openings]] = True
    hits = is_opening.take(slots).nonzero()[0]
    places: dict[int, list[int]] = {}
    for word, shingle in zip(hits.tolist(), shingles[hits].tolist(), strict=True):
        places.setdefault(shingle, []).append(word)
    reach = _MAX_CANDIDATES // len(chunks) + 1
    for later, opening in zip(chunks.tolist(), openings.tolist(), strict=True):
        same = places[int(shingles[opening])]
        own = bisect_left(same, opening)
        others = same[max(own - reach, 0) : own][::-1] + same[own + 1 : own + 1 + reach]
        starts = (
            (parsed.chunk_of[parsed.word_units[word]], words.offsets[word] - words.offsets[opening]) for word in others
        )
        head = texts[later][:_MIN_OVERLAP]
        likely = (
            (chunk, int(at)) for chunk, at in starts if chunk != later and at >= 0 and texts[chunk].startswith(head, at)
        )
        for earlier, position in islice(likely, _MAX_COMPARISONS):
            shared = texts[later][: len(texts[earlier]) - position]
            if texts[earlier].startswith(shared, position) and parsed.labels[earlier] == parsed.labels[later]:
                yield earlier, position, later


def _resolve(parsed: ParsedRequest, duplicates: Duplicates, earlier: int, position: int, later: int) -> None:
    """Give each unit of the shared stretch to one chunk, and a unit that one of them cut to the other."""
    if parsed.holds(earlier, JSON) or parsed.holds(later, JSON):
        return
    shared = len(parsed.request.chunks[earlier]) - position
    ours, theirs = parsed.units_of(later), parsed.units_of(earlier)
    handover = bisect_right(parsed.ends, shared, ours.start, ours.stop)
    while ours.start < handover < ours.stop and handover in parsed.needs.get(handover - 1, ()):
        handover -= 1  # a claim goes with the chunk that also has its exception
    boundary = position + (parsed.starts[handover] if handover < ours.stop else parsed.ends[handover - 1])
    covering = range(
        bisect_right(parsed.ends, position, theirs.start, theirs.stop),
        bisect_left(parsed.starts, boundary, theirs.start, theirs.stop),
    )
    if not duplicates.redundant[covering.start : covering.stop].any():
        _mark(parsed, duplicates, later, range(ours.start, handover))
        if handover == ours.stop and later not in parsed.request.pinned:
            duplicates.copies[later] = earlier
    tail_stop = bisect_left(parsed.starts, shared, ours.start, ours.stop)
    if handover < ours.stop and not duplicates.redundant[handover:tail_stop].any():
        _mark(parsed, duplicates, earlier, range(covering.stop, theirs.stop))
        if covering.stop == theirs.start and earlier not in parsed.request.pinned:
            duplicates.copies[earlier] = later


def _mark(parsed: ParsedRequest, duplicates: Duplicates, chunk: int, units: range) -> None:
    if chunk not in parsed.request.pinned:
        duplicates.redundant[units.start : units.stop] = True
