"""An exchange in the form in which it stands in the request."""

from collections.abc import Iterable
from typing import NamedTuple

from trimetric.chat.turns import Turn
from trimetric.result import Report

BRIEF = 20  # tokens; about one sentence, which no mark could make much shorter
SHORT = 120  # tokens; about one paragraph, which is kept or quoted whole


class Step(NamedTuple):
    position: int  # of the exchange
    turns: tuple[Turn, ...]
    tokens: int
    lost: frozenset[int] = frozenset()  # the indexes of the turns that no longer say all that they did
    record: str = ""  # stands for the turns, once they have gone
    reports: tuple[Report, ...] = ()


def total(steps: Iterable[Step]) -> int:
    return sum(step.tokens for step in steps)
