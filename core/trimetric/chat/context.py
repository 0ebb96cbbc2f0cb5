"""Finds the text between `<context>` and `</context>`, although a question or a document may name those too."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from trimetric.text.protected import Span

OPEN, CLOSE = "<context>", "</context>"
_MARKER = re.compile(f"{OPEN}|{CLOSE}")
_MIN_CONTEXT = 40  # characters; anything shorter is an instruction that names the two markers


class _Marker(NamedTuple):
    opens: bool
    start: int
    end: int
    firmness: int  # how much it looks like a border, and how little like a word in a sentence


def context_spans(text: str) -> Iterator[Span]:
    """Where two readings are as likely, the context ends early, since instructions must never be pruned."""
    if OPEN not in text:
        return
    for opening, closing in _pairs([_marker(text, match) for match in _MARKER.finditer(text)]):
        inside = text[opening.end : closing.start]
        if len(inside.strip()) >= _MIN_CONTEXT:
            yield closing.start - len(inside.lstrip()), opening.end + len(inside.rstrip())


def _marker(text: str, match: re.Match[str]) -> _Marker:
    opens = match[0] == OPEN
    before, after = text[max(match.start() - 1, 0) : match.start()] or "\n", text[match.end() : match.end() + 1] or "\n"
    inner, outer = (after, before) if opens else (before, after)
    if inner in "\r\n":
        firmness = 3 if outer in "\r\n" else 2
    else:
        is_quoted = inner in "`'\"" and outer == inner
        firmness = 0 if inner.isspace() or is_quoted else 1
    return _Marker(opens, match.start(), match.end(), firmness)


def _pairs(markers: list[_Marker]) -> Iterator[tuple[_Marker, _Marker]]:
    opening, closing, nested = None, None, 0
    for marker in markers:
        if marker.opens:
            if opening is None or (closing is None and marker.firmness > opening.firmness):
                opening, nested = marker, 0
            elif closing is None:
                nested += marker.firmness == opening.firmness
            elif marker.firmness >= opening.firmness or closing.firmness >= opening.firmness:
                yield opening, closing
                opening, closing, nested = marker, None, 0
        elif opening and (closing is None or marker.firmness > closing.firmness):
            closing = marker
        elif closing and nested and marker.firmness == closing.firmness:
            closing, nested = marker, nested - 1
    if opening and closing:
        yield opening, closing
