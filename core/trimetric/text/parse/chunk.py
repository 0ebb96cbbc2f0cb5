"""All that can be known about a chunk before the query arrives. This is what the cache holds."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trimetric.text.parse.blocks import split_units
from trimetric.text.protected import Patterns, find_spans
from trimetric.text.tokens import SEPARATOR, Count
from trimetric.text.units import NO_UNIT, Units
from trimetric.text.words import Ints, Words

_BYTES_PER_UNIT = 250


@dataclass(frozen=True, slots=True)
class ParsedChunk:
    units: Units
    costs: list[int]  # estimated tokens per unit, with the white space that travels with it
    word_units: Ints  # the unit of each word
    protected: list[int]  # the units that hold a match of the user's patterns
    questions: list[int]  # the units that end in a question mark
    parents: Ints  # two rows: a unit, and an earlier one that it comes with

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_UNIT * (len(self.units) + 10) + self.word_units.nbytes + self.parents.nbytes


def parse_chunk(text: str, words: Words, count: Count, protect: Patterns) -> ParsedChunk:
    units = split_units(text)
    protected = _tie_protected(units, text, protect) if protect else []
    costs = _costs(text, units, count)
    word_units = np.searchsorted(units.starts[1:], words.offsets, "right")
    questions = [unit for unit, end in enumerate(units.ends) if text[end - 1] in "?？؟"]
    parents = [(unit, heading) for unit, heading in enumerate(units.headings) if heading != NO_UNIT]
    parents += [(unit, other) for unit, needed in units.needs.items() for other in needed if other < unit]
    return ParsedChunk(units, costs, word_units, protected, questions, np.array(parents, np.intp).reshape(-1, 2).T)


def _costs(text: str, units: Units, count: Count) -> list[int]:
    """The text is cut where tokenizers cut too: after a line break, but before a space."""
    cuts = [
        text.rfind("\n", end, following) + 1 or end
        for end, following in zip(units.ends, units.starts[1:], strict=False)
    ]
    text += SEPARATOR
    return [count(text[start:end]) or 1 for start, end in pairwise([0, *cuts, len(text)])] if units else []


def _tie_protected(units: Units, text: str, protect: Patterns) -> list[int]:
    spans = find_spans(text, protect)
    protected: list[int] = []
    for start, end in zip(spans.starts, spans.ends, strict=True):
        touched = range(bisect_right(units.ends, start), bisect_left(units.starts, end))
        protected.extend(touched)
        for left, right in pairwise(touched):
            units.bind(left, right)
    return protected
