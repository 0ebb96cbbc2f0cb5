"""A chunk's units: the slices that are kept or dropped, and what each one cannot stand without."""

from dataclasses import dataclass, field
from typing import Final


class Kind:
    """One letter per unit, so that a run of units is a string that can be counted and searched."""

    SENTENCE: Final = "s"
    PIECE: Final = "p"  # a stretch of text that has no sentence ends
    HEADING: Final = "h"
    ITEM: Final = "i"  # the first sentence of a list item
    HEADER: Final = "t"
    ROW: Final = "r"
    LINE: Final = "l"
    CODE: Final = "c"
    DOCUMENT: Final = "d"  # a JSON value, or its opening bracket when its members are units too
    RECORD: Final = "j"  # the same, as one line of JSON Lines
    ELEMENT: Final = "e"
    FIELD: Final = "f"
    CLOSE: Final = "x"  # a closing bracket or quote


PROSE = Kind.SENTENCE + Kind.PIECE + Kind.HEADING
JSON = Kind.DOCUMENT + Kind.RECORD + Kind.ELEMENT + Kind.FIELD + Kind.CLOSE
NO_UNIT = -1


@dataclass(slots=True)
class Units:
    """Parallel lists in source order. Readers append to them; afterwards they are shared and never changed."""

    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)
    headings: list[int] = field(default_factory=list)  # the heading or JSON key that each unit stands under
    containers: list[int] = field(default_factory=list)  # the unit that opens a JSON member's container
    needs: dict[int, list[int]] = field(default_factory=dict)  # a row's header, a claim's exception, …
    paragraphs: list[int] = field(default_factory=lambda: [0])  # the first unit of each
    sections: list[int] = field(default_factory=lambda: [0])
    lead_ins: list[int] = field(default_factory=list)  # units that end in a colon, before what they announce
    alerts: list[int] = field(default_factory=list)  # log lines that report a failure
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

    def require(self, unit: int, needed: int) -> None:
        if needed not in (NO_UNIT, unit):
            self.needs.setdefault(unit, []).append(needed)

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
