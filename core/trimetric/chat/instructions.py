"""Context in pinned messages is chosen by the newest question, so the history is built around a room left for it."""

from dataclasses import replace

from trimetric.chat.budget import ChatBudget
from trimetric.chat.conversation import Conversation
from trimetric.chat.edits import bulk, own_words, with_bulk, without_signed_reasoning
from trimetric.chat.history.arrival import LONG
from trimetric.chat.history.layout import Sent
from trimetric.chat.history.replay import History
from trimetric.chat.history.schedule import LARGEST
from trimetric.chat.results.shortening import Shortened, Shortener
from trimetric.chat.turns import Turn
from trimetric.pipeline.marks import ELLIPSIS
from trimetric.result import Report
from trimetric.text.tokens import Count


class Instructions:
    def __init__(self, turns: list[Turn], budget: ChatBudget, count: Count) -> None:
        self._turns, self._given = turns, budget
        pinned = [at for at, turn in enumerate(turns) if turn.is_pinned or turn.role == "system"]
        self.holders = {at: texts for at in pinned if not turns[at].is_result and (texts := bulk(turns[at]))}
        self.bare_turns = list(turns)
        for at, texts in self.holders.items():
            self.bare_turns[at] = with_bulk(turns[at], [ELLIPSIS] * len(texts))
        self._tokens = sum(count(turns[at].text) - count(self.bare_turns[at].text) for at in self.holders)
        self._reserved, self.budget = 0, budget
        if self.holders:
            free = min(budget.ceiling - sum(count(self.bare_turns[at].text) for at in pinned), budget.text_ceiling)
            self._reserved = reserved = int(max(min(budget.ratio * self._tokens, LARGEST * free), 0))
            self.budget = replace(
                budget, ceiling=budget.ceiling - reserved, text_ceiling=budget.text_ceiling - reserved
            )

    def filled(
        self, conversation: Conversation, history: History, shortener: Shortener
    ) -> tuple[list[Sent], list[Report]]:
        """The request with the context in place, which gets all the room that is left."""
        budget, schedule = self._given, history.schedule
        texts = [text for own in self.holders.values() for text in own]
        spoken = max(history.tokens - schedule.pinned - schedule.question, 0)
        room = min(budget.ceiling - history.tokens, budget.text_ceiling - spoken, budget.ratio * self._tokens)
        # Instructions under a cache mark are cheaper to read from the cache than to prune for each question.
        is_guarded = budget.is_automatic and not any(self._turns[at].mark for at in self.holders)
        kept = Shortened(texts)
        if room < min(1, self._tokens):
            kept = Shortened([ELLIPSIS] * len(texts))
        elif is_guarded or room < self._tokens:
            question = own_words(conversation.turns_at(conversation.requests[-1])[0]) if conversation.requests else ""
            kept = shortener.documents(texts, question, int(room) if room < self._tokens else None, is_guarded)
        pieces = iter(kept.texts)
        turns: dict[int | None, Turn] = {
            at: with_bulk(self._turns[at], [next(pieces) for _ in own]) for at, own in self.holders.items()
        }
        sent = [Sent(origin, turns.get(origin, turn)) for origin, turn in history.sent]
        # Signed reasoning is bound to the instructions, which may have been pruned otherwise for an earlier request.
        may_have_varied = (is_guarded and self._tokens >= LONG) or (history.compacted and self._reserved < self._tokens)
        if kept.texts != texts or may_have_varied:
            sent = [Sent(origin, without_signed_reasoning(turn)) for origin, turn in sent]
        return sent, list(kept.reports)
