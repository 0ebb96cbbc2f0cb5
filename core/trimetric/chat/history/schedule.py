"""When the history is compacted, and to what size. It needs only token counts, so no earlier request is built."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from trimetric.chat.budget import ChatBudget
from trimetric.chat.conversation import Conversation
from trimetric.chat.edits import has_bulk, without_bulk
from trimetric.chat.history.arrival import Arrivals
from trimetric.chat.history.steps import SHORT
from trimetric.chat.results.kinds import is_source

# Shares of the room for history, chosen on the tuning rows of benchmarks/chat.py.
TARGET = 0.4  # what a compaction leaves, so that the requests after it only append
LARGEST = 0.75  # the most that a shortened step takes, which leaves room for a page of `recall`
SMALL = 0.15  # the least for each other part of the history
_WORKING_SET = 4500  # tokens of source files, for which a compaction leaves room, since an edit must quote them
_SMALLEST_GOAL = 700  # tokens; so short a history is cheap to send anew
_ANSWERED = 10  # tokens, for the mark that stands for a reply

# With no settings.
_AUTOMATIC_ROOM = 48_000  # tokens; a few long files, and under half of the smallest window of a current hosted model
_RECENT = 6  # exchanges that stay whole however large they are


class Room(NamedTuple):
    """For the request that ends with the exchange before `stop`."""

    stop: int
    ceiling: float  # which it must not pass
    limit: float  # which it does not pass without a compaction
    planned: float  # the most that it takes, if only the planned compactions took place
    goal: float  # for a compaction
    fixed: int  # the pinned messages and the user's newest words
    spoken: int  # about what all the user's messages take in a compacted history
    spared: int  # how many of its last exchanges a compaction leaves whole if it can
    is_due: bool


@dataclass(slots=True)
class Schedule:
    """Running totals over the exchanges so far."""

    sizes: list[int] = field(default_factory=list)  # of each turn, as it was given
    arrived: list[int] = field(default_factory=lambda: [0])  # before each exchange, without the pinned ones
    pinned: int = 0
    given: int = 0  # all but the pinned
    question: int = 0  # the user's newest words
    has_source: bool = False  # a source file has been read since then
    spoken: int = 0  # about what all the user's messages take in a compacted history
    planned: float = 0
    first_stop: float = math.inf  # of the first request that was compacted

    def add(self, batch: range, conversation: Conversation, budget: ChatBudget, arrivals: Arrivals) -> Room:
        """Count the exchanges that come between one request and the next."""
        newest = 0
        for position in batch:
            exchange, turns = conversation.exchanges[position], conversation.turns_at(position)
            sizes = list(map(conversation.size, turns))
            self.sizes += sizes
            newest = 0 if exchange.is_pinned else sum(sizes)
            tokens = sum(sizes)
            if newest and (len(turns) > 1 or has_bulk(turns[0])):
                tokens = arrivals.most_tokens(position, self.first_stop <= position)
            self.planned += tokens
            self.pinned += tokens * exchange.is_pinned
            self.given += newest
            self.arrived.append(self.arrived[-1] + (newest and tokens))
            if newest and exchange.role == "user":
                self.spoken += self.question and min(self.question, SHORT) + _ANSWERED
                self.question, self.has_source = conversation.size(without_bulk(turns[0])), False
            elif tokens > SHORT and turns[-1].is_result:
                self.has_source = self.has_source or is_source(turns[-1].text)
        ceiling = min(budget.ceiling, self.pinned + self.question + budget.text_ceiling)
        spared, untouched, room = self._wish(budget, newest)
        limit = min(ceiling, untouched + room)
        goal = min(self._goal(ceiling), untouched + TARGET * room)
        if is_due := self.planned > limit:
            self.planned, self.first_stop = goal, min(self.first_stop, batch.stop)
        return Room(
            batch.stop, ceiling, limit, self.planned, goal, self.pinned + self.question, self.spoken, spared, is_due
        )

    def _wish(self, budget: ChatBudget, newest: int) -> tuple[int, int, float]:
        """What a ratio asks, or the lack of any setting: the exchanges to spare, their tokens, and the other room."""
        spared = _RECENT if budget.is_automatic else 1
        untouched = self.pinned + self.question + self._last(spared)
        if budget.is_automatic:
            return spared, untouched + self.spoken, _AUTOMATIC_ROOM
        return spared, untouched, budget.ratio * (self.given - newest) - self.question if budget.ratio < 1 else math.inf

    def _goal(self, ceiling: float) -> float:
        fixed = self.pinned + self.question
        room = ceiling - fixed
        needed = SMALL * room + (self._last(1) if self._last(1) < room else LARGEST * room)
        # Where the user's messages can't all stay, filling the room with them would rewrite it for every request.
        if needed + self.spoken <= room:
            needed += self.spoken
        return min(fixed + max(needed, TARGET * room, _SMALLEST_GOAL, _WORKING_SET * self.has_source), ceiling)

    def _last(self, exchanges: int) -> int:
        return self.arrived[-1] - self.arrived[max(len(self.arrived) - 1 - exchanges, 0)]
