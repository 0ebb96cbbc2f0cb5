"""Tells what a user's message does: whether it asks, lays down a rule, or takes something back.

The cues only rank messages, for when some must go. A message with none of them still outlasts all other history.
"""

import re
from collections import Counter
from itertools import chain

from trimetric.chat.conversation import Conversation
from trimetric.chat.edits import own_words
from trimetric.text.languages import has_qualifier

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
_OPENING = 170  # characters; about two sentences
_WORD = re.compile(r"\w{4,}")
_COMMON = 0.1  # a word in this share of the user's messages does not tie two of them together


def is_question(text: str) -> bool:
    """Whether most of the text asks."""
    return 2 * sum(len(sentence) for sentence in _SENTENCE.findall(text) if _ASKING.search(sentence)) > len(text)


def is_rule(text: str) -> bool:
    return bool(_RULE.search(text) or has_qualifier(text))


def is_statement(conversation: Conversation, position: int) -> bool:
    """Whether a user's message may hold beyond its own answer: a rule, a fact, or a correction."""
    text = own_words(conversation.turns_at(position)[0])
    return may_amend(conversation, position) or (not is_question(text) and bool(_FACT.search(text) or is_rule(text)))


def may_amend(conversation: Conversation, position: int) -> bool:
    """Whether a user's message may change an earlier one with which it shares no word.

    In any language, a message that was merely acknowledged told something. A cue such as "sorry" counts only in a
    message's opening, since it turns up by chance in long ones.
    """
    index = conversation.exchanges[position].indexes.start
    text, replies = own_words(conversation.turns[index]), conversation.turns[index + 1 : index + 2]
    is_acknowledged = any(not reply.calls and conversation.size(reply) <= _ACKNOWLEDGEMENT for reply in replies)
    return (is_acknowledged and not is_question(text)) or bool(_CORRECTION.search(text, 0, _OPENING))


def standing_rules(conversation: Conversation, positions: list[int]) -> list[int]:
    """Of the user's messages, the rules and every later one that may change a rule."""
    texts = [own_words(conversation.turns_at(position)[0]) for position in positions]
    words = [set(_WORD.findall(text.lower())) for text in texts]
    counts = Counter(chain.from_iterable(words))
    rules: list[int] = []
    subjects: set[str] = set()
    for position, text, own in zip(positions, texts, words, strict=True):
        may_change = rules and (not subjects.isdisjoint(own) or may_amend(conversation, position))
        if may_change or (is_rule(text) and not is_question(text)):
            rules.append(position)
            if is_rule(text):
                subjects |= {word for word in own if counts[word] <= max(_COMMON * len(texts), 2)}
    return rules


def first_sentence(text: str) -> str:
    match = re.match(r"\s*[^\n]*?(?:[.!?।؟](?=\s|$)|[。！？]|(?=\n)|$)", text)
    return match[0].strip() if match else ""
