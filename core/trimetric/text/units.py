"""A chunk's units: the slices that are kept or dropped, and what each one cannot stand without."""

from dataclasses import dataclass, field
from typing import Final


class Kind:
    """One letter per unit, so that a run of units is a string that can be counted and searched."""

    SENTENCE: Final = "s"
    PIECE: Final = "p"  # a stretch of text that has no sentence ends
    HEADING: Final = "h"
    SPEAKER: Final = "a"  # the label that opens a paragraph, such as "Caller:" or "Warning:"
    ITEM: Final = "i"  # the first sentence of a list item
    STEP: Final = "n"  # the same, in a procedure
    HEADER: Final = "t"
    ROW: Final = "r"
    TABLE: Final = "b"  # a table whose rows could not be told apart
    LINE: Final = "l"
    CODE: Final = "c"
    DOCUMENT: Final = "d"  # a JSON value, or its opening bracket when its members are units too
    RECORD: Final = "j"  # the same, as one line of JSON Lines
    ELEMENT: Final = "e"
    FIELD: Final = "f"
    CLOSE: Final = "x"  # a closing bracket or quote


PROSE = Kind.SENTENCE + Kind.PIECE + Kind.HEADING + Kind.SPEAKER
LISTED = Kind.ITEM + Kind.STEP
TABULAR = Kind.HEADER + Kind.ROW + Kind.TABLE
JSON = Kind.DOCUMENT + Kind.RECORD + Kind.ELEMENT + Kind.FIELD + Kind.CLOSE
NO_UNIT = -1


@dataclass(slots=True)
class Units:
    """Parallel lists in source order. Parsers append to them; afterwards they are shared and never changed."""

    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)
    headings: list[int] = field(default_factory=list)  # the heading or JSON key that each unit stands under
    containers: list[int] = field(default_factory=list)  # the unit that opens a JSON member's container
    needs: dict[int, list[int]] = field(default_factory=dict)  # a row's header, a claim's exception, …
    paragraphs: list[int] = field(default_factory=lambda: [0])  # the first unit of each
    sections: list[int] = field(default_factory=lambda: [0])
    leads: list[int] = field(default_factory=list)  # these say nothing alone, and come with the unit after them
    alerts: list[int] = field(default_factory=list)  # log lines that report a failure
    structures: list[range] = field(default_factory=list)  # tables, lists, code and data: only a budget opens them
    firm: list[range] = field(default_factory=list)  # functions, say: only a budget too small for one opens it
    kin: list[range] = field(default_factory=list)  # units that are best read together, such as those of one item
    procedures: list[range] = field(default_factory=list)
    runs: dict[int, int] = field(default_factory=dict)  # how many items a unit of a very long JSON list holds
    is_numbered: bool = False  # its code has line numbers
    heading: int = NO_UNIT  # the one that the next unit will stand under

    def __len__(self) -> int:
        return len(self.starts)

    def add(self, start: int, end: int, kind: str) -> int:
        self.starts.append(start)
        self.ends.append(end)
        self.kinds.append(kind)
        self.headings.append(self.heading)
        self.containers.append(NO_UNIT)
        return len(self.starts) - 1

    def since(self, first: int) -> range:
        return range(first, len(self.starts))

    def require(self, unit: int, needed: int) -> None:
        if needed not in (NO_UNIT, unit):
            self.needs.setdefault(unit, []).append(needed)

    def require_all(self, units: range, needed: int) -> None:
        for unit in units:
            self.require(unit, needed)

    def bind(self, first: int, second: int) -> None:
        self.require(first, second)
        self.require(second, first)

    def open_paragraph(self) -> None:
        if self.paragraphs[-1] != len(self.starts):
            self.paragraphs.append(len(self.starts))

    def open_section(self) -> None:
        self.open_paragraph()
        if self.sections[-1] != len(self.starts):
            self.sections.append(len(self.starts))
