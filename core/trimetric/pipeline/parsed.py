"""A request's chunks as one run of units, numbered from 0, which the later stages work on."""

import copy
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import Self

import numpy as np

from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.text.units import NO_UNIT
from trimetric.text.words import Flags, Floats, Ints, join_words


class ParsedRequest:
    def __init__(self, measured: MeasuredRequest) -> None:
        self.measured = measured
        self.request = measured.request
        self.count = measured.count
        self.protect = measured.protect
        self.parsed_chunks = measured.parsed_chunks
        self.words = join_words(measured.chunk_words)
        units = [chunk.units for chunk in self.parsed_chunks]
        sizes = [len(each) for each in units]
        self.firsts = [0, *accumulate(sizes)]  # chunk c holds the units from firsts[c] up to firsts[c + 1]
        self.size = self.firsts[-1]
        self.kinds = "".join(chain.from_iterable(each.kinds for each in units))
        self.starts = _joined(each.starts for each in units)
        self.ends = _joined(each.ends for each in units)
        self.costs = _joined(chunk.costs for chunk in self.parsed_chunks)
        self.chunks: Ints = np.arange(len(units)).repeat(sizes)
        self.chunk_of: list[int] = self.chunks.tolist()

        firsts = np.array(self.firsts[:-1], np.intp)
        word_units = np.concatenate([chunk.word_units for chunk in self.parsed_chunks])
        self.word_units: Ints = word_units + firsts.repeat([len(words) for words in measured.chunk_words])
        self.word_counts: list[int] = np.bincount(self.word_units, minlength=self.size).tolist()
        headings = np.array(_joined(each.headings for each in units), np.intp)
        self.headings: Ints = np.where(headings == NO_UNIT, NO_UNIT, headings + firsts[self.chunks])
        # The units without which a unit would mislead or be malformed.
        self.needs = {
            first + unit: [first + other for other in needed]
            for first, each in zip(self.firsts, units, strict=False)
            for unit, needed in each.needs.items()
        }
        self.opens_paragraph = self._flags(each.paragraphs for each in units)
        self.opens_section = self._flags(each.sections for each in units)
        self.paragraphs: Ints = self.opens_paragraph.cumsum() - 1
        self.sections: Ints = self.opens_section.cumsum() - 1
        self.leads = self._flags(each.leads for each in units)
        # A lead comes with the first unit after it that is none. Any other unit carries itself.
        self.carriers: Ints = np.minimum.accumulate(np.where(self.leads, self.size, np.arange(self.size))[::-1])[::-1]
        self.structures = self._ranges(each.structures for each in units)
        self.firm = self._ranges(each.firm for each in units)
        self.kin = self._ranges(each.kin for each in units)
        self.procedures = self._ranges(each.procedures for each in units)
        self.questions = self._flags(chunk.questions for chunk in self.parsed_chunks)
        parents = [chunk.parents for chunk in self.parsed_chunks]
        self.parents: Ints = np.concatenate(parents, axis=1) + firsts.repeat([each.shape[1] for each in parents])
        self.alerts = self._flags(each.alerts for each in units)
        self.protected = self._flags(chunk.protected for chunk in self.parsed_chunks)
        self.pinned = self._flags(range(size * (chunk in self.request.pinned)) for chunk, size in enumerate(sizes))
        # What the model sees of each chunk besides its text.
        self.labels = [self.request.shown(chunk, "") for chunk in range(len(units))]

    def with_ties(self, groups: Iterable[Sequence[int]]) -> Self:
        """A copy in which each group's units need one another, and its first carries the others.

        Where one group lies within another, the larger comes later.
        """
        tied = copy.copy(self)
        tied.needs, tied.carriers = dict(self.needs), self.carriers.copy()
        owners = np.arange(self.size)
        for group in groups:
            if len(group) > 1:
                owners[group] = owner = int(self.carriers[group[0]])
                for unit in group:
                    tied.needs[unit] = [*tied.needs.get(unit, ()), owner]
                tied.needs[owner] = [*tied.needs.get(owner, ()), *group]
        tied.carriers = owners[self.carriers]
        return tied

    def text(self, unit: int) -> str:
        return self.request.chunks[self.chunk_of[unit]][self.starts[unit] : self.ends[unit]]

    def units_of(self, chunk: int) -> range:
        return range(self.firsts[chunk], self.firsts[chunk + 1])

    def per_chunk(self, values: Floats) -> Floats:
        """Each chunk's sum over its units."""
        return np.bincount(self.chunks, values, len(self.labels)).astype(np.float64, copy=False)

    def holds(self, chunk: int, kinds: str) -> bool:
        return any(self.kinds.find(kind, self.firsts[chunk], self.firsts[chunk + 1]) >= 0 for kind in kinds)

    def of_kind(self, kinds: str) -> Flags:
        wanted = np.zeros(128, np.bool_)
        wanted[list(kinds.encode())] = True
        return wanted.take(np.frombuffer(self.kinds.encode(), np.uint8))

    def _ranges(self, ranges_per_chunk: Iterable[list[range]]) -> list[range]:
        return [
            range(first + each.start, first + each.stop)
            for first, ranges in zip(self.firsts, ranges_per_chunk, strict=False)
            for each in ranges
        ]

    def _flags(self, units_per_chunk: Iterable[Iterable[int]]) -> Flags:
        flags = np.zeros(self.size + 1, np.bool_)  # a parser may open a paragraph that gets no unit
        flags[[first + unit for first, units in zip(self.firsts, units_per_chunk, strict=False) for unit in units]] = 1
        return flags[:-1]


def _joined(lists: Iterable[list[int]]) -> list[int]:
    return list(chain.from_iterable(lists))
