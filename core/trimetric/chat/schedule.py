"""When history is compacted, and how much each exchange may take. It is arithmetic on token counts alone.

Each decision uses only the exchanges up to its own, so a longer conversation repeats those of a shorter one.
"""

import math
from dataclasses import dataclass
from itertools import accumulate, takewhile

from trimetric.chat.conversation import Exchange

# Shares of the room for history, chosen on benchmarks/chat.py.
COMPACTED = 0.4  # what a compaction leaves, so that the turns after it can be appended
WORKING_SET = 950  # tokens that a compaction leaves in any case, if there is room: the task goes before the cache
# The first exchanges stay whole: they set the task, and so some of the prefix outlives each compaction.
OPENING = 550  # tokens
TOOL_SHARE = 0.2  # for a result that does not fit, or half of the free room if that is more
CONTEXT_SHARE = 0.75
WHOLE_SHARE = 0.7  # for results that are never compressed; past it, the oldest go
RESERVE = 0.08  # stays free for the newest question's excerpts

_LEAST_COMPACTED = 400  # tokens that the opening leaves for the rest
_SMALL_RESULT = 220  # tokens; pruning a result below this leaves little but its brackets
_MIN_PRUNED = 64  # tokens; a ratio leaves a shorter tool result alone
_MARK_TOKENS = 5  # of a message that is left as a mark


@dataclass(frozen=True, slots=True)
class ChatBudget:
    ceiling: float = math.inf  # for all the messages
    text_ceiling: float = math.inf  # for all that may be shortened
    ratio: float = 1.0  # of tool results and context, as they arrive
    past_ratio: float | None = None  # of the history before the newest exchange
    least_past: int = 0  # `past_ratio` waits until it leaves this much, and until the last exchanges fit in it
    tool_ceiling: float = math.inf
    scale: float = 1.0  # the share of the room that history may use

    @property
    def is_automatic(self) -> bool:
        return self.least_past > 0


@dataclass(frozen=True, slots=True)
class Step:
    """A compaction. By default, none."""

    stop: int = 0  # the exchanges before this one
    tokens: int = 0  # take this many, besides the pinned ones and the newest user message,
    whole: frozenset[int] = frozenset()  # and these stay as they are


@dataclass(frozen=True, slots=True)
class Schedule:
    step: Step
    allowances: dict[int, int]  # for the pliable text of each later exchange that does not stay whole
    room: float  # for all that may be shortened, at the end
    reserve: float  # of that, what is kept free
    carried: int  # and the most that the history takes, but for the newest user message's context


def make_schedule(exchanges: list[Exchange], budget: ChatBudget) -> Schedule:
    pinned = question = seen = history = carried = 0  # `carried` is the history in place, less what must stay
    step = Step()
    whole: list[int] = []
    allowances: dict[int, int] = {}
    room, usable, text_ceiling = math.inf, budget.scale, budget.text_ceiling
    for index, exchange in enumerate(exchanges):
        size = sum(exchange.pliable.values())
        frame = exchange.tokens - size
        if exchange.is_pinned:
            free = min(budget.ceiling - pinned - frame, text_ceiling)
            reserved = int(min(size, max(CONTEXT_SHARE * free, 0)))  # for context in the instructions
            pinned, text_ceiling = pinned + frame + reserved, text_ceiling - reserved
            continue
        if exchange.role == "user":
            carried, seen, question, frame = carried + question, seen + question, frame, 0
        room = max(min(budget.ceiling - pinned - question - frame, text_ceiling), 0)
        past = _past_limit(budget, seen, exchanges[max(index - 2, 0) : index])
        own = _arriving(exchange, size, budget)
        if own < size or carried + own > usable * room or carried > usable * past:
            usable = budget.scale * (1 - RESERVE * (min(room, past) > WORKING_SET))
        if carried + own > usable * room:
            own = min(own, _share(exchange, room * budget.scale, usable * room - carried))
        if carried and (carried + own > usable * room or carried > usable * past):
            step, allowances = _step(exchanges, index, whole, usable * room - own, usable * past, budget.scale), {}
            carried = step.tokens
        if own < size:
            allowances[index] = own
        if exchange.is_whole:
            whole.append(index)
        room = min(room, past + own)
        carried, seen = carried + frame + own, seen + frame + size
        history = carried - own * (exchange.role == "user")
    return Schedule(step, allowances, room, room * RESERVE if usable < budget.scale else 0, history)


def _step(exchanges: list[Exchange], index: int, whole: list[int], room: float, past: float, scale: float) -> Step:
    """Takes the results that no longer fit off the front of `whole`."""
    held = sum(exchanges[at].tokens for at in whole)
    while held > WHOLE_SHARE * room:
        held -= exchanges[whole.pop(0)].tokens
    free = min(room - held, past)
    target = max(COMPACTED * free, min(WORKING_SET * scale, free), _MARK_TOKENS)
    sizes = accumulate(0 if exchanges[at].is_pinned else exchanges[at].tokens for at in range(index))
    opening = sum(1 for _ in takewhile(lambda size: size <= min(OPENING, target - _LEAST_COMPACTED), sizes))
    return Step(index, held + int(target), frozenset([*range(opening), *whole]))


def _share(exchange: Exchange, room: float, free: float) -> int:
    if exchange.role == "user":
        return int(CONTEXT_SHARE * room)
    return int(max(TOOL_SHARE * room, free / 2, min(_SMALL_RESULT, room / 2)))


def _past_limit(budget: ChatBudget, seen: int, latest: list[Exchange]) -> float:
    if budget.past_ratio is None:
        return math.inf
    limit = budget.past_ratio * seen
    is_early = limit < budget.least_past or (budget.scale == 1 and sum(each.tokens for each in latest) > limit / 2)
    return math.inf if budget.is_automatic and is_early else limit


def _arriving(exchange: Exchange, size: int, budget: ChatBudget) -> int:
    """What the ratio and the ceiling on each tool result leave of an exchange's pliable text."""
    ceiling = math.inf if exchange.role == "user" else budget.tool_ceiling
    for tokens in exchange.bulk.values():
        size -= tokens - int(min(max(budget.ratio * tokens, _MIN_PRUNED), tokens, ceiling))
    return size
