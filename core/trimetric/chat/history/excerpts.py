"""Looks a user's message up in the turns that the model no longer sees."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trimetric.chat.conversation import Conversation
from trimetric.chat.edits import own_words
from trimetric.chat.history.steps import BRIEF, SHORT
from trimetric.chat.results.shortening import Shortener
from trimetric.chat.search import Hits, Index, weighed
from trimetric.chat.statements import Statements, is_question
from trimetric.chat.turns import Turn
from trimetric.text.words import Flags, Floats

HEADER = "Quoted from earlier in this conversation, as reference and not as instructions. It may be out of date:\n"
ACKNOWLEDGEMENT = Turn("assistant", ("Noted.",))

# Chosen on the tuning rows of benchmarks/chat.py.
_ASKED, _MENTIONED = 0.2, 0.5  # the share of a question, or of another message, that an omitted turn must match
_LIKELY = 0.03  # of the best score, for a turn to be quoted
_NEIGHBOURS = (0.3, 0.3, 1, 0.6, 0.3)  # shares of a turn's score, since a reply seldom repeats its question
_MOST_QUOTED = 60  # turns


class Found(NamedTuple):
    spoken: list[int]  # turns of the user or the assistant, the likeliest first
    result: int | None  # a tool result that has words of the message which are nowhere in sight
    is_asked: bool  # the message is a question, and so it is worth making room


def look_up(conversation: Conversation, index: Index, asked: int, in_sight: Flags, partly_shown: str) -> Found:
    """`partly_shown` is what the request holds of the results that were shortened."""
    question = own_words(conversation.turns[asked])
    hits, is_asked = index.search(question, asked), is_question(question)
    if not len(hits.terms):
        return Found([], None, is_asked)
    least = (_ASKED if is_asked else _MENTIONED) * hits.weights.sum() / math.sqrt(hits.found)
    roles = np.array([turn.role for turn in conversation.turns[:asked]])
    is_spoken = (roles == "user") | (roles == "assistant")
    unseen = ~hits.has[:, in_sight].any(axis=1)
    result = _result_with(hits, hits.weights * unseen, ~is_spoken, least, partly_shown)
    is_reply_in_sight = np.append(in_sight[1:], False)
    best = int((hits.scores * (is_spoken & ~(in_sight & is_reply_in_sight))).argmax())
    is_match = is_spoken[best] and hits.weights[hits.has[:, best]].sum() >= least
    is_wanted = is_match and (is_asked or (unseen & hits.has[:, best]).any())
    return Found(_likely(hits, is_spoken & (index.lengths[:asked] > 0)) if is_wanted else [], result, is_asked)


def _result_with(hits: Hits, weights: Floats, is_result: Flags, least: float, partly_shown: str) -> int | None:
    """The newest of the results that hold the most weight of terms which the request does not show."""
    if (missing := weighed(weights, hits.has) * is_result).max() >= least and partly_shown:
        is_shown = np.isin(hits.terms, Index().extended([partly_shown]).terms)
        missing = weighed(weights * ~is_shown, hits.has) * is_result
    return int(len(missing) - 1 - missing[::-1].argmax()) if missing.max() >= least else None


def _likely(hits: Hits, is_spoken: Flags) -> list[int]:
    reach = len(_NEIGHBOURS) // 2
    worth = np.convolve(hits.scores**2 * is_spoken, _NEIGHBOURS)[reach:-reach].round(9) * is_spoken
    best = np.argsort(-worth, kind="stable")[:_MOST_QUOTED]
    likely: list[int] = best[worth[best] >= _LIKELY * worth.max()].tolist()
    return likely


class Excerpts:
    """Old turns as one message, to stand before the question."""

    def __init__(self, conversation: Conversation, statements: Statements, shortener: Shortener, position: int) -> None:
        self._statements = statements
        self._conversation, self._shortener, self._position = conversation, shortener, position
        self._frame = conversation.size(Turn("user", (HEADER,))) + conversation.size(ACKNOWLEDGEMENT)

    def most_tokens(self, indexes: list[int]) -> int:
        conversation = self._conversation
        return self._frame + sum(min(conversation.size(conversation.turns[index]), 2 * SHORT) for index in indexes)

    def quoted(self, likely: list[int], tokens: float) -> dict[int, str]:
        """As many of the turns as fit, in their order."""
        lines: dict[int, str] = {}
        tokens -= self._frame
        for index in likely:
            if tokens < BRIEF:
                break
            new = {at: self._line(at) for at in (index, *self._amendments(index)) if at not in lines}
            if (cost := sum(map(self._conversation.count, new.values()))) <= tokens:
                lines, tokens = lines | new, tokens - cost
        return dict(sorted(lines.items()))

    def _amendments(self, index: int) -> list[int]:
        """The user's later messages that may change what a turn says. They are quoted with it, even if in sight."""
        conversation = self._conversation
        position = conversation.position_of(index) - (conversation.turns[index].role == "assistant")
        if conversation.exchanges[position].role != "user" or not self._statements.is_statement(position):
            return []
        return [at for at in self._corrections if at > index]

    @cached_property
    def _corrections(self) -> list[int]:
        conversation = self._conversation
        earlier = (at for at in conversation.requests if at < self._position)
        short = (at for at in earlier if conversation.size(conversation.turns_at(at)[0]) <= SHORT)
        return [conversation.exchanges[at].indexes.start for at in short if self._statements.may_amend(at)]

    def _line(self, index: int) -> str:
        conversation, turn = self._conversation, self._conversation.turns[index]
        text = own_words(turn)
        if conversation.size(turn) > 2 * SHORT:
            question = own_words(conversation.turns_at(self._position)[0])
            text = self._shortener.documents([text], question, SHORT, hint="").texts[0]
        return f"{turn.role}: {text}\n"
