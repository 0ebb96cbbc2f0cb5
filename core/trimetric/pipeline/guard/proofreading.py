"""Checks on the bare text. They use neither the parser's units nor the cutter's word lists, so as to err apart."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import takewhile

from trimetric.text.protected import Span

DENIAL = re.compile(
    r"\b(?:n(?:o[tnr]?|e|i|ie|ão|em|ever|one|either|icht|unca)|cannot|without|unless|except|kein\w*|ohne|sans|senza"
    r"|н[еи]т?|без)\b|n['’]t\b|[不没沒]",
    re.IGNORECASE,
)
_DENIAL_REACH = 80  # characters
_CELLS = re.compile(r"^\s*\||[^\s.:!?#](?:\t| {3})")
_STEP = re.compile(r"[ \t]*(\d\d?)([.)] )")
_KEY = re.compile(r"\s*[\w.-]+:\s*")
_LINES_ABOVE = 200  # how far up a header or a parent is looked for
_STEP_REACH = 200  # characters
_LONGEST_PROCEDURE = 40  # steps


def splits_word(text: str, edge: int) -> bool:
    pair = text[max(edge - 1, 0) : edge + 1]
    return len(pair) == 2 and not any(character.isspace() or character >= "\u0e00" for character in pair)


def loses_denial(sentence: str, spans: list[Span]) -> bool:
    """Whether a denial went while words of its own clause stayed."""
    for denial in DENIAL.finditer(sentence):
        if not any(start <= denial.start() < end for start, end in spans):
            low = max(denial.start() - _DENIAL_REACH, sentence.rfind(";", 0, denial.start()) + 1)
            high = denial.end() + len(sentence[denial.end() : denial.end() + _DENIAL_REACH].partition(";")[0])
            if any(start < high and low < end for start, end in spans):
                return True
    return False


def misleading_offsets(source: str, spans: list[Span]) -> Iterator[int]:
    """Places in the kept text that lack what their layout says that they need."""
    starts = [start for start, _ in spans]

    def is_kept(offset: int) -> bool:
        return offset >= starts[0] and offset < spans[bisect_right(starts, offset) - 1][1]

    for start, end in spans if "\n" in source else ():
        line_start = source.rfind("\n", 0, start) + 1
        before = source[max(line_start, start - _STEP_REACH) : start]
        if start == line_start:
            if (needed := _needed_above(source, start, end)) is not None and not is_kept(needed):
                yield start
        elif before.rstrip()[-1:].isalnum() and _CELLS.search(before) and source[start].isascii():
            yield start  # part of a row
    if spans and source[spans[-1][1] - 1] == ":" and source[spans[-1][1] :].strip():
        yield spans[-1][1] - 1  # an introduction to nothing


def _needed_above(source: str, start: int, end: int) -> int | None:
    """An offset in the line that this one cannot do without: a table's first row, the step before, or a parent key."""
    line = source[start : min(end, start + _STEP_REACH)]
    if (step := _STEP.match(line)) and 1 < int(step[1]) <= _LONGEST_PROCEDURE:
        earlier = f"{line[: step.start(1)]}{int(step[1]) - 1}{step[2]}"
        nearby = takewhile(lambda above: above[0] > start - _STEP_REACH, _lines_above(source, start))
        return next((offset for offset, above in nearby if above.startswith(earlier)), None)
    if line[0] == "|":
        for offset, above in _lines_above(source, start):
            if not above.startswith("|"):
                return None
            if "-" in above and not above.strip("|-: \r"):
                return offset
    elif indent := len(line) - len(line.lstrip(" ")):
        for offset, above in _lines_above(source, start):
            if above[:indent].strip():
                return offset + len(above.rstrip()) - 1 if _KEY.fullmatch(above) else None
    return None


def _lines_above(source: str, start: int) -> Iterator[tuple[int, str]]:
    for _ in range(_LINES_ABOVE):
        if not start:
            return
        end, start = start - 1, source.rfind("\n", 0, start - 1) + 1
        yield start, source[start:end]
