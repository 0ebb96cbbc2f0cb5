"""What a request costs, given the one before it."""

from trimetric.chat.turns import Turn
from trimetric.settings import Prices


def request_cost(turns: list[Turn], totals: list[int], previous: list[Turn], prices: Prices) -> tuple[int, float]:
    """How many leading turns repeat the previous request, and the cost in ordinary input tokens.

    `totals[n]` is the count of the first n turns with the tool schemas.
    """
    pairs = enumerate(zip(turns, previous, strict=False))
    repeated = next((at for at, (now, then) in pairs if now != then), min(len(turns), len(previous)))
    read, written = repeated, len(turns)
    if prices.breakpoints:
        marks = [at + 1 for at, turn in enumerate(turns) if turn.has_breakpoint]
        # A mark on the last message moves with it, so the previous request had one at its own end.
        earlier = [*marks, len(previous)] if len(turns) in marks else marks
        read, written = max((at for at in earlier if at <= repeated), default=0), max(marks, default=0)
    cached = totals[read] if read else 0
    stored = max(totals[written] if written else 0, cached)
    return repeated, prices.cache_read * cached + prices.cache_write * (stored - cached) + totals[-1] - stored
