"""A stretch of a chunk as lines with offsets: the form in which the parsers see it."""

from bisect import bisect_right
from itertools import accumulate

from trimetric.text.units import Units


class Lines:
    def __init__(self, text: str, start: int, stop: int) -> None:
        raw = text[start:stop].splitlines(keepends=True)
        self.text = text
        self.rows = [line.rstrip() for line in raw]
        self.starts = list(accumulate(map(len, raw), initial=start))

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, index: int) -> str:
        """The line without trailing white space. Past the end it is blank."""
        return self.rows[index] if index < len(self.rows) else ""

    def end(self, index: int) -> int:
        return self.starts[index] + len(self.rows[index])

    def index_of(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def next_filled(self, index: int) -> int:
        while index < len(self.rows) and not self.rows[index]:
            index += 1
        return index

    def span(self, first: int, stop: int) -> tuple[int, int]:
        """The offsets of lines `first` to `stop`, less the blank ones at the end."""
        while not self.rows[stop - 1]:
            stop -= 1
        return self.starts[first], self.end(stop - 1)

    def add_to(self, units: Units, first: int, stop: int, kind: str) -> int:
        return units.add(*self.span(first, stop), kind)


def indent_of(row: str) -> int:
    return len(row) - len(row.lstrip())
