"""The messages to send, and where each came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from trimetric.chat.turns import Turn
from trimetric.result import Report

Given = TypeVar("Given")
Native = TypeVar("Native")


@dataclass(slots=True)
class Assembly:
    turns: list[Turn]
    origins: list[int | None]  # the input turn that each came from
    compacted: int = 0  # how many of the input's turns the last compaction covers
    reports: list[Report] = field(default_factory=list)
    fallbacks: list[str] = field(default_factory=list)

    @property
    def nbytes(self) -> int:
        return sum(2 * sum(map(len, turn.texts)) + 250 for turn in self.turns) + 2000

    def apply(
        self,
        turns: list[Turn],
        messages: Sequence[Given],
        edit: Callable[[Given, Sequence[str] | None], Native],
        make: Callable[[str, str], Native],
    ) -> list[Native]:
        """The same changes to the messages that `turns` were read from. `edit` gets None for text that stays."""
        return [
            make(turn.role, turn.texts[0])
            if origin is None
            else edit(messages[origin], None if turn.texts == turns[origin].texts else turn.texts)
            for turn, origin in zip(self.turns, self.origins, strict=True)
        ]
