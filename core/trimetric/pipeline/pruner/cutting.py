"""The one case in which part of a sentence is kept: it is larger than the whole budget."""

from bisect import bisect_right
from itertools import accumulate

import numpy as np

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.matches import Matches
from trimetric.text.cuts import Scopes, segments
from trimetric.text.languages import is_listed_language
from trimetric.text.protected import Span
from trimetric.text.units import LISTED, Kind

_LANGUAGE_SAMPLE = 80  # characters
_FOLLOWING_BONUS = 2  # an answer tends to follow the words that match, so a window leans that way


def may_cut(parsed: ParsedRequest, unit: int) -> bool:
    return parsed.kinds[unit] in Kind.SENTENCE + Kind.PIECE + LISTED and in_listed_language(parsed, unit)


def in_listed_language(parsed: ParsedRequest, unit: int) -> bool:
    """A long sentence is judged alone, and a short one with its surroundings, since a chunk may mix languages."""
    start, end = parsed.starts[unit], parsed.ends[unit]
    margin = max(_LANGUAGE_SAMPLE - (end - start), 0) // 2
    return is_listed_language(parsed.request.chunks[parsed.chunk_of[unit]][max(start - margin, 0) : end + margin])


def best_part(parsed: ParsedRequest, matches: Matches, unit: int, tokens: int) -> Span | None:
    """The window of about this many tokens that holds most of the query, and all that qualifies it."""
    text, offset = parsed.text(unit), parsed.starts[unit]
    parts = segments(text, parsed.protect, keep_names=False)
    ends = [end for _, end in parts]
    costs = [0, *accumulate(parsed.count(text[start:end]) for start, end in zip([0, *ends], ends, strict=False))]
    in_unit = parsed.word_units[matches.hit_words] == unit
    hit_parts = np.searchsorted(ends, parsed.words.offsets[matches.hit_words[in_unit]] - offset, "right")
    hits = list(zip(hit_parts.tolist(), matches.hit_terms[in_unit].tolist(), strict=True))

    windows = []
    for first in range(len(parts)):
        if (stop := bisect_right(costs, costs[first] + tokens) - 1) > first:
            inside = [(part, term) for part, term in hits if first <= part < stop]
            weight = sum(matches.weights[term] for term in sorted({term for _, term in inside}))
            margins = [min(_FOLLOWING_BONUS * (part - first + 1), stop - part) for part, _ in inside]
            windows.append((-round(weight, 6), -min(margins, default=0), first, stop))
    scopes = Scopes(text)
    for _, _, first, stop in sorted(windows):
        if scopes.allow((parts[first][0], ends[stop - 1])):
            return offset + parts[first][0], offset + ends[stop - 1]
    return None
