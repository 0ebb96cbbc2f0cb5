"""Which parts of a conversation may be compressed. Nothing is guessed: instructions and the question never are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from trimetric.text.protected import Span

OPEN, CLOSE = "<context>", "</context>"
_MARKER = re.compile(f"{OPEN}|{CLOSE}")
_MIN_CONTEXT = 40  # characters; anything shorter is an instruction that names the two markers


@dataclass(frozen=True, slots=True)
class Turn:
    role: str  # system, user, assistant or tool
    texts: tuple[str, ...]  # its text blocks


@dataclass(frozen=True, slots=True)
class Part:
    turn: int
    block: int
    start: int
    end: int


def find_parts(turns: list[Turn]) -> tuple[list[Part], str]:
    """Marked context, tool results and old turns; and the question, which is the rest of the newest user message."""
    newest = max((index for index, turn in enumerate(turns) if turn.role == "user"), default=-1)
    parts, question = [], []
    for index, turn in enumerate(turns):
        is_old = index < newest and turn.role in ("user", "assistant")
        for block, text in enumerate(turn.texts):
            spans = [] if turn.role == "tool" else list(context_spans(text))
            if not spans and text.strip() and (is_old or turn.role == "tool"):
                spans = [(0, len(text))]
            parts += [Part(index, block, start, end) for start, end in spans]
            if index == newest:
                edges = [0, *(edge for span in spans for edge in span), len(text)]
                question += [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    return parts, _MARKER.sub(" ", " ".join(question))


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


def with_texts(turns: list[Turn], parts: list[Part], texts: list[str]) -> list[Turn]:
    blocks = [list(turn.texts) for turn in turns]
    for part, text in reversed(list(zip(parts, texts, strict=True))):
        old = blocks[part.turn][part.block]
        blocks[part.turn][part.block] = old[: part.start] + text + old[part.end :]
    return [Turn(turn.role, tuple(own)) for turn, own in zip(turns, blocks, strict=True)]
