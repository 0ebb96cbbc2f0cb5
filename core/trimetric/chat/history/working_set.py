"""Finds the passages of old results that are still in use: those that the assistant has been speaking of."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from trimetric.chat.conversation import Conversation
from trimetric.chat.edits import bulk
from trimetric.chat.history.steps import SHORT, Step
from trimetric.chat.search import Index
from trimetric.text.protected import Span

# Chosen on the tuning rows of benchmarks/chat.py.
_DECAY = 15  # exchanges, after which a passage is worth half as much
_UNMENTIONED = 0.2  # what a passage is worth that has no word of the talk, where the best match has 1 more
_LISTING = 3  # the further worth of a file's text, which an edit must quote, over what a command printed
_PASSAGE = re.compile(r"(?:[^\n]{0,300}\n){1,20}|.{1,800}", re.DOTALL)
_LISTED_LINE = re.compile(r"^(?: *\d+[\t:→|-]|[ \t]{2}|\t)", re.MULTILINE)
_REACH = 60  # exchanges
_MOST_READ = 10  # times the tokens that may be kept, which bounds the work


class Passage(NamedTuple):
    position: int
    turn: int
    span: Span
    tokens: float


def passages_in_use(conversation: Conversation, steps: Iterable[Step], stop: int, tokens: float) -> list[Passage]:
    """Of steps that come newest first. The passages likeliest to be needed come first."""
    found = list(_passages(conversation, islice(steps, _REACH), _MOST_READ * tokens))
    if not found:
        return []
    passages, texts = zip(*found, strict=True)
    turns = (turn for at in range(max(stop - _REACH, 0), stop) for turn in conversation.turns_at(at))
    talk = [turn.text for turn in turns if turn.role == "assistant" and turn.text]
    scores = Index().extended(list(texts)).search(" ".join(talk or conversation.task(stop - 1)), len(texts)).scores
    ages = stop - np.array([passage.position for passage in passages])
    listed = np.array([len(_LISTED_LINE.findall(text)) / (text.count("\n") + 1) for text in texts])
    worth = (scores / (scores.max() or 1) + _UNMENTIONED) * 0.5 ** (ages / _DECAY) * (1 + _LISTING * listed)
    return [passages[at] for at in np.argsort(-worth.round(9), kind="stable")]


def _passages(conversation: Conversation, steps: Iterable[Step], tokens: float) -> Iterator[tuple[Passage, str]]:
    for step in steps:
        for index, turn in zip(conversation.exchanges[step.position].indexes, step.turns, strict=True):
            if turn.is_result and len(bulk(turn)) == 1 and (size := conversation.size(turn)) > SHORT:
                text, tokens = bulk(turn)[0], tokens - size
                for match in _PASSAGE.finditer(text):
                    yield Passage(step.position, index, match.span(), size * len(match[0]) / len(text)), match[0]
        if tokens < 0:
            return
