"""What old turns are still worth to the task in hand: identifiers, constraints and decisions outlast filler."""

import re
from bisect import bisect_right
from collections import defaultdict

import numpy as np

from trimetric.chat.conversation import Conversation
from trimetric.chat.coverage import covering_order
from trimetric.chat.identifiers import HALF_LIFE, find_names
from trimetric.chat.picking import Picker
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.selection import Selection
from trimetric.pipeline.scorer.terms import TermSpace
from trimetric.text.languages import has_qualifier
from trimetric.text.words import Floats, Ints

_CONSTRAINT = re.compile(
    r"\b(?:must|need|should|always|only|prefer\w*|rather|want|like to|require\w*|remember|allerg\w+|budget|deadline"
    r"|at (?:most|least)|(?:under|below|within) \W?\d|make sure|keep|from now on|call me|my name|i(?: a|['’])m an? "
    r"|i(?: a|['’])m \w+(?:an|ic)\b|(?:answer|reply|respond|write) in|please (?:use|avoid)|avoid|instead)\b",
)
_DECISION = re.compile(
    r"\b(?:decid\w+|decision|agreed?|settled|cho(?:se|sen)|go(?:ing)? with|let['’]s (?:use|go|take|do)"
    r"|(?:we|i)(?: will|['’]ll) (?:use|take)|has been|have been|successfully)\b",
)

# Relative to an identifier that was just used. Chosen on benchmarks/chat.py.
_CONSTRAINT_WORTH = 0.5
_DECISION_WORTH = 0.25
_LATEST_WORTH = 0.5
_TOPIC_WORTH = 0.1
_DETAIL_WORTH = 0.006  # for each rare word
_SPEAKERS = {"user": 3.0, "assistant": 1.0, "tool": 0.3}  # whose details count most
_SPARE = 1.2  # units are ordered with care a little past the target


def by_salience(
    conversation: Conversation, picker: Picker, step: int, words: set[str], identifiers: dict[str, float], tokens: int
) -> Ints:
    """The picker's units, which all come before the exchange `step`, by their worth for each token."""
    parsed, exchanges = picker.parsed, conversation.exchanges
    ages = conversation.ages(step)
    # Marked context is data, whoever sent it.
    roles = [
        "tool" if part in exchanges[step - ages[part.turn]].bulk else conversation.turns[part.turn].role
        for part in picker.parts
    ]
    age = np.array([ages[part.turn] for part in picker.parts])[parsed.chunks]
    fading = 0.5 ** (age / HALF_LIFE)
    is_result = np.array([role == "tool" for role in roles])[parsed.chunks]

    space, matches = TermSpace(parsed), picker.matches
    details = space.total(space.rarity**2) * np.array([_SPEAKERS[role] for role in roles])[parsed.chunks]
    worth = (_DETAIL_WORTH * details + _TOPIC_WORTH * (matches.weights @ (matches.counts > 0))) * (0.3 + fading)
    worth += _LATEST_WORTH * 0.4 ** (age - 1) * ~is_result
    worth += _standing(parsed, roles) * (0.6 + 0.4 * fading)
    in_calls = [{name for name, _ in find_names(label, words)} for label in parsed.labels]
    selection = Selection(parsed, picker.overheads, False, {})
    return covering_order(selection, worth, _unit_names(parsed, words), in_calls, identifiers, _SPARE * tokens)


def _standing(parsed: ParsedRequest, roles: list[str]) -> Floats:
    """The opening request, what the user asks for or rules out, and what was settled."""
    demands, decisions = map(parsed.measured.cache.memo, (_demands, _decides))
    worth = np.zeros(parsed.size)
    opening = next((chunk for chunk, role in enumerate(roles) if role == "user"), None)
    for chunk, role in enumerate(roles):
        for unit in parsed.units_of(chunk) if role != "tool" else ():
            text = parsed.text(unit)
            asked = min((chunk == opening) + demands[text], 2.5) / 2 if role == "user" else 0
            worth[unit] = _CONSTRAINT_WORTH * asked + _DECISION_WORTH * decisions[text]
    return worth


def _demands(text: str) -> int:
    return has_qualifier(text) + 2 * bool(_CONSTRAINT.search(text.lower()))


def _decides(text: str) -> int:
    return bool(_DECISION.search(text.lower()))


def _unit_names(parsed: ParsedRequest, words: set[str]) -> dict[int, set[str]]:
    names = defaultdict(set)
    for chunk, text in enumerate(parsed.request.chunks):
        first, stop = parsed.firsts[chunk : chunk + 2]
        for name, offset in find_names(text, words):
            names[bisect_right(parsed.starts, offset, first + 1, stop) - 1].add(name)
    return names
