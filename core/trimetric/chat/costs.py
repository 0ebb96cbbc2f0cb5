"""What a request costs, given the one before it, by the rules that Anthropic and OpenAI publish for their caches."""

from itertools import accumulate

from trimetric.chat.turns import Mark, Turn
from trimetric.settings import Prices

_LOOK_BACK = 20  # blocks before a mark in which Anthropic looks for an earlier entry


def price(turns: list[Turn], sizes: list[int], repeated: int, previous: int, lead: int, prices: Prices) -> float:
    """In ordinary input tokens. The request before had `previous` turns, and `repeated` of them lead this one too.

    `lead` is the count of what stands before the messages, such as the tool schemas.
    """
    totals = list(accumulate(sizes, initial=lead))
    ends: dict[int, Mark] = {at + 1: turn.mark for at, turn in enumerate(turns) if turn.mark}
    read = repeated
    if prices.breakpoints:
        # A mark near the end moves with it, so the previous request had one at its own end.
        has_moved = any(0 < end - previous <= _LOOK_BACK for end in ends)
        read = max((end for end in [*ends, *[previous] * has_moved] if end <= repeated), default=0)
    else:
        ends = {len(turns): ""}
    stored = totals[read] if read and totals[read] >= prices.cache_minimum else 0
    cost = prices.cache_read * stored
    for end, mark in ends.items():
        if totals[end] > stored and totals[end] >= prices.cache_minimum:
            cost += (prices.cache_write_hour if mark == "1h" else prices.cache_write) * (totals[end] - stored)
            stored = totals[end]
    return cost + totals[-1] - stored
