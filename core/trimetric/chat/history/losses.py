"""The ways in which one step can lose something. Each leaves a mark."""

import json
from collections.abc import Iterable
from typing import Any

from trimetric.chat.budget import ChatBudget
from trimetric.chat.conversation import Conversation
from trimetric.chat.edits import bulk, with_bulk, with_words, without_media, without_signed_reasoning
from trimetric.chat.history.steps import BRIEF, Step
from trimetric.chat.results.shortening import Shortener
from trimetric.chat.results.stubs import LINE, outcome, read_json, stub
from trimetric.chat.statements import first_sentence
from trimetric.chat.turns import Call, Turn
from trimetric.pipeline.marks import ELLIPSIS

_ANSWERED = f"[{ELLIPSIS} answered]"


class Losses:
    def __init__(self, conversation: Conversation, budget: ChatBudget, shortener: Shortener) -> None:
        self._conversation, self._budget, self._shortener = conversation, budget, shortener

    def unsigned(self, step: Step) -> Step:
        """Signed reasoning is valid only after the very text that it followed."""
        if all(turn.signed_tokens is None for turn in step.turns):
            return step
        return self._changed(step, map(without_signed_reasoning, step.turns))._replace(lost=step.lost)

    def stubbed(self, step: Step) -> Step:
        """Results, documents and images give way to marks, where those are shorter."""
        return self._changed(step, map(self._stubbed, self._conversation.exchanges[step.position].indexes, step.turns))

    def terse(self, step: Step) -> Step:
        """A reply keeps its first sentence, which is where it says how things stand. Prose beside calls goes."""
        has_calls = any(turn.calls for turn in step.turns)
        return self._changed(step, (self._terse(turn, has_calls) for turn in step.turns))

    def recorded(self, step: Step) -> Step:
        """Calls become a line each, which says what was done and how it ended. A reply becomes a mark."""
        conversation, indexes = self._conversation, self._conversation.exchanges[step.position].indexes
        records = [self._record(index) for index in indexes if conversation.turns[index].is_result]
        if not records and step.tokens <= BRIEF and not any(turn.calls for turn in step.turns):
            return step
        record = "\n".join(records) or _ANSWERED
        return Step(step.position, (), conversation.count(f"{record}\n"), frozenset(indexes), record)

    def abridged(self, step: Step, tokens: int) -> Step:
        """A user's long message, or the instructions that a tool gave, keep their rules and what is said only once."""
        conversation, turns = self._conversation, list(step.turns)
        for at, index in enumerate(conversation.exchanges[step.position].indexes):
            turn, call = turns[at], conversation.call(index)
            is_open = turn.role != "assistant" and call.name not in self._budget.whole_tools
            if is_open and conversation.size(turn) > tokens and conversation.count(turn.text) > tokens:
                text = conversation.turns[index].text if turn.is_result else turn.text
                hint = self._budget.hint(call.id) if turn.is_result else ""
                turns[at] = with_words(turn, self._shortener.instructions(text, tokens, hint).texts[0])
        return self._changed(step, turns)

    def without_media(self, step: Step) -> Step:
        return self._changed(step, map(without_media, step.turns))

    def without_long_arguments(self, step: Step) -> Step:
        """Only for calls that have been answered."""
        answered = {turn.call_id for turn in step.turns if turn.is_result}
        turns = [
            turn._replace(calls=tuple(_short_call(call) if call.id in answered else call for call in turn.calls))
            for turn in step.turns
        ]
        return self._changed(step, turns)

    def _changed(self, step: Step, changed: Iterable[Turn]) -> Step:
        turns, indexes = tuple(changed), self._conversation.exchanges[step.position].indexes
        if turns == step.turns:
            return step
        lost = {index for index, old, new in zip(indexes, step.turns, turns, strict=True) if old.texts != new.texts}
        return Step(step.position, turns, sum(map(self._conversation.size, turns)), step.lost | lost)

    def _stubbed(self, index: int, turn: Turn) -> Turn:
        conversation, call = self._conversation, self._conversation.call(index)
        if call.name in self._budget.whole_tools:
            return turn
        if not (texts := bulk(turn := without_media(turn))):
            return turn
        marks = [ELLIPSIS] * len(texts)
        if turn.is_result and len(texts) == 1:
            marks = [stub(bulk(conversation.turns[index])[0], call.name, self._budget.hint(call.id))]
        return min(turn, with_bulk(turn, marks), key=conversation.size)

    def _terse(self, turn: Turn, has_calls: bool) -> Turn:
        count, size = self._conversation.count, self._conversation.size
        if turn.role != "assistant" or not turn.texts or size(turn) <= (BRIEF if has_calls else 2 * BRIEF):
            return turn
        opening = "" if has_calls else first_sentence(turn.text)
        words = f"{opening} {ELLIPSIS}".lstrip() if count(opening) <= 2 * BRIEF else _ANSWERED
        return min(turn, with_words(turn, words), key=size)

    def _record(self, index: int) -> str:
        turn, call = self._conversation.turns[index], self._conversation.call(index)
        arguments = read_json(call.arguments)
        values = ", ".join(map(str, arguments.values())) if isinstance(arguments, dict) else call.arguments
        line = " ".join(values[: 2 * LINE].split())
        line = line if len(line) <= LINE else line[:LINE].rpartition(" ")[0] + ELLIPSIS
        ending = ("failed: " if turn.is_error else "") + (outcome(turn.text) or ELLIPSIS)
        return f"[called {call.name or 'a tool'}({line}) → {ending}]"


def _short_call(call: Call) -> Call:
    if (arguments := read_json(call.arguments)) is None:
        return call._replace(arguments=_short_value(call.arguments))
    values = (
        {key: _short_value(value) for key, value in arguments.items()} if isinstance(arguments, dict) else arguments
    )
    return call if values == arguments else call._replace(arguments=json.dumps(values, ensure_ascii=False))


def _short_value(value: Any) -> Any:
    if (size := len(str(value))) <= 2 * LINE:
        return value
    mark = f"{ELLIPSIS} {size} characters were sent, and are omitted here"
    return [mark] if isinstance(value, list) else {ELLIPSIS: mark} if isinstance(value, dict) else mark
