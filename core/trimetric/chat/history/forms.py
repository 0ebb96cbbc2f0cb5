"""The forms that an old exchange can take, from the fullest to the least. Each is worked out once."""

from collections.abc import Callable
from functools import cache

from trimetric.chat.budget import ChatBudget
from trimetric.chat.conversation import Conversation
from trimetric.chat.edits import bulk, with_bulk, with_words
from trimetric.chat.history.arrival import Arrivals
from trimetric.chat.history.losses import Losses
from trimetric.chat.history.steps import SHORT, Step
from trimetric.chat.history.working_set import Passage
from trimetric.chat.results.selection import MARK_TOKENS
from trimetric.chat.results.shortening import Shortener
from trimetric.pipeline.marks import ELLIPSIS

Form = Callable[[int], Step]  # of the exchange at a position


class Forms:
    def __init__(self, conversation: Conversation, budget: ChatBudget, shortener: Shortener) -> None:
        self.conversation, self.budget, self._shortener = conversation, budget, shortener
        self.arrivals = arrivals = Arrivals(conversation, budget, shortener)
        self.losses = losses = Losses(conversation, budget, shortener)

        def given(position: int) -> Step:
            return losses.unsigned(arrivals.given(position))

        self.lossless: Form = cache(lambda position: losses.unsigned(arrivals.lossless(position, is_tight=True)))
        self.whole: Form = cache(lambda position: arrivals.shortened(self.lossless(position)))
        self.stubbed: Form = cache(lambda position: losses.stubbed(given(position)))
        self.terse: Form = cache(lambda position: losses.terse(self.stubbed(position)))
        self.abridged: Form = cache(lambda position: losses.abridged(self.stubbed(position), SHORT))
        self.recorded: Form = cache(lambda position: losses.recorded(given(position)))

    def in_part(self, position: int, passages: list[Passage]) -> Step:
        """Of its long results and of the assistant's prose, only these passages, the likeliest first."""
        conversation, step = self.conversation, self.terse(position)
        turns = dict(zip(conversation.exchanges[position].indexes, step.turns, strict=True))
        lost = set(step.lost)
        for index, turn in zip(turns, self.lossless(position).turns, strict=True):
            if not (own := [passage for passage in passages if passage.turn == index]):
                continue
            tokens = sum(passage.tokens + MARK_TOKENS for passage in own)
            if not turn.is_result:
                turns[index] = with_words(turn, _between_marks(own))
            elif conversation.size(turn) > (tokens := min(tokens, self.arrivals.limit(index))):
                hint, spans = self.budget.hint(conversation.call(index).id), tuple(each.span for each in own)
                kept = self._shortener.passages(bulk(turn)[0], spans, int(tokens), hint)
                turns[index] = turns[index] if kept.texts == [ELLIPSIS] else with_bulk(turn, kept.texts)
            else:
                turns[index] = turn
                lost.discard(index)
        return Step(position, tuple(turns.values()), sum(map(conversation.size, turns.values())), frozenset(lost))


def _between_marks(passages: list[Passage]) -> str:
    return "".join(f"{ELLIPSIS}\n{passage.text}\n" for passage in sorted(passages)) + ELLIPSIS
