"""Tells what a user's message does: whether it asks, lays down a rule, or takes something back.

The cues only rank messages, for when some must go. A message with none of them still outlasts all other history.
"""

import re
from collections import Counter
from itertools import chain
from typing import NamedTuple

from trimetric.chat.conversation import Conversation
from trimetric.chat.edits import own_words
from trimetric.text.languages import NEGATION

_SENTENCE = re.compile(r"[^.!?。！？؟\n]++[.!?。！？؟]*+")
_ASKING = re.compile(
    r"(?i)[?？؟]$|^\W*(?:please\W+)?(?:wh(?:at|o|en|ere|ich|y)|how|remind|recall|list|summari[sz]e|recap)\b"
)
_RULE = re.compile(
    r"(?i)\b(?:must|always|only|every|from now on|make sure|remember|prefer\w*|avoid|call me|allerg\w*|decided"
    r"|immer|ab jetzt|siempre|toujours|désormais|sempre|всегда)\b"
    r"|これから|必ず|常に|今後|ないで|以后|总是|必须|항상|지 ?마|دائم|हमेशा"
)
_FACT = re.compile(r"(?i)[\d@]|\b(?:my|i['’]m|i am|meine?|mis?|m(?:on|a|es)|мо[йяи])\b|我的|私の")
_CORRECTION = re.compile(
    r"(?i)\b(?:actually|instead|rather|sorry|oops|wait|meant|wrong|mistake|correction|scra(?:p|tch)|cancel\w*|forget"
    r"|ignore|undo|chang(?:e|ed)|moved|switch\w*|update[ds]?|make (?:it|that)|no longer|never mind|after all"
    r"|second thought|doch|statt\w*|eigentlich|lieber|umgezogen|vergiss|en realidad|mejor|perdón|olvida|cambi\w+"
    r"|en fait|plutôt|finalement|pardon|oublie\w*|invece|na verdade|вместо|извини\w*|отмен\w+)\b"
    r"|やっぱり|やはり|変更|訂正|取り消|其实|改成|改为|取消|不对|취소|변경|بدل"
)
_ACKNOWLEDGEMENT = 16  # tokens; a reply of one short sentence
_OPENING = 170  # characters in which a correction shows; further on, a cue such as "sorry" turns up by chance
_WORD = re.compile(r"\w{4,}")
_COMMON = 0.1  # a word in this share of the user's messages does not tie two of them together


def is_question(text: str) -> bool:
    """Whether most of the text asks."""
    return 2 * sum(len(sentence) for sentence in _SENTENCE.findall(text) if _ASKING.search(sentence)) > len(text)


def is_rule(text: str) -> bool:
    return bool(_RULE.search(text) or NEGATION.search(text))


class Cues(NamedTuple):
    """What the words of one message show."""

    is_question: bool
    is_rule: bool
    is_fact: bool
    is_correction: bool


class Statements:
    """The user's messages, each known by its position."""

    def __init__(self, conversation: Conversation, known: dict[int, Cues]) -> None:
        """`known` is filled in as messages are read, and serves the next request too."""
        self._conversation, self._known = conversation, known

    def is_statement(self, position: int) -> bool:
        """Whether a message may hold beyond its own answer: a rule, a fact, or a correction."""
        cues = self._cues(position)
        return cues.is_rule or cues.is_fact or self.may_amend(position)

    def may_amend(self, position: int) -> bool:
        """Whether a message may change an earlier one with which it shares no word.

        In any language, a message that was merely acknowledged told something.
        """
        conversation, cues = self._conversation, self._cues(position)
        index = conversation.exchanges[position].indexes.stop
        replies = conversation.turns[index : index + 1]
        is_acknowledged = any(not reply.calls and conversation.size(reply) <= _ACKNOWLEDGEMENT for reply in replies)
        return cues.is_correction or (is_acknowledged and not cues.is_question)

    def standing_rules(self, positions: list[int]) -> list[int]:
        """The rules among these messages, and every later one that may change a rule."""
        words = [set(_WORD.findall(self._text(position).lower())) for position in positions]
        counts = Counter(chain.from_iterable(words))
        rules: list[int] = []
        subjects: set[str] = set()
        for position, own in zip(positions, words, strict=True):
            if self._cues(position).is_rule:
                rules.append(position)
                subjects |= {word for word in own if counts[word] <= max(_COMMON * len(positions), 2)}
            elif rules and (not subjects.isdisjoint(own) or self.may_amend(position)):
                rules.append(position)
        return rules

    def _text(self, position: int) -> str:
        return own_words(self._conversation.turns_at(position)[0])

    def _cues(self, position: int) -> Cues:
        if position not in self._known:
            text = self._text(position)
            asks = is_question(text)
            is_fact, is_correction = bool(_FACT.search(text)), bool(_CORRECTION.search(text, 0, _OPENING))
            self._known[position] = Cues(asks, not asks and is_rule(text), not asks and is_fact, is_correction)
        return self._known[position]


def first_sentence(text: str) -> str:
    match = re.match(r"\s*[^\n]*?(?:[.!?।؟](?=\s|$)|[。！？]|(?=\n)|$)", text)
    return match[0].strip() if match else ""
