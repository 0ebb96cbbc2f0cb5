"""A conversation, measured and grouped into the exchanges that stay or go as one."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from trimetric.cache import Cache
from trimetric.chat.turns import OPEN, Call, Part, Turn, context_spans, spans_around
from trimetric.pipeline.request import check_size
from trimetric.text.estimate import MESSAGE_TOKENS
from trimetric.text.protected import Span
from trimetric.text.tokens import Tokenizer

Slice = tuple[int, int, int]  # a block, and a start and an end in it


class Kept(NamedTuple):
    """What is left of a part."""

    text: str
    spans: list[Span]


@dataclass(frozen=True, slots=True)
class Measured:
    """All that can be known of a turn without the others."""

    tokens: int
    contexts: list[tuple[Slice, int]]  # each with its tokens
    prose: list[tuple[Slice, int]]  # the rest of its text
    digest: bytes
    nbytes: int


@dataclass(slots=True)
class Exchange:
    """One message, or a message of tool calls with their results."""

    role: str
    turns: list[int]
    tokens: int = 0
    is_pinned: bool = False
    is_whole: bool = False  # holds the result of a tool that is never compressed
    parts: dict[Part, int] = field(default_factory=dict)  # all its text, in order, with the tokens
    bulk: dict[Part, int] = field(default_factory=dict)  # of those, tool results and marked context

    @property
    def pliable(self) -> dict[Part, int]:
        """What may be shortened while the exchange is new."""
        return self.parts if self.role == "assistant" and not self.is_pinned else self.bulk


class Conversation:
    def __init__(
        self, turns: list[Turn], tokenizer: Tokenizer, cache: Cache, whole_tools: Collection[str] = ()
    ) -> None:
        check_size([text for turn in turns for text in turn.texts], len(turns), "messages")
        self.turns = turns
        self.count = tokenizer.count
        self._tokenizer, self._cache = tokenizer, cache
        self._sizes: dict[Turn, int] = {}
        self._misses = 0
        self._measures = self._measure(turns)
        self.cache_hits = len(turns) - self._misses
        self.exchanges: list[Exchange] = []
        self.calls: dict[int, Call] = {}  # by the turn that answers each; some providers use an id twice
        pending: dict[str, Call] = {}
        for index, turn in enumerate(turns):
            if turn.calls:
                pending = {call.id: call for call in turn.calls}
            if call := pending.get(turn.call_id) if turn.role == "tool" else None:
                self.calls[index] = call
            self._add(index, turn, is_whole=call is not None and call.name in whole_tools)

    def sizes(self, turns: list[Turn]) -> list[int]:
        if unknown := [turn for turn in turns if turn not in self._sizes]:
            self._measure(unknown)
        return list(map(self._sizes.__getitem__, turns))

    def tokens(self, turns: list[Turn]) -> int:
        return sum(self.sizes(turns))

    def text(self, part: Part) -> str:
        return self.turns[part.turn].texts[part.block][part.start : part.end]

    def newest_user(self, stop: int) -> int | None:
        """The last user exchange before `stop`."""
        return next((at for at in range(stop - 1, -1, -1) if self.exchanges[at].role == "user"), None)

    def said(self, exchange: int | None) -> str:
        """An exchange's own words, without tool results or marked context."""
        if exchange is None:
            return ""
        own = self.exchanges[exchange]
        return " ".join(self.text(part).strip() for part in own.parts if part not in own.bulk)

    def ages(self, now: int) -> dict[int, int]:
        """For each turn up to the exchange `now`, how many exchanges ago it was."""
        return {turn: now - at for at, exchange in enumerate(self.exchanges[: now + 1]) for turn in exchange.turns}

    def fingerprint(self, stop: int) -> bytes:
        """Stands for the exchanges before `stop`."""
        measures = self._measures[: self.exchanges[stop - 1].turns[-1] + 1]
        return hashlib.blake2b(b"".join([each.digest for each in measures])).digest()

    def rewritten(self, index: int, texts: Mapping[Part, str]) -> Turn:
        """The turn with these of its parts replaced."""
        turn = self.turns[index]
        pieces: list[list[str]] = [[] for _ in turn.texts]
        done = [0] * len(turn.texts)
        for part in sorted(texts):
            pieces[part.block] += turn.texts[part.block][done[part.block] : part.start], texts[part]
            done[part.block] = part.end
        return turn._replace(
            texts=tuple("".join([*own, text[at:]]) for own, text, at in zip(pieces, turn.texts, done, strict=True))
        )

    def _add(self, index: int, turn: Turn, is_whole: bool) -> None:
        if turn.role != "tool" or not self.exchanges or self.exchanges[-1].role not in ("assistant", "tool"):
            self.exchanges.append(Exchange(turn.role, []))
        exchange, measured = self.exchanges[-1], self._measures[index]
        exchange.turns.append(index)
        exchange.tokens += measured.tokens
        exchange.is_whole |= is_whole
        if turn.is_pinned or turn.role == "system":
            exchange.is_pinned = True
        if not (is_whole or (turn.role == "tool" and exchange.is_pinned)):
            for piece, tokens in sorted(measured.prose + measured.contexts) if measured.contexts else measured.prose:
                exchange.parts[Part(index, *piece)] = tokens
            for piece, tokens in measured.prose if turn.role == "tool" else measured.contexts:
                exchange.bulk[Part(index, *piece)] = tokens

    def _measure(self, turns: list[Turn]) -> list[Measured]:
        measures = self._cache.get_many((Measured, self._tokenizer), turns, lambda new: list(map(self._measured, new)))
        self._sizes.update(zip(turns, [each.tokens for each in measures], strict=True))
        return measures

    def _measured(self, turn: Turn) -> Measured:
        count = self.count
        self._misses += 1
        unedited = [turn.reasoning, *(call.arguments for call in turn.calls)]
        tokens = MESSAGE_TOKENS + sum(map(count, filter(None, unedited)))
        contexts: list[tuple[Slice, int]] = []
        prose: list[tuple[Slice, int]] = []
        for block, text in enumerate(turn.texts):
            tokens += (whole := count(text))
            marked = list(context_spans(text)) if turn.role != "tool" and OPEN in text else []
            for found, spans in ((contexts, marked), (prose, spans_around(text, marked))):
                found += [
                    ((block, start, end), count(text[start:end]) if marked else whole)
                    for start, end in spans
                    if text[start:end].strip()
                ]
        described = repr(turn).encode()
        return Measured(tokens, contexts, prose, hashlib.blake2b(described).digest(), 900)
