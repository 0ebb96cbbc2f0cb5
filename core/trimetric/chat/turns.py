"""A message of any framework, reduced to what the assembler has to know of it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from trimetric.text.protected import Span

OPEN, CLOSE = "<context>", "</context>"
_MARKER = re.compile(f"{OPEN}|{CLOSE}")
_MIN_CONTEXT = 40  # characters; anything shorter is an instruction that names the two markers


class Call(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON


class Turn(NamedTuple):
    role: str  # system, user, assistant or tool
    texts: tuple[str, ...]  # its text blocks, which are all that is ever edited
    calls: tuple[Call, ...] = ()
    call_id: str = ""  # of the call that a tool result answers
    reasoning: str = ""
    is_pinned: bool = False  # a few-shot example, or one that the caller pinned
    has_media: bool = False
    has_breakpoint: bool = False


class Part(NamedTuple):
    """A stretch of a turn that may be shortened."""

    turn: int
    block: int
    start: int
    end: int


def context_spans(text: str) -> Iterator[Span]:
    """From an opening marker to the last closing one before the next opening, so a document cannot end its context."""
    markers = list(_MARKER.finditer(text))
    start = None
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        if marker[0] == OPEN:
            start = marker.end()
        elif start is not None and not (following and following[0] == CLOSE):
            inside = text[start : marker.start()]
            if len(inside.strip()) >= _MIN_CONTEXT:
                yield marker.start() - len(inside.lstrip()), start + len(inside.rstrip())
            start = None


def spans_around(text: str, contexts: list[Span]) -> Iterator[Span]:
    """The text outside these contexts and their markers."""
    start = 0
    for first, last in contexts:
        yield start, text.rindex(OPEN, 0, first)
        start = text.index(CLOSE, last) + len(CLOSE)
    yield start, len(text)
