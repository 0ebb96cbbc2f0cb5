"""All that can be known about a chunk before the query arrives. This is what the cache holds."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from trimetric.text.parse.blocks import split_units
from trimetric.text.protected import Patterns, find_spans
from trimetric.text.tokens import Counter
from trimetric.text.units import Units
from trimetric.text.words import Ints, Words

_BYTES_PER_UNIT = 250


@dataclass(frozen=True, slots=True)
class ParsedChunk:
    units: Units
    costs: list[int]  # estimated tokens per unit, with the white space that travels with it
    word_units: Ints  # the unit of each word
    protected: list[int]  # the units that hold a match of the user's patterns

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_UNIT * (len(self.units) + 8) + self.word_units.nbytes


def parse_chunk(text: str, words: Words, count: Counter, protect: Patterns) -> ParsedChunk:
    units = split_units(text)
    protected = _tie_protected(units, text, protect) if protect else []
    costs = count.estimate(text, [0, *map(partial(_cut, text), units.ends, units.starts[1:])]) if units else []
    word_units = np.searchsorted(units.starts[1:], words.offsets, "right")
    return ParsedChunk(units, costs, word_units, protected)


def _cut(text: str, end: int, next_start: int) -> int:
    """Where tokenizers cut too: after a line break, but before a space."""
    return text.rfind("\n", end, next_start) + 1 or end


def _tie_protected(units: Units, text: str, protect: Patterns) -> list[int]:
    spans = find_spans(text, protect)
    protected: list[int] = []
    for start, end in zip(spans.starts, spans.ends, strict=True):
        touched = range(bisect_right(units.ends, start), bisect_left(units.starts, end))
        protected.extend(touched)
        for left, right in pairwise(touched):
            units.bind(left, right)
    return protected
