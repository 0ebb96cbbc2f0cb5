"""Turns a choice of old text into messages that providers and chat templates accept."""

from collections import defaultdict
from dataclasses import dataclass

from trimetric.chat.conversation import Conversation, Exchange, Kept
from trimetric.chat.turns import Part, Turn
from trimetric.pipeline.render import ELLIPSIS


@dataclass(frozen=True, slots=True)
class Compacted:
    turns: dict[int, Turn]  # those that stay, by their index
    kept: dict[Part, Kept | None]  # None for a part that is whole
    tokens: int

    @property
    def nbytes(self) -> int:
        return sum(4 * sum(map(len, turn.texts)) + 600 for turn in self.turns.values()) + 300


class Layout:
    def __init__(self, conversation: Conversation, stop: int, fixed: set[int], parts: list[Part], hint: str) -> None:
        """Of the exchanges before `stop`, those in `fixed` always stay, and `parts` is the text to choose from."""
        self._conversation, self._stop, self._fixed, self._hint = conversation, stop, fixed, hint
        self._parts: dict[int, list[Part]] = defaultdict(list)
        for part in parts:
            self._parts[part.turn].append(part)
        # The note goes before the first old user message, or else takes the place of the shortest tool result.
        free = (exchange for at, exchange in enumerate(conversation.exchanges[:stop]) if at not in fixed)
        opener = next((part for exchange in free if exchange.role == "user" for part in exchange.parts), None)
        results = (part for part in parts if conversation.turns[part.turn].role == "tool")
        self.replaced = None if opener else min(results, key=lambda part: part.end - part.start, default=None)
        self._noted = opener or self.replaced

    def of(self, chosen: dict[Part, Kept], ledger: str = "", with_note: bool = True) -> Compacted:
        conversation = self._conversation
        turns: dict[int, Turn] = {}
        kept: dict[Part, Kept | None] = {}
        previous, noted = -1, self._noted if with_note else None
        note = f"[{ELLIPSIS} history shortened{self._hint}{ledger}]"
        for at in self._staying({part.turn for part in (*chosen, noted) if part}):
            exchange = conversation.exchanges[at]
            kept |= dict.fromkeys(exchange.parts)
            for index in exchange.turns:
                own = self._parts.get(index, [])
                texts = {part: chosen[part].text if part in chosen else self.mark(part, ELLIPSIS) for part in own}
                kept |= {part: chosen.get(part, Kept("", [])) for part in own if texts[part] != conversation.text(part)}
                follows_gap = at > previous + 1 and index == exchange.turns[0] and at not in self._fixed
                if noted and noted in texts:
                    texts[noted] = f"{note}\n{texts[noted]}" if noted in chosen else note
                elif own and follows_gap and not texts[own[0]].startswith(ELLIPSIS):
                    texts[own[0]] = f"{ELLIPSIS} {texts[own[0]]}"  # or it would seem to answer the message above
                turns[index] = conversation.rewritten(index, texts)
            previous = at
        return Compacted(turns, kept, conversation.tokens(list(turns.values())))

    def mark(self, part: Part, lead: str = "") -> str:
        """A tool result's own mark has the hint. For the other messages, the note has it."""
        return lead + self._hint * (self._conversation.turns[part.turn].role == "tool")

    def _staying(self, wanted: set[int]) -> list[int]:
        """The exchanges with something to say, and between them the ones that keep the roles alternating."""
        exchanges, turns = self._conversation.exchanges, self._conversation.turns
        staying: list[int] = []
        gap: list[int] = []
        last: Exchange | None = None
        for at, exchange in enumerate(exchanges[: self._stop + 1]):
            is_anchor = any(turns[index].has_breakpoint or turns[index].has_media for index in exchange.turns)
            if not (at == self._stop or at in self._fixed or is_anchor or not wanted.isdisjoint(exchange.turns)):
                gap.append(at)
                continue
            if exchange.role != "system":
                role = _role_between(last, exchange)
                bridges = [other for other in gap if exchanges[other].role == role and len(exchanges[other].turns) == 1]
                staying += bridges[:1] if last is None else bridges[-1:]
                gap, last = [], exchange
            staying.append(at)
        return sorted(set(staying) - {self._stop})


def _role_between(before: Exchange | None, after: Exchange) -> str | None:
    awaits_answer = before is not None and (before.role == "user" or len(before.turns) > 1)
    if after.role == "user":
        return "assistant" if awaits_answer else None
    return None if awaits_answer else "user"
