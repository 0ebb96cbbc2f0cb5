"""Plain lines as paragraphs, titles and stand-alone lines, seeing through the hard wraps of PDFs and mail."""

import re
from collections.abc import Iterator
from itertools import pairwise

from trimetric.text.parse.lines import Lines
from trimetric.text.parse.sentences import CLOSERS, STOPS, add_sentences
from trimetric.text.units import NO_UNIT, Kind, Units

_MAX_TITLE = 90  # characters
_MIN_WRAP, _MAX_WRAP = 20, 140  # the widths at which text gets wrapped
_KEY = re.compile(r"\s*[\w .-]{1,30}(?::\s|=|:$)")
_DANGLING = re.compile(r"(?:[,-]|\b(?:the|an?|of|in|to|for|by|with|and|or|not|no|never|is|are|was|than))$")


def add_prose(units: Units, lines: Lines, first: int, stop: int, outer_heading: int) -> None:
    """Add the plain lines from `first` to `stop`. A title among them nests under `outer_heading`."""
    paragraphs = list(_paragraphs(lines, first, stop))
    bare = [len(text) <= _MAX_TITLE and not _ends_sentence(text) for _, text in paragraphs]
    lead_in = NO_UNIT
    for index, (start, text) in enumerate(paragraphs):
        has_body = index + 1 < len(paragraphs) and not bare[index + 1]
        listed = bare[index] and (lead_in != NO_UNIT or _KEY.match(text)) and not text.endswith(":")
        if bare[index] and has_body and not listed:
            units.heading = outer_heading
            add_heading(units, start, text)
        elif bare[index] and len(paragraphs) > 1:
            if not index or not bare[index - 1]:
                units.open_paragraph()
            line = units.add(start, start + len(text), Kind.LINE)
            if not text.endswith(":"):
                units.require(line, lead_in)
        else:
            units.open_paragraph()
            add_sentences(units, text, start)
        if text.endswith((":", "：")):
            lead_in = len(units) - 1
            units.lead_ins.append(lead_in)
        elif not bare[index]:
            lead_in = NO_UNIT


def add_heading(units: Units, start: int, text: str) -> int:
    units.open_section()
    units.heading = units.add(start, start + len(text), Kind.HEADING)
    return units.heading


def _ends_sentence(text: str) -> bool:
    return text.rstrip(CLOSERS)[-1:] in STOPS


def _paragraphs(lines: Lines, first: int, stop: int) -> Iterator[tuple[int, str]]:
    """Each paragraph's offset and text."""
    rows = lines.rows
    while first < stop:
        last = first + 1
        if rows[first]:
            while last < stop and rows[last]:
                last += 1
            wraps = _wraps(rows[first:last]) if last - first > 1 else [False]
            for index, wrapped in enumerate(wraps, first):
                if not wrapped:
                    text = (
                        rows[first] if index == first else lines.text[lines.starts[first] : lines.end(index)]
                    ).lstrip()
                    yield lines.end(index) - len(text), text
                    first = index + 1
        first = last


def _wraps(rows: list[str]) -> list[bool]:
    """For each line of a block, whether the break after it only wraps the text."""
    width = max(map(len, rows))
    wraps = [
        len(row) >= _MIN_WRAP and _breaks_mid_sentence(row, after.lstrip(), width) for row, after in pairwise(rows)
    ]
    if width <= _MAX_WRAP and sum(wraps) * 4 >= len(wraps):
        wraps = [certain or len(row) > 0.7 * width for certain, row in zip(wraps, rows, strict=False)]
    return [*wraps, False]


def _breaks_mid_sentence(row: str, following: str, width: int) -> bool:
    if _ends_sentence(row):
        return False
    if _DANGLING.search(row, len(row) - 6):
        return True
    if following[0].islower():
        return not (_KEY.match(following) and _KEY.match(row))
    caseless = following[0].isalpha() and (row.isupper() or not following[0].isupper())
    return caseless and 0.85 * width < len(row) <= _MAX_WRAP
