"""A chunk as lines with offsets: the form in which block readers see it."""

from itertools import accumulate

from trimetric.text.units import Units


class Lines:
    def __init__(self, text: str) -> None:
        raw = text.splitlines(keepends=True)
        self.text = text
        self.rows = [line.rstrip() for line in raw]
        self.starts = [0, *accumulate(map(len, raw))]

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, index: int) -> str:
        """The line without trailing white space; blank past the end."""
        return self.rows[index] if index < len(self.rows) else ""

    def end(self, index: int) -> int:
        return self.starts[index] + len(self.rows[index])

    def next_filled(self, index: int) -> int:
        while index < len(self.rows) and not self.rows[index]:
            index += 1
        return index

    def add_to(self, units: Units, first: int, stop: int, kind: str) -> int:
        """Add lines `first` to `stop`, less blank ones at the end, as one unit."""
        while not self.rows[stop - 1]:
            stop -= 1
        return units.add(self.starts[first], self.end(stop - 1), kind)
