"""A conversation, grouped into the exchanges that stay or go as one, and measured."""

import zlib
from bisect import bisect_right
from typing import NamedTuple

from trimetric.chat.edits import own_words
from trimetric.chat.turns import OBSERVATION, Call, Turn
from trimetric.text.estimate import MESSAGE_TOKENS
from trimetric.text.tokens import Count

_NO_CALL = Call("", "", "")
_SIDES = {"tool": "assistant", "observation": "assistant"}  # a result belongs with the call that it answers
_TASK = 40  # tokens; fewer may be no more than "yes, go on", which leans on what was asked before


class Exchange(NamedTuple):
    """One message, or a message of tool calls with their results."""

    role: str
    indexes: range  # of its turns
    is_pinned: bool


class Conversation:
    """A turn is known by its index, and an exchange by its position."""

    def __init__(self, turns: list[Turn], count: Count) -> None:
        self.count = count
        # Cache marks move from one request to the next, and must not make the same history look new.
        self.turns = [turn._replace(mark="") if turn.mark else turn for turn in turns]
        self.exchanges: list[Exchange] = []
        self.requests: list[int] = []  # the positions of the user's messages that are not pinned
        self.marked: list[int] = []  # and of the exchanges that have a cache mark
        self._calls: dict[int, Call] = {}  # by the turn that answers each; some providers use an id twice
        self._sizes: dict[Turn, int] = {}
        self._group(turns)

    def size(self, turn: Turn) -> int:
        if (tokens := self._sizes.get(turn)) is None:
            tokens = MESSAGE_TOKENS + sum(map(self.count, turn.texts)) + turn.estimated_tokens
            if turn.calls or turn.reasoning or turn.fixed:
                tokens += sum(map(self.count, [turn.reasoning, turn.fixed, *(call.arguments for call in turn.calls)]))
            if turn.role == "observation":
                tokens += self.count(OBSERVATION)
            self._sizes[turn] = tokens
        return tokens

    def call(self, index: int) -> Call:
        """The call that a result answers. One that has no id is given one that follows from the result."""
        call, turn = self._calls.get(index, _NO_CALL), self.turns[index]
        if call.id or not turn.is_result:
            return call
        return call._replace(id=turn.call_id or f"r{zlib.crc32(turn.text.encode(errors='replace')):08x}")

    def turns_at(self, position: int) -> list[Turn]:
        indexes = self.exchanges[position].indexes
        return self.turns[indexes.start : indexes.stop]

    def position_of(self, index: int) -> int:
        return bisect_right(self.exchanges, index, key=lambda exchange: exchange.indexes.start) - 1

    def task(self, position: int) -> dict[str, int]:
        """The task in hand at an exchange: the user's last words, newest first, each with its position."""
        said: dict[str, int] = {}
        tokens = 0
        for at in reversed(range(bisect_right(self.requests, position))):
            if tokens >= _TASK:
                break
            if (words := own_words(self.turns_at(self.requests[at])[0])) not in said:
                said[words], tokens = self.requests[at], tokens + self.count(words)
        return said

    def _group(self, turns: list[Turn]) -> None:
        exchanges, pending = self.exchanges, dict[str, Call]()
        for index, turn in enumerate(turns):
            is_pinned = turn.is_pinned or turn.role == "system"
            if turn.role != "user" and index and exchanges[-1].role == "assistant" and _joins(turns[index - 1], turn):
                last = exchanges[-1]
                exchanges[-1] = Exchange(last.role, range(last.indexes.start, index + 1), last.is_pinned or is_pinned)
            else:
                if turn.role == "user" and not is_pinned:
                    self.requests.append(len(exchanges))
                exchanges.append(Exchange(_SIDES.get(turn.role, turn.role), range(index, index + 1), is_pinned))
                pending = {}
            if turn.mark:
                self.marked.append(len(exchanges) - 1)
            if turn.calls:
                pending |= {call.id: call for call in turn.calls}
            elif turn.role in _SIDES:
                self._calls[index] = pending.get(turn.call_id) or Call("", turn.tool, "")


def _joins(before: Turn, turn: Turn) -> bool:
    """The Responses API gives one reply as several items: reasoning, a message, and each call."""
    if turn.is_result:
        return True
    if not turn.role == before.role == "assistant":
        return False
    return not (before.texts and turn.texts) or bool(before.calls or before.documents or turn.documents)
