"""Keeps each request's history in the cache, so that the next request works only on its own new turns."""

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, fields, replace
from itertools import pairwise

from trimetric.cache import Cache
from trimetric.chat.budget import ChatBudget
from trimetric.chat.conversation import Conversation
from trimetric.chat.history.replay import History, Replay
from trimetric.chat.history.schedule import Schedule
from trimetric.chat.results.shortening import Shortener
from trimetric.chat.turns import Turn

_TRIES = 4  # requests to look for, from this one back; an application may send some without us
_TOKEN_BYTES, _TURN_BYTES = 24, 600  # the text is held in the key, in the request and in the index


@dataclass(frozen=True, slots=True)
class _Saved:
    turns: list[Turn]
    history: History
    marked: list[int]  # the exchanges that a compaction spared for their cache marks

    @property
    def nbytes(self) -> int:
        return _TOKEN_BYTES * sum(self.history.schedule.sizes) + _TURN_BYTES * len(self.turns)


def replay(conversation: Conversation, budget: ChatBudget, shortener: Shortener, cache: Cache) -> tuple[History, int]:
    """The history, and how many of its turns had been seen before."""
    exchanges, kind = conversation.exchanges, (_Saved, shortener.identity, budget)
    if not exchanges:
        return History(), 0
    # A request was sent before each of the assistant's exchanges.
    stops = [at for at, exchange in enumerate(exchanges) if at and exchange.role == "assistant"] + [len(exchanges)]
    history = History()
    for stop in reversed(stops[-_TRIES:]):
        turns = conversation.turns[: exchanges[stop - 1].indexes.stop]
        saved = cache.take(kind, _key(turns))
        if isinstance(saved, _Saved) and saved.turns == turns and saved.marked == _marked(conversation, saved.history):
            history = replace(_copied(saved.history), schedule=_copied(saved.history.schedule))
            break
    known = len(history.schedule.sizes)
    if batches := [range(start, stop) for start, stop in pairwise([0, *stops]) if start >= history.stop]:
        Replay(conversation, budget, shortener, history).run(batches)
    if not any(report.fallbacks for report in history.reports):
        cache.put(kind, _key(conversation.turns), _Saved(conversation.turns, history, _marked(conversation, history)))
    return history, known


def _key(turns: list[Turn]) -> Hashable:
    """Enough to tell conversations apart as a rule. The turns themselves are compared before an entry is used."""
    return len(turns), hash((*turns[:4], *turns[-4:]))


def _copied[State: (History, Schedule)](state: State) -> State:
    """Another thread may still be reading the saved one."""
    return type(state)(*(copy(getattr(state, each.name)) for each in fields(state)))


def _marked(conversation: Conversation, history: History) -> list[int]:
    return [position for position in conversation.marked if position < history.compacted - 1]
