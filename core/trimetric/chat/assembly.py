"""The request that is to be sent, as changes to the turns that were given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trimetric.chat.turns import Turn


@dataclass(frozen=True, slots=True)
class Assembly:
    turns: list[Turn]
    origins: list[int | None]  # the input turn that each came from

    def apply[Native](
        self,
        turns: list[Turn],
        messages: Sequence[Native],
        edit: Callable[[Native, Turn, Turn], Native],
        make: Callable[[str, str], Native],
    ) -> list[Native]:
        """The same changes to the messages that `turns` were read from. `edit` gets the old turn and the new one."""
        return [
            make(turn.role, turn.text)
            if origin is None
            else messages[origin]
            if turn == turns[origin]
            else edit(messages[origin], turns[origin], turn)
            for turn, origin in zip(self.turns, self.origins, strict=True)
        ]
