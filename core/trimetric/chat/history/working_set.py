"""Ranks the passages of source code in old steps by how likely an edit is to need them."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from trimetric.chat.conversation import Conversation
from trimetric.chat.edits import bulk
from trimetric.chat.history.steps import SHORT, Step
from trimetric.chat.results.kinds import is_source, listed_share
from trimetric.chat.search import Index
from trimetric.chat.turns import Turn
from trimetric.text.protected import Span

# A logistic regression's weights, fitted to the lines that coding agents went on to edit, on half of `swe_agent`.
_AGE = -0.06  # for each exchange since
_LISTED = 3.2  # for a file's text, which an edit must quote, over what a command printed
_SPOKEN_OF = 1.6  # for the best match with what the assistant said last
_QUOTED = 1.6  # for code that the assistant wrote out itself
_SIZE = -0.5  # for the logarithm of its message's tokens, since a narrow view was asked for on purpose

_PASSAGE = re.compile(r"(?:[^\n]{0,300}\n){1,20}|.{1,800}", re.DOTALL)
_FENCED = re.compile(r"```.*?```", re.DOTALL)
_LONG_LINE = re.compile(r"^[\s\d:→|-]*+(.{16,})", re.MULTILINE)  # without its number and its indentation
_TALK = 3  # exchanges, in which the assistant says what it is working on
_REACH = 60  # exchanges
_MOST_READ = 10  # times the tokens that may be kept, which bounds the work


class Passage(NamedTuple):
    position: int
    turn: int
    span: Span
    text: str
    tokens: float


def passages_in_use(conversation: Conversation, steps: Iterable[Step], stop: int, tokens: float) -> Iterator[Passage]:
    """Of steps that come newest first. The likeliest come first, and one that only repeats those is left out."""
    if not (passages := list(_passages(conversation, islice(steps, _REACH), _MOST_READ * tokens))):
        return
    newest = (turn for at in range(max(stop - _TALK, 0), stop) for turn in conversation.turns_at(at))
    talk = " ".join([turn.text for turn in newest if turn.role == "assistant"]).strip()
    texts, turns = [each.text for each in passages], [conversation.turns[each.turn] for each in passages]
    scores = Index().extended(texts).search(talk or " ".join(conversation.task(stop - 1)), len(texts)).scores
    worth = (
        _AGE * np.array([stop - each.position for each in passages])
        + _LISTED * np.array(list(map(listed_share, texts)))
        + _SPOKEN_OF * scores / (scores.max() or 1)
        + _QUOTED * np.array([not turn.is_result for turn in turns])
        + _SIZE * np.log(list(map(conversation.size, turns)))
    )
    seen: set[str] = set()
    for at in np.argsort(-worth.round(9), kind="stable"):
        if not (lines := set(_LONG_LINE.findall(texts[at]))) or not lines <= seen:
            seen |= lines
            yield passages[at]


def _passages(conversation: Conversation, steps: Iterable[Step], tokens: float) -> Iterator[Passage]:
    for step in steps:
        for index, turn in zip(conversation.exchanges[step.position].indexes, step.turns, strict=True):
            for match in _matches(turn) if (size := conversation.size(turn)) > SHORT else ():
                share = len(match[0]) / len(match.string)
                tokens -= size * share
                yield Passage(step.position, index, match.span(), match[0], size * share)
        if tokens < 0:
            return


def _matches(turn: Turn) -> Iterable[re.Match[str]]:
    if not turn.is_result:
        return _FENCED.finditer(turn.text) if turn.role == "assistant" and not turn.documents else ()
    texts = bulk(turn)
    return _PASSAGE.finditer(texts[0]) if len(texts) == 1 and is_source(texts[0]) else ()
